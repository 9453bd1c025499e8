#!/usr/bin/env bash
# check_page.sh PAGE: compiles each ```cpp block of a Markdown page as a file of its own, and follows its local links.
# A line `<!-- compile: TARGET -->` just above a block chooses another compiler or other headers.
set -euo pipefail
page=$1
blocks=$(mktemp -d)
trap 'rm -r "$blocks"' EXIT
shopt -s nullglob

compile() {
  local flags=(-std=c++17 -fsyntax-only -Iinclude -x c++ "$2")
  case $1 in
  host) c++ "${flags[@]}" ;;
  data_graph) c++ -isystem "$DATA_GRAPH_INCLUDE" "${flags[@]}" ;;
  hexagon) clang++-19 --target=hexagon-unknown-linux-musl -mv67 -ffreestanding -fno-exceptions -fno-rtti "${flags[@]}" ;;
  *) echo "$page: there is no target '$1'" && return 1 ;;
  esac
}

awk -v blocks="$blocks" '
  /^ *```/ && file { file = "" }
  file { print > file }
  /^ *```(cpp|c\+\+)/ { file = blocks "/" NR "." target; printf "#line %d \"%s\"\n", NR + 1, FILENAME > file }
  { target = /^<!-- compile: / ? $3 : "host" }
' "$page"

status=0
for block in "$blocks"/*; do
  compile "${block##*.}" "$block" || status=1
done
# shellcheck disable=SC2016 # the backticks are Markdown's
while read -r link; do
  [[ $link == *:* || -e $(dirname "$page")/$link ]] || { echo "$page: no such file: $link" && status=1; }
done < <(awk '/^ *```/ { code = !code } !code' "$page" | sed 's/`[^`]*`//g' | grep -oP '\]\(\K[^)#]+')
exit "$status"
