/* The entry point of the dlopen() hook (see dlopen_hook.h). The loader takes RUNPATH and $ORIGIN
 * from the object that dlopen() returns to, so the hook must end in a jump to dlopen(), which C
 * cannot guarantee. */

    .text
    .globl watched_dlopen
    .hidden watched_dlopen
    .type watched_dlopen, @function
watched_dlopen:
    .cfi_startproc
    push %rsi
    .cfi_adjust_cfa_offset 8
    mov 8(%rsp), %rsi               /* the caller */
    call dlopen_hook_name_to_open
    mov %rax, %rdi
    pop %rsi
    .cfi_adjust_cfa_offset -8
    jmp *dlopen@GOTPCREL(%rip)
    .cfi_endproc
    .size watched_dlopen, . - watched_dlopen

    .section .note.GNU-stack, "", @progbits
