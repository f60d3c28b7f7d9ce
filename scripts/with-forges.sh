#!/bin/sh
# with-forges.sh TOOLS COMMAND...: install copies of gh and glab, and the system's older gh where apt
# has one, then run a command through offline.sh. Linux only.
set -eu
here=$(dirname "$0") forges=$1/forges old=$1/old-gh
shift
sh "$here/offline.sh"
if ! PATH=$PATH:/usr/sbin:/sbin command -v ip >/dev/null && [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq iproute2 >/dev/null
fi
sh "$here/from-conda.sh" "$forges" gh glab
if [ ! -e "$old/usr/bin/gh" ] && command -v apt-get >/dev/null; then
  mkdir -p "$old"
  (
    cd "$old"
    apt-get download -qq gh 2>/dev/null || { apt-get update -qq && apt-get download -qq gh; } &&
      dpkg -x gh_*.deb . && rm gh_*.deb
  ) || echo "apt gave no gh, so the tests of the older gh are skipped." >&2
fi
exec sh "$here/offline.sh" TEST_FORGES="$forges/bin" TEST_OLD_GH="$old/usr/bin" "$@"
