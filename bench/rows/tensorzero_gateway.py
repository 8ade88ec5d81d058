"""Runs the gateway inside TensorZero's wheel, and prints its address."""

import signal
import sys
from typing import Any

from tensorzero import _start_http_gateway

gateway: Any = _start_http_gateway(
    config_file=sys.argv[1], clickhouse_url=None, postgres_url=None, valkey_url=None, async_setup=False
)
print(f"listening {gateway.base_url}", flush=True)
signal.pause()
