/* NVIDIA's declarations of NPP's entry points, from which the wrappers are generated. */
#pragma once

#include <npp.h>

/* The library has these too, but only CUDA 12's headers declare them. */
int npp_nppGetGpuNumSMs(void);
int npp_nppGetMaxThreadsPerBlock(void);
int npp_nppGetMaxThreadsPerSM(void);
int npp_nppGetGpuDeviceProperties(int *multiprocessor_threads, int *block_threads,
                                  int *multiprocessors);
const char *npp_nppGetGpuName(void);
cudaStream_t npp_nppGetStream(void);
NppStatus npp_nppSetStream(cudaStream_t stream);
NppStatus npp_nppGetStreamContext(NppStreamContext *context);
unsigned npp_nppGetStreamNumSMs(void);
unsigned npp_nppGetStreamMaxThreadsPerSM(void);
