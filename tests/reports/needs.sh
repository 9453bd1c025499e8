debian libstb-dev binutils
example pipeline_profile
