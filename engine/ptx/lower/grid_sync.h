/* Lowers the device runtime's calls for grid-wide synchronisation (cudaCGSynchronize and the like),
 * which numba-cuda and older toolkits make. */
#pragma once

#include "engine/ir/build.h"

/* Emits IR in place of `call`. Returns false, having emitted nothing, if it is not one of those
 * calls. */
bool lower_grid_call(struct ir_builder *b, const char *name, const struct ir_insn *call);
