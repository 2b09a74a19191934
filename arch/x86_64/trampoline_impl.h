/* Measures and moves the x86-64 instructions that begin functions, for arch/trampoline.h. */
#pragma once

struct x86_instruction {
    unsigned size;     /* 0 if it is not known */
    unsigned relative; /* the offset of a 32-bit distance from its end, or 0 */
};

/* `at` is the offset of the ModRM byte. */
static inline struct x86_instruction x86_with_modrm(const unsigned char *code, unsigned at,
                                                    unsigned immediate)
{
    unsigned mod = code[at] >> 6, base = code[at] & 7;
    at++;
    if (mod == 0 && base == 5) /* relative to %rip */
        return (struct x86_instruction){at + 4 + immediate, at};
    if (mod != 3 && base == 4) /* a SIB byte follows */
        base = code[at++] & 7;
    unsigned displacement = mod == 1 ? 1 : mod == 2 || (mod == 0 && base == 5) ? 4 : 0;
    return (struct x86_instruction){at + displacement + immediate, 0};
}

static inline struct x86_instruction x86_measure(const unsigned char *code)
{
    if (memcmp(code, "\xf3\x0f\x1e\xfa", 4) == 0) /* endbr64 */
        return (struct x86_instruction){4, 0};
    unsigned at = (code[0] & 0xf0) == 0x40; /* after a REX prefix */
    bool is_wide = at && code[0] & 8;
    unsigned char opcode = code[at++];
    if (opcode < 0x40 && (opcode & 7) < 4) /* add, or, adc, sbb, and, sub, xor and cmp */
        return x86_with_modrm(code, at, 0);
    switch (opcode) {
    case 0x50 ... 0x5f: return (struct x86_instruction){at, 0}; /* push and pop */
    case 0x63:
    case 0x84 ... 0x8b:
    case X86_LEA: return x86_with_modrm(code, at, 0); /* movsxd, test, xchg and mov */
    case 0x80:
    case 0x83: return x86_with_modrm(code, at, 1); /* arithmetic with a constant */
    case 0x81: return x86_with_modrm(code, at, 4);
    case 0xb8 ... 0xbf: return (struct x86_instruction){at + (is_wide ? 8 : 4), 0}; /* mov */
    case X86_JUMP: return (struct x86_instruction){at + 4, at};
    case 0x0f: /* only a conditional jump */
        return (struct x86_instruction){(code[at] & 0xf0) == 0x80 ? at + 5 : 0, at + 1};
    default: return (struct x86_instruction){0, 0};
    }
}

/* Stores the distance to `target` from `end`, which is the end of the field's instruction. */
static inline bool x86_store_distance(unsigned char *field, const unsigned char *end,
                                      uintptr_t target)
{
    int64_t distance = (int64_t)(target - (uintptr_t)end);
    memcpy(field, &(int32_t){(int32_t)distance}, sizeof(int32_t));
    return distance == (int32_t)distance;
}

static inline bool arch_write_trampoline(unsigned char *code, const unsigned char *entry)
{
    const unsigned char *from = entry;
    while (from < entry + ARCH_JUMP_BYTES) {
        if ((*from & 0xf0) == 0x70) { /* a short conditional jump becomes a long one */
            code[0] = 0x0f;
            code[1] = *from + 0x10;
            if (!x86_store_distance(code + 2, code + 6, (uintptr_t)from + 2 + (int8_t)from[1]))
                return false;
            from += 2;
            code += 6;
            continue;
        }
        struct x86_instruction instruction = x86_measure(from);
        if (!instruction.size)
            return false;
        memcpy(code, from, instruction.size);
        if (instruction.relative) {
            int32_t distance;
            memcpy(&distance, from + instruction.relative, sizeof distance);
            if (!x86_store_distance(code + instruction.relative, code + instruction.size,
                                    (uintptr_t)from + instruction.size + distance))
                return false;
        }
        from += instruction.size;
        code += instruction.size;
    }
    arch_write_far_jump(code, from);
    return true;
}
