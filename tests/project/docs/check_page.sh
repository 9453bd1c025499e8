#!/usr/bin/env bash
# check_page.sh PAGE: compiles each ```cpp and ```c block of a Markdown page as a file of its own, and follows its local
# links to their files and headings.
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
  c) cc -std=c11 -Werror=implicit-function-declaration -fsyntax-only -Iinclude -x c "$2" ;;
  data_graph) c++ -isystem "$DATA_GRAPH_INCLUDE" "${flags[@]}" ;;
  hexagon) clang++-19 --target=hexagon-unknown-linux-musl -mv67 -ffreestanding -fno-exceptions -fno-rtti "${flags[@]}" ;;
  *) echo "$page: there is no target '$1'" && return 1 ;;
  esac
}

awk -v blocks="$blocks" '
  /^ *```/ && file { file = "" }
  file { print > file }
  /^ *```c$/ && target == "host" { target = "c" }
  /^ *```(cpp|c\+\+|c$)/ { file = blocks "/" NR "." target; printf "#line %d \"%s\"\n", NR + 1, FILENAME > file }
  { target = /^<!-- compile: / ? $3 : "host" }
' "$page"

status=0
for block in "$blocks"/*; do
  compile "${block##*.}" "$block" || status=1
done

prose() { awk '/^ *```/ { code = !code } !code' "$1"; }
anchors() { prose "$1" | sed -n 's/^#\+ //p' | tr '[:upper:]' '[:lower:]' | tr -cd 'a-z0-9_ \n-' | tr ' ' -; }

# shellcheck disable=SC2016 # the backticks are Markdown's
while IFS='#' read -r path anchor; do
  [[ $path != *:* ]] || continue
  target=$(dirname "$page")/${path:-$(basename "$page")}
  if [[ ! -e $target ]]; then
    echo "$page: no such file: $path" && status=1
  elif [[ -n $anchor ]] && ! grep -qFx -- "$anchor" <(anchors "$target"); then
    echo "$page: no such heading: $path#$anchor" && status=1
  fi
done < <(prose "$page" | sed 's/`[^`]*`//g' | grep -oP '\]\(\K[^)]+')
exit "$status"
