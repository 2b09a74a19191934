/* The workspace: device memory that a program lends to a library's routine. Our routines work in
 * host memory, but they ask for a workspace and declare its use as NVIDIA's would, so that the
 * program's mistakes with it show. */
#pragma once

#include "shim/device/stream/routine.h"

struct workspace {
    const void *start;
    size_t needed; /* what our size query answers, which the routine counts as writing */
    size_t stated; /* what the program says is there, if the call takes a size */
};

/* What a size query answers for a problem of about so many elements. It grows with them, and stays
 * modest. */
size_t workspace_size_for(double elements);

/* For a running routine: declares its use of the workspace. Pageable memory is a fault. A buffer
 * that is missing or too short is only a finding of --check=memory, because NVIDIA's routine may
 * need less than we ask for, or nothing. */
void workspace_use(const char *routine_name, struct workspace workspace);
