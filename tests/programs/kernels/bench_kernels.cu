/* The benchmark's kernels agree with their plain C twins at full size. */
// build: -O2 ../../bench/kernels.c ../../bench/main.c ../../bench/workloads.c
// run: -- --check
// stdout: workloads checked
#include "../../bench/backend_cuda.cu"
