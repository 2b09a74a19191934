/* Writes and recognises the few sequences of the host's machine code that the interposer needs:
 * jumps, thunks, traps, and the exit_group system call. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Writing code. */

/* Returns the ARCH_JUMP_BYTES of a jump, for arch_store_code(). The two addresses are at most
 * ARCH_JUMP_RANGE apart. */
static inline uint64_t arch_encode_jump(const void *from, const void *to);

/* Writes the ARCH_FAR_JUMP_BYTES of a jump that reaches any address, and may be copied anywhere.
 * This is always inlined, since its caller may run before a sanitizer has started. */
static inline __attribute__((always_inline)) void arch_write_far_jump(unsigned char *code,
                                                                      const void *to);

/* A thunk can pass its function a constant argument: in place of the first or the second argument,
 * or inserted before up to five others. */
enum extra_argument { EXTRA_NONE, EXTRA_FIRST, EXTRA_SECOND, EXTRA_INSERTED };

/* Writes a thunk, of at most ARCH_THUNK_BYTES, that jumps to `function`. */
static inline void arch_write_thunk(unsigned char *code, const void *function,
                                    enum extra_argument position, const void *argument);

/* Overwrites `size` bytes with the low bytes of `value`, so that a thread which fetches them sees
 * all of the change or none. The 8 bytes at `address` must be writable. */
static inline void arch_store_code(unsigned char *address, uint64_t value, unsigned size);

/* Searching code. */

/* Whether the instruction that ends after `size` bytes of `code` may be a call, a jump or an
 * address load. If so, gives its target as a distance from that end. */
static inline bool arch_decode_reference(const unsigned char *code, size_t size, int64_t *distance);

/* Finds the exit_group system call of Go's runtime, and returns a place where a jump fits and the
 * status is in the first argument's register. NULL if there is none. */
static inline const unsigned char *arch_find_go_exit(const unsigned char *code, size_t size);

/* Finds what is probably an exit_group system call, or returns NULL. */
static inline const unsigned char *arch_find_exit_group(const unsigned char *code, size_t size);

/* Makes the exit_group system call without the C library. */
static inline _Noreturn void arch_exit_group(int status);

/* A port also defines the constants named above, and ARCH_TRAP: the ARCH_TRAP_BYTES of an
 * instruction that raises SIGTRAP. */
#include "machine_code_impl.h"
