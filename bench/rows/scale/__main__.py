"""Prints each case's processor time at its usual size and at ten times that.

A case either does the whole of a job that grows, where up to ten times the time is right, or times one act among many
earlier ones, where the time should hardly move.
"""

import argparse

from bench.rows.common import folder, report
from bench.rows.scale import authoring, doors, gateway, ledger, sessions, workflows
from bench.rows.scale.measure import Case

CASES = [*authoring.CASES, *gateway.CASES, *doors.CASES, *sessions.CASES, *workflows.CASES, *ledger.CASES]


def run(case: Case, size: int) -> dict[str, float]:
    with folder() as scratch:
        return dict(case.measure(scratch, size))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help="a case's function or module; all by default")
    parser.add_argument("--times", type=int, default=10, help="how much larger the second run is")
    asked = parser.parse_args()
    for case in CASES:
        if asked.cases and not {case.measure.__name__, case.measure.__module__.rpartition(".")[2]} & {*asked.cases}:
            continue
        sizes = case.usual, case.usual * asked.times
        usual, large = (run(case, size) for size in sizes)
        for work, seconds in usual.items():
            times = f"{seconds * 1e3:,.2f} / {large[work] * 1e3:,.2f} ms"
            report(work.format("{:,} / {:,}".format(*sizes)), times, "", f"{large[work] / seconds:.1f}x the time")


main()
