#!/bin/sh
# with-tools.sh TOOLS COMMAND...: install the real shells and tools whose errors memkb knows, then
# run a command. Linux only.
set -eu
shells=$1/shells
shift
has_system_tools() {
  for name in bash dash git jq less make mawk perl ssh-keygen; do
    PATH=/usr/bin:/bin command -v "$name" >/dev/null || return 1
  done
  /usr/bin/python3 -I -c 'import ensurepip, pip' 2>/dev/null
}
if ! has_system_tools; then
  packages="bash dash git jq less make mawk perl openssh-client python3-pip python3-venv"
  if [ "$(id -u)" != 0 ] || ! command -v apt-get >/dev/null; then
    echo "This needs the system's packages $packages. Install them and try again." >&2
    exit 1
  fi
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq $packages >/dev/null
fi
if [ ! -e "$(/usr/bin/python3 -I -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')/EXTERNALLY-MANAGED" ]; then
  echo "This needs a /usr/bin/python3 that is externally managed, as on Debian 12 or Ubuntu 24.04." >&2
  exit 1
fi
sh "$(dirname "$0")/from-conda.sh" "$shells" zsh fish gawk powershell ripgrep gh
TEST_TOOLS="$shells/bin" exec "$@"
