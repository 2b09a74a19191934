/* An override of the C library's syscall() for x86-64, which sends exit_group to exit_at_once() in
 * interpose/process/exit.c. */
#include <sys/syscall.h>

#define MAX_ERRNO 4095

    .text

/* long syscall(long number, ...)
 *
 * Like the C library's it has no frame, since clone may return on another stack. */
    .globl syscall
    .type syscall, @function
syscall:
    .cfi_startproc
    mov %rdi, %rax
    mov %rsi, %rdi
    cmp $SYS_exit_group, %eax
    je exit_at_once
    mov %rdx, %rsi
    mov %rcx, %rdx
    mov %r8, %r10
    mov %r9, %r8
    mov 8(%rsp), %r9
    syscall
    cmp $-MAX_ERRNO, %rax
    jae 1f
    ret
1:  mov %rax, %rdi
    jmp fail_system_call
    .cfi_endproc
    .size syscall, . - syscall

    .section .note.GNU-stack, "", @progbits
