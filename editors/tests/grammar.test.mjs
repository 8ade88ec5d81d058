// Reads the grammar with the tokenizer that VS Code uses.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { test } from "node:test";

const require = createRequire(`${process.env.NODE_MODULES}/`);
const { Registry } = require("vscode-textmate");
const { loadWASM, OnigScanner, OnigString } = require("vscode-oniguruma");

await loadWASM(readFileSync(require.resolve("vscode-oniguruma/release/onig.wasm")));
const grammar = await new Registry({
  onigLib: { createOnigScanner: (patterns) => new OnigScanner(patterns), createOnigString: (text) => new OnigString(text) },
  loadGrammar: async () => JSON.parse(readFileSync(new URL("../sprout/sprout.tmLanguage.json", import.meta.url))),
}).loadGrammar("source.sprout");

const cases = [
  ["value own-order on refund () =", "value", "storage.type"],
  ["value own-order on refund () =", "own-order", "entity.name.function"],
  ["value: int = if-any", "value", "variable.other"],
  ["value: int = if-any", "if-any", "variable.other"],
  ["tool pay (to: str) -> Order : - atomic", "-", "storage.modifier.polarity"],
  ["tool pay (to: str) -> Order : - atomic", "Order", "entity.name.type"],
  ["( #SEND 30s ; cap-store-get key ; ! )", "#SEND", "entity.name.function.verb"],
  ["( #SEND 30s ; cap-store-get key ; ! )", "30s", "constant.numeric"],
  ["( #SEND 30s ; cap-store-get key ; ! )", "cap-store-get", "support.function.capability"],
  ['else refuse "a ;; b {len("c")}" ;; why', "a ;; b ", "string.quoted.double"],
  ['else refuse "a ;; b {len("c")}" ;; why', "len", "entity.name.function"],
  ['else refuse "a ;; b {len("c")}" ;; why', ";; why", "comment.line"],
  ['matches(이름, r"\\d{3}")', 'r"\\d{3}"', "string.quoted.other.raw"],
  ['matches(이름, r"\\d{3}")', "이름", "variable.other"],
];

for (const [line, text, scope] of cases) {
  test(`${text} in ${line}`, () => {
    const token = grammar.tokenizeLine(line).tokens.find((it) => line.slice(it.startIndex, it.endIndex) === text);
    assert.equal(token?.scopes.at(-1), `${scope}.sprout`);
  });
}
