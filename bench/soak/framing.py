"""Just enough HTTP/1.1 for both ends. A library would not let either end misbehave."""

import asyncio
from collections.abc import AsyncIterator

Headers = dict[str, str]
LAST_CHUNK = b"0\r\n\r\n"


def head(first_line: str, headers: Headers) -> bytes:
    return "\r\n".join([first_line, *(f"{name}: {value}" for name, value in headers.items()), "", ""]).encode()


def chunk(data: bytes) -> bytes:
    return b"%x\r\n%s\r\n" % (len(data), data)


async def read_head(reader: asyncio.StreamReader) -> tuple[list[str], Headers]:
    first_line, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
    return first_line.split(), {name.lower(): value for name, _, value in (line.partition(": ") for line in lines)}


async def read_body(reader: asyncio.StreamReader, headers: Headers) -> AsyncIterator[bytes]:
    if "content-length" in headers:
        yield await reader.readexactly(int(headers["content-length"]))
        return
    while size := int(await reader.readuntil(b"\r\n"), 16):
        yield (await reader.readexactly(size + 2))[:-2]
    await reader.readexactly(2)
