#!/usr/bin/env bash
# compare_with_cuda.sh GPU_PROBE FOLDER: three full runs of a built probe on an NVIDIA GPU, then CUDA's ceilings on
# the same card. Needs nvcc. The driver's shader cache is off, so that every run pays for its compilations.
set -euo pipefail
probe=${1:?the path of a built gpu_probe}
folder=${2:?a folder for the results}

mkdir -p "$folder"
for run in 1 2 3; do
  SECONDS=0
  __GL_SHADER_DISK_CACHE=0 "$probe" --device NVIDIA --output "$folder/run$run" 2>"$folder/run$run.log" || {
    cat "$folder/run$run.log" >&2
    exit 1
  }
  printf 'run %d took %d s\n\n' "$run" "$SECONDS"
done
nvcc -O2 -arch=native "$(dirname "${BASH_SOURCE[0]}")/cuda_ceilings.cu" -o "$folder/cuda_ceilings"
"$folder/cuda_ceilings"
