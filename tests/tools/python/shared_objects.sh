#!/usr/bin/env bash
# A compiler launcher for the builds that pip makes of a copy of the checkout. It names the checkout's own sources, which
# are the same, so that ccache has their objects from the other suites.
shopt -s extglob
exec ccache "${@//"$TMPDIR"\/@(copy|pip-req-build-+([^\/]))/$CHECKOUT}"
