/* Maps large stacks, keeps one spare for each thread, and switches to them through arch/stack.h. */
#include "base/threads/large_stack.h"

#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>

enum { STACK_BYTES = 8 << 20, GUARD_BYTES = 64 << 10, NEEDED_BYTES = 1 << 20 };

_Thread_local struct safe_stack_range safe_stack_range;

void (*const volatile switch_stack)(void) = arch_switch_stack;

/* Returns the top of the new stack, or NULL. */
static char *map_stack(void)
{
    KEEP_ERRNO;
    char *stack = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);
    if (stack == MAP_FAILED)
        return NULL;
    mprotect(stack, GUARD_BYTES, PROT_NONE);
    return stack + STACK_BYTES;
}

static void unmap_stack(void *top)
{
    munmap((char *)top - STACK_BYTES, STACK_BYTES);
}

static struct safe_stack_range range_in(uintptr_t bottom, size_t size)
{
    return (struct safe_stack_range){bottom + NEEDED_BYTES, size - MIN(size, (size_t)NEEDED_BYTES)};
}

static void measure_own_stack(void)
{
    KEEP_ERRNO;
    pthread_attr_t attributes;
    void *bottom = NULL;
    size_t size = 0;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &bottom, &size);
        pthread_attr_destroy(&attributes);
    }
    safe_stack_range = range_in((uintptr_t)bottom, size);
}

/* Each thread keeps the stack that it last borrowed, until it ends. */
static pthread_key_t spare;

static void create_key(void)
{
    pthread_key_create(&spare, unmap_stack);
}

struct stack_loan stack_borrow(void *function, size_t argument_bytes)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!safe_stack_range.start)
        measure_own_stack();
    struct stack_loan loan = {{function, align_up(argument_bytes, 16), NULL}, safe_stack_range};
    if (!stack_may_be_short())
        return loan;
    pthread_once(&once, create_key);
    loan.call.top = pthread_getspecific(spare) ?: map_stack();
    pthread_setspecific(spare, NULL);
    if (loan.call.top)
        safe_stack_range = range_in((uintptr_t)loan.call.top - STACK_BYTES, STACK_BYTES);
    return loan;
}

void stack_return(const struct stack_loan *loan)
{
    if (!loan->call.top)
        return;
    safe_stack_range = loan->before;
    if (pthread_getspecific(spare) || pthread_setspecific(spare, loan->call.top) != 0)
        unmap_stack(loan->call.top);
}

/* Linux takes the signal stack to be free once we have left it, and would run another handler over
 * the frames that are there. So the signal stack is disabled during the call. */
static void call_without_signal_stack(void (*function)(void *argument), void *argument)
{
    stack_t before;
    bool was_disabled = sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, &before) == 0;
    function(argument);
    if (was_disabled)
        sigaltstack(&before, NULL);
}

void call_on_large_stack(void (*function)(void *argument), void *argument)
{
    KEEP_ERRNO;
    const struct stack_switch call = {(void *)call_without_signal_stack, .top = map_stack()};
    if (!call.top)
        return;
    __builtin_call_with_static_chain(
        ((__typeof__(call_without_signal_stack) *)switch_stack)(function, argument), &call);
    unmap_stack(call.top);
}
