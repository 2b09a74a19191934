/* Declares the runtime's entry points. A program's call of cudaFoo jumps to a wrapper that
 * scripts/gen/face.py generates, which calls rt_cudaFoo, in this folder or in both_apis/, if
 * implemented.list names it. The wrapper also traces the call, keeps errno, and turns a null stream
 * into cudaStreamPerThread where the caller was built for that. */
#pragma once

#include "shim/cuda/runtime/toolkit.h"

#if CUDART_VERSION >= 13000
#include "shim/runtime_13_prototypes.h"
#else
#include "shim/runtime_12_prototypes.h"
#endif

/* The wrappers pass each result through this function, which keeps a failure as the thread's last
 * error and returns it. cudaGetLastError and cudaPeekAtLastError bypass it. */
cudaError_t runtime_record_result(cudaError_t error);
/* Records the error of a <<<>>> launch, which the program can see only as its last error. If the
 * program never reads it, `description` is printed and the run fails. */
void runtime_record_rejected_launch(cudaError_t error, const char *description);
/* The wrappers call this after a failure, to add it to CUDA's error log. */
void runtime_log_failure(const char *call, cudaError_t error);
