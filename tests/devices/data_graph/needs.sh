# shellcheck shell=bash
debian glslang-tools
example data_graph
