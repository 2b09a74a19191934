/* Runs accel-compiler, once for each kernel. LLVM never enters the host's own process, so it can
 * neither hang, crash nor leak there, nor meet another copy of itself. */
#pragma once

#include "engine/jit/compiler.h"

/* The compiler is beside the library that holds this code, unless ACCEL_COMPILER says otherwise. */
const char *compiler_path(void);

bool compiler_run(const struct compile_request *request, const struct ir_kernel *kernel,
                  struct object_code *object, struct diag *diag);
