"""Commands and pages on a ledger of many conversations, each with a refusal and a call that awaits approval."""

import json
from pathlib import Path

from bench.rows.common import ROOT
from bench.rows.scale.measure import Case, Server, Timings, command, median_cost, serving

RULES = (ROOT / "examples/refunds/rules.sprout").read_text()
ABOUT_ONE_THING = [["status"], ["explain", "c0"], ["stop", "--tool", "other"], ["erase", "agent/c1"]]
ABOUT_ALL = [["approvals", "list"], ["verify"], ["replay"], ["report"], ["checkpoint"], ["export", "copy.jsonl"]]
PAGES = ["", "/approvals", "/conversations", "/decisions", "/rules", "/stop", "/programs", "/evidence?whole=true"]


def converse(server: Server, name: str) -> str:
    """Gives the ticket."""
    server.decide(name, 1, "refund", "refuse", order_id=name, amount=20)
    server.decide(name, 2, "get_order", order_id=name)
    server.result(name, 2, json.dumps({"id": name, "status": "delivered", "total": 900}))
    return str(server.decide(name, 3, "refund", "hold", order_id=name, amount=800)["ticket"])


def conversations(scratch: Path, conversations: int) -> Timings:
    among = "{} conversations and approvals"
    with serving(scratch, RULES) as server:
        tickets = [converse(server, f"c{number}") for number in range(conversations)]
        yield f"HTTP: one more conversation, {among}", median_cost(server.pid, lambda n: converse(server, f"d{n}"), 25)
        for page in PAGES:
            yield f"Console: `/console{page}`, {among}", server.page(page)
    yield f"`approvals approve`, {among}", command(scratch, "approvals", "approve", tickets[-1]).seconds
    for arguments in [*ABOUT_ALL, ["backtest", "rules.sprout"], *ABOUT_ONE_THING]:
        yield f"`{arguments[0]}`, {among}", command(scratch, *arguments).seconds
    yield f"`import`, {among}", command(scratch, "import", "copy.jsonl", "--ledger", "copy.db").seconds


CASES = [Case(conversations, 200)]
