#!/usr/bin/env bash
# run_tutorial.sh TICKLINE: saves the tutorial's program, runs its commands, and checks what the page says that they show.
set -euo pipefail
TICKLINE_ROOT=$PWD
PATH=$(dirname "$1"):$PATH
export TICKLINE_ROOT
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

blocks_in() { awk -v opening="\`\`\`$1" '/^```$/ { inside = 0 } inside; $0 == opening { inside = 1 }' docs/tutorial.md; }
blocks_in cpp >"$work/main.cpp"
blocks_in sh >"$work/commands.sh"
cd "$work"
bash -e commands.sh 2>&1 | tee printed
for expected in 'wrote 300 events to' 'Each token span is a step' 'critical path: .*pick' 'Verdict: faster'; do
  grep -qi -- "$expected" printed || { echo "the tutorial's commands did not print: $expected" && exit 1; }
done
