/* The stack switches of arch/stack.h, for x86-64. Both keep the old stack pointer in %rbp, through
 * which an unwinder finds the caller's frames. */
#include <sys/syscall.h>

#define STACK_BYTES (8 << 20)
#define READ_AND_WRITE 3
#define PRIVATE_ANONYMOUS_UNRESERVED 0x4022

/* The members of struct stack_switch. */
#define FUNCTION 0
#define ARGUMENT_BYTES 8
#define TOP 16

    .text

/* The static chain is in %r10. The loop copies the arguments that are on the stack. */
    .globl arch_switch_stack
    .hidden arch_switch_stack
    .type arch_switch_stack, @function
arch_switch_stack:
    .cfi_startproc
    push %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    mov TOP(%r10), %rsp
    mov ARGUMENT_BYTES(%r10), %r11
    jmp 2f
1:  push 16(%rbp, %r11)
2:  sub $8, %r11
    jns 1b
    call *FUNCTION(%r10)
    leave
    .cfi_def_cfa %rsp, 8
    ret
    .cfi_endproc
    .size arch_switch_stack, . - arch_switch_stack

    .globl arch_call_on_new_stack
    .hidden arch_call_on_new_stack
    .type arch_call_on_new_stack, @function
arch_call_on_new_stack:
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
    .size arch_call_on_new_stack, . - arch_call_on_new_stack

    .section .note.GNU-stack, "", @progbits
