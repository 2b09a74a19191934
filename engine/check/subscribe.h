/* Attaches the checker of --check to a kernel. */
#pragma once

#include "engine/interp/code.h"
#include "engine/ptx/module.h"

/* Installs the hooks for the module's checks in code that has just been translated. */
void check_subscribe(struct interp_code *code, const struct ptx_module *module,
                     uint32_t param_bytes);
