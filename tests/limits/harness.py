"""Runs the command in $SEAMGATE under a cap on memory and time."""

import json
import os
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path

SECONDS = int(os.environ.get("LIMIT_SECONDS", "20"))
CAPPED = ["prlimit", f"--data={2 << 30}", os.environ["SEAMGATE"]]
AGENT_KEY, OPERATOR_TOKEN = "agent-key-for-the-limits", "operator-token-for-the-limits"
ENVIRONMENT = {**os.environ, "SEAMGATE_AGENT_KEY": AGENT_KEY, "SEAMGATE_OPERATOR_TOKEN": OPERATOR_TOKEN}
ANY_TOOL = "tool * (..) -> json : 0\n"
KIB, MIB = 1 << 10, 1 << 20


@dataclass(frozen=True)
class Server:
    address: str

    def request(self, path: str, body: str | bytes | None, headers: dict[str, str] | None = None) -> str:
        """The status and the body."""
        token = OPERATOR_TOKEN if path.startswith("/operator/") else AGENT_KEY
        connection = HTTPConnection(self.address, timeout=SECONDS)
        # A server may answer before it has taken the whole request.
        with suppress(BrokenPipeError, ConnectionResetError):
            sent = {"authorization": f"Bearer {token}", "content-type": "application/json", **(headers or {})}
            connection.request("GET" if body is None else "POST", path, body, sent)
        response = connection.getresponse()
        return f"{response.status} {response.read().decode()}"


@dataclass(frozen=True)
class Project:
    folder: Path

    def write(self, name: str, content: str | bytes) -> str:
        (self.folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    def run(self, *arguments: str, given: str = "") -> str:
        """The exit status, and all that it printed."""
        ran = subprocess.run(
            [*CAPPED, *arguments],
            cwd=self.folder,
            env=ENVIRONMENT,
            input=given.encode(),
            capture_output=True,
            timeout=SECONDS,
        )
        printed = (ran.stdout + ran.stderr).decode()
        assert ran.returncode in (0, 1, 2) and "panicked" not in printed, f"it crashed: {printed[-500:]}"
        return f"exit {ran.returncode} {printed}"

    @contextmanager
    def start(self, *arguments: str) -> Iterator["subprocess.Popen[str]"]:
        command = ["timeout", str(3 * SECONDS), *CAPPED, *arguments]
        pipe = subprocess.PIPE
        with subprocess.Popen(command, cwd=self.folder, env=ENVIRONMENT, stdin=pipe, stdout=pipe, text=True) as process:
            try:
                yield process
                assert process.poll() is None, "it has ended"
            finally:
                process.terminate()

    @contextmanager
    def serve(self, *arguments: str, rules: str = ANY_TOOL, command: str = "serve") -> Iterator[Server]:
        common = [self.write("rules.sprout", rules), "--json", "--listen", "127.0.0.1:0"]
        with self.start(command, *common, *arguments) as process:
            assert process.stdout
            yield Server(json.loads(process.stdout.readline())["listening"].split("/")[2])


@dataclass(frozen=True)
class Limit:
    """`attempt` is given a size, and gives what the user would see, which must match `taken` or `refused`."""

    row: str
    attempt: Callable[[Project, int], str]
    within: int
    past: tuple[int, ...]
    refused: str
    taken: str = "^(exit 0|200)"
    # Too slow for a debug build.
    heavy: bool = False


def nested(depth: int) -> str:
    return "[" * depth + "]" * depth


def padded(template: str, size: int) -> str:
    """The template, with its `@` filled out to make `size` bytes."""
    return template.replace("@", "a" * (size - len(template) + 1))


def listed(printed: str) -> str:
    return str(printed.count('"gate"')) + " listed"
