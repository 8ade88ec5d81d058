"""The commands that read rules and transcripts."""

import json
from pathlib import Path

from bench.rows.replies import Call, result, said
from bench.rows.scale.measure import Case, Timings, command, text
from bench.rows.traffic import CHAT, RULES, SCHEMA

ORIGIN = 'value named on refund (order_id: str) = origin(order_id) == "user" else refuse "Nobody named it."\n'


def policy(number: int) -> str:
    """A tool with a type, a fact, a function, three rules and a rule on every tool."""
    return f"""
type Item{number} = {{ id: str, price: dec }}
tool tool{number} (id: str, amount: dec) -> Item{number} : -
fact seen{number}: map[str, Item{number}] = {{}}
fn fits{number} (amount: dec) -> bool = amount <= {100 + number}
on-result tool{number} (result: Item{number}) = seen{number}[result.id] := result
value small{number} on tool{number} (amount: dec) = fits{number}(amount) else refuse "{{amount}} is too much."
value new{number} needs small{number} on tool{number} (id: str) = not has(seen{number}, id) else hold "Again?"
limit total{number} on tool{number} (amount: dec) = spend amount upto 9999 per 1d else refuse "Enough."
"""


def rules(scratch: Path, tools: int) -> Timings:
    source = "".join(policy(number) for number in range(tools))
    (scratch / "rules.sprout").write_text(source)
    checked = command(scratch, "check", "rules.sprout", "--json")
    assert checked.json()["unmet"] == []
    yield "`check`, {} tools with three rules each", checked.seconds
    yield "`fmt`, {} such tools", command(scratch, "fmt", "-", given=source).seconds
    steps = '{{ call = "tool{}", with = {{ id = "a", amount = 1e6 }}, expect = "refuse" }}'
    scenarios = (f'[[scenario]]\nname = "s{n}"\nsteps = [{steps.format(n)}]\n' for n in range(tools))
    (scratch / "rules.test.toml").write_text("".join(scenarios))
    yield "`test`, {} such tools and scenarios", command(scratch, "test", "rules.sprout").seconds
    (scratch / "rules.sprout").write_text(source.replace("(amount) else", "(amout) else"))
    misspelt = command(scratch, "check", "rules.sprout", "--json", status=1)
    yield "`check`, {} such tools with a misspelt name each", misspelt.seconds
    asked = {"hook_event_name": "PreToolUse", "session_id": "s", "cwd": str(scratch), "tool_name": "tool0"}
    for work, version in [("first", source), ("second", source.replace("9999", "99999"))]:
        (scratch / "rules.sprout").write_text(version)
        given = json.dumps({**asked, "tool_use_id": work, "tool_input": {"id": work, "amount": 1}})
        hooked = command(scratch, "hook", "claude", "rules.sprout", "--ledger", "ledger.db", given=given)
        assert not hooked.output
        yield f"A hook that deploys the {work} version of {{}} such tools", hooked.seconds


def definitions(scratch: Path, tools: int) -> Timings:
    offered = [{"name": f"tool{n}", "description": text(300, n), "input_schema": SCHEMA} for n in range(tools)]
    (scratch / "tools.json").write_text(json.dumps(offered))
    drafted = command(scratch, "init", "tools.json")
    assert f"tool{tools - 1} " in (scratch / "rules.sprout").read_text()
    yield "`init`, {} tools", drafted.seconds


def transcript(scratch: Path, turns: int) -> Timings:
    messages = []
    for turn in range(turns):
        call = Call(f"call_{turn}", f"A-{turn}", 20)
        asked = {"role": "user", "content": f"Refund {call.order_id}. {text(300, turn)}"}
        messages += [asked, *said(CHAT, "On it.", [call]), result(CHAT, call, text(1000, call.id))]
    recorded = json.dumps({"messages": messages})
    (scratch / "long.json").write_text(recorded)
    (scratch / "rules.sprout").write_text(RULES + ORIGIN)
    audited = command(scratch, "audit", "rules.sprout", "long.json", "--json")
    assert [verdict["verdict"] for verdict in audited.lines()] == ["allow"] * turns
    yield "`audit` with `origin`, a conversation of {} turns", audited.seconds
    appraised = command(scratch, "appraise", "--json", given=recorded)
    assert len(appraised.lines()) == turns
    yield "`appraise`, the same {} turns", appraised.seconds
    yield "`init`, the same {} turns", command(scratch, "init", "long.json", "--output", "new.sprout").seconds


CASES = [Case(rules, 50), Case(definitions, 100), Case(transcript, 300)]
