"""The limits of the gateway, the HTTP API, MCP, hooks and the commands that read transcripts."""

import gzip
import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread

from harness import ANY_TOOL, KIB, MIB, SECONDS, Limit, Project, listed, nested, padded

Attempt = Callable[[Project, int], str]
CHAT = '{"model": "m", "messages": [{"role": "user", "content": "@"}]}'
MCP_SERVER = ["--", sys.executable, str(Path(__file__).with_name("answering.py"))]
MCP_HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "limits", "version": "1"}}
HELLO = json.dumps({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": MCP_HELLO})


def completion(text: str = "", calls: int = 0) -> str:
    made = [
        {"id": f"c{n}", "type": "function", "function": {"name": "t", "arguments": f'{{"n": {n}}}'}}
        for n in range(calls)
    ]
    message = {"role": "assistant", "content": text, "tool_calls": made}
    return json.dumps({"id": "r", "choices": [{"index": 0, "message": message, "finish_reason": "stop"}]})


@contextmanager
def provider(reply: str) -> Iterator[str]:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            self.rfile.read(int(self.headers["content-length"]))
            self.send_response(200)
            self.send_header("content-type", "application/json")
            self.end_headers()
            self.wfile.write(reply.encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def chat(project: Project, body: str | bytes = CHAT, reply: str = completion(), **headers: str) -> str:
    with provider(reply) as url, project.serve("--upstream", url) as server:
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        return server.request("/v1/chat/completions", body, named)


def zipped(project: Project, size: int) -> str:
    return chat(project, gzip.compress(padded(CHAT, size).encode(), 1), content_encoding="gzip")


def asks(path: str, body: Callable[[int], str]) -> Attempt:
    def attempt(project: Project, size: int) -> str:
        with project.serve() as server:
            return server.request(path, body(size))

    return attempt


def call(arguments: str = "{}", conversation: str = "c", id: str = "1", more: str = "") -> str:
    return f'{{"conversation": "{conversation}", "id": "{id}", "tool": "t", "arguments": {arguments}{more}}}'


def schema_errors(project: Project, count: int) -> str:
    arguments = json.dumps({f"a{nth}": 1 for nth in range(count)})
    body = call(arguments, more=', "schema": {"additionalProperties": {"type": "string"}}')
    return listed(asks("/v1/decide", lambda _: body)(project, count))


def searches(project: Project, size: int) -> str:
    with project.serve() as server:
        return server.request(f"/operator/search?text={'a' * size}", None)


def stops(project: Project, count: int) -> str:
    with project.serve("--log", "error") as server:
        return [server.request("/operator/stop", f'{{"tool": "t{nth}"}}') for nth in range(count)][-1]


def retries(project: Project, count: int) -> str:
    if count > 20:
        return project.run("serve", "--retries", str(count))
    with project.serve("--retries", str(count)) as server:
        return server.request("/healthz", None)


def mcp_call(arguments: str) -> str:
    return (
        f'{{"method": "tools/call", "params": {{"name": "pay", "arguments": {arguments}}}, "jsonrpc": "2.0", "id": 7}}'
    )


def mcp_result(text: str, structured: object = None) -> str:
    return json.dumps({"content": [{"type": "text", "text": text}], "structuredContent": structured})


def mcp(line: Callable[[int], str], result: Callable[[int], str] = lambda _: mcp_result("paid")) -> Attempt:
    def attempt(project: Project, size: int) -> str:
        project.write("result.json", result(size))
        with project.start("mcp", project.write("rules.sprout", ANY_TOOL), *MCP_SERVER) as process:
            assert process.stdin and process.stdout
            for message in HELLO, line(size):
                print(message, file=process.stdin, flush=True)
                answer = process.stdout.readline()
            assert json.loads(answer)["id"] == 7, answer
            return answer

    return attempt


def mcp_over_http(arguments: Callable[[int], str]) -> Attempt:
    def attempt(project: Project, size: int) -> str:
        revision, prefix = "2026-07-28", "io.modelcontextprotocol/"
        meta = json.dumps({f"{prefix}protocolVersion": revision, f"{prefix}clientCapabilities": {}})
        headers = {"mcp-protocol-version": revision, "mcp-method": "tools/call", "mcp-name": "pay"}
        project.write("result.json", mcp_result("paid"))
        with project.serve(*MCP_SERVER, command="mcp") as server:
            body = mcp_call(f'{arguments(size)}, "_meta": {meta}')
            return server.request("/mcp", body, {"accept": "application/json, text/event-stream", **headers})

    return attempt


def hook_input(tool: str, **arguments: str) -> str:
    return json.dumps({"session_id": "s", "hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": arguments})


def hooks(given: Callable[[int], str]) -> Attempt:
    return lambda project, size: project.run("hook", "claude", "--deadline", f"{SECONDS}s", given=given(size))


def shell(command: Callable[[int], str]) -> Attempt:
    """The command is only judged."""
    return hooks(lambda size: hook_input("Bash", command=command(size)))


def script(lines: int) -> str:
    return "\n".join(f"d{n}=out/{n}; mkdir -p $d{n} && grep -n x src/{n}.rs | sort > $d{n}/found" for n in range(lines))


def links(project: Project, count: int) -> str:
    for nth in range(count):
        (project.folder / str(nth)).symlink_to(str(nth + 1))
    return shell(lambda _: "rm -r 0/a")(project, count)


def reads(command: str, content: Callable[[int], str]) -> Attempt:
    def attempt(project: Project, size: int) -> str:
        project.write("rules.sprout", ANY_TOOL)
        return project.run(*command.split(), project.write("a.json", content(size)))

    return attempt


def tools(depth: int) -> str:
    return (
        '[{"name": "t", "parameters": ' + '{"type": "object", "properties": {"a": ' * depth + "{}" + "}}" * depth + "}]"
    )


def plans(project: Project, repeats: int) -> str:
    return project.run(
        "eval", project.write("plan.toml", f"generator = []\njudge = []\n[settings]\nrepeats = {repeats}")
    )


BODY, SHELL, SILENT = "A request's body", "A shell command", "^exit 0 $"
DECIDE, STOP, ALLOWED = "/v1/decide", "/operator/stop", '^200.*"allow"'

LIMITS = [
    Limit("A reason", asks(STOP, lambda n: f'{{"reason": "{"a" * n}"}}'), 2000, (2001, MIB), "^400.*2,?000"),
    Limit(
        "The name of what is stopped", asks(STOP, lambda n: f'{{"tool": "{"a" * n}"}}'), KIB, (1025,), "^400.*1,?024"
    ),
    Limit("A body at `/operator/`", asks(STOP, lambda n: "{}".ljust(n)), 2 * MIB, (2 * MIB + 1,), "^413.*2 MiB"),
    Limit("Stops in force", stops, 1000, (1001,), "^400.*1,?000", heavy=True),
    Limit("A search's text", searches, 200, (201, 30_000), "^400.*200"),
    Limit(BODY, lambda p, n: chat(p, padded(CHAT, n)), 32 * MIB, (32 * MIB + 1,), "^413.*33554432", heavy=True),
    Limit(BODY, zipped, MIB, (32 * MIB + 1, 64 * MIB), "^413.*33554432"),
    Limit("A request's headers", lambda p, n: chat(p, x_padding="a" * n), 60 * KIB, (130 * KIB,), "^431"),
    Limit(
        "Nesting of a request's JSON",
        lambda p, n: chat(p, CHAT.replace('"m"', f'"m", "x": {nested(n)}')),
        256,
        (257, MIB),
        "^400.*256",
    ),
    Limit("A name in `X-Seamgate", lambda p, n: chat(p, x_seamgate_conversation="a" * n), 200, (201,), "^400.*200"),
    Limit(
        "One reply",
        lambda p, n: chat(p, reply=completion("a" * n)),
        127 * MIB,
        (128 * MIB,),
        "^502.*134217728",
        heavy=True,
    ),
    Limit("Further tries", retries, 20, (21,), "^exit 2.*20"),
    Limit("Calls in one turn", lambda p, n: chat(p, reply=completion(calls=n)), 1024, (1025,), "1,?024", '"c1023"'),
    Limit(
        "A body at `/v1/decide`",
        asks(DECIDE, lambda n: call().ljust(n)),
        16 * MIB,
        (16 * MIB + 1,),
        "^413.*16 MiB",
        ALLOWED,
    ),
    Limit("A conversation's name", asks(DECIDE, lambda n: call(conversation="a" * n)), 256, (257, 0), "^400.*256"),
    Limit("A conversation's name", asks(DECIDE, lambda n: call(id="a" * n)), 256, (257, 0), "^400.*256"),
    Limit("Errors that are listed", schema_errors, 7, (9, 50_000), "^8 listed", "^7 listed"),
    Limit(
        "A `json` value",
        asks(DECIDE, lambda n: call(f'{{"a": {nested(n - 1)}}}')),
        64,
        (65, MIB),
        '"refuse".*64 levels',
        ALLOWED,
    ),
    Limit(
        "A `json` value",
        asks(DECIDE, lambda n: call('{"a": [' + "[[[0]]]," * n + "0]}")),
        100_000,
        (2_000_000,),
        '"allow"|too many values',
        ALLOWED,
        heavy=True,
    ),
    Limit(
        "An MCP message",
        mcp(lambda n: mcp_call("{}").replace("{}", "{}" + " " * (n - len(mcp_call("{}"))))),
        16 * MIB,
        (16 * MIB + 1, 40 * MIB),
        "16 MiB",
        "paid",
    ),
    Limit("An MCP message", mcp_over_http(lambda n: "{}".ljust(n)), MIB, (16 * MIB,), "^413.*16 MiB", "paid"),
    Limit(
        "An MCP message",
        mcp(lambda _: mcp_call("{}"), lambda n: mcp_result("a" * n)),
        KIB,
        (16 * MIB,),
        "outcome is unknown",
        "aaa",
    ),
    Limit(
        "A number in an MCP call", mcp_over_http(lambda n: f'{{"a": {n}}}'), 2**64 - 1, (2**64 + 1,), "64 bits", "paid"
    ),
    Limit(
        "A number in an MCP call",
        mcp(lambda _: mcp_call("{}"), lambda n: mcp_result(str(n), {"a": n})),
        2**64 - 1,
        (2**64 + 1,),
        f'^(?!.*structuredContent).*"{2**64 + 1}"',
        f'"a":{2**64 - 1}',
    ),
    Limit(
        "A `json` value",
        mcp(lambda n: mcp_call(f'{{"a": {nested(n - 1)}}}')),
        64,
        (65, MIB),
        "levels|recursion",
        "paid",
    ),
    Limit(
        "A number in an MCP call", mcp(lambda n: mcp_call(f'{{"a": {n}}}')), 2**64 - 1, (2**64 + 1,), "64 bits", "paid"
    ),
    Limit(
        "A hook's input",
        hooks(lambda n: padded(hook_input("Write", file_path="a", content="@"), n)),
        64 * MIB,
        (64 * MIB + 1,),
        "^exit 2.*64 MiB",
        SILENT,
        heavy=True,
    ),
    Limit(SHELL, shell(lambda n: padded("echo '@'", n)), MIB, (MIB + 1,), '"ask".*1 MiB', SILENT, heavy=True),
    Limit(SHELL, shell(lambda n: "echo $(" * n + "ls" + ")" * n), 8, (64, 100_000), '"ask".*(deep|too)', SILENT),
    Limit(SHELL, shell(lambda n: "ls a;" * n), 1000, (200_000,), '"ask".*too', SILENT, heavy=True),
    Limit(SHELL, shell(lambda n: "ls " + "{a,b}" * n), 7, (9, 60), '"ask".*256 words', SILENT),
    Limit(SHELL, shell(script), 100, (500, 5000), '^exit 0 $|"ask".*too (many steps|long)', SILENT, heavy=True),
    Limit("A path", shell(lambda n: "rm -r " + "a/" * (n // 2)), 3000, (4098, 100_000), '"ask".*not known', SILENT),
    Limit("A path", links, 39, (41,), '"ask".*not known', SILENT),
    Limit(
        "One record of a transcript",
        reads("audit rules.sprout", lambda n: padded('[{"role": "user", "content": "@"}]', n)),
        255 * MIB,
        (257 * MIB,),
        "a.json:1.*256 MiB",
        heavy=True,
    ),
    Limit(
        "A file of tool definitions",
        reads("init --output -", lambda n: '[{"name": "t"}]'.ljust(n)),
        16 * MIB,
        (16 * MIB + 1,),
        "^exit 2.*16 MiB",
    ),
    Limit("Nesting of the types", reads("init --output -", tools), 5, (7, 50), "^exit 0.*json"),
    Limit("`repeats`", plans, 100, (101, 0), "1 to 100", "no generator"),
]
