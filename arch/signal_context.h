/* Reads and changes the registers of an interrupted thread. `context` is the third argument of a
 * signal handler. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

/* For SIGSEGV and SIGBUS: the instruction that faulted, and whether it was writing. */
static inline const void *arch_faulting_instruction(const void *context);
static inline bool arch_fault_was_write(const void *context);

/* Whether an access to `address` faults with 0, and not the address, in si_addr. */
static inline bool arch_fault_hides_address(uint64_t address);

/* For SIGTRAP: the address of the ARCH_TRAP instruction (see machine_code.h) that raised the
 * signal, or 0 if the signal has another cause. */
static inline uintptr_t arch_trap_address(const siginfo_t *info, const void *context);

/* Makes the thread continue at `address` when the handler returns. */
static inline void arch_resume_at(void *context, uintptr_t address);

#include "signal_context_impl.h"
