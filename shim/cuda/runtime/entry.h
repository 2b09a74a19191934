/* The entry point cudaFoo is implemented by rt_cudaFoo, and named in implemented.list. A generated
 * wrapper around it traces the call, keeps errno, and turns a null stream into
 * cudaStreamPerThread where the caller was built for that. */
#pragma once

#include "shim/cuda/runtime/toolkit.h"

#if CUDART_VERSION >= 13000
#include "shim/runtime_13_prototypes.h"
#else
#include "shim/runtime_12_prototypes.h"
#endif

/* Sees every cudaError_t on its way to the program, but for those of cudaGetLastError and
 * cudaPeekAtLastError, and gives the one to return. */
cudaError_t runtime_record(cudaError_t error);
/* For a <<<>>> launch, whose error the program can learn only as its last one. */
void runtime_record_refused_launch(cudaError_t error, const char *description);
void runtime_log_failure(const char *call, cudaError_t error);
