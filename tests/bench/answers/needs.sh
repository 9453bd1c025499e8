# shellcheck shell=bash
example tickline
