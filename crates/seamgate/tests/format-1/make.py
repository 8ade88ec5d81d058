"""Makes `ledger.db`, a small ledger with every kind of event, and fails if the source has a kind that it lacks.

    cargo build && python3 crates/seamgate/tests/format-1/make.py target/debug/seamgate

Every later release must verify and replay the committed file, so a released format's is never made again.
"""

import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
CRATES = HERE.parents[2]
SEAMGATE = str(Path(sys.argv[1]).resolve())
LEDGER = ".seamgate/ledger.db"
TOKEN = "token"
ENV = {"USER": "operator", "SEAMGATE_LEDGER": LEDGER, "SEAMGATE_AGENT_KEY": "key", "SEAMGATE_OPERATOR_TOKEN": TOKEN}
ORDER = json.dumps({"id": "A", "status": "delivered", "total": 100})


class Outside(BaseHTTPRequestHandler):
    """The model's provider, an MCP server and the receiver of webhooks."""

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        answer = {"/v1/chat/completions": completion, "/mcp": mcp_answer}.get(self.path, lambda _: {})(request)
        body = json.dumps(answer).encode() if answer is not None else b""
        self.send_response(200 if body else 202)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass


def completion(request: Any) -> object:
    """It calls a tool when the user's words are that tool's name and arguments."""
    last = request["messages"][-1]
    message: dict[str, object] = {"role": "assistant", "content": f"Reply {time.monotonic_ns()}."}
    if call := last["role"] == "user" and re.fullmatch(r"(\w+) (\{.*)", last["content"]):
        function = {"name": call[1], "arguments": call[2]}
        message = {"role": "assistant", "tool_calls": [{"id": "1", "type": "function", "function": function}]}
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if call else "stop"}
    return {"id": "1", "model": "mock", "choices": [choice], "usage": {"prompt_tokens": 9, "completion_tokens": 3}}


def mcp_answer(request: Any) -> object:
    results = {
        "initialize": {
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "mock", "version": "1"},
        },
        "tools/list": {"tools": [{"name": "pay", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": "paid"}]},
    }
    if "id" not in request:
        return None
    result = results.get(request["method"])
    outcome = {"result": result} if result else {"error": {"code": -32601, "message": "unknown method"}}
    return {"jsonrpc": "2.0", "id": request["id"], **outcome}


def seamgate(*arguments: str, given: object = "") -> str:
    return subprocess.check_output([SEAMGATE, *arguments], input=json.dumps(given), env=ENV, text=True)


@contextmanager
def started(*arguments: str) -> Iterator[Callable[[object], Any]]:
    """Gives a function that writes it a line, unless given `None`, and reads one."""
    pipe = subprocess.PIPE
    with subprocess.Popen([SEAMGATE, *arguments, "--log", "error"], stdin=pipe, stdout=pipe, env=ENV, text=True) as it:

        def exchange(line: object) -> Any:
            assert it.stdin and it.stdout
            if line is not None:
                print(json.dumps(line), file=it.stdin, flush=True)
            return json.loads(it.stdout.readline())

        try:
            yield exchange
        finally:
            it.terminate()


@contextmanager
def serving(*options: str) -> Iterator[str]:
    with started("serve", "rules.sprout", "--json", "--listen", "127.0.0.1:0", *options) as exchange:
        yield exchange(None)["listening"]


def post(url: str, body: object, token: str = "key") -> Any:
    headers = {"authorization": f"Bearer {token}", "content-type": "application/json"}
    with urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode(), headers)) as response:
        return json.load(response)


def decide(url: str, conversation: str, id: str, tool: str, **arguments: object) -> Any:
    return post(f"{url}/v1/decide", {"conversation": conversation, "id": id, "tool": tool, "arguments": arguments})


def kinds() -> set[str]:
    with closing(sqlite3.connect(LEDGER)) as ledger:
        commits = ledger.execute("SELECT CAST(lines AS TEXT) FROM commits").fetchall()
    return {line.split(" ")[1] for (lines,) in commits for line in lines.rstrip("\n").split("\n")}


def remove_some() -> None:
    with serving() as url:
        decide(url, "pruned", "1", "look")
        seamgate("retention", "--keep-events", "0s")
        decide(url, "erased", "1", "look")
        seamgate("erase", "agent/erased")


