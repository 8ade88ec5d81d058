"""An MCP server whose one tool answers with the JSON in `result.json`, byte for byte."""

import json
import sys
from pathlib import Path

GREETING = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": {"name": "a", "version": "1"}}
RESULTS = {
    "initialize": json.dumps(GREETING),
    "tools/list": json.dumps({"tools": [{"name": "pay", "inputSchema": {"type": "object"}}]}),
}

for request in map(json.loads, sys.stdin):
    if "id" in request:
        method = request["method"]
        result = Path("result.json").read_text() if method == "tools/call" else RESULTS.get(method)
        answer = f'"result": {result}' if result else '"error": {"code": -32601, "message": "unknown method"}'
        print(f'{{"jsonrpc": "2.0", "id": {json.dumps(request["id"])}, {answer}}}', flush=True)
