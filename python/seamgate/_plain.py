"""What the compiled JSON writer does with a value that is not one of JSON's own."""

import dataclasses
from collections.abc import Mapping, Set
from datetime import date, time
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from uuid import UUID


def simplified(value: object) -> object:
    """A value one step nearer to JSON. Bytes are the digits of an exact number."""
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, int | float | Decimal) and Decimal(value).is_finite():
        return str(value).encode()
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, UUID | PurePath):
        return str(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Set):
        return sorted(value, key=repr)
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if callable(dump := getattr(value, "model_dump", None)):
        return dump()
    raise ValueError(f"this {type(value).__name__} cannot be written as JSON")
