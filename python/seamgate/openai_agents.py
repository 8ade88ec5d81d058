"""Guarded tools for the OpenAI Agents SDK."""

import inspect
from collections.abc import Callable
from typing import Any, get_origin, get_type_hints

from agents import FunctionTool, RunContextWrapper, default_tool_error_function, function_tool

from seamgate._native import Error
from seamgate._tool import Failures, Withheld, tool


def guarded_tool(function: Callable[..., Any], *, failures: Failures = (), **options: Any) -> FunctionTool:
    """As `function_tool`, which gets the `options`. The model is told why a withheld call did not run."""
    otherwise = options.pop("failure_error_function", default_tool_error_function)

    def explain(context: RunContextWrapper[Any], error: Exception) -> Any:
        if isinstance(error, Withheld):
            return str(error)
        if isinstance(error, Error) or otherwise is None:
            raise error
        return otherwise(context, error)

    hints = {name: get_origin(hint) or hint for name, hint in get_type_hints(function).items()}
    contexts = [name for name, kind in hints.items() if inspect.isclass(kind) and issubclass(kind, RunContextWrapper)]
    guarded = tool(name=options.get("name_override", ""), failures=failures, skip=contexts)(function)
    return function_tool(guarded, failure_error_function=explain, **options)
