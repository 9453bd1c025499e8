# shellcheck shell=bash
debian linux-perf
example tickline
