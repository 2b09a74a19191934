/* Calls a function on another stack, in such a way that a backtrace continues into the caller's
 * frames. A port writes the two functions in its stack.S. */
#pragma once

#include <stddef.h>

struct stack_switch {
    void *function;
    size_t argument_bytes; /* a multiple of 16: at least what the arguments take on the stack */
    char *top;             /* of the new stack */
};

/* Takes a struct stack_switch as its static chain, and calls that function on that stack, passing
 * its own arguments and the result through. Cast it to the function's type. swapcontext() would
 * hide the caller's frames from an unwinder, and cannot pass on arguments. */
__attribute__((visibility("hidden"))) void arch_switch_stack(void);

/* Runs the function on a large temporary stack, or where it is if no memory is to be had. This uses
 * nothing of the C library's and only a few bytes of the caller's stack, which may be a goroutine's
 * or a signal stack of a few kilobytes. */
void arch_call_on_new_stack(void (*function)(void *context), void *context);

/* A port also defines ARCH_REALIGNS_STACK, an attribute for a function whose caller may not have
 * aligned the stack as C needs. */
#include "stack_impl.h"
