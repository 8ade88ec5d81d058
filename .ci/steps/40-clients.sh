#!/usr/bin/env bash
# The official SDKs and two frameworks, each through the gateway.
pip install --quiet openai anthropic openai-agents langgraph langchain-openai
npm install --silent --no-audit --no-fund --no-save --prefix target/node openai
NODE_MODULES="$PWD/target/node/node_modules" cargo test --locked --workspace -- --ignored gateway::clients::
