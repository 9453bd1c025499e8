# shellcheck shell=bash
debian libc6-dbg linux-perf
example tickline
