"""Prints the benchmark as a Markdown table."""

import argparse
import subprocess
import sys
from collections.abc import Callable
from functools import partial

from bench.rows import appraiser, audit, autonomy, console, evidence, gateway, hook, mcp, postgres, streaming, workflows


def in_process(row: str) -> None:
    subprocess.run(["cargo", "run", "--quiet", "--release", "--manifest-path", "bench/Cargo.toml", row], check=True)


def with_package(row: str) -> None:
    subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", "."], check=True)
    subprocess.run([sys.executable, "-m", f"bench.rows.{row}"], check=True)


ROWS: dict[str, Callable[[], None]] = {
    "decision": partial(in_process, "decision"),
    "history": partial(in_process, "history"),
    "origin": partial(in_process, "origin"),
    "vm": partial(in_process, "vm"),
    "library": partial(with_package, "library"),
    "gateway": gateway.run,
    "latency": gateway.run_latency,
    "streaming": streaming.run,
    "appraiser": appraiser.run,
    "hook": hook.run,
    "mcp": mcp.run,
    "steps": workflows.steps,
    "sleeping": workflows.sleeping,
    "audit": audit.run,
    "evidence": evidence.run,
    "postgres": postgres.run,
    "console": console.run,
    "autonomy": autonomy.run,
    "scale": partial(with_package, "scale"),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(ROWS)}; all by default")
    chosen: list[str] = parser.parse_args().rows or list(ROWS)
    if unknown := [row for row in chosen if row not in ROWS]:
        parser.error(f"no such row: {', '.join(unknown)}")
    print("| Work | Seamgate | Peer | Ratio |\n|---|---|---|---|", flush=True)
    for row in chosen:
        ROWS[row]()


main()
