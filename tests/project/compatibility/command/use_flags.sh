#!/usr/bin/env bash
# use_flags.sh TICKLINE, from tests/: uses every subcommand, flag and file ending, and fails if --help has another.
set -euo pipefail
tickline=$1
out=$(mktemp -d)
trap 'rm -rf "$out"' EXIT
trace=tools/command/data/details.json

use() {
  echo " $* " >>"$out/used"
  "$tickline" "$@" >"$out/printed" 2>&1 || { echo "failed: tickline $*" && cat "$out/printed" && exit 1; }
}

use --version
use --help
use run --output "$out/run.pftrace" -- true
use run -o "$out/run.tickline" --stacks --sample-rate 500 --without vulkan -- sleep 0.05
use report tools/sampling/data/activity_1.json --by function,processor
for ending in json json.gz pftrace tickline pftrace.gz perfetto-trace; do
  use convert "$trace" tools/command/data/details.pftrace -o "$out/all.$ending"
done
clang-19 --target=hexagon-unknown-linux-musl -x c -c /dev/null -o "$out/module.o"
use convert devices/hexagon/data/seed_lwp.json --module "$out/module.o" --load-address 0x1000 --mhz 1400 --output "$out/dsp.json"
for ending in csv lwp.json; do use convert devices/hexagon/data/seed_lwp.json -o "$out/dsp.$ending"; done
use convert "$trace" devices/hexagon/data/seed_lwp.json --align 1ms --from 1us --to 2s -o "$out/part.json"
use report "$trace" --output "$out/report.txt" -o"$out/report."{csv,json,md,folded,html}
echo '{"bandwidth_gb_per_second": 3000, "fp32_gflop_per_second": 60000}' >"$out/ceilings.json"
use report "$trace" --ceilings "$out/ceilings.json"
for column in self total count mean min p50 p99 max name; do use report "$trace" --sort "$column" --slowest 3; done
narrowing=(--by 'thread,process' --by source --name-by text --rename "^row=line" --match e --from 1us --to 1.5s --warmup 1 --top 5)
use report "$trace" "${narrowing[@]}"
use diff "$trace" "$trace" "${narrowing[@]}"
use diff "$trace" "$trace" --fail-above 10% --allow-incomplete --output "$out/diff.txt" -o"$out/diff."{csv,json,md,html}
use help report
steps=tools/answers/data/loops.json
by_step=(--step blur --where thread=loops)
gate=(--fail-above 10% --gate p99 --allow-incomplete)
use report "$steps" "${by_step[@]}" -o -
use diff "$steps" "$steps" "${by_step[@]}" "${gate[@]}"

# These flags need a program with spans, or a browser, so tests/tools/answers runs them. Here they must be accepted.
ends_with_message() {
  echo " ${*:2} " >>"$out/used"
  [[ $("$tickline" "${@:2}" 2>&1) == *"$1"* ]] || { echo "did not say '$1': tickline ${*:2}" && exit 1; }
}
ends_with_message 'failed with status 1' compare false false --max-runs 5 --output "$out/compare.json" "${narrowing[@]}" "${by_step[@]}" "${gate[@]}"
ends_with_message 'cannot read' open "$out/absent.json" --from 1us --to 2s --ui http://127.0.0.1:1

for subcommand in $("$tickline" --help | sed -n '/^Subcommands/,/^$/s/^  \([a-z]*\) .*/\1/p'); do
  for flag in $("$tickline" "$subcommand" --help | sed -n 's/^  \(-.,\)\?\(--[a-z-]*\) .*/\2/p'); do
    [[ $flag == --help ]] || grep -q -- "^ $subcommand .*$flag " "$out/used" || { echo "unused: $subcommand $flag" && exit 1; }
  done
done
