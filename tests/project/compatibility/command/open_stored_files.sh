#!/usr/bin/env bash
# open_stored_files.sh TICKLINE, from tests/: each file of stored_files.txt is as it was released, and opens whole.
set -euo pipefail
tickline=$1
out=$(mktemp -d)
trap 'rm -rf "$out"' EXIT

status=0
while read -r checksum reader spans file; do
  [[ $(cksum <"$file") == "$checksum "* ]] || { echo "$file has changed" && status=1; }
  case $reader in
    report) "$tickline" report "$file" -o "$out/rows.csv" ;;
    diff) "$tickline" diff "$file" "$file" -o "$out/rows.csv" ;;
    *) continue ;;
  esac
  found=$(awk -F , 'NR == 1 { while ($++column !~ /^(old_)?count$/); next } { sum += $column } END { print sum }' "$out/rows.csv")
  [[ $found == "$spans" ]] || { echo "$file gives $found spans, not $spans" && status=1; }
done < <(grep '^[0-9]' project/compatibility/command/stored_files.txt)
exit "$status"
