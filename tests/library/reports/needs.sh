debian libstb-dev binutils
# shellcheck disable=SC2154 # tests/run.sh sets it
[[ $suite != reports ]] || example pipeline_profile # A variant doesn't run it.
