/* The entry point cuFoo_v2 is implemented by drv_cuFoo_v2, and named in implemented.list. A
 * generated wrapper around it traces the call, keeps errno, fails it before cuInit, and turns a
 * null stream into CU_STREAM_PER_THREAD where the caller was built for that. */
#pragma once

#include "shim/cuda/driver/toolkit.h"

#include "shim/driver_13_prototypes.h"

/* Fails until cuInit or the runtime has started the devices. */
CUresult driver_gate(void);

/* Sees every result on its way to the program, and gives the one to return. */
CUresult driver_record(CUresult result);
void driver_log_failure(const char *call, CUresult result);
