#!/usr/bin/env bash
# Runs the demonstration on a local model, under llama.cpp: local-model.sh MODEL.gguf [options of llama-server]
set -euo pipefail
url=http://127.0.0.1:${PORT:-8081}
llama-server -m "$@" --host 127.0.0.1 --port "${url##*:}" -c 4096 -np 1 --jinja --log-disable &
trap 'kill $!' EXIT
curl --silent --fail --retry 60 --retry-delay 1 --retry-all-errors --output /dev/null "$url/health"
python3 "$(dirname "$0")/demo.py" --model-url "$url" --model-tokens 64
