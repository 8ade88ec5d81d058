#!/usr/bin/env bash
# Builds the wheel, and tests it as installed.
pip install --quiet maturin pytest langgraph openai-agents
maturin build --quiet --locked --profile dev --out target/wheels
pip install --quiet --force-reinstall --no-deps target/wheels/seamgate-*.whl
pytest --quiet -p no:cacheprovider python/tests
