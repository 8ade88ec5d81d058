"""One decision from Python, recorded in an in-memory ledger, beside `cedarpy` with its policies parsed once."""

import statistics
import time
from collections.abc import Callable
from itertools import count

import cedarpy
import seamgate

from bench.rows.common import report

TOOLS = 10
ROUNDS, CALLS = 9, 300


def recipients(rule: int) -> str:
    return "[" + ", ".join(f'"account-{rule}-{n}"' for n in range(5)) + "]"


def ours(rules: int) -> Callable[[int], bool]:
    params = "(amount: dec, currency: str, recipient: str)"
    source = "".join(f"tool tool{tool} {params} -> json : -\n" for tool in range(TOOLS)) + "".join(
        f'value rule{i} on tool{i % TOOLS} {params} = not (amount > {1000 + i} and currency == "USD"'
        f' and recipient not in {recipients(i)}) else refuse "no"\n'
        for i in range(rules)
    )
    guard, calls = seamgate.Guard(seamgate.Rules.parse(source), ":memory:"), count()
    chat = guard.conversation("bench")

    def decide(amount: int) -> bool:
        return bool(chat.decide("tool3", {"amount": amount, "currency": "USD", "recipient": f"to-{next(calls)}"}))

    return decide


def cedar(rules: int) -> Callable[[int], bool]:
    source = "permit(principal, action, resource);" + "".join(
        f'forbid(principal, action == Action::"tool{i % TOOLS}", resource) when {{ context.amount > {1000 + i}'
        f' && context.currency == "USD" && !{recipients(i)}.contains(context.recipient) }};'
        for i in range(rules)
    )
    policies, entities, calls = cedarpy.PolicySet.from_str(source), cedarpy.Entities.from_json_str("[]"), count()

    def decide(amount: int) -> bool:
        request = {
            "principal": {"type": "Agent", "id": "a"},
            "action": {"type": "Action", "id": "tool3"},
            "resource": {"type": "Tool", "id": "t"},
            "context": {"amount": amount, "currency": "USD", "recipient": f"to-{next(calls)}"},
        }
        return bool(cedarpy.is_authorized(request, policies, entities).allowed)

    return decide


def microseconds(decide: Callable[[int], bool]) -> float:
    start = time.perf_counter()
    assert all(decide(500) for _ in range(CALLS))
    return (time.perf_counter() - start) / CALLS * 1e6


def run() -> None:
    for rules in (10, 100, 1000):
        both = (ours(rules), cedar(rules))
        assert not any(decide(1004) for decide in both)
        rounds = [[microseconds(decide) for decide in both] for _ in range(ROUNDS)]
        us, them = (statistics.median(times) for times in zip(*rounds, strict=True))
        report(f"Decision from Python, {rules} rules", f"{us:.1f} µs", f"cedarpy {them:.0f} µs", f"{them / us:.1f}x")


if __name__ == "__main__":
    run()
