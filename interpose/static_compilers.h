/* Installs the wrappers of shim/nvrtc_wrappers.h around an NVRTC, nvJitLink or nvPTXCompiler that
 * is linked statically. Its functions are found by name, so a stripped object is left alone. */
#pragma once

#include "interpose/dynamic_loader.h"
#include "interpose/rewrite/rewrite.h"

/* Judges by the imports, so it is cheap, and true of a few other objects too. */
bool may_hold_static_compiler(const struct elf *elf);

/* The redirection is permanent, since the wrappers do no harm to a program on a real GPU. */
void static_compilers_wrap(const struct loaded_object *object, enum concurrent_calls calls);
