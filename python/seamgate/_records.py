"""The shapes of the JSON that the command and the HTTP API also give."""

from typing import Any, Literal, TypedDict

Ruling = Literal["allow", "hold", "refuse"]
Outcome = Literal["ok", "failed", "unknown"]
Role = Literal["operator", "user", "model"]


class Place(TypedDict):
    file: str
    line: int
    column: int


class _Located(TypedDict, total=False):
    at: Place


class Unmet(_Located):
    """One rule that a call did not meet."""

    gate: str
    rule: str
    message: str


class Audited(TypedDict):
    """The verdict on one recorded call. Conversations and calls are counted from 0."""

    conversation: int
    call: int
    verdict: Ruling
    tool: str
    unmet: list[Unmet]


class HeldCall(TypedDict):
    conversation: str
    tool: str
    arguments: Any
    unmet: list[Unmet]


class Approval(TypedDict):
    """A held call that awaits an answer. `expires` is in Unix milliseconds."""

    ticket: str
    expires: int
    holds: list[str]
    call: HeldCall
