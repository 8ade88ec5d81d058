# The ledger's own tests again, on PostgreSQL, and several nodes that share it.
# shellcheck shell=bash source=/dev/null
source .ci/postgres.sh

built=$(cargo test --locked --workspace --test it --no-run --message-format json)
tests_of() { grep "crates/$1/tests/it" <<<"$built" | grep -o '"executable":"[^"]*' | cut -d'"' -f4; }

# The nodes' tests crash their server, so they have one of their own, and take turns.
(
  source .ci/postgres.sh
  "$(tests_of seamgate)" --ignored --test-threads 1 postgres::
) &
nodes=$!

"$(tests_of ledger)"
# One at a time: a server keeps erased rows for as long as any of its transactions might see them.
"$(tests_of ledger)" --ignored --test-threads 1 postgres::
wait "$nodes"
