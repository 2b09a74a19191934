/* The exported functions of a stand-in library on x86-64: stubs that bind lazily through
 * stand_in/forward.c. While the process is patched, libaccel has written a jump over each, so this
 * code runs only while unpatched. */

    .macro export name
    .text
    .balign 16
    .globl \name
    .type \name, @function
\name:
    lea .Lslot_\name(%rip), %r11
    jmp *(%r11)
    .size \name, . - \name

    .data
    .balign 8
.Lslot_\name:                       /* a struct slot */
    .quad resolve_and_jump, .Lname_\name

    .section .rodata
.Lname_\name:
    .asciz "\name"
    .endm

#include EXPORTS

/* Takes the slot in %r11. No function has more than four floating-point parameters. */
    .text
resolve_and_jump:
    .cfi_startproc
    .irp register, rdi, rsi, rdx, rcx, r8, r9, r11
    push %\register
    .cfi_adjust_cfa_offset 8
    .endr
    sub $32, %rsp
    .cfi_adjust_cfa_offset 32
    .irp n, 0, 1, 2, 3
    movq %xmm\n, 8 * \n(%rsp)
    .endr
    mov %r11, %rdi
    call stand_in_resolve
    .irp n, 0, 1, 2, 3
    movq 8 * \n(%rsp), %xmm\n
    .endr
    add $32, %rsp
    .cfi_adjust_cfa_offset -32
    .irp register, r11, r9, r8, rcx, rdx, rsi, rdi
    pop %\register
    .cfi_adjust_cfa_offset -8
    .endr
    jmp *(%r11)
    .cfi_endproc

    .section .note.GNU-stack, "", @progbits
