"""Mock services. Both are down, and the first five restarts do not help."""

import fcntl
import json
import os
import sys

FAILED_RESTARTS = 5

service = json.load(sys.stdin)["service"]
with open(os.environ.get("OPS_RESTARTS", "restarts.log"), "a+") as log:
    fcntl.flock(log, fcntl.LOCK_EX)
    if os.environ["SEAMGATE_TOOL"] == "restart":
        print(service, file=log)
    log.seek(0)
    up = service in log.read().split()[FAILED_RESTARTS:]
print(json.dumps({"state": "up" if up else "down"}))
