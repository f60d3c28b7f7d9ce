#!/bin/sh
# from-conda.sh FOLDER PACKAGE...: install programs from conda-forge into a folder, once.
set -eu
folder=$1
shift
[ "$(cat "$folder/ready" 2>/dev/null)" = "$*" ] && exit 0
tool=$(command -v micromamba || command -v mamba || command -v conda) || {
  echo "This needs $* from conda-forge. Install micromamba and try again." >&2
  exit 1
}
"$tool" create --quiet --yes --prefix "$folder" --override-channels --channel conda-forge "$@" >/dev/null
echo "$*" >"$folder/ready"
