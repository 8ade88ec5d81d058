// One editing session, through the protocol library of VS Code's own client.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { on, once, EventEmitter } from "node:events";
import { mkdtempDisposableSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";

const { createProtocolConnection } = createRequire(`${process.env.NODE_MODULES}/`)("vscode-languageserver-protocol/node");

const MODULE = "type Order = { total: dec }\n;; Whether it is small.\nfn small (order: Order) -> bool = order.total < cap()\n";
const MAIN = [
  'use "my lib.sprout"',
  "fn cap () -> dec = 100",
  "tool refund (order: Order) -> nil : -",
  "value few on refund (order: Order) =",
  '  "🌱" != "" and smal(order) else refuse "{order.total} is {upper("much")}"',
  "verb  #DO-IT()->nil:0=nil",
].join("\r\n");

test("a session", { timeout: 30_000 }, async (t) => {
  using folder = mkdtempDisposableSync(join(tmpdir(), "sprout-"));
  writeFileSync(join(folder.path, "my lib.sprout"), `\uFEFF${MODULE}`, "utf16le");
  const [uri, moduleUri] = ["main.sprout", "my lib.sprout"].map((name) => pathToFileURL(join(folder.path, name)).href);

  const server = spawn(process.env.SEAMGATE, ["lsp", "--stdio"], { stdio: ["pipe", "pipe", "inherit"] });
  t.after(() => server.kill());
  const client = createProtocolConnection(server.stdout, server.stdin);
  const published = new EventEmitter();
  client.onNotification("textDocument/publishDiagnostics", (report) => published.emit(report.uri, report.diagnostics));
  const reports = { [uri]: on(published, uri), [moduleUri]: on(published, moduleUri) };
  const diagnostics = async (of) => (await reports[of].next()).value[0];
  const open = (uri, text) =>
    client.sendNotification("textDocument/didOpen", { textDocument: { uri, text, version: 0, languageId: "sprout" } });
  const change = (uri, text) =>
    client.sendNotification("textDocument/didChange", { textDocument: { uri, version: 1 }, contentChanges: [{ text }] });
  const ask = (what, line, character) =>
    client.sendRequest(`textDocument/${what}`, { textDocument: { uri }, position: { line, character } });
  const labels = async (line, character) => (await ask("completion", line, character)).map((item) => item.label);
  const range = (line, from, to) => ({ start: { line, character: from }, end: { line, character: to } });

  client.listen();
  const { capabilities } = await client.sendRequest("initialize", { processId: null, rootUri: null, capabilities: {} });
  assert.ok(capabilities.hoverProvider);
  await client.sendNotification("initialized", {});

  await open(uri, MAIN);
  const [problem, ...others] = await diagnostics(uri);
  assert.deepEqual([problem.range, others], [range(4, 17, 21), []]);
  assert.match(problem.message, /did you mean `small`/);
  const offered = await labels(4, 21);
  assert.ok(["small", "order", "starts-with", "#DO-IT", "cap-refund", "else"].every((name) => offered.includes(name)));
  assert.ok(!(await labels(5, 24)).includes("order"));

  await change(uri, MAIN.replace("smal(", "small("));
  assert.deepEqual(await diagnostics(uri), []);
  assert.match((await ask("hover", 4, 18)).contents.value, /fn small \(order: Order\) -> bool\n```\nWhether it is small/);
  assert.match((await ask("hover", 4, 62)).contents.value, /upper\(text: str\) -> str/);
  assert.equal(await ask("hover", 4, 57), null);
  assert.deepEqual(await ask("definition", 4, 18), { uri: moduleUri, range: range(2, 3, 8) });
  assert.deepEqual(await ask("definition", 4, 45), { uri, range: range(3, 21, 26) });
  assert.deepEqual(await ask("definition", 4, 51), { uri: moduleUri, range: range(0, 15, 20) });
  assert.deepEqual(await labels(4, 50), ["total"]);
  assert.equal(await ask("hover", 99, 99).then((hover) => hover?.range ?? null), null);

  const options = { tabSize: 2, insertSpaces: true };
  const [edit] = await client.sendRequest("textDocument/formatting", { textDocument: { uri }, options });
  assert.ok(edit.newText.endsWith("verb #DO-IT () -> nil : 0 = nil\n"));

  // The module uses a function of the main file, so it checks only as part of that.
  await open(moduleUri, MODULE);
  assert.deepEqual([await diagnostics(uri), await diagnostics(moduleUri)], [[], []]);
  await change(moduleUri, MODULE.replace("cap()", "true"));
  assert.match((await diagnostics(uri))[0].message, /my lib.sprout:3/);
  assert.equal((await diagnostics(moduleUri))[0].range.start.line, 2);

  await assert.rejects(ask("rename", 0, 0), { code: -32601 });
  await client.sendRequest("shutdown");
  const exited = once(server, "exit");
  await client.sendNotification("exit");
  assert.deepEqual(await exited, [0, null]);
});
