# shellcheck shell=bash
example halide
example executorch
