import asyncio
import json
import os
import re
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

import pytest
import seamgate


def command(*arguments):
    return subprocess.run([Path(sys.executable).with_name("seamgate"), *arguments], capture_output=True, text=True)


def rules_of(verdict):
    return [unmet["rule"] for unmet in verdict.unmet]


def looked(guard, name="c", total=900):
    chat = guard.conversation(name)
    verdict = chat.decide("get_order", {"order_id": "A1"})
    assert chat.result(verdict.id, {"id": "A1", "status": "delivered", "total": total})
    return chat


def test_a_held_call_runs_once_after_the_command_approves_it(guard):
    chat = looked(guard)
    held = chat.decide("refund", {"order_id": "A1", "amount": 600}, id="r")
    assert (bool(held), held.verdict, rules_of(held)) == (False, "hold", ["daily-refunds"])
    assert [waiting["call"]["arguments"]["amount"] for waiting in guard.approvals()] == [600]
    assert command("approvals", "approve", held.ticket).returncode == 0

    assert chat.decide("refund", '{"amount": 600, "order_id": "A1"}', id="r")
    again = chat.decide("refund", {"order_id": "A1", "amount": 600}, id="r")
    assert (bool(again), again.verdict, again.repeat) == (False, "allow", True)
    with pytest.raises(seamgate.Error, match="already used"):
        chat.decide("refund", {"order_id": "A1", "amount": 1}, id="r")
    assert [command(check).returncode for check in ("verify", "replay")] == [0, 0]


def test_a_denial_and_a_stop_bind(guard):
    chat, call = looked(guard), ("refund", {"order_id": "A1", "amount": 600})
    guard.deny(chat.decide(*call).ticket, by="on-call", reason="Too much.")
    assert "Too much." in chat.decide(*call).feedback
    assert guard.stop(by="on-call", tool="get_order")
    assert rules_of(chat.decide("get_order", {"order_id": "B"})) == ["stop"]
    assert guard.resume(by="on-call", tool="get_order")
    assert chat.decide("get_order", {"order_id": "B"})


def test_a_turn_leaves_whole_or_not_at_all(guard):
    verdicts = looked(guard).propose([("get_order", {"order_id": "B"}), ("refund", {"order_id": "B", "amount": 1})])
    assert [(verdict.verdict, bool(verdict)) for verdict in verdicts] == [("allow", False), ("refuse", False)]


def test_numbers_stay_exact_and_odd_values_are_named(guard):
    chat = looked(guard, total=Decimal("0.3"))
    assert not chat.decide("refund", {"order_id": "A1", "amount": Decimal("0.30000000000000000001")})
    assert rules_of(chat.decide("refund", {"order_id": "A1", "amount": 10**25})) == ["order-total", "daily-refunds"]
    assert chat.decide("refund", {"order_id": "A1", "amount": 0.3})
    cycle = []
    cycle.append(cycle)
    for odd, cause in [(float("nan"), "float"), (Decimal("inf"), "Decimal"), (b"1", "bytes"), (cycle, "itself")]:
        with pytest.raises(ValueError, match=cause):
            chat.decide("refund", {"order_id": "A1", "amount": odd})


@pytest.mark.parametrize("ledger", [":memory:", "threads.db"])
def test_threads_never_overshoot_a_limit(example, tmp_path, ledger, monkeypatch):
    monkeypatch.chdir(tmp_path)
    guard = seamgate.Guard(example / "rules.sprout", ledger)

    def refund(n):
        return bool(looked(guard, f"c{n}").decide("refund", {"order_id": "A1", "amount": 50}))

    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(refund, range(32))) == 10
    assert len(guard.approvals()) == 22


def test_python_runs_while_a_decision_waits_for_the_ledger(guard):
    # Only Python code lets the lock go, so a decision that kept the GIL would never end.
    script = (
        "import sqlite3; db = sqlite3.connect('.seamgate/ledger.db'); db.execute('BEGIN IMMEDIATE'); print(); input()"
    )
    locker = subprocess.Popen([sys.executable, "-uc", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    locker.stdout.readline()
    threading.Timer(0.2, locker.communicate, [b"\n"]).start()
    assert guard.conversation("c").decide("get_order", {"order_id": "A1"})


def test_a_forked_child_is_told_to_open_its_own_guard(guard):
    chat = looked(guard)
    if (child := os.fork()) == 0:
        try:
            chat.decide("get_order", {"order_id": "B"})
        except seamgate.Error as error:
            os._exit(0 if "fork" in str(error) else 1)
        os._exit(1)
    assert os.waitpid(child, 0)[1] == 0
    assert chat.decide("get_order", {"order_id": "B"})


def test_broken_rules_show_their_line_and_leave_the_old_in_force(guard):
    with pytest.raises(seamgate.Error, match=r"(?s)nowhere.*1 \| value"):
        guard.deploy(seamgate.Rules.parse('value v on nowhere () = true else refuse "no"'))
    assert looked(guard).decide("refund", {"order_id": "A1", "amount": 1})


def test_audit_agrees_with_the_command(example):
    files = (example / "rules.sprout", example / "conversations.jsonl")
    lines = command("audit", *files, "--json").stdout.splitlines()
    assert seamgate.audit(*files) == [json.loads(line) for line in lines] != []


@dataclass
class Order:
    id: str
    status: str
    total: Decimal


def test_the_decorator_guards_sync_and_async_functions(guard):
    ran = []

    @seamgate.tool
    def get_order(order_id):
        return Order(order_id, "delivered", Decimal(80))

    @seamgate.tool(name="refund")
    async def pay_back(order_id, amount=80):
        ran.append(amount)

    with pytest.raises(seamgate.Error, match="inside `with"):
        get_order("A1")
    with guard.conversation("c"):
        with pytest.raises(seamgate.Withheld, match="Look up order A1"):
            asyncio.run(pay_back("A1"))
        assert get_order("A1").total == 80
        asyncio.run(pay_back("A1"))
        with pytest.raises(seamgate.Withheld, match="more than order"):
            asyncio.run(pay_back("A1", amount=1))
    assert ran == [80]


def test_only_a_declared_failure_refunds_a_charge(guard):
    @seamgate.tool(failures=(sqlite3.IntegrityError,), skip=["error"])
    def refund(order_id, amount, error):
        raise error

    with looked(guard, total=80):
        for error, raised in [(sqlite3.IntegrityError,) * 2, (TimeoutError,) * 2, (TimeoutError, seamgate.Withheld)]:
            with pytest.raises(raised):
                refund("A1", 80, error)


def test_the_manuals_examples_run(example, tmp_path):
    (tmp_path / "rules.sprout").write_text((example / "rules.sprout").read_text())
    page = (example.parents[1] / "docs/libraries.md").read_text()
    script = "\n".join(re.findall(r"```python\n(.*?)```", page, re.S))
    ran = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    assert "Look up order A1 before refunding it." in ran.stdout


def test_the_commands_stop_binds_a_guard_when_settings_move_the_ledger(example, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("SEAMGATE_LEDGER", raising=False)
    Path("seamgate.toml").write_text("ledger = 'data/shop.db'")
    with seamgate.Guard(example / "rules.sprout") as guard:
        assert command("stop").returncode == 0
        assert guard.conversation("c").decide("get_order", {"order_id": "A1"}).verdict == "refuse"
    assert not Path(".seamgate").exists()
