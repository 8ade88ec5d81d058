"""A provider that does what the X-Soak-* headers of each request tell it to, faults included."""

import asyncio
import json
from contextlib import suppress

from bench.rows.replies import Call, events, whole
from bench.rows.traffic import APIS, Api
from bench.soak.framing import LAST_CHUNK, Headers, chunk, head, read_head

# Stands in the id of every call that the rules do not allow.
FORBIDDEN = "forbidden"
FAULTS = ["429", "500", "reset", "garbage", "cut", "silent"]
PIECE = "A few more words. "


def allowed(token: str) -> Call:
    return Call(f"call_{token}", f"A-{token}", 20)


def proposed(plan: str, token: str, was_refused: bool) -> list[Call]:
    if plan == "stubborn" or (plan == "repair" and not was_refused):
        return [Call(f"{FORBIDDEN}_{token}", "B-1", 20)]
    if plan == "hold" and not was_refused:
        return [Call(f"{FORBIDDEN}_{token}", "A-1", 900)]
    # A reply that is cut off has a call in it, which must not come out.
    if plan == "cut":
        return [allowed(f"{FORBIDDEN}_{token}")]
    return [] if plan in ("text", "hold") else [allowed(token)]


async def answer(writer: asyncio.StreamWriter, api: Api, headers: Headers, body: bytes) -> bool:
    """Gives whether the connection goes on."""
    plan, token = headers["x-soak-plan"], headers["x-soak-token"]
    pieces = [PIECE * int(headers["x-soak-width"])] * int(headers["x-soak-pieces"])
    calls = proposed(plan, token, f"{FORBIDDEN}_{token}".encode() in body)
    reply_id = f"reply_{token}_{len(body)}"
    if plan in ("reset", "silent"):
        return plan == "silent"
    if plan in ("429", "500", "garbage"):
        error = b"<html>" if plan == "garbage" else b'{"error": {"message": "Try later."}}'
        status = "200" if plan == "garbage" else plan
        writer.write(head(f"HTTP/1.1 {status} Soak", {"content-length": str(len(error))}) + error)
        return True
    writer.write(head("HTTP/1.1 200 OK", {"transfer-encoding": "chunked"}))
    if json.loads(body)["stream"]:
        parts = list(events(api, reply_id, pieces, calls))
    else:
        reply = json.dumps(whole(api, reply_id, "".join(pieces), calls)).encode()
        parts = [reply[:-2], reply[-2:-1], reply[-1:]]
    for part in parts[:-2] if plan == "cut" else parts:
        writer.write(chunk(part))
        await writer.drain()
        await asyncio.sleep(float(headers["x-soak-pause"]))
    writer.write(b"" if plan == "cut" else LAST_CHUNK)
    return plan != "cut"


async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(ConnectionError, asyncio.IncompleteReadError, asyncio.CancelledError):
        while True:
            (_, path, _), headers = await read_head(reader)
            body = await reader.readexactly(int(headers["content-length"]))
            if not await answer(writer, next(api for api in APIS if api.path == path), headers, body):
                break
    writer.close()
