/* A way out of LLVM, which knows none but to end the process or to go on for ever. */
#pragma once

#include <llvm-c/Core.h>

#include "base/diag.h"

/* False if `work` on the module had to be abandoned. Whatever it was using is then in no state to
 * be used again, or freed. For one thread at a time. */
bool run_with_rescue(LLVMModuleRef module, void (*work)(void *), void *argument, struct diag *diag);
