"""Processor time of a command or a server. Unlike the time on the wall, it hardly moves when the machine is busy."""

import json
import os
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from bench.rows.common import SEAMGATE, running

# What was timed, with {} where the size goes, and its seconds.
Timings = Iterator[tuple[str, float]]
ROUNDS = 5
SECRETS = {"SEAMGATE_AGENT_KEY": "agent", "SEAMGATE_OPERATOR_TOKEN": "operator"}


@dataclass(frozen=True)
class Case:
    measure: Callable[[Path, int], Timings]
    usual: int


@dataclass(frozen=True)
class Ran:
    output: str
    seconds: float

    def lines(self) -> list[Any]:
        return [json.loads(line) for line in self.output.splitlines()]

    def json(self) -> Any:
        return json.loads(self.output)


def command(scratch: Path, *arguments: str, status: int = 0, given: str = "") -> Ran:
    (scratch / "stdin").write_text(given)
    with (scratch / "stdin").open() as stdin, (scratch / "stderr").open("w") as stderr:
        process = subprocess.Popen(
            [SEAMGATE, *arguments], cwd=scratch, stdin=stdin, stdout=subprocess.PIPE, stderr=stderr, text=True
        )
    assert process.stdout
    output = process.stdout.read()
    _, ended, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(ended)
    assert process.returncode == status, (arguments, output[:2000], (scratch / "stderr").read_text()[:2000])
    return Ran(output, usage.ru_utime + usage.ru_stime)


def cpu_seconds(pid: int) -> float:
    """Reads the clock that `clock_getcpuclockid` names on Linux, which Python does not offer."""
    return time.clock_gettime(~pid << 3 | 2)


def median_cost(pid: int, act: Callable[[int], object], rounds: int = ROUNDS) -> float:
    """What `act` costs a process. It is given the number of its round."""
    costs = []
    for number in range(rounds):
        before = cpu_seconds(pid)
        act(number)
        costs.append(cpu_seconds(pid) - before)
    return statistics.median(costs)


@dataclass
class Server:
    pid: int
    connection: HTTPConnection

    def send(self, path: str, body: object = None, key: str = "agent", **headers: str) -> str:
        method, content = ("GET", None) if body is None else ("POST", json.dumps(body).encode())
        self.connection.request(method, path, content, {"Authorization": f"Bearer {key}", **headers})
        response = self.connection.getresponse()
        text = response.read().decode()
        assert response.status == 200, (path, response.status, text[:2000])
        return text

    def decide(self, conversation: str, call: object, tool: str, expected: str = "allow", **arguments: object) -> Any:
        asked = {"conversation": conversation, "id": str(call), "tool": tool, "arguments": arguments}
        verdict = json.loads(self.send("/v1/decide", asked))
        assert verdict["verdict"] == expected, verdict
        return verdict

    def result(self, conversation: str, call: object, text: str) -> None:
        counted = self.send("/v1/result", {"conversation": conversation, "id": str(call), "text": text})
        assert json.loads(counted) == {"counted": True}

    def page(self, path: str) -> float:
        """What a page of the console costs."""
        self.connection.request(
            "POST", "/console/sign-in", "token=operator", {"Content-Type": "application/x-www-form-urlencoded"}
        )
        response = self.connection.getresponse()
        response.read()
        cookie = response.headers["Set-Cookie"].partition(";")[0]
        return median_cost(self.pid, lambda _: self.send(f"/console{path}", key="operator", Cookie=cookie), 3)


@contextmanager
def serving(scratch: Path, rules: str, *options: str) -> Iterator[Server]:
    (scratch / "rules.sprout").write_text(rules)
    serve = [SEAMGATE, "serve", "rules.sprout", "--json", "--listen", "127.0.0.1:0", *options]
    with running(serve, scratch, SECRETS) as process:
        assert process.stdout
        listening = process.stdout.readline()
        assert listening, (scratch / "stderr.log").read_text()
        with closing(HTTPConnection(urlsplit(json.loads(listening)["listening"]).netloc)) as connection:
            yield Server(process.pid, connection)


def text(length: int, seed: object) -> str:
    """Prose in which no line is repeated."""
    line = 'Line {} of {}: the parcel marked "fragile" came on Tuesday, and one of the two mugs was cracked.\n'
    return "".join(line.format(number, seed) for number in range(length // len(line) + 1))[:length]
