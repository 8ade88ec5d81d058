#!/usr/bin/env bash
# The limits that a debug build can try quickly, and files in other encodings.
pip install --quiet pytest
LIMIT_SECONDS=120 pytest --quiet -p no:cacheprovider -k "not heavy" tests/limits
