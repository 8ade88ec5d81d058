"""The decorator that puts a tool function behind the guard."""

import asyncio
import functools
import inspect
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, TypeVar, cast, overload

from seamgate._conversation import Conversation, current
from seamgate._native import Verdict

Function = TypeVar("Function", bound=Callable[..., Any])
Failures = tuple[type[BaseException], ...]


class Withheld(Exception):
    """The call was refused or held, and did not run. Its text is what to tell the model."""

    def __init__(self, verdict: Verdict) -> None:
        super().__init__(verdict.feedback)
        self.verdict = verdict


@dataclass(frozen=True)
class _Released:
    conversation: Conversation
    id: str

    def returned(self, value: object) -> None:
        try:
            self.conversation.result(self.id, value)
        except ValueError:
            # The tool did run, so its caller still gets the value. A handler that needs JSON finds that it is none.
            self.conversation.result(self.id, str(value))

    def raised(self, error: BaseException, failures: Failures) -> None:
        # A call that raised may still have taken effect, as after a timeout.
        self.conversation.result(self.id, repr(error), outcome="failed" if isinstance(error, failures) else "unknown")


def _admission(function: Callable[..., Any], name: str, skip: Collection[str]) -> Callable[..., _Released]:
    signature = inspect.signature(function)

    def admit(*positional: object, **named: object) -> _Released:
        bound = signature.bind(*positional, **named)
        bound.apply_defaults()
        arguments: dict[str, object] = {}
        for parameter, value in bound.arguments.items():
            if signature.parameters[parameter].kind is inspect.Parameter.VAR_KEYWORD:
                arguments = {**value, **arguments}
            elif parameter not in skip:
                arguments[parameter] = value
        conversation = current()
        if not (verdict := conversation.decide(name, arguments)):
            raise Withheld(verdict)
        return _Released(conversation, verdict.id)

    return admit


def _guard_blocking(function: Function, admit: Callable[..., _Released], failures: Failures) -> Callable[..., Any]:
    def guarded(*positional: object, **named: object) -> object:
        call = admit(*positional, **named)
        try:
            value = function(*positional, **named)
        except BaseException as error:
            call.raised(error, failures)
            raise
        call.returned(value)
        return value

    return guarded


def _guard_async(function: Function, admit: Callable[..., _Released], failures: Failures) -> Callable[..., Any]:
    async def guarded(*positional: object, **named: object) -> object:
        call = await asyncio.to_thread(admit, *positional, **named)
        try:
            value = await function(*positional, **named)
        except BaseException as error:
            await asyncio.shield(asyncio.to_thread(call.raised, error, failures))
            raise
        await asyncio.shield(asyncio.to_thread(call.returned, value))
        return value

    return guarded


@overload
def tool(function: Function, /) -> Function: ...
@overload
def tool(*, name: str = "", failures: Failures = (), skip: Collection[str] = ...) -> Callable[[Function], Function]: ...
def tool(
    function: Function | None = None,
    /,
    *,
    name: str = "",
    failures: Failures = (),
    skip: Collection[str] = ("self", "cls"),
) -> Function | Callable[[Function], Function]:
    """Judges each call in the current conversation, raises `Withheld` if it may not run, and reports its result.

    `name` is the tool's name in the rules, by default the function's. `failures` are the exceptions which mean that
    the call failed; after any other its outcome is unknown. `skip` names parameters that are not the tool's arguments.
    """

    def decorate(function: Function) -> Function:
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError("a generator has no single result, so it cannot be a guarded tool")
        admit = _admission(function, name or function.__name__, skip)
        wrap = _guard_async if inspect.iscoroutinefunction(function) else _guard_blocking
        return cast(Function, functools.wraps(function)(wrap(function, admit, failures)))

    return decorate if function is None else decorate(function)
