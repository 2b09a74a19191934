/* Arithmetic on arrays of each of NCCL's types. Integers wrap, and floats of under 32 bits are
 * rounded after every step. */
#pragma once

#include "base/macros.h"
#include "shim/libs/nccl/toolkit.h"

/* Returns 0 for a value that is not a type. */
size_t nccl_type_size(ncclDataType_t type);

/* Sets to[i] = a[i] op b[i], for a sum, product, maximum or minimum. `to` may be `a` or `b`. */
void nccl_combine(ncclDataType_t type, ncclRedOp_t op, void *to, const void *a, const void *b,
                  size_t count);

void nccl_multiply(ncclDataType_t type, void *elements, size_t count, const void *scalar);
void nccl_divide(ncclDataType_t type, void *elements, size_t count, int divisor);

/* Averages depend on this. As in NCCL, an average of floats divides each term, so that the sum
 * cannot overflow. */
bool nccl_type_is_floating(ncclDataType_t type);
