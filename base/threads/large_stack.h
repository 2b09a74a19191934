/* Switches to a large stack of our own when the caller's is too small. We may be called on a fibre,
 * a small thread or a signal stack, and a compiled kernel's frame or libdw alone can take hundreds
 * of kilobytes. A backtrace taken on the large stack continues into the caller's. */
#pragma once

#include "arch/stack.h"
#include "base/macros.h"

/* The range of stack pointer values at which this thread is known to have enough stack left. */
extern _Thread_local struct safe_stack_range {
    uintptr_t start, size;
} safe_stack_range;

static inline bool stack_may_be_short(void)
{
    char here;
    return (uintptr_t)&here - safe_stack_range.start >= safe_stack_range.size;
}

/* A large stack that is borrowed for one call. Its top is NULL if the stack in use has room after
 * all, or if no other can be had. */
struct stack_loan {
    struct stack_switch call;
    struct safe_stack_range before;
};

struct stack_loan stack_borrow(void *function, size_t argument_bytes);
void stack_return(const struct stack_loan *loan);

/* Points at arch_switch_stack(). The compiler cannot see through it, and so accepts a call with any
 * type. */
extern void (*const volatile switch_stack)(void);

/* Put this at the start of a function. If the stack is short, the function calls itself on a large
 * stack, and returns the result. `argument_bytes` is at least what its arguments can take on the
 * stack. */
#define MOVE_TO_LARGE_STACK(self, argument_bytes, ...)                         \
    if (UNLIKELY(stack_may_be_short())) {                                      \
        __attribute__((cleanup(stack_return))) const struct stack_loan loan_ = \
            stack_borrow((void *)(self), argument_bytes);                      \
        if (loan_.call.top)                                                    \
            return __builtin_call_with_static_chain(                           \
                ((__typeof__(self) *)switch_stack)(__VA_ARGS__), &loan_.call); \
    }

/* Calls `function` on a new large stack. This uses no lock and no thread-local variable, so it
 * suits a signal handler. If there is no memory for the stack, nothing is called. */
void call_on_large_stack(void (*function)(void *argument), void *argument);
