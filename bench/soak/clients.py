"""Agents that hold conversations through the gateway, well and badly, and check all that they are given."""

import asyncio
import itertools
import json
import random
from collections import Counter
from dataclasses import dataclass, field

from bench.rows.replies import Json, result, said
from bench.rows.traffic import APIS, Api, prose
from bench.soak.framing import Headers, head, read_body, read_head
from bench.soak.provider import FAULTS, FORBIDDEN, PIECE, allowed

PLANS = ["allow"] * 24 + ["text"] * 6 + ["repair"] * 6 + ["stubborn", "hold", *FAULTS]
HABITS = ["prompt"] * 44 + ["slow upload", "slow reader", "gone in upload", "gone early", "gone midway", "stalled"]
# The gateway's --upstream-timeout, which also bounds its patience with a client.
TIMEOUT_SECONDS = 10
FULL_DISK = b"could not record a verdict"
TOKENS = (f"{number:012d}" for number in itertools.count())


@dataclass
class Run:
    """What all the clients share."""

    port: int
    is_over: bool = False
    # Odd while the disk is full.
    disk_changes: int = 0
    open_streams: int = 0
    outcomes: Counter[str] = field(default_factory=Counter)
    received: set[str] = field(default_factory=set)
    problems: Counter[str] = field(default_factory=Counter)


@dataclass(frozen=True)
class Turn:
    plan: str
    habit: str = "prompt"
    streamed: bool = True
    pieces: int = 3
    width: int = 1
    pause: float = 0
    token: str = field(default_factory=lambda: next(TOKENS))


class Agent:
    def __init__(self, run: Run, api: Api, headers: Headers, opening: str) -> None:
        self.run, self.api, self.headers = run, api, headers
        self.history: list[Json] = [{"role": "user", "content": opening}]

    async def take(self, turn: Turn) -> bool:
        """Gives whether the conversation can go on."""
        run, disk_changes, heard = self.run, self.run.disk_changes, bytearray()
        try:
            status = await asyncio.wait_for(self.request(turn, heard), turn.pieces * turn.pause + 6 * TIMEOUT_SECONDS)
        except (OSError, asyncio.IncompleteReadError, asyncio.TimeoutError) as error:
            run.problems[f"{turn.plan}, {turn.habit}: {type(error).__name__}"] += 1
            return False
        call = allowed(turn.token)
        has_call = call.id.encode() in heard
        run.received.update([call.id] if has_call else [])
        if FORBIDDEN.encode() in heard:
            run.problems[f"{turn.plan}: a call that was not allowed came out"] += 1
        if status is None or (FULL_DISK in heard and (disk_changes % 2 or disk_changes != run.disk_changes)):
            run.outcomes["full disk" if status else turn.habit] += 1
            return False
        is_error = status != 200 or b'"error":{' in heard
        if (is_error, has_call) != (turn.plan in FAULTS, turn.plan in ("allow", "repair")):
            run.problems[f"{turn.plan}, {turn.habit}, {self.api.name}: {status} {bytes(heard[-200:])!r}"] += 1
        run.outcomes[turn.plan] += 1
        if has_call or turn.plan == "text":
            self.history += said(self.api, PIECE * turn.width * turn.pieces, [call] if has_call else [])
            more = f"{turn.token} {prose(random.choice([50, 500, 5000]), 0)}"
            self.history.append(result(self.api, call, more) if has_call else {"role": "user", "content": more})
        return turn.plan not in ("stubborn", "hold")

    async def request(self, turn: Turn, heard: bytearray) -> int | None:
        """Gives the status, or nothing if the client did not stay for it."""
        fields = {"model": "mock", "stream": turn.streamed, **self.api.fields, self.api.history_field: self.history}
        body = json.dumps(fields).encode()
        wishes = {f"x-soak-{name}": str(getattr(turn, name)) for name in ["plan", "token", "pieces", "width", "pause"]}
        headers = {"host": f"127.0.0.1:{self.run.port}", "content-length": str(len(body)), **self.headers, **wishes}
        reader, writer = await asyncio.open_connection("127.0.0.1", self.run.port)
        try:
            writer.write(head(f"POST {self.api.path} HTTP/1.1", headers) + body[:40])
            if turn.habit == "gone in upload":
                return None
            await asyncio.sleep(1 if turn.habit == "slow upload" else 0)
            writer.write(body[40:])
            if turn.habit in ("gone early", "stalled"):
                await asyncio.sleep(TIMEOUT_SECONDS + 2 if turn.habit == "stalled" else random.uniform(0, 0.01))
                return None
            return await self.listen(reader, turn, heard)
        finally:
            writer.transport.abort()

    async def listen(self, reader: asyncio.StreamReader, turn: Turn, heard: bytearray) -> int | None:
        (_, status, *_), headers = await read_head(reader)
        self.run.open_streams += turn.streamed
        try:
            async for data in read_body(reader, headers):
                heard += data
                if turn.habit == "gone midway":
                    return None
                if turn.habit == "slow reader":
                    await asyncio.sleep(0.1)
        finally:
            self.run.open_streams -= turn.streamed
        return int(status)


def new_agent(run: Run) -> Agent:
    name = {"x-seamgate-conversation": next(TOKENS)} if random.random() < 0.5 else {}
    opening = prose(random.choices([200, 5_000, 100_000], [80, 19, 1])[0], 0)
    return Agent(run, random.choice(APIS), {"authorization": f"Bearer {random.randrange(5)}", **name}, opening)


async def busy(run: Run) -> None:
    """Conversations of up to 30 turns, with every kind of reply and every bad habit."""
    while not run.is_over:
        agent = new_agent(run)
        for _ in range(random.randint(1, 30)):
            habit = random.choice(HABITS)
            # Enough to fill the sockets, so that the gateway has to wait for the client.
            flood = habit == "stalled" and random.random() < 0.1
            turn = (
                Turn("text", habit, True, 400, 500)
                if flood
                else Turn(random.choice(PLANS), habit, random.random() < 0.5)
            )
            if run.is_over or not await agent.take(turn):
                break


async def streaming(run: Run) -> None:
    """One slow stream after another."""
    await asyncio.sleep(random.uniform(0, 5))
    while not run.is_over:
        await new_agent(run).take(Turn("allow", pieces=random.randint(5, 15), pause=2))
