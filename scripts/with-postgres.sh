#!/bin/sh
# with-postgres.sh TOOLS COMMAND...: run a command beside a throwaway PostgreSQL with pgvector.
set -eu
scratch=$(mktemp -d)
server=$1/postgres
shift
as=""
if [ "$(id -u)" = 0 ]; then # PostgreSQL refuses root, and another user may not reach the checkout
  as="setpriv --reuid=65534 --regid=65534 --clear-groups"
  server=$scratch/postgres
  chown 65534 "$scratch"
fi
trap '$as "$server/bin/pg_ctl" -D "$scratch/data" -s -m immediate stop || true; rm -rf "$scratch"' EXIT
sh "$(dirname "$0")/from-conda.sh" "$server" postgresql pgvector
(
  cd "$scratch"
  $as "$server/bin/initdb" -D data -U memkb -A trust -E UTF8 --no-locale >/dev/null
  $as "$server/bin/pg_ctl" -D data -s -w -l log -o "-c listen_addresses= -c fsync=off -k $scratch" start
)
TEST_POSTGRES="host=$scratch user=memkb" "$@"
