"""What the rows share. Whatever is being timed runs on one core, and its load and its upstream on the other."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

SEAMGATE = os.environ["SEAMGATE"]
ROOT = Path(__file__).parents[2]
TIMED_CORE = ["taskset", "--cpu-list", "0"]
OTHER_CORE = ["taskset", "--cpu-list", "1"]


def report(work: str, ours: str, peer: str, ratio: str) -> None:
    print(f"| {work} | {ours} | {peer} | {ratio} |", flush=True)


@contextmanager
def folder() -> Iterator[Path]:
    """On the checkout's own disk, since the system's temporary folder may be memory, where a sync costs nothing."""
    (ROOT / "target").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=ROOT / "target") as name:
        yield Path(name)


@contextmanager
def running(command: list[str], cwd: Path, env: dict[str, str] | None = None) -> Iterator["subprocess.Popen[str]"]:
    with (cwd / "stderr.log").open("a") as log:
        process = subprocess.Popen(
            command, cwd=cwd, env={**os.environ, **(env or {})}, stdout=subprocess.PIPE, stderr=log, text=True
        )
        try:
            yield process
        finally:
            process.terminate()
            process.wait()


def peak_megabytes(process: "subprocess.Popen[str]") -> float:
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) / 1024
