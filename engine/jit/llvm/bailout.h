/* Bails out of a compilation in which LLVM would end the process with a fatal error, or loop for
 * ever. */
#pragma once

#include <llvm-c/Core.h>

#include "base/diag.h"

/* Runs `work` on the module, and returns false if it had to be abandoned. The LLVM objects that it
 * was using can then be neither used again nor freed. For one thread at a time. */
bool run_with_bailout(LLVMModuleRef module, void (*work)(void *), void *argument,
                      struct diag *diag);
