#!/usr/bin/env bash
# check_layers.sh FOLDER: holds each #include under FOLDER/tickline against the layers of docs/internals/architecture.md.
set -euo pipefail
cd "$1/tickline"

freestanding='(stddef|stdint)\.h'
# What tickline.hpp reaches stays clear of the C++ library, for the sake of compile time and of signal handlers.
c_library='[a-z_/-]+\.h'

# allowed FILE: a pattern for what it may include. The first match counts.
allowed() {
  case $1 in
  core/msvc.hpp) echo 'string\.h|atomic' ;;
  clock/os_posix.hpp) echo 'tickline/core/.*|time\.h' ;;
  core/*) echo "tickline/core/.*|$freestanding" ;;
  clock/*) echo "tickline/(core|clock)/.*|$freestanding" ;;
  memory/*) echo "tickline/(core|memory)/.*|new" ;;
  image/*) echo "tickline/(core|image)/.*" ;;
  read/*) echo "tickline/(core|clock|memory|image|read)/.*" ;;
  report/median.hpp | output/json_list.hpp) echo "tickline/(core|output)/.*|[a-z_]+" ;;
  report/*) echo "tickline/((core|memory|report)/.*|read/event_sink\.hpp)" ;;
  output/*) echo "tickline/((core|memory|report|output)/.*|read/event_sink\.hpp)|charconv" ;;
  host/*) echo "tickline/(core|clock|memory|image|read|report|output|host)/.*|$c_library|new" ;;
  device/*) echo "tickline/(core|clock|memory|host|device)/.*" ;;
  c/*.h | tickline.h) echo "tickline/(c/.*\.h|core/(version\.h|values\.hpp)|tickline\.hpp)" ;;
  c/*) echo "tickline/(tickline\.h|(c|core|host|device)/.*)" ;;
  tickline.hpp | runtime.cpp) echo "tickline/(tickline\.hpp|(c|core|clock|host|hexagon/dsp)/.*)" ;;
  hexagon/dsp/* | lwp_handler.hpp) echo "tickline/(tickline\.hpp|(core|clock|hexagon/dsp)/.*|image/(capture|site_texts)\.hpp)|$freestanding" ;;
  vulkan*) echo "tickline/((tickline|vulkan|vulkan_api)\.hpp|(core|clock|host|device|vulkan)/.*|output/json_.*|report/median\.hpp)|vulkan/.*|[a-z_]+" ;;
  *) echo "tickline/([a-z_]+\.hpp|(core|clock|memory|image|read|report|output|host|device|hexagon|functions)/.*)|[a-z_]+|$c_library" ;;
  esac
}

status=0
while IFS=: read -r file line directive; do
  pattern="include <($(allowed "$file"))>"
  [[ $directive =~ $pattern ]] || { echo "$file:$line: $directive: its layer allows $(allowed "$file")" && status=1; }
done < <(grep -rnE '^ *# *include' -- *)
exit "$status"
