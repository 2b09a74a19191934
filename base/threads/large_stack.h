/* Our code may be called on a fibre, a small thread or a signal stack, and needs far more room than
 * those have: a compiled kernel's frame or libdw alone can take hundreds of kilobytes. So it moves
 * to a stack of its own. A backtrace taken there goes on into the caller. */
#pragma once

#include "base/macros.h"

/* The stack pointers at which this thread is known to have room. */
extern _Thread_local struct roomy_range {
    uintptr_t start, size;
} roomy_range;

static inline bool stack_may_be_short(void)
{
    char here;
    return (uintptr_t)&here - roomy_range.start >= roomy_range.size;
}

/* The first three members are read by stack_switch. */
struct stack_loan {
    void *function;
    size_t argument_bytes;
    char *top; /* NULL if the stack in use has room after all, or if no other can be had */
    struct roomy_range before;
};

struct stack_loan stack_borrow(void *function, size_t argument_bytes);
void stack_return(const struct stack_loan *loan);

/* Calls the function of the loan that is its static chain, with its own arguments. */
extern void (*const volatile stack_switch)(void);

/* Begins a function. If the stack is short, the function calls itself on a large one, and returns
 * the result. `argument_bytes` is at least what its arguments can take on the stack. */
#define MOVE_TO_LARGE_STACK(self, argument_bytes, ...)                         \
    if (UNLIKELY(stack_may_be_short())) {                                      \
        __attribute__((cleanup(stack_return))) const struct stack_loan loan_ = \
            stack_borrow((void *)(self), argument_bytes);                      \
        if (loan_.top)                                                         \
            return __builtin_call_with_static_chain(                           \
                ((__typeof__(self) *)stack_switch)(__VA_ARGS__), &loan_);      \
    }

/* Always switches, and uses no lock and no thread-local variable, so it suits a signal handler. If
 * there is no memory for the stack, nothing is called. */
void call_on_large_stack(void (*function)(void *argument), void *argument);
