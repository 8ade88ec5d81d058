# The ledger's own tests again, on PostgreSQL, and then several nodes that share it.
# shellcheck shell=bash source=/dev/null
source .ci/postgres.sh

# One at a time: a server keeps erased rows for as long as any of its transactions might see them.
cargo test --locked --workspace --test it -- --ignored --test-threads 1 postgres::
ledger_tests=$(cargo test --locked --workspace --test it --no-run --message-format json |
  grep 'crates/ledger/tests/it' | grep -o '"executable":"[^"]*' | cut -d'"' -f4)
"$ledger_tests"
