"""The model gateway, with this process as both the client and the provider."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path

from bench.rows.replies import Call, Json, events, result, said, whole
from bench.rows.scale.measure import Case, Server, Timings, median_cost, serving, text
from bench.rows.traffic import APIS, MESSAGES, RULES, Api

PER_ORDER = 'limit once on refund (order_id: str) = spend 1 upto 5 by order_id per 1d else refuse "Too often."\n'
SERIAL = count()


def refund(order: str = "A-", amount: int = 20) -> Call:
    serial = next(SERIAL)
    return Call(f"call_{serial:012}", f"{order}{serial}", amount)


@dataclass
class Chat:
    server: Server
    # What the provider answers next.
    replies: list[bytes]
    api: Api
    streams: bool
    history: list[Json] = field(default_factory=list)

    def turn(self, asked: str, pieces: list[str], *attempts: list[Call], answer: str = "Done.", tools: int = 1) -> None:
        """Only the last attempt's calls may come out."""
        api, calls = self.api, attempts[-1]
        for attempt in attempts:
            reply_id = f"reply_{next(SERIAL)}"
            if self.streams:
                self.replies.append(b"".join(events(api, reply_id, pieces, attempt)))
            else:
                self.replies.append(json.dumps(whole(api, reply_id, "".join(pieces), attempt)).encode())
        self.history.append({"role": "user", "content": asked})
        tool = json.dumps(api.fields["tools"][0])
        offered = [json.loads(tool.replace('"refund"', f'"other{n}"' if n else '"refund"')) for n in range(tools)]
        request = {"model": "mock", "stream": self.streams, **api.fields, "tools": offered}
        reply = self.server.send(api.path, {**request, api.history_field: self.history})
        assert not self.replies and calls[0].id in reply and calls[-1].id in reply, reply[:2000]
        assert not any(attempt[0].id in reply for attempt in attempts[:-1])
        self.history += [*said(api, "".join(pieces), calls), *(result(api, call, answer) for call in calls)]


@contextmanager
def gateway(scratch: Path) -> Iterator[tuple[Server, list[bytes]]]:
    replies: list[bytes] = []

    class Provider(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self) -> None:
            self.rfile.read(int(self.headers["Content-Length"]))
            reply = replies.pop(0)
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(reply), reply))

    with ThreadingHTTPServer(("127.0.0.1", 0), Provider) as provider:
        threading.Thread(target=provider.serve_forever, args=[0.01], daemon=True).start()
        with serving(scratch, RULES + PER_ORDER, "--upstream", f"http://127.0.0.1:{provider.server_port}") as server:
            yield server, replies
        provider.shutdown()


def each_api(scratch: Path) -> Iterator[tuple[str, Chat]]:
    with gateway(scratch) as (server, replies):
        for api in APIS:
            for streams in (False, True):
                yield f"{api.name}, {'streamed' if streams else 'whole'}", Chat(server, replies, api, streams)


def opening_cost(
    chat: Chat, asked: int = 300, pieces: int = 5, calls: int = 1, order: int = 0, tools: int = 1
) -> float:
    def opening(number: int) -> None:
        chat.history.clear()
        proposed = [refund(f"A-{text(order, number)}") for _ in range(calls)]
        chat.turn(text(asked, number), [f"word {n} " for n in range(pieces)], proposed, tools=tools)

    return median_cost(chat.server.pid, opening, 3)


def size(scratch: Path, kilobytes: int) -> Timings:
    for name, chat in each_api(scratch):
        length = kilobytes * 1000
        cost = opening_cost(chat, asked=length, pieces=length // 25, order=length)
        yield f"{name}: {{}} KB each of message and arguments, and 40 times as many pieces of text", cost


def calls(scratch: Path, calls: int) -> Timings:
    for name, chat in each_api(scratch):
        yield f"{name}: {{}} calls in a turn, under a limit for each order", opening_cost(chat, calls=calls)


def tools(scratch: Path, tools: int) -> Timings:
    for name, chat in each_api(scratch):
        if not chat.streams:
            yield f"{name}: {{}} tools offered", opening_cost(chat, tools=tools)


def converse(chat: Chat, turn: int) -> None:
    """Every fourth turn is repaired, so the gateway has ever more to put back into the history."""
    refused = [[refund("B-")]] if turn % 4 == 0 else []
    chat.turn(text(100, turn), [] if chat.streams else ["On it."], *refused, [refund()], answer=text(200, turn))


def cost_of_a_turn(chat: Chat) -> float:
    def four(_: int) -> None:
        for turn in range(4):
            converse(chat, turn)

    return median_cost(chat.server.pid, four, 3) / 4


def turns(scratch: Path, turns: int) -> Timings:
    for name, chat in each_api(scratch):
        if chat.streams == (chat.api is MESSAGES):
            for turn in range(turns):
                converse(chat, turn)
            yield f"{name}: a turn after {{}} turns, all sent again", cost_of_a_turn(chat)


def adopted(scratch: Path, turns: int) -> Timings:
    def resume(chat: Chat) -> None:
        chat.history.clear()
        for turn in range(turns):
            call = refund()
            asked = {"role": "user", "content": text(100, turn)}
            chat.history += [asked, *said(chat.api, "On it.", [call]), result(chat.api, call, text(200, turn))]
        converse(chat, 1)

    with gateway(scratch) as (server, replies):
        cost = median_cost(server.pid, lambda _: resume(Chat(server, replies, MESSAGES, False)), 3)
    yield "Messages: a history of {} turns that the gateway has not seen", cost


CASES = [Case(size, 10), Case(calls, 20), Case(tools, 50), Case(turns, 30), Case(adopted, 50)]
