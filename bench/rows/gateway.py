"""The gateway beside TensorZero and a plain nginx hop, with wrk for load and nginx as the provider."""

import json
import os
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from bench.rows.common import OTHER_CORE, SEAMGATE, TIMED_CORE, folder, peak_megabytes, report, running
from bench.rows.traffic import APIS, CHAT, RULES, Api, Shape, history, ongoing

SECONDS = int(os.environ.get("BENCH_SECONDS", "3"))
WARM_UP_SECONDS = 1
SMALL = Shape(history(1, 600))
SHAPES = {
    "1 KB": SMALL,
    "100 KB, 249 messages, the last new": ongoing(249, 330),
    "100 KB, one new message": Shape(history(1, 100_000)),
}
HERE = Path(__file__).parent


@dataclass(frozen=True)
class Door:
    url: str
    model: str
    process: "subprocess.Popen[str]"


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


@contextmanager
def nginx(scratch: Path, core: list[str], locations: str, upstream: str = "") -> Iterator[Door]:
    port = free_port()
    temporary = " ".join(
        f"{kind}_temp_path {scratch};" for kind in ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
    )
    config = scratch / f"nginx-{port}.conf"
    config.write_text(f"""
        daemon off; master_process off; pid {scratch}/nginx-{port}.pid; events {{ }}
        http {{ access_log off; keepalive_requests 10000000; client_body_buffer_size 1m; {temporary}
                default_type application/json; {upstream} server {{ listen 127.0.0.1:{port}; {locations} }} }}""")
    with running([*core, "nginx", "-e", "stderr", "-c", str(config)], scratch) as process:
        time.sleep(0.3)
        yield Door(f"http://127.0.0.1:{port}", "mock", process)


@contextmanager
def provider(scratch: Path) -> Iterator[Door]:
    replies = {api.path: json.dumps(api.reply).replace("\\", "\\\\") for api in APIS}
    with nginx(
        scratch, OTHER_CORE, " ".join(f"location {path} {{ return 200 '{replies[path]}'; }}" for path in replies)
    ) as door:
        yield door


@contextmanager
def plain_hop(scratch: Path, upstream: str) -> Iterator[Door]:
    location = 'location / { proxy_pass http://mock; proxy_http_version 1.1; proxy_set_header Connection ""; }'
    with nginx(
        scratch, TIMED_CORE, location, f"upstream mock {{ server {urlsplit(upstream).netloc}; keepalive 64; }}"
    ) as door:
        yield door


@contextmanager
def seamgate(upstream: str) -> Iterator[Door]:
    with folder() as scratch:
        (scratch / "rules.sprout").write_text(RULES)
        serve = ["serve", "rules.sprout", "--json", "--listen", "127.0.0.1:0", "--upstream", upstream]
        with running([*TIMED_CORE, SEAMGATE, *serve], scratch) as process:
            assert process.stdout
            yield Door(json.loads(process.stdout.readline())["listening"], "mock", process)


@contextmanager
def tensorzero(scratch: Path, upstream: str) -> Iterator[Door]:
    config = scratch / "tensorzero.toml"
    config.write_text(f"""
        [gateway]
        disable_pseudonymous_usage_analytics = true
        observability.enabled = false
        [models.mock]
        routing = ["mock"]
        [models.mock.providers.mock]
        type = "openai"
        model_name = "mock"
        api_base = "{upstream}/v1/"
        api_key_location = "none"
        """)
    quiet = {"TENSORZERO_DISABLE_PSEUDONYMOUS_USAGE_ANALYTICS": "1", "RUST_LOG": "error"}
    command = [*TIMED_CORE, sys.executable, str(HERE / "tensorzero_gateway.py"), str(config)]
    with running(command, scratch, quiet) as process:
        assert process.stdout
        url = next(line.split()[1] for line in process.stdout if line.startswith("listening"))
        yield Door(url.rstrip("/").removesuffix("/v1"), "tensorzero::model_name::mock", process)


def load(scratch: Path, door: Door, api: Api, shape: Shape, connections: int) -> tuple[float, float]:
    """Requests a second, and the median in microseconds. Any answer but the allowed call is an error."""
    body = scratch / "request.json"
    body.write_text(api.request(shape.messages, door.model))
    wrk = [*OTHER_CORE, "wrk", "-t1", f"-c{connections}", "--timeout", "10", "-s", str(HERE / "load.lua")]
    target = [door.url + api.path, "--", str(body), str(shape.conversations)]
    for seconds in [WARM_UP_SECONDS, SECONDS]:
        printed = subprocess.check_output([*wrk, f"-d{seconds}", *target], text=True)
        rate, median, failed = printed.splitlines()[-1].split()
        assert failed == "0", f"{failed} wrong answers from {door.url}"
    return float(rate), float(median)


def sync_microseconds(scratch: Path) -> float:
    """The median time to overwrite a page and sync it."""
    samples = []
    with (scratch / "sync").open("wb", buffering=0) as file:
        for _ in range(500):
            start = time.perf_counter()
            os.pwrite(file.fileno(), os.urandom(4096), 0)
            os.fsync(file.fileno())
            samples.append(time.perf_counter() - start)
    return statistics.median(samples) * 1e6


def throughput(scratch: Path, upstream: str, shape: str) -> None:
    with tensorzero(scratch, upstream) as peer:
        theirs, _ = load(scratch, peer, CHAT, SHAPES[shape], 32)
        their_memory = peak_megabytes(peer.process)
    for api in APIS:
        with seamgate(upstream) as door:
            ours, _ = load(scratch, door, api, SHAPES[shape], 32)
            memory = peak_megabytes(door.process)
        work = f"{api.name}, 32 connections, {shape}"
        peer_figures = f"TensorZero {theirs:,.0f}/s, {their_memory:.0f} MB"
        report(work, f"{ours:,.0f}/s, {memory:.0f} MB", peer_figures, f"{ours / theirs:.1f}x")


def latency(scratch: Path, upstream: str) -> None:
    with tensorzero(scratch, upstream) as peer:
        _, theirs = load(scratch, peer, CHAT, SMALL, 1)
    with plain_hop(scratch, upstream) as hop:
        floor = load(scratch, hop, CHAT, SMALL, 1)[1] + 2 * sync_microseconds(scratch)
    for api in APIS:
        with seamgate(upstream) as door:
            _, ours = load(scratch, door, api, SMALL, 1)
        peers = f"nginx plus two syncs {floor:.0f} µs (TensorZero {theirs:.0f} µs)"
        report(f"{api.name}, one connection, 1 KB, median", f"{ours:.0f} µs", peers, f"{floor / ours:.1f}x")


def run() -> None:
    with folder() as scratch, provider(scratch) as mock:
        for shape in SHAPES:
            throughput(scratch, mock.url, shape)


def run_latency() -> None:
    with folder() as scratch, provider(scratch) as mock:
        latency(scratch, mock.url)
