"""How long the gateway holds up streamed text. This process plays both ends, and sends a piece once the last is in."""

import json
import socket
import statistics
import time
from typing import Any
from urllib.parse import urlsplit

from bench.rows.common import folder, report
from bench.rows.gateway import plain_hop, seamgate
from bench.rows.traffic import APIS, CHAT, MESSAGES, RESPONSES, Api, history

PIECES = 3000
PAUSE_SECONDS = 0.001
TEXT = "@TEXT@"
# The events that open a reply, and then one that carries text.
EVENTS: dict[str, list[dict[str, Any]]] = {
    CHAT.name: [{"id": "r", "model": "mock", "choices": [{"index": 0, "delta": {"content": TEXT}}]}],
    MESSAGES.name: [
        {"type": "message_start", "message": {"id": "r"}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": TEXT}},
    ],
    RESPONSES.name: [
        {"type": "response.created", "response": {"id": "r"}},
        {"type": "response.output_item.added", "output_index": 0, "item": {"type": "message"}},
        {"type": "response.output_text.delta", "output_index": 0, "delta": TEXT},
    ],
}


def chunk(event: dict[str, Any], text: str) -> bytes:
    data = f"data: {json.dumps(event)}\n\n".replace(TEXT, text)
    return f"{len(data):x}\r\n{data}\r\n".encode()


def read_until(connection: socket.socket, wanted: str) -> None:
    received = b""
    while wanted.encode() not in received:
        more = connection.recv(65536)
        assert more, f"the stream ended: {received!r}"
        received += more


def delays(provider: socket.socket, url: str, api: Api) -> list[float]:
    """Microseconds from the provider's socket to the client's, for each piece."""
    body = json.dumps({"model": "mock", "stream": True, api.history_field: history(1, 600), "last": "field"})
    address = urlsplit(url)
    head = f"POST {api.path} HTTP/1.1\r\nHost: {address.netloc}\r\nContent-Length: {len(body)}\r\n\r\n"
    *opening, delta = EVENTS[api.name]
    samples = []
    with socket.create_connection((address.hostname, address.port or 0), timeout=10) as client:
        client.sendall((head + body).encode())
        with provider.accept()[0] as model:
            model.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            read_until(model, '"last"')
            model.sendall(b"HTTP/1.1 200 OK\r\nX-Accel-Buffering: no\r\nTransfer-Encoding: chunked\r\n\r\n")
            model.sendall(b"".join(chunk(event, "") for event in opening))
            for number in range(PIECES):
                time.sleep(PAUSE_SECONDS)
                piece = chunk(delta, f"word {number}.")
                sent = time.perf_counter()
                model.sendall(piece)
                read_until(client, f"word {number}.")
                samples.append((time.perf_counter() - sent) * 1e6)
    return samples


def summary(samples: list[float]) -> str:
    return f"{statistics.median(samples):.0f} µs, 99th percentile {statistics.quantiles(samples, n=100)[98]:.0f} µs"


def run() -> None:
    with folder() as scratch, socket.create_server(("127.0.0.1", 0)) as provider:
        upstream = f"http://127.0.0.1:{provider.getsockname()[1]}"
        with plain_hop(scratch, upstream) as hop:
            theirs = delays(provider, hop.url, CHAT)
        for api in APIS:
            with seamgate(upstream) as door:
                ours = delays(provider, door.url, api)
            ratio = statistics.median(theirs) / statistics.median(ours)
            report(f"{api.name}, delay of streamed text", summary(ours), f"nginx {summary(theirs)}", f"{ratio:.1f}x")
