# Source this to start a throw-away PostgreSQL on loopback, with TLS. It stops when the shell exits.
# shellcheck shell=bash

if ! compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null; then
  if [ "$(id -u)" = 0 ]; then as_root=(env); else as_root=(sudo); fi
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends postgresql openssl >/dev/null
fi

postgres_bin=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -1)
postgres_home=$(mktemp -d)
postgres_port=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')

(
  cd "$postgres_home" || exit
  key=(-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2)
  openssl req -x509 "${key[@]}" -subj /CN=authority -keyout authority.key -out authority.pem
  openssl req -x509 "${key[@]}" -subj /CN=localhost -keyout server.key -out server.pem -CA authority.pem \
    -CAkey authority.key -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:false
  echo secret >password
) 2>"$postgres_home/openssl.log"

# PostgreSQL does not run as root.
as_owner="env -C $postgres_home"
if [ "$(id -u)" = 0 ]; then
  chown -R postgres "$postgres_home"
  as_owner="$as_owner setpriv --reuid postgres --regid postgres --clear-groups"
fi
$as_owner "$postgres_bin/initdb" --no-sync -E UTF8 --locale C -U seamgate -A scram-sha-256 --pwfile password data >/dev/null
cat >>"$postgres_home/data/postgresql.conf" <<CONF
listen_addresses = '127.0.0.1'
port = $postgres_port
unix_socket_directories = ''
ssl = on
ssl_cert_file = '../server.pem'
ssl_key_file = '../server.key'
fsync = ${POSTGRES_FSYNC:-on}
CONF
# An unoptimised client is slow at SCRAM, so only connections with TLS use it.
printf '%s\n' 'hostssl all all all scram-sha-256' 'hostnossl all all all password' >"$postgres_home/data/pg_hba.conf"

export PATH="$postgres_bin:$PATH" PGSSLMODE=disable
export SEAMGATE_TEST_POSTGRES="postgres://seamgate:secret@127.0.0.1:$postgres_port"
export SEAMGATE_TEST_AUTHORITY="$postgres_home/authority.pem"
export SEAMGATE_TEST_PG_CTL="$as_owner $postgres_bin/pg_ctl --silent --wait -D data -l server.log"
trap '$SEAMGATE_TEST_PG_CTL stop -m immediate; rm -rf "$postgres_home"' EXIT
$SEAMGATE_TEST_PG_CTL start
