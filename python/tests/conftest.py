from pathlib import Path

import pytest
import seamgate


@pytest.fixture
def example():
    return Path(__file__).parents[2] / "examples/refunds"


@pytest.fixture
def guard(example, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("SEAMGATE_LEDGER", raising=False)
    with seamgate.Guard(example / "rules.sprout") as guard:
        yield guard
