debian ocl-icd-opencl-dev pocl-opencl-icd
