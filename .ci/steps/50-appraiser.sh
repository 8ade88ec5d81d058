#!/usr/bin/env bash
# The built-in appraiser is what its training gives, and the optional sentence model still compiles.
cargo run --locked -p seamgate-appraiser --example train -- "$SHARED/data/hostility" --check
cargo clippy --locked -p seamgate-sentence -p seamgate-runtime --features seamgate-runtime/sentence-model --all-targets -- -D warnings
