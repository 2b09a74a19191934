/* Arithmetic on arrays of each of NCCL's types. Integers wrap, and the narrow floats are rounded
 * after every step. */
#pragma once

#include "base/macros.h"
#include "shim/libs/nccl/toolkit.h"

/* 0 for a value that is no type. */
size_t size_of_type(ncclDataType_t type);

/* `op` is a sum, product, maximum or minimum. `to` may be either of the others. */
void combine(ncclDataType_t type, ncclRedOp_t op, void *to, const void *a, const void *b,
             size_t count);

void multiply(ncclDataType_t type, void *elements, size_t count, const void *factor);
void divide(ncclDataType_t type, void *elements, size_t count, int divisor);

/* As in NCCL, an average of floats divides each term, so that their sum cannot overflow. */
bool is_floating_type(ncclDataType_t type);
