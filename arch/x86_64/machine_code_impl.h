/* The encodings of x86-64's jumps, traps and system calls, for arch/machine_code.h. */
#pragma once

#include <string.h>
#include <sys/syscall.h>

enum {
    ARCH_JUMP_BYTES = 5,
    ARCH_JUMP_RANGE = INT32_MAX,
    ARCH_FAR_JUMP_BYTES = 14,
    ARCH_THUNK_BYTES = 48,
    ARCH_TRAP = 0xcc, /* int3 */
    ARCH_TRAP_BYTES = 1,
};

enum { X86_CALL = 0xe8, X86_JUMP = 0xe9, X86_LEA = 0x8d };

static inline uint64_t arch_encode_jump(const void *from, const void *to)
{
    uint32_t distance = (uint32_t)((uintptr_t)to - ((uintptr_t)from + ARCH_JUMP_BYTES));
    return X86_JUMP | (uint64_t)distance << 8;
}

static inline void arch_write_far_jump(unsigned char *code, const void *to)
{
    static const unsigned char jump[] = {0xff, 0x25, 0, 0, 0, 0}; /* jmp *0(%rip) */
    memcpy(code, jump, sizeof jump);
    memcpy(code + sizeof jump, &to, sizeof to);
}

static inline void arch_write_thunk(unsigned char *code, const void *function,
                                    enum extra_argument position, const void *argument)
{
    static const unsigned char load[][2] = {
        [EXTRA_FIRST] = {0x48, 0xbf},  /* movabs $argument, %rdi */
        [EXTRA_SECOND] = {0x48, 0xbe}, /* movabs $argument, %rsi */
        [EXTRA_INSERTED] = {0x48, 0xbf},
    };
    static const unsigned char shift[][3] = {
        {0x4d, 0x89, 0xc1}, /* mov %r8, %r9 */
        {0x49, 0x89, 0xc8}, /* mov %rcx, %r8 */
        {0x48, 0x89, 0xd1}, /* mov %rdx, %rcx */
        {0x48, 0x89, 0xf2}, /* mov %rsi, %rdx */
        {0x48, 0x89, 0xfe}, /* mov %rdi, %rsi */
    };
    if (position == EXTRA_INSERTED)
        code = mempcpy(code, shift, sizeof shift);
    if (position != EXTRA_NONE)
        code = mempcpy(mempcpy(code, load[position], sizeof load[0]), &argument, sizeof argument);
    arch_write_far_jump(code, function);
}

/* Uses a single store. The instruction cache needs no flush. */
static inline void arch_store_code(unsigned char *address, uint64_t value, unsigned size)
{
    uint64_t word;
    memcpy(&word, address, sizeof word);
    memcpy(&word, &value, size);
    __asm__ volatile("movq %1, %0" : "=m"(*(unsigned char(*)[8])address) : "r"(word) : "memory");
}

/* Each of these instructions ends in a 32-bit displacement. A lea has a ModRM byte before that. */
static inline bool arch_decode_reference(const unsigned char *code, size_t size, int64_t *distance)
{
    int32_t displacement;
    if (size < 2 + sizeof displacement)
        return false;
    const unsigned char *field = code + size - sizeof displacement;
    memcpy(&displacement, field, sizeof displacement);
    *distance = displacement;
    return field[-1] == X86_CALL || field[-1] == X86_JUMP || field[-2] == X86_LEA;
}

static inline const unsigned char *arch_find_go_exit(const unsigned char *code, size_t size)
{
    static const unsigned char exit[] = {
        0x8b, 0x7c,           0x24, 0x08,    /* mov 8(%rsp), %edi */
        0xb8, SYS_exit_group, 0,    0,    0, /* mov $SYS_exit_group, %eax */
        0x0f, 0x05,                          /* syscall */
    };
    const unsigned char *found = memmem(code, size, exit, sizeof exit);
    return found ? found + 4 : NULL;
}

/* Looks for a move of exit_group's number into a register, soon followed by a syscall. */
static inline const unsigned char *arch_find_exit_group(const unsigned char *code, size_t size)
{
    enum { MAX_DISTANCE = 32, FIRST_MOVE_OPCODE = 0xb8, LAST_MOVE_OPCODE = 0xc7 };
    const unsigned char *end = code + size;
    for (const unsigned char *at = code; (at = memchr(at, SYS_exit_group, (size_t)(end - at)));
         at++) {
        size_t length = end - at < MAX_DISTANCE ? (size_t)(end - at) : MAX_DISTANCE;
        bool is_moved = at > code && at[-1] >= FIRST_MOVE_OPCODE && at[-1] <= LAST_MOVE_OPCODE;
        if (is_moved && length > 4 && !at[1] && !at[2] && !at[3] &&
            memmem(at, length, "\x0f\x05", 2))
            return at;
    }
    return NULL;
}

static inline _Noreturn void arch_exit_group(int status)
{
    for (;;)
        __asm__ volatile("syscall" : : "a"(SYS_exit_group), "D"(status) : "rcx", "r11");
}
