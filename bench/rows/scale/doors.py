"""Large calls at the doors other than the gateway."""

import json
import os
import subprocess
from itertools import count
from pathlib import Path

import seamgate

from bench.rows import mcp
from bench.rows.scale.measure import Case, Timings, command, cpu_seconds, median_cost, serving, text

RULES = """
type Item = { id: str, price: dec }
tool search (..) -> list[Item] : 0
tool order (ids: list[str]) -> json : +
tool note (..) -> json : +
fact items: map[str, Item] = {}
on-result search (result: list[Item]) = for item: Item in result ( items[item.id] := item )
value found on order (ids: list[str]) = all(id: str in ids, has(items, id)) else refuse "Search first."
value told on order (ids: list[str]) = all(id: str in ids, origin(id) == "tool") else refuse "Search first."
value short on note () = len(turn) <= 1000 else refuse "Too many at once."
"""


def found(number: int, items: int) -> list[dict[str, object]]:
    return [{"id": f"item-{number}-{n}", "price": n, "about": text(100, n)} for n in range(items)]


def http(scratch: Path, items: int) -> Timings:
    def search(number: int) -> None:
        server.decide(f"c{number}", "s", "search")
        server.result(f"c{number}", "s", json.dumps(found(number, items)))

    def order(number: int) -> None:
        server.decide(f"c{number}", "o", "order", ids=[item["id"] for item in found(number, items)])

    with serving(scratch, RULES) as server:
        yield "HTTP: a result that gives {} facts", median_cost(server.pid, search)
    with serving(scratch, RULES) as server:
        yield "HTTP, restarted: a call that reads {} facts and origins", median_cost(server.pid, order)


def python(scratch: Path, size: int) -> Timings:
    guard, names = seamgate.Guard(seamgate.Rules.parse(RULES), str(scratch / "ledger.db")), count()
    items = found(0, size * 10)

    def large(_: int) -> None:
        assert guard.conversation(f"c{next(names)}").decide("note", {"items": items})

    def many(_: int) -> None:
        assert all(guard.conversation(f"c{next(names)}").propose([("note", item) for item in items[:size]]))

    yield "Python: arguments of {} KB", median_cost(os.getpid(), large)
    yield "Python: {} calls in a turn, under a rule that reads `turn`", median_cost(os.getpid(), many)


def mcp_tools(scratch: Path, tools: int) -> Timings:
    def ask(method: str, **params: object) -> str:
        assert gateway.stdin and gateway.stdout
        print(
            json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}), file=gateway.stdin, flush=True
        )
        return str(gateway.stdout.readline())

    def listed(_: int) -> None:
        assert f'"other{tools - 1}"' in ask("tools/list")

    def call(number: int, note: str = "") -> None:
        assert '"paid"' in ask("tools/call", name="pay", arguments={"amount": number, "note": note})

    guarded = [*mcp.guarded(scratch), str(tools)]
    (scratch / "rules.sprout").write_text("tool * (..) -> json : +\n")
    with subprocess.Popen(guarded, cwd=scratch, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as gateway:
        ask("initialize", **mcp.GREETING)
        listed(0)
        yield "MCP: starting, and pinning {} tools", cpu_seconds(gateway.pid)
        yield "MCP: listing {} tools", median_cost(gateway.pid, listed)
        yield "MCP: a call among {} tools", median_cost(gateway.pid, call, 25)
        yield "MCP: arguments of {} KB", median_cost(gateway.pid, lambda n: call(n, text(tools * 1000, n)))


def hooks(scratch: Path, size: int) -> Timings:
    def hook(event: str, tool: str, given: object, **more: object) -> float:
        session = {"session_id": "s", "cwd": str(scratch), "tool_use_id": tool, "hook_event_name": event}
        asked = json.dumps({**session, "tool_name": tool, "tool_input": given, **more})
        ran = command(scratch, "hook", "claude", "--ledger", "ledger.db", given=asked)
        assert not ran.output, ran.output
        return ran.seconds

    hook("PreToolUse", "Glob", {"pattern": "*"})
    script = "\n".join(
        f"d{n}=out/{n}; mkdir -p $d{n} && grep -n x src/{n}.rs | sort > $d{n}/found" for n in range(size)
    )
    yield "Hook: a shell script of {} lines", hook("PreToolUse", "Bash", {"command": script})
    written = {"file_path": str(scratch / "notes.txt"), "content": text(size * 10_000, "file")}
    yield "Hook: writing {} times 10 KB", hook("PreToolUse", "Write", written)
    yield "Hook: a result of {} times 10 KB", hook("PostToolUse", "Write", written, tool_response=written)


CASES = [Case(http, 100), Case(python, 50), Case(mcp_tools, 50), Case(hooks, 10)]
