"""`verify`, `replay`, `backtest` and `report` over a million events, on one core."""

import json
import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bench.rows.common import ROOT, SEAMGATE, TIMED_CORE, folder, report, running

EVENTS = 1_000_000
RULES = ROOT / "bench/rows/decide.sprout"


@contextmanager
def serving(scratch: Path, rules: Path = RULES, ledger: str = ".seamgate/ledger.db") -> Iterator[str]:
    command = [SEAMGATE, "serve", str(rules), "--json", "--listen", "127.0.0.1:0", "--ledger", ledger]
    with running(command, scratch, {"SEAMGATE_AGENT_KEY": "agent"}) as server:
        assert server.stdout
        yield json.loads(server.stdout.readline())["listening"]


def requests_a_second(url: str, connections: int, seconds: int = 5) -> float:
    load = [
        "wrk",
        "-t1",
        f"-c{connections}",
        f"-d{seconds}s",
        "--timeout=30s",
        "-s",
        str(ROOT / "bench/rows/decide.lua"),
    ]
    rate, failed = subprocess.check_output([*load, url, "--", os.urandom(4).hex()], text=True).split()[-2:]
    assert failed == "0", f"{failed} requests failed"
    return float(rate)


def timed(scratch: Path, *arguments: str) -> tuple[Any, float, float]:
    """The command's JSON, its seconds, and its peak memory in megabytes."""
    start = time.perf_counter()
    process = subprocess.Popen([*TIMED_CORE, SEAMGATE, *arguments, "--json"], cwd=scratch, stdout=subprocess.PIPE)
    assert process.stdout
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, output
    return json.loads(output), time.perf_counter() - start, usage.ru_maxrss / 1024


def run() -> None:
    with folder() as scratch:
        with serving(scratch) as url:
            while timed(scratch, "status")[0]["events"] < EVENTS:
                requests_a_second(url, 128)
        for command, unit in [
            (["verify"], "events"),
            (["replay"], "decisions"),
            (["backtest", str(RULES)], "decisions"),
            (["report"], "calls"),
        ]:
            found, seconds, megabytes = timed(scratch, *command)
            assert not found.get("unverifiable") and not found.get("changed")
            report(
                f"`{command[0]}`, a million events",
                f"{found[unit] / seconds:,.0f} {unit}/s, {megabytes:.0f} MB",
                "",
                "",
            )