def use_http(outside: str) -> None:
    with serving("--webhook", outside, "--no-governor") as url:
        decide(url, "http", "1", "get_order", order_id="A")
        post(f"{url}/v1/result", {"conversation": "http", "id": "1", "text": ORDER, "failed": False})
        ticket = decide(url, "http", "2", "refund", order_id="A", amount=60)["ticket"]
        while "webhook-sent" not in kinds():
            time.sleep(0.05)
        seamgate("approvals", "approve", ticket)
        seamgate("stop")
        decide(url, "http", "2", "refund", order_id="A", amount=60)
        seamgate("resume")
    rules = Path("rules.sprout")
    rules.write_text(rules.read_text().replace("orders", "known"))
    with serving() as url:
        assert decide(url, "http", "2", "refund", order_id="A", amount=60)["verdict"] == "allow"
        browser = urllib.request.build_opener(urllib.request.HTTPCookieProcessor())
        for act in ["sign-in", "sign-out"]:
            browser.open(urllib.request.Request(f"{url}/console/{act}", f"token={TOKEN}".encode(), {"origin": url}))


def use_gateway(outside: str) -> None:
    with serving("--upstream", outside) as url:
        tools = [{"type": "function", "function": {"name": "pay", "parameters": {"type": "object"}}}]

        def say(history: list[object], text: str) -> list[object]:
            asked = [*history, {"role": "user", "content": text}]
            request = {"model": "mock", "temperature": 0.9, "tools": tools, "messages": asked}
            return [*asked, post(f"{url}/v1/chat/completions", request)["choices"][0]["message"]]

        opening = say([], "Hello.")
        say(opening, "Goodbye.")
        held = say(opening, 'pay {"amount":70}')
        [waiting] = json.loads(seamgate("approvals", "list", "--json"))["approvals"]
        seamgate("approvals", "deny", waiting["ticket"])
        say(held, "You are a useless idiot.")


def use_mcp(outside: str) -> None:
    with started("mcp", "rules.sprout", "--url", f"{outside}/mcp", "--code-mode") as exchange:

        def request(method: str, **params: object) -> object:
            return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}

        client = {"name": "client", "version": "1"}
        exchange(request("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client))
        exchange(request("tools/call", name="pay", arguments={"amount": 5}))
        exchange(request("tools/call", name="enact", arguments={"code": "("}))
        exchange([request("tools/list")])


def use_hooks() -> None:
    call = {"session_id": "s", "cwd": os.getcwd(), "tool_name": "Bash", "tool_input": {"command": "ls"}}
    seamgate("hook", "claude", given={**call, "hook_event_name": "PreToolUse", "tool_use_id": "1"})
    for id in "12":
        after = {"hook_event_name": "PostToolUse", "tool_use_id": id, "tool_response": "README.md"}
        seamgate("hook", "claude", given=call | after)


def use_programs() -> None:
    seamgate("run", "program.sprout", "--input", "1")
    seamgate("signal", "program", "quiet")
    seamgate("run", "program.sprout", "--input", "2")


def use_agent(outside: str) -> None:
    """It is not certified without its breaker, so it objects to its own write."""
    Path("hosted.sprout").write_text("stage 2\nset circuit-breaker = off\ntool pay (..) -> json : +\n")
    Path("hosted.tools.toml").write_text('[pay]\ncommand = ["/bin/true"]\n')
    command = [SEAMGATE, "agent", "hosted.sprout", "--model-url", outside, "--listen", "127.0.0.1:0"]
    subprocess.run(command, input="pay {}", env=ENV, text=True, check=True)


def main() -> None:
    outside = ThreadingHTTPServer(("127.0.0.1", 0), Outside)
    threading.Thread(target=outside.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{outside.server_port}"
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        ENV["HOME"] = f"{folder}/home"
        for program in (HERE.parent / "it/mixed").glob("*.sprout"):
            shutil.copy(program, folder)
        remove_some()
        use_http(url)
        use_gateway(url)
        use_mcp(url)
        use_hooks()
        use_programs()
        use_agent(url)

        source = "".join(file.read_text() for file in CRATES.glob("*/src/**/*.rs"))
        declared = set(re.findall(r"""const (?:KIND|ERASED|PRUNED): &(?:'static )?str = "(.*)";""", source))
        if missing := declared ^ kinds():
            sys.exit(f"the source and the ledger differ in these kinds of event: {', '.join(sorted(missing))}")
        seamgate("checkpoint", "--export", "checkpoints.jsonl")
        seamgate("replay")
        seamgate("backup", "ledger.db")
        for made in ["ledger.db", "checkpoints.jsonl"]:
            shutil.copyfile(made, HERE / made)


main()
