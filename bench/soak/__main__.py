"""Soaks the gateway, and exits with 1 if memory grew, a call came out unjudged, or the ledger does not check out."""

import argparse
import asyncio
import json
import resource
import sqlite3
import statistics
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from bench.rows.common import SEAMGATE, folder, running
from bench.rows.traffic import RULES
from bench.soak import provider
from bench.soak.clients import TIMEOUT_SECONDS, Run, busy, streaming

STREAMS = 1000
BUSY_AGENTS = 100
# When the disk fills, as shares of the run.
DISK_FILLS = [0.15, 0.6]
FULL_SECONDS = 5
MOST_GROWTH = 1.15
# What most systems give a process, and too few for the streams unless the gateway asks for more.
USUAL_OPEN_FILES = 1024
LEDGER = ".seamgate/ledger.db"


@dataclass(frozen=True)
class Sample:
    megabytes: float
    files: int
    streams: int


def sample(pid: int, run: Run) -> Sample:
    status = Path(f"/proc/{pid}/status").read_text()
    files = len(list(Path(f"/proc/{pid}/fd").iterdir()))
    return Sample(int(status.split("VmRSS:")[1].split()[0]) / 1024, files, run.open_streams)


async def fill_disk(pid: int, run: Run, scratch: Path, after: float) -> None:
    """A limit on the size of files stands in for the disk, so that the ledger stays on a real one."""
    await asyncio.sleep(after)
    room = min((scratch / name).stat().st_size for name in [LEDGER, f"{LEDGER}-wal"]) // 2
    run.disk_changes += 1
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (room, resource.RLIM_INFINITY))
    await asyncio.sleep(FULL_SECONDS)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
    # An answer may still be on its way.
    await asyncio.sleep(1)
    run.disk_changes += 1


async def load(pid: int, run: Run, scratch: Path, seconds: int) -> list[Sample]:
    # A tenth more, since some are always between one stream and the next.
    work = [*(streaming(run) for _ in range(STREAMS * 11 // 10)), *(busy(run) for _ in range(BUSY_AGENTS))]
    fills = [fill_disk(pid, run, scratch, seconds * share) for share in DISK_FILLS]
    tasks = [asyncio.create_task(it) for it in [*work, *fills]]
    samples, end = [], asyncio.get_running_loop().time() + seconds
    while asyncio.get_running_loop().time() < end:
        await asyncio.sleep(1)
        samples.append(sample(pid, run))
    run.is_over = True
    for task in tasks:
        task.cancel()
    for outcome in await asyncio.gather(*tasks, return_exceptions=True):
        if isinstance(outcome, Exception):
            raise outcome
    return samples


async def soak(scratch: Path, seconds: int) -> tuple[Run, list[Sample]]:
    mock = await asyncio.start_server(provider.serve, "127.0.0.1", 0, backlog=4096)
    (scratch / "rules.sprout").write_text(RULES)
    limited = ["sh", "-c", f'trap "" XFSZ; ulimit -Sn {USUAL_OPEN_FILES}; exec "$@"', "sh", SEAMGATE]
    serve = ["serve", "rules.sprout", "--json", "--listen", "127.0.0.1:0", f"--upstream-timeout={TIMEOUT_SECONDS}s"]
    upstream = f"--upstream=http://127.0.0.1:{mock.sockets[0].getsockname()[1]}"
    with running([*limited, *serve, upstream], scratch) as gateway:
        assert gateway.stdout
        run = Run(urlsplit(json.loads(gateway.stdout.readline())["listening"]).port)
        samples = await load(gateway.pid, run, scratch, seconds)
        gateway.terminate()
        if status := await asyncio.to_thread(gateway.wait):
            run.problems[f"the gateway exited with {status}"] += 1
    return run, samples


def short_bodies(packed: bytes) -> Iterator[bytes]:
    """A long body, which is stored elsewhere, reads as empty."""
    while packed:
        length = int.from_bytes(packed[:2]) % 0xFFFF
        yield packed[2 : 2 + length]
        packed = packed[2 + length :]


def released_calls(ledger: Path) -> set[str]:
    """The ids of the calls that the ledger says were allowed and let out, read by its documented format."""
    ids = set()
    with closing(sqlite3.connect(ledger)) as database:
        for lines, packed in database.execute("SELECT lines, short_bodies FROM commits"):
            unread = short_bodies(packed)
            for _, kind, hashes, data in (line.split(" ", 3) for line in lines.splitlines()):
                bodies = [next(unread) for digest in hashes.strip("[]").split(",") if digest]
                if kind == "decision" and json.loads(data)["verdict"] == "allow" and json.loads(data)["released"]:
                    ids.add(json.loads(bodies[1])["id"])
    return ids


def judge(run: Run, samples: list[Sample], scratch: Path) -> list[tuple[bool, str]]:
    """The first quarter fills the caches, so the second is compared with the last."""
    quarter = len(samples) // 4
    early, late = samples[quarter : 2 * quarter], samples[-quarter:]
    checks = []
    for what in ["megabytes", "files"]:
        before, after = (statistics.median(getattr(it, what) for it in part) for part in (early, late))
        checks.append((after <= before * MOST_GROWTH, f"{what}: {before:.0f} in the second quarter, then {after:.0f}"))
    streams = statistics.median(it.streams for it in samples[quarter:])
    checks.append((streams >= STREAMS, f"open streams: {streams:.0f}"))
    checks.append((run.outcomes["full disk"] > 0, f"requests that met a full disk: {run.outcomes['full disk']}"))
    unjudged = run.received - released_calls(scratch / LEDGER)
    checks.append((bool(run.received) and not unjudged, f"calls: {len(run.received)}, unjudged: {len(unjudged)}"))
    checks.append((not run.problems, f"wrong answers: {run.problems.total()}"))
    checks += [(False, f"{count} times {problem}") for problem, count in run.problems.most_common(10)]
    for command in ["verify", "replay"]:
        ran = subprocess.run([SEAMGATE, command], cwd=scratch, capture_output=True, text=True)
        checks.append((ran.returncode == 0, f"{command}: {(ran.stdout + ran.stderr).strip()[-1000:]}"))
    return checks


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run soak", description=__doc__)
    parser.add_argument("seconds", type=int, help="how long the load lasts; at least 60")
    seconds: int = parser.parse_args().seconds
    if seconds < 60:
        parser.error("a soak lasts at least 60 seconds")
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with folder() as scratch:
        run, samples = asyncio.run(soak(scratch, seconds))
        print(f"{run.outcomes.total()} requests:", ", ".join(f"{n} {what}" for what, n in run.outcomes.most_common()))
        print("megabytes:", *(f"{it.megabytes:.0f}" for it in samples[:: len(samples) // 20]))
        checks = judge(run, samples, scratch)
    for passed, text in checks:
        print("ok    " if passed else "FAILED", text)
    sys.exit(not all(passed for passed, _ in checks))


if __name__ == "__main__":
    main()
