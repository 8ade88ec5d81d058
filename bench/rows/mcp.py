"""One MCP call over standard input and output, with the gateway and without it."""

import json
import statistics
import subprocess
import sys
import time
from pathlib import Path

from bench.rows.common import SEAMGATE, folder, report

SERVER = [sys.executable, str(Path(__file__).with_name("mcp_server.py"))]
RULES = """
tool pay (amount: dec) -> str : -
value small on pay (amount: dec) = amount < 1000000 else refuse "Too much."
limit daily on pay (amount: dec) = spend amount upto 1000000000 per 1d else hold "Enough."
"""
GREETING = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "b", "version": "1"}}
CALLS = 2000


def guarded(scratch: Path) -> list[str]:
    (scratch / "rules.sprout").write_text(RULES)
    return [SEAMGATE, "mcp", "rules.sprout", "--log", "error", "--", *SERVER]


def median_call(command: list[str], scratch: Path, calls: int, at_once: int = 1) -> float:
    """In seconds."""
    with subprocess.Popen(command, cwd=scratch, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        assert server.stdin and server.stdout
        requests, answers = server.stdin, server.stdout

        def send(method: str, **fields: object) -> None:
            requests.write(json.dumps({"jsonrpc": "2.0", "method": method, **fields}).encode() + b"\n")
            requests.flush()

        send("initialize", id=0, params=GREETING)
        answers.readline()
        send("notifications/initialized")
        times = []
        for first in range(1, calls + 1, at_once):
            start = time.perf_counter()
            for number in range(first, first + at_once):
                # The same call again and again would be stopped as a loop.
                send("tools/call", id=number, params={"name": "pay", "arguments": {"amount": number}})
            assert all(b'"paid"' in answers.readline() for _ in range(at_once))
            times.append(time.perf_counter() - start)
    return statistics.median(times)


def run() -> None:
    with folder() as scratch:
        direct, ours = (median_call(command, scratch, CALLS) * 1e6 for command in (SERVER, guarded(scratch)))
    report("MCP call, median", f"{ours:.0f} µs", f"no gateway {direct:.0f} µs", f"adds {ours - direct:.0f} µs")
