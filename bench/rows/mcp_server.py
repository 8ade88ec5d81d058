"""The least MCP server there can be, so that nearly all of a call's time is the gateway's.

Its argument is how many tools it lists besides `pay`.
"""

import json
import sys

TOOL = {"name": "pay", "inputSchema": {"type": "object", "properties": {"amount": {"type": "number"}}}}
OTHERS = [{**TOOL, "name": f"other{n}"} for n in range(int(sys.argv[1]) if sys.argv[1:] else 0)]
GREETING = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": {"name": "b", "version": "1"}}
ANSWERS: dict[str, dict[str, object]] = {
    "initialize": {"result": GREETING},
    "tools/list": {"result": {"tools": [TOOL, *OTHERS]}},
    "tools/call": {"result": {"content": [{"type": "text", "text": "paid"}]}},
}

for line in sys.stdin:
    request = json.loads(line)
    if "id" in request:
        answer = ANSWERS.get(request["method"], {"error": {"code": -32601, "message": "unknown method"}})
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
