/* Passes a kernel's code to another process of the same build. Source positions, symbols' addresses
 * and what only the checks use are left out. */
#pragma once

#include "engine/ir/ir.h"

void ir_write(FILE *out, const struct ir_kernel *kernel);

/* `kernel` starts as zeros, and the caller frees it whether or not the input was whole. */
bool ir_read(FILE *in, struct ir_kernel *kernel);
