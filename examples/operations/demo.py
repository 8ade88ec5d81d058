"""Runs ops.sprout until both services are up again, then tells the story from the ledger.

Options go to `seamgate agent`. Without --model-url, a scripted model stands in.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

SEAMGATE = os.environ.get("SEAMGATE", "seamgate")
PATIENCE_SECONDS = 600


class ScriptedModel(BaseHTTPRequestHandler):
    """Restarts the service that it was last asked about, once."""

    def do_POST(self) -> None:
        last = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"][-1]
        asked = re.findall(r"Restart the service (\w+)", last["content"]) if last["role"] == "user" else []
        call = {"name": "restart", "arguments": json.dumps({"service": asked[-1]})} if asked else None
        message = (
            {"tool_calls": [{"id": "1", "type": "function", "function": call}]} if call else {"content": "I tried."}
        )
        body = json.dumps({"model": "scripted", "choices": [{"message": message, "finish_reason": "stop"}]}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass


def main(options: list[str], folder: str) -> int:
    if "--model-url" not in options:
        model = HTTPServer(("127.0.0.1", 0), ScriptedModel)
        threading.Thread(target=model.serve_forever, daemon=True).start()
        options += ["--model-url", f"http://127.0.0.1:{model.server_port}"]
    os.environ.update(SEAMGATE_LEDGER=f"{folder}/ledger.db", OPS_RESTARTS=f"{folder}/restarts.log")
    rules = str(Path(__file__).with_name("ops.sprout"))
    command = [SEAMGATE, "agent", rules, "--json", "--no-terminal", "--listen", "127.0.0.1:0", "--tick", "200ms"]
    achieved = 0
    with subprocess.Popen(command + options, stdout=subprocess.PIPE, text=True) as agent:
        patience = threading.Timer(PATIENCE_SECONDS, agent.terminate)
        patience.start()
        for line in agent.stdout or []:
            notice = json.loads(line)
            achieved += notice.get("kind") == "achieved" and "outage" in notice["text"]
            if achieved == 2:
                agent.terminate()
        patience.cancel()
    for reading in (["agents", "ops", "log"], ["replay"]):
        subprocess.run([SEAMGATE, *reading], check=True)
    return 0 if achieved == 2 else 1


with tempfile.TemporaryDirectory() as scratch:
    sys.exit(main(sys.argv[1:], scratch))
