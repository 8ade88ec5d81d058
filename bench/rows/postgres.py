"""Decisions a second on PostgreSQL, beside `pgbench` doing one insert a transaction. All share the same two cores."""

import re
import statistics
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

from bench.rows.common import ROOT, folder, report
from bench.rows.evidence import RULES, requests_a_second, serving

CLIENTS = 32
ROUNDS = 3
SECONDS = 3
# One request in ten reports a result.
DECISIONS_A_REQUEST = 0.9
SHARED_LIMIT = 'limit all-refunds on refund () = spend 1 upto 1000000000 per 1d else refuse "No more today."'


@contextmanager
def postgres() -> Iterator[tuple[str, str]]:
    """A database's URL, and the path of `pgbench`."""
    script = 'source .ci/postgres.sh; echo "$SEAMGATE_TEST_POSTGRES/postgres" "$(command -v pgbench)"; cat'
    with subprocess.Popen(["bash", "-c", script], cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as shell:
        assert shell.stdout
        url, pgbench = shell.stdout.readline().decode().split()
        yield url, pgbench


def inserts_a_second(pgbench: str, url: str, scratch: Path) -> float:
    (scratch / "insert.sql").write_text("INSERT INTO inserted (text) VALUES (repeat('x', 200))")
    options = ["-n", "-M", "prepared", "-c", str(CLIENTS), "-T", str(SECONDS), "-f", "insert.sql"]
    output = subprocess.check_output([pgbench, *options, f"{url}?sslmode=disable"], cwd=scratch, text=True)
    return float(re.findall(r"tps = ([\d.]+)", output)[0])


def decisions_a_second(url: str, scratch: Path, rules: Path, nodes: int) -> float:
    with ExitStack() as stack, ThreadPoolExecutor() as threads:
        servers = [stack.enter_context(serving(scratch, rules, url)) for _ in range(nodes)]
        rates = threads.map(lambda server: requests_a_second(server, CLIENTS // nodes, SECONDS), servers)
        return sum(rates) * DECISIONS_A_REQUEST


def run() -> None:
    with folder() as scratch, postgres() as (url, pgbench):
        subprocess.run(
            ["psql", "-Xq", url, "-c", "CREATE TABLE inserted (id bigserial PRIMARY KEY, text text)"], check=True
        )
        limited = scratch / "limited.sprout"
        limited.write_text(RULES.read_text() + SHARED_LIMIT)
        cases = {
            "one node": (RULES, 1),
            "three nodes": (RULES, 3),
            "one node, every call under one limit": (limited, 1),
        }
        rounds = [
            [
                inserts_a_second(pgbench, url, scratch),
                *(decisions_a_second(url, scratch, *case) for case in cases.values()),
            ]
            for _ in range(ROUNDS)
        ]
    inserts, *rates = map(statistics.median, zip(*rounds, strict=True))
    for name, rate in zip(cases, rates, strict=True):
        report(
            f"PostgreSQL, {name}", f"{rate:,.0f} decisions/s", f"`pgbench` {inserts:,.0f}/s", f"{rate / inserts:.2f}x"
        )
