/* The registers in Linux's ucontext_t on x86-64, for arch/signal_context.h. */
#pragma once

#include <ucontext.h>

static inline const void *arch_faulting_instruction(const void *context)
{
    return (const void *)((const ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
}

static inline bool arch_fault_was_write(const void *context)
{
    enum { PAGE_FAULT_WRITE = 2 };
    return ((const ucontext_t *)context)->uc_mcontext.gregs[REG_ERR] & PAGE_FAULT_WRITE;
}

/* A non-canonical address, whose top 17 bits differ, raises a general protection fault. */
static inline bool arch_fault_hides_address(uint64_t address)
{
    return (uint64_t)((int64_t)(address << 16) >> 16) != address;
}

/* The instruction pointer is already past the one-byte int3. */
static inline uintptr_t arch_trap_address(const siginfo_t *info, const void *context)
{
    return info->si_code == SI_KERNEL ? (uintptr_t)arch_faulting_instruction(context) - 1 : 0;
}

static inline void arch_resume_at(void *context, uintptr_t address)
{
    ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP] = (greg_t)address;
}
