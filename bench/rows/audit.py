"""`seamgate audit` over a large file, on one core."""

import subprocess
import time

from bench.rows.common import ROOT, SEAMGATE, TIMED_CORE, folder, report

COPIES = 20_000


def run() -> None:
    example = ROOT / "examples/refunds"
    with folder() as scratch:
        recorded = scratch / "conversations.jsonl"
        size = recorded.write_bytes((example / "conversations.jsonl").read_bytes() * COPIES)
        start = time.perf_counter()
        command = [*TIMED_CORE, SEAMGATE, "audit", str(example / "rules.sprout"), str(recorded), "--json"]
        verdicts = subprocess.run(command, stdout=subprocess.PIPE).stdout
        seconds = time.perf_counter() - start
    calls = verdicts.count(b"\n")
    assert (calls, verdicts.count(b'"verdict":"refuse"')) == (8 * COPIES, 2 * COPIES)
    report("`audit`, short messages", f"{size / seconds / 1e6:.0f} MB/s, {calls / seconds:,.0f} calls/s", "", "")
