/* The parts of the exit hooks that C cannot express: a switch to a new stack, and an override of
 * syscall() that catches exit_group. */
#include <sys/syscall.h>

#define STACK_BYTES (8 << 20)
#define READ_AND_WRITE 3
#define PRIVATE_ANONYMOUS_UNRESERVED 0x4022
#define MAX_ERRNO 4095

    .text

/* void call_on_new_stack(void (*function)(void *), void *context)
 *
 * The caller may be on a goroutine's stack or a signal stack, of a few kilobytes, and the demangler
 * alone can need hundreds. If no memory is to be had, the function runs where it is. */
    .globl call_on_new_stack
    .hidden call_on_new_stack
    .type call_on_new_stack, @function
call_on_new_stack:
    .cfi_startproc
    push %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    push %rdi
    push %rsi
    xor %edi, %edi
    mov $STACK_BYTES, %esi
    mov $READ_AND_WRITE, %edx
    mov $PRIVATE_ANONYMOUS_UNRESERVED, %r10d
    mov $-1, %r8
    xor %r9d, %r9d
    mov $SYS_mmap, %eax
    syscall
    push %rax
    test %rax, %rax
    js 1f
    lea STACK_BYTES(%rax), %rsp
1:  and $-16, %rsp
    mov -16(%rbp), %rdi
    call *-8(%rbp)
    mov -24(%rbp), %rdi
    leave
    .cfi_def_cfa %rsp, 8
    test %rdi, %rdi
    js 2f
    mov $STACK_BYTES, %esi
    mov $SYS_munmap, %eax
    syscall
2:  ret
    .cfi_endproc
    .size call_on_new_stack, . - call_on_new_stack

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
