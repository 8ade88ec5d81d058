"""Tries the limits of docs/limits.md from both sides. On a debug build, pass `-k "not heavy"`."""

import re
from pathlib import Path

import doors
import language
import pytest
from harness import Limit, Project

TABLE = (Path(__file__).parents[2] / "docs/limits.md").read_text()
CASES = [
    pytest.param(limit, size, id=f"{limit.row}-{size}{'-heavy' * limit.heavy}")
    for limit in language.LIMITS + doors.LIMITS
    for size in (limit.within, *limit.past)
]


@pytest.mark.parametrize(("limit", "size"), CASES)
def test_limit(limit: Limit, size: int, tmp_path: Path) -> None:
    seen = limit.attempt(Project(tmp_path), size)
    if not re.search(limit.taken if size == limit.within else limit.refused, seen, re.DOTALL):
        pytest.fail(seen[:600], pytrace=False)
    assert size == limit.within or len(seen) < 20_000, "the refusal repeats its input"
    assert f"| {limit.row}" in TABLE
