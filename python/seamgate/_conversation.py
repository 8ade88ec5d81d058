"""One conversation, and which one the running code is in."""

from collections.abc import Iterable, Mapping
from contextvars import ContextVar

from seamgate import _native
from seamgate._native import Error, Verdict
from seamgate._records import Outcome, Role

Arguments = Mapping[str, object] | str

_entered: ContextVar[tuple["Conversation", ...]] = ContextVar("seamgate_conversations", default=())


class Conversation:
    """Facts belong to a conversation, so give each user's its own. Inside `with`, guarded tools use this one."""

    __slots__ = ("_native", "name")

    def __init__(self, native: _native.Conversation, name: str) -> None:
        self._native = native
        self.name = name

    def decide(self, tool: str, arguments: Arguments, *, id: str | None = None) -> Verdict:
        """Judges one call, given as a mapping or as JSON text. Run it only if the verdict is true.

        An `id` names one execution: asking again under it charges nothing, and gives a verdict that is false.
        """
        return self._native.decide(tool, arguments, id)

    def propose(self, calls: Iterable[tuple[str, Arguments]]) -> list[Verdict]:
        """Judges calls that a model made together. Either every verdict is true or none is."""
        return self._native.propose(list(calls))

    def result(self, id: str, result: object, *, outcome: Outcome = "ok") -> bool:
        """Reports how a call ended. Gives False if it was not let out, or already has its result."""
        return self._native.result(id, result, outcome)

    def observe(self, role: Role, text: str) -> None:
        """Tells the rules what was said."""
        self._native.observe(role, text)

    def __enter__(self) -> "Conversation":
        _entered.set((*_entered.get(), self))
        return self

    def __exit__(self, *_: object) -> None:
        _entered.set(_entered.get()[:-1])


def current() -> Conversation:
    # There is no default, because one would share its facts between users.
    if not _entered.get():
        raise Error("a guarded tool must be called inside `with guard.conversation(name):`")
    return _entered.get()[-1]
