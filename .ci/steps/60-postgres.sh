# The ledger's own tests again, on PostgreSQL, and several nodes that share it.
# shellcheck shell=bash source=/dev/null

# The tests crash processes and never the machine, so nothing needs to reach the disk.
export POSTGRES_FSYNC=off SEAMGATE_TEST_DECISIONS=200
source .ci/postgres.sh

built=$(cargo test --locked --workspace --no-run --message-format json)
tests_of() { grep "crates/$1/tests/it" <<<"$built" | grep -o '"executable":"[^"]*' | cut -d'"' -f4; }

# The nodes' tests crash their server, so they have one of their own, and take turns.
nodes() (
  source .ci/postgres.sh
  "$(tests_of seamgate)" --ignored --test-threads 1 "$@"
)
# This one mostly waits for the killed workers' claims to run out.
nodes postgres::killed_workers &
workers=$!
nodes postgres:: --skip killed_workers &
others=$!

"$(tests_of ledger)"
# One at a time: a server keeps erased rows for as long as any of its transactions might see them.
"$(tests_of ledger)" --ignored --test-threads 1 postgres::
wait "$workers"
wait "$others"
