"""One more act in a conversation that is already long, and what an operator asks about it."""

import json
import statistics
from pathlib import Path

from bench.rows.scale.measure import ROUNDS, Case, Server, Timings, command, median_cost, serving, text

RULES = """
tool Read (..) -> str : 0
tool Send (to: str) -> json : +
fact read: map[str, bool] = {}
on-allow Read () = read[as-str(arguments.path) ?? ""] := true
value named on Send (to: str) = origin(to) != "tool" and not has(read, to) else refuse "A file named it."
limit rate on * () = spend 1 upto 1000000 per 1h else refuse "Slow down."
"""
RESULT_BYTES = 8000


def turn(server: Server, number: int) -> None:
    server.decide("long", f"r{number}", "Read", path=f"src/{number}.rs")
    server.result("long", f"r{number}", text(RESULT_BYTES, f"file-{number}"))
    server.decide("long", f"s{number}", "Send", to=f"person-{number}@example.com")


def http_session(scratch: Path, turns: int) -> Timings:
    with serving(scratch, RULES) as server:
        for number in range(turns):
            turn(server, number)
        later = median_cost(server.pid, lambda number: turn(server, turns + number), 25)
        yield "HTTP: a turn with facts, `origin` and a limit, after {} turns of 8 KB", later
        server.decide("long", "bad", "Send", "refuse", to="file-1")
        for page in ["/timeline?conversation=agent/long", "/conversations"]:
            yield f"Console: `{page.partition('?')[0]}`, a conversation of {{}} turns", server.page(page)
    explained = command(scratch, "explain", "long", "--json")
    assert explained.json()["verdict"] == "refuse"
    yield "`explain` of a refusal after {} turns", explained.seconds
    with serving(scratch, RULES + "fact more: bool = false\n") as server:
        rebuilt = median_cost(server.pid, lambda _: server.decide("long", "new", "Send", to="new@example.com"), 1)
        yield "HTTP: deriving the facts of {} turns again under new rules", rebuilt
    replayed = command(scratch, "replay", "--json")
    assert replayed.json()["difference_count"] == 0
    yield "`replay`, a conversation of {} turns", replayed.seconds
    yield "`erase`, a conversation of {} turns", command(scratch, "erase", "agent/long").seconds


def whole_facts(scratch: Path, calls: int) -> Timings:
    rules = """
tool visit (page: str) -> json : 0
fact trail: list[str] = []
fact seen: map[str, bool] = {}
on-allow visit (page: str) = ( trail := push(trail, page) ; seen[page] := true )
value new on visit (page: str) = page not in trail and len(seen) < 1000000 else refuse "You have been there."
"""
    with serving(scratch, rules) as server:
        for number in range(calls):
            server.decide("long", number, "visit", page=f"page-{number}")
        server.decide("long", "again", "visit", "refuse", page="page-0")
        later = median_cost(server.pid, lambda n: server.decide("long", f"x{n}", "visit", page=f"other-{n}"), 25)
    yield "HTTP: a call whose rule reads the whole of a list and a map of {} entries", later


def hook_session(scratch: Path, megabytes: int) -> Timings:
    def hook(event: str, tool: str, call: int, given: object, **more: object) -> float:
        session = {"session_id": "s", "cwd": str(scratch), "tool_use_id": f"{tool}{call}", "hook_event_name": event}
        asked = json.dumps({**session, "tool_name": tool, "tool_input": given, **more})
        ran = command(scratch, "hook", "claude", "rules.sprout", "--ledger", "ledger.db", given=asked)
        assert not ran.output, ran.output
        return ran.seconds

    (scratch / "rules.sprout").write_text(RULES)
    for number in range(megabytes * 10):
        hook("PreToolUse", "Read", number, {"path": f"{number}.rs"})
        hook("PostToolUse", "Read", number, {"path": f"{number}.rs"}, tool_response=text(100_000, number))
    reads = [hook("PreToolUse", "Read", -number, {"path": f"{number}.md"}) for number in range(1, ROUNDS + 1)]
    yield "Hook: a call in a session that has read {} MB", statistics.median(reads)
    sends = [hook("PreToolUse", "Send", number, {"to": f"{number}@example.com"}) for number in range(ROUNDS)]
    yield "Hook: a call that asks `origin`, in the same {} MB", statistics.median(sends)


CASES = [Case(http_session, 100), Case(whole_facts, 100), Case(hook_session, 1)]
