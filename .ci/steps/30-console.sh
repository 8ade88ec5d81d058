#!/usr/bin/env bash
# The console in headless Chromium.
if ! command -v chromium >/dev/null; then
  if [ "$(id -u)" = 0 ]; then as_root=(env); else as_root=(sudo); fi
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends chromium >/dev/null
fi
pip install --quiet playwright pytest
pytest --quiet crates/seamgate/tests/browser
