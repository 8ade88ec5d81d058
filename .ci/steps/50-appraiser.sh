#!/usr/bin/env bash
# The built-in appraiser is what its training gives. `cargo test` has built the example.
target/debug/examples/train "$SHARED/data/hostility" --check
