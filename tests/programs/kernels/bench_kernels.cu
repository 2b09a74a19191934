/* Tests that the benchmark's CUDA kernels agree with their plain C versions at full size. */
// build: -O2 ../../bench/kernels.c ../../bench/main.c ../../bench/workloads.c
// run: -- --check
// stdout: workloads checked
#include "../../bench/backend_cuda.cu"
