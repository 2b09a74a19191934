/* Moves the first instructions of a function, so that it can still be called after a jump has been
 * written over them. */
#pragma once

#include "arch/machine_code.h"

/* Writes at `code` the instructions that ARCH_JUMP_BYTES at `entry` would overwrite, and a jump to
 * the rest of the function, in at most ARCH_THUNK_BYTES. `code` is within a jump's range of all
 * that they refer to. False if one of them is not of the kinds that compilers begin with. */
static inline bool arch_write_trampoline(unsigned char *code, const unsigned char *entry);

#include "trampoline_impl.h"
