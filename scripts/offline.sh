#!/bin/sh
# offline.sh [NAME=VALUE]... COMMAND...: run a command with an empty environment in a network
# namespace that has loopback alone. Linux only. With no command, it only checks that the system
# allows such a namespace.
set -eu
[ "$(id -u)" = 0 ] && user="" || user=--map-root-user
if ! unshare --net $user true 2>/dev/null; then
  echo "This needs a network namespace, and this system does not allow unshare --net." >&2
  exit 1
fi
[ $# = 0 ] && exit 0
PATH=$PATH:/usr/sbin:/sbin
command -v ip >/dev/null || { echo "This needs the ip command. Install iproute2." >&2; exit 1; }
exec unshare --net $user sh -c 'ip link set lo up && exec "$@"' - env -i PATH=/usr/bin:/bin "$@"
