"""Durable programs: long cycles, large stores and batches, many tasks and many agents."""

import json
from pathlib import Path

from bench.rows.scale.measure import Case, Timings, command

WORKFLOW = "use std/workflow\n"


def cycle(scratch: Path, source: str, expected: object, agent: str = "agent") -> float:
    (scratch / "program.sprout").write_text(source)
    ran = command(scratch, "run", "program.sprout", "--agent", agent, "--json")
    assert ran.json() == {"value": expected}, ran.output
    return ran.seconds


def store(scratch: Path, keys: int) -> Timings:
    put = 'cap-store-put "key {n}" (to-str(n))'
    last = f'\ncap-store-get "key {keys - 1}"'
    steps = cycle(scratch, f"for n: int in range(0, {keys}) ( {put} ; ! ){last}", str(keys - 1))
    yield "`run`: {} steps that each write a key", steps
    yield "`run`: one read of a store of {} keys", cycle(scratch, last, str(keys - 1))
    batch = f"( checkpoint ; for n: int in range(0, {keys}) ( {put} ) ; ! ){last}"
    yield "`run`: a checkpoint and one batch that rewrites {} keys", cycle(scratch, batch, str(keys - 1))
    yield "`run`: restoring {} keys", cycle(scratch, f"( restore ; ! ){last}", str(keys - 1))
    deferring = f'for n: int in range(0, {keys}) ( defer( {put} ; ! ) when "night" )\n1'
    yield "`run`: deferring {} batches", cycle(scratch, deferring, 1, "patient")
    command(scratch, "signal", "patient", "night")
    yield "`run`: firing {} deferred batches", cycle(scratch, last, str(keys - 1), "patient")


def large_values(scratch: Path, kilobytes: int) -> Timings:
    large = f'large: str = join(each(n: int in range(0, {kilobytes * 100}), "0123456789"), "")\n'
    cycle(scratch, f'{large}for n: int in range(0, 20) ( cap-store-put "large {{n}}" large ; ! )\n1', 1)
    small = 'for n: int in range(0, 200) ( cap-store-put "key {n}" "small" ; ! )\n1'
    yield "`run`: 200 small writes beside 20 values of {} KB", cycle(scratch, small, 1)


def tasks(scratch: Path, tasks: int) -> Timings:
    verb = 'verb #ONE (n: int) -> int : 0 = ( seen: str? = cap-store-get "key {n}" ; n )\n'
    works = f"works: list[Task] = each(n: int in range(0, {tasks}), task(#ONE n))\n"
    together = f"children: list[Child] = #DELEGATE works ({{ within: 1h, need: {tasks}, retries: 0 }})\nlen(children)"
    yield "`run`: {} tasks at once", cycle(scratch, WORKFLOW + verb + works + together, tasks)
    in_turn = "for work: Task in works ( done: list[Child] = #JOIN (#SPAWN [work]) (now + 1h) )\n1"
    yield "`run`: {} tasks one after another", cycle(scratch, WORKFLOW + verb + works + in_turn, 1)


def agents(scratch: Path, agents: int) -> Timings:
    source = """machine order = { open, paid }
  pay: open -> paid
( cap-order-pay (cap-order (to-str(cap-input))) ; ! )
news: Event? = cap-next-event ["news"] (now + 30d)
"""
    (scratch / "wait.sprout").write_text(WORKFLOW + source)
    (scratch / "ids.jsonl").write_text("".join(json.dumps({"id": n}) + "\n" for n in range(agents)))
    yield "`start`, {} agents", command(scratch, "start", "wait.sprout", "ids.jsonl").seconds
    yield "`work`, {} agents up to a wait", command(scratch, "work", "wait.sprout", "--until-idle").seconds
    states = command(scratch, "programs", "states", "--json")
    assert f'"keys":{agents}' in states.output, states.output
    yield "`programs states`, {} agents", states.seconds
    yield "`programs show`, one of {} agents", command(scratch, "programs", "show", "wait/1").seconds
    yield "`send`, to one of {} agents", command(scratch, "send", "wait/1", "news", "1", "--id", "a").seconds
    yield "`send`, to all {} agents", command(scratch, "send", "wait/", "news", "2", "--id", "b", "--all").seconds


CASES = [Case(store, 100), Case(large_values, 10), Case(tasks, 25), Case(agents, 100)]
