#!/usr/bin/env bash
# The official Python MCP client, through the gateway, with the official filesystem and reference servers.
pip install --quiet mcp pytest
npm install --silent --no-audit --no-fund --no-save --prefix target/mcp \
  @modelcontextprotocol/server-filesystem @modelcontextprotocol/server-everything
PATH="$PWD/target/mcp/node_modules/.bin:$PATH" pytest --quiet -p no:cacheprovider tests/mcp
