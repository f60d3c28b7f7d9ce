#!/bin/sh
# with-clients.sh TOOLS COMMAND...: install copies of the real agents, then run a command with an
# empty environment in a network namespace that has loopback alone. Linux only.
set -eu
clients=$1/clients
shift
if [ ! -e "$clients/ready" ]; then
  mkdir -p "$clients"
  npm install --silent --prefix "$clients" node@26 @anthropic-ai/claude-code @openai/codex \
    @github/copilot @google/gemini-cli @earendil-works/pi-coding-agent@latest opencode-ai
  touch "$clients/ready"
fi
exec sh "$(dirname "$0")/offline.sh" TEST_CLIENTS="$clients/node_modules/.bin" "$@"
