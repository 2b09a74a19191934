#include "base/large_stack.h"

#include <signal.h>
#include <sys/mman.h>

#include "base/macros.h"

enum { STACK_BYTES = 8 << 20 };

/* swapcontext() would hide the caller's frames from an unwinder. */
void switch_stack(void *argument, void (*function)(void *argument), void *top);
__asm__(".pushsection .text\n"
        ".type switch_stack, @function\n"
        "switch_stack:\n"
        "    .cfi_startproc\n"
        "    push %rbp\n"
        "    .cfi_def_cfa_offset 16\n"
        "    .cfi_offset %rbp, -16\n"
        "    mov %rsp, %rbp\n"
        "    .cfi_def_cfa_register %rbp\n"
        "    mov %rdx, %rsp\n"
        "    call *%rsi\n"
        "    leave\n"
        "    .cfi_def_cfa %rsp, 8\n"
        "    ret\n"
        "    .cfi_endproc\n"
        ".size switch_stack, . - switch_stack\n"
        ".popsection\n");

void call_on_large_stack(void (*function)(void *argument), void *argument)
{
    KEEP_ERRNO;
    char *stack = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);
    if (stack == MAP_FAILED)
        return;
    /* Linux would take the signal stack to be free, and run another handler over the caller. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    switch_stack(argument, function, stack + STACK_BYTES);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    munmap(stack, STACK_BYTES);
}
