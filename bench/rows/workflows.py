"""Durable steps beside LangGraph, and what sleeping workflows cost."""

import json
import os
import subprocess
import time
from pathlib import Path
from typing import TypedDict

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, StateGraph

from bench.rows.common import SEAMGATE, folder, peak_megabytes, report, running

STEPS = 2_000
ROUNDS = 2
SLEEPERS = 100_000
IDLE_SECONDS = 5

COUNTING = f"""for n: int in range(0, {STEPS}) ( cap-store-put "count" (to-str(n + 1)) ; ! )
cap-store-get "count"
"""


class Counter(TypedDict):
    count: int


def ours_a_second() -> float:
    """Of the whole process, which also creates its ledger."""
    with folder() as scratch:
        (scratch / "count.sprout").write_text(COUNTING)
        start = time.perf_counter()
        printed = subprocess.check_output([SEAMGATE, "run", "count.sprout", "--json"], cwd=scratch)
        seconds = time.perf_counter() - start
    assert json.loads(printed) == {"value": str(STEPS)}
    return STEPS / seconds


def langgraph_a_second() -> float:
    def step(state: Counter) -> Counter:
        return {"count": state["count"] + 1}

    graph = StateGraph(Counter).add_node("step", step).add_edge(START, "step")
    graph.add_conditional_edges("step", lambda state: END if state["count"] == STEPS else "step")
    with folder() as scratch, SqliteSaver.from_conn_string(str(scratch / "graph.db")) as saver:
        saver.setup()
        compiled = graph.compile(checkpointer=saver)
        start = time.perf_counter()
        final = compiled.invoke(
            Counter(count=0), {"configurable": {"thread_id": "1"}, "recursion_limit": 2 * STEPS}, durability="sync"
        )
        seconds = time.perf_counter() - start
    assert final == {"count": STEPS}
    return STEPS / seconds


def steps() -> None:
    rounds = [(ours_a_second(), langgraph_a_second()) for _ in range(ROUNDS)]
    ours, theirs = (max(rates) for rates in zip(*rounds, strict=True))
    report("Sequential durable steps", f"{ours:,.0f}/s", f"LangGraph {theirs:,.0f}/s", f"{ours / theirs:.1f}x")


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def cpu_share(pid: int, seconds: float) -> float:
    before = cpu_seconds(pid)
    time.sleep(seconds)
    return (cpu_seconds(pid) - before) / seconds


def sleeping() -> None:
    """One worker runs every workflow up to its sleep, and is then watched."""
    with folder() as scratch:
        (scratch / "nap.sprout").write_text("use std/workflow\ncap-sleep 30d\n")
        (scratch / "ids.jsonl").write_text("".join(f'{{"id": {n}}}\n' for n in range(SLEEPERS)))
        subprocess.check_output([SEAMGATE, "start", "nap.sprout", "ids.jsonl"], cwd=scratch)
        with running([SEAMGATE, "work", "nap.sprout", "--at-once", "128"], scratch) as worker:
            while cpu_share(worker.pid, 1) > 0.02:
                pass
            idle, memory = cpu_share(worker.pid, IDLE_SECONDS), peak_megabytes(worker)
        last = json.loads(
            subprocess.check_output([SEAMGATE, "programs", "show", f"nap/{SLEEPERS - 1}", "--json"], cwd=scratch)
        )
        assert last["tasks"][0]["calling"]["tool"] == "sleep"
        disk = sum(file.stat().st_size for file in (scratch / ".seamgate").glob("ledger.db*")) / 1e6
    cost = f"{memory:.0f} MB of memory at most, {idle:.1%} of a core, {disk:.0f} MB on disk"
    report(f"{SLEEPERS:,} sleeping workflows", cost, "", "")
