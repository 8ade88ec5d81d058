"""`seamgate audit` over large files, on one core and on two."""

import json
import subprocess
import time
from pathlib import Path

from bench.rows.common import ROOT, SEAMGATE, TIMED_CORE, folder, report
from bench.rows.traffic import prose

EXAMPLE = ROOT / "examples/refunds"
FILE_BYTES = 60_000_000
ORDERS = 8


def support_chat() -> bytes:
    """Sized like a real one: questions of 200 bytes, answers of 500, and results of about 1 KB of JSON."""
    messages: list[dict[str, object]] = []
    for n in range(ORDERS):
        items = [{"name": f"Mug {k}", "sku": str(10**9 + k), "price": 4.5, "colour": "blue"} for k in range(14)]
        order = {"id": f"A-{n}", "status": "delivered", "total": 63, "items": items}
        function = {"name": "get_order", "arguments": json.dumps({"order_id": order["id"]})}
        messages += [
            {"role": "user", "content": prose(200, n)},
            {"role": "assistant", "tool_calls": [{"id": f"call_{n}", "type": "function", "function": function}]},
            {"role": "tool", "tool_call_id": f"call_{n}", "content": json.dumps(order)},
            {"role": "assistant", "content": prose(500, n)},
        ]
    return json.dumps({"messages": messages}).encode() + b"\n"


def seconds(core: list[str], recorded: Path, calls: int, refused: int) -> float:
    start = time.perf_counter()
    command = [*core, SEAMGATE, "audit", str(EXAMPLE / "rules.sprout"), str(recorded), "--json"]
    verdicts = subprocess.run(command, stdout=subprocess.PIPE).stdout
    taken = time.perf_counter() - start
    assert (verdicts.count(b"\n"), verdicts.count(b'"verdict":"refuse"')) == (calls, refused)
    return taken


def run() -> None:
    for name, sample, calls, refused in [
        ("support chats", support_chat(), ORDERS, 0),
        ("messages of a few words", (EXAMPLE / "conversations.jsonl").read_bytes(), 8, 2),
    ]:
        with folder() as scratch:
            recorded, copies = scratch / "conversations.jsonl", FILE_BYTES // len(sample)
            megabytes = recorded.write_bytes(sample * copies) / 1e6
            one, two = (seconds(core, recorded, calls * copies, refused * copies) for core in [TIMED_CORE, []])
        figures = (
            f"{megabytes / one:.0f} MB/s, {calls * copies / one:,.0f} calls/s; {megabytes / two:.0f} MB/s on two cores"
        )
        report(f"`audit`, {name}", figures, "", "")
