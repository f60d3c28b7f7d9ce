#!/bin/sh
# with-model.sh TOOLS PYTHON ARGUMENT...: run Python with llama.cpp's server and a small model at hand.
set -eu
tools=$1
shift
sh "$(dirname "$0")/from-conda.sh" "$tools/llama" 'llama.cpp=*=cpu*'
[ -e "$tools/small.gguf" ] || "$1" "$(dirname "$0")/small_model.py" "$tools/small.gguf"
TEST_LLAMA_SERVER="$tools/llama/bin/llama-server" TEST_GGUF="$tools/small.gguf" exec "$@"
