#!/usr/bin/env bash
# Runs last, so that mypy sees the packages that the other steps installed.
pip install --quiet ruff mypy
git ls-files '*.py' '*.pyi' | xargs --no-run-if-empty ruff check
git ls-files '*.py' '*.pyi' | xargs --no-run-if-empty ruff format --check
git ls-files '*.py' | { grep -Ev '(^|/)(tests?/|test_|conftest)' || true; } | xargs --no-run-if-empty mypy
