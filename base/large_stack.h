/* For a signal handler that has much to do, and may be on a stack of a few kilobytes. */
#pragma once

/* Calls the function on a stack of its own, with signals blocked. A backtrace taken there goes on
 * into the caller. If there is no memory for the stack, nothing is called. */
void call_on_large_stack(void (*function)(void *argument), void *argument);
