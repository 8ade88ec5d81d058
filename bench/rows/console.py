"""Every page of the console, with a million events stored."""

import json
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bench.rows.common import ROOT, SEAMGATE, folder, report, running

EVENTS = 1_000_000
LOADS = 10
SECRETS = {"SEAMGATE_AGENT_KEY": "agent", "SEAMGATE_OPERATOR_TOKEN": "operator"}


class Console:
    def __init__(self, url: str) -> None:
        self.url = url
        self.browser = urllib.request.build_opener(urllib.request.HTTPCookieProcessor())
        self.browser.addheaders = [("Authorization", "Bearer operator")]
        self.browser.open(f"{url}/console/sign-in", b"token=operator")

    def read(self, path: str) -> Any:
        return json.load(self.browser.open(self.url + path))

    def add_events(self) -> bool:
        """Gives whether there are enough."""
        stored = self.read("/console/pulse")["position"]
        if stored < EVENTS:
            load = ["wrk", "-t1", "-c64", "-d10s", "-s", str(ROOT / "bench/rows/console.lua")]
            subprocess.run([*load, self.url, "--", str(stored)], stdout=subprocess.DEVNULL, check=True)
        return bool(stored >= EVENTS)

    def pages(self) -> list[str]:
        held = self.read("/operator/approvals?limit=1")["approvals"][0]
        return [
            *(f"?period={period}" for period in ["hour", "day", "week", "month"]),
            *("/approvals", "/approvals?answered=true", f"/approvals/{held['ticket']}"),
            *("/conversations", "/conversations?text=keyboard", "/conversations?text=nowhere"),
            f"/timeline?conversation={held['call']['conversation']}",
            *("/decisions", "/decisions?verdict=refuse", "/decisions?rule=never-unmet"),
            *("/programs", "/rules", "/stop", "/evidence", "/evidence/integrity", "/evidence/backtest"),
            f"/evidence/explain?id={held['ticket']}",
        ]

    def milliseconds(self, page: str) -> float:
        start = time.perf_counter()
        self.browser.open(f"{self.url}/console{page}").read()
        return (time.perf_counter() - start) * 1000

    def slowest_loads(self) -> dict[str, float]:
        return {page: max(self.milliseconds(page) for _ in range(LOADS)) for page in self.pages()}


@contextmanager
def serving(scratch: Path) -> Iterator[Console]:
    command = [SEAMGATE, "serve", str(ROOT / "examples/refunds/rules.sprout"), "--json", "--listen", "127.0.0.1:0"]
    with running(command, scratch, SECRETS) as server:
        assert server.stdout
        yield Console(json.loads(server.stdout.readline())["listening"])


def run() -> None:
    with folder() as scratch:
        with serving(scratch) as console:
            while not console.add_events():
                pass
        with serving(scratch) as restarted:
            loads = restarted.slowest_loads()
            whole_report = restarted.milliseconds("/evidence?whole=true")
    for page, took in loads.items():
        print(f"{took:5.0f} ms  /console{page}", file=sys.stderr)
    slowest = max(loads, key=loads.__getitem__)
    report("Slowest console page, a million events", f"{loads[slowest]:.0f} ms (`/console{slowest}`)", "", "")
    report("The reliability report that follows its page, over all of them", f"{whole_report / 1000:.1f} s", "", "")
