#!/bin/sh
# with-clients.sh TOOLS COMMAND...: install copies of the real agents, then run a command with an
# empty environment in a network namespace that has loopback alone. Linux only.
set -eu
clients=$1/clients
opencode_2=$1/opencode-2  # apart, as its command has the same name
shift
if [ ! -e "$clients/ready" ]; then
  mkdir -p "$clients"
  npm install --silent --prefix "$clients" node@26 @anthropic-ai/claude-code @openai/codex \
    @github/copilot @google/gemini-cli @earendil-works/pi-coding-agent@latest opencode-ai
  touch "$clients/ready"
fi
if [ ! -e "$opencode_2/ready" ]; then
  mkdir -p "$opencode_2"
  npm install --silent --prefix "$opencode_2" @opencode/cli
  touch "$opencode_2/ready"
fi
exec sh "$(dirname "$0")/offline.sh" TEST_CLIENTS="$clients/node_modules/.bin" \
  TEST_OPENCODE_2="$opencode_2/node_modules/.bin" "$@"
