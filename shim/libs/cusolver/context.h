/* cuSOLVER's handles, as the rest of the face needs them. */
#pragma once

#include "shim/libs/cusolver/entry.h"
#include "shim/libs/framework/libcall.h"

/* Begins a call by checking its handle, and gives it the handle's stream. */
struct libcall begin_call(const char *name, cusolverDnHandle_t handle);

/* A syevjInfo_t or a gesvdjInfo_t. */
struct solver_jacobi_info {
    bool last_was_batched;
};

/* NULL if the handle is not live. */
struct solver_jacobi_info *jacobi_find(const void *handle);
