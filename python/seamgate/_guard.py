"""Rules and a ledger, in this process."""

import os
from datetime import datetime

from seamgate import _native
from seamgate._conversation import Conversation
from seamgate._native import Rules
from seamgate._records import Approval, Audited

Path = str | os.PathLike[str]

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_native.forked)


def _checked(rules: Rules | Path) -> Rules:
    return rules if isinstance(rules, Rules) else Rules.load(rules)


class Guard:
    """Judges calls by a rule file, and records every verdict. Threads may share it.

    `ledger` is a path, a PostgreSQL URL or ":memory:". By default it is the one that the `seamgate` command uses.
    """

    def __init__(self, rules: Rules | Path, ledger: Path | None = None) -> None:
        location = os.fspath(ledger or _native.default_ledger())
        self._native = _native.Guard(_checked(rules), None if location == ":memory:" else location)

    def conversation(self, name: str) -> Conversation:
        """The conversation of that name, new or continued."""
        return Conversation(self._native.conversation(name), name)

    def deploy(self, rules: Rules | Path) -> None:
        """Judges by other rules from now on. If they do not check, this raises and the old ones stay."""
        self._native.deploy(_checked(rules))

    def approvals(self) -> list[Approval]:
        """The held calls that await an answer, soonest to expire first."""
        return self._native.approvals()

    def approve(self, ticket: str, *, by: str, reason: str = "") -> None:
        """Lets the held call out once, when it is next made, if it still passes every other rule."""
        self._native.answer(ticket, True, by, reason)

    def deny(self, ticket: str, *, by: str, reason: str = "") -> None:
        """Refuses the held call. The model is told the reason."""
        self._native.answer(ticket, False, by, reason)

    def stop(self, *, by: str, reason: str = "", conversation: str | None = None, tool: str | None = None) -> bool:
        """Stops a conversation, a tool or, with neither, everything. Gives False if it was stopped already."""
        return self._native.stop(conversation, tool, by, reason)

    def resume(self, *, by: str, conversation: str | None = None, tool: str | None = None) -> bool:
        """Lifts exactly that stop. Gives False if there was none."""
        return self._native.stop(conversation, tool, by, None)

    def close(self) -> None:
        """Releases the ledger. Nothing is lost without this: each verdict was already durable."""
        self._native.close()

    def __enter__(self) -> "Guard":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def audit(rules: Rules | Path, transcript: Path, *, now: datetime | None = None) -> list[Audited]:
    """Judges recorded conversations as `seamgate audit` does."""
    return _checked(rules)._audit(transcript, round((now or datetime.now()).timestamp() * 1000))
