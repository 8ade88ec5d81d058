"""The whole process of a coding agent's hook, under the shipped rules, on a ledger of over 100,000 events."""

import json
import statistics
import subprocess
import time

from bench.rows import mcp
from bench.rows.common import SEAMGATE, folder, report

# An MCP call records four events.
EARLIER_CALLS = 25_000
RUNS = 300


def timed(command: list[str], given: object) -> float:
    start = time.perf_counter()
    ran = subprocess.run(command, input=json.dumps(given).encode(), stdout=subprocess.PIPE, check=True)
    assert not ran.stdout
    return (time.perf_counter() - start) * 1e3


def run() -> None:
    with folder() as scratch:
        mcp.median_call(mcp.guarded(scratch), scratch, EARLIER_CALLS, at_once=50)
        hook = [SEAMGATE, "hook", "claude", "--ledger", str(scratch / ".seamgate/ledger.db")]
        before, after, bare = [], [], []
        for number in range(RUNS):
            command = f"rm -rf dist && cargo test case_{number} 2>&1 | tail -20"
            call = {"session_id": "s", "cwd": str(scratch), "tool_use_id": str(number), "tool_name": "Bash"}
            asked = {**call, "tool_input": {"command": command}}
            before.append(timed(hook, {**asked, "hook_event_name": "PreToolUse"}))
            after.append(timed(hook, {**asked, "hook_event_name": "PostToolUse", "tool_response": f"{number} passed"}))
            bare.append(timed(["true"], asked))
    ours = f"{statistics.median(before):.1f} ms before a call, {statistics.median(after):.1f} ms after it"
    report("Hook, whole process, median", ours, f"`true` {statistics.median(bare):.1f} ms", "")
