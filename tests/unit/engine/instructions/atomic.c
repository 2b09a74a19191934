/* Oracles for the arithmetic of atom and red. Each thread stores a value, updates it and loads it
 * back, so the inputs are the stored elements and then the operands, and the results are what atom
 * gave and then what was loaded. */
#include "tests/unit/engine/instructions/form.h"

static uint64_t update_real(const struct sample *s, uint64_t old, uint64_t operand)
{
    const struct type *type = result_type(s);
    double a = real_decode(type, old), b = real_decode(type, operand);
    if (!has(s, "add"))
        return real_encode(type, real_extremum(has(s, "max"), a, b));

    if (type->bits == 64 && (isnan(a) || isnan(b)))
        return real_convert_nan(type, type, isnan(a) ? old : operand);

    /* Single precision flushes subnormals in global memory, but not in shared. */
    if (type->bits != 32 || has(s, "shared"))
        return real_encode(type, real_compute(type, MPFR_RNDN, REAL_ADD, (double[3]){a, b}));
    double flushed[3] = {real_flush(type, a), real_flush(type, b)};
    return real_encode(type, real_flush(type, real_compute(type, MPFR_RNDN, REAL_ADD, flushed)));
}

static uint64_t update_integer(const struct sample *s)
{
    wide old = integer_in(s, 0), b = integer_in(s, 1);
    if (has(s, "add"))
        return old + b;
    if (has(s, "and"))
        return old & b;
    if (has(s, "or"))
        return old | b;
    if (has(s, "xor"))
        return old ^ b;
    if (has(s, "min"))
        return MIN(old, b);
    if (has(s, "max"))
        return MAX(old, b);
    if (has(s, "inc"))
        return old < b ? old + 1 : 0;
    if (has(s, "dec"))
        return old > 0 && old <= b ? old - 1 : b;
    if (has(s, "cas"))
        return old == b ? integer_in(s, 2) : old;
    return b;
}

static uint64_t update(const struct sample *s)
{
    unsigned length = s->spelling->input_count / 2, index = s->result % length;
    if (s->result + length < s->spelling->result_count)
        return s->in[index];
    if (result_type(s)->kind == KIND_FLOAT)
        return update_real(s, s->in[index], s->in[length + index]);
    return update_integer(s);
}

static uint64_t exchange_wide(const struct sample *s)
{
    return s->in[s->result];
}

#define REDUCTIONS                                                                            \
    "(and.b32|and.b64|or.b32|or.b64|xor.b32|xor.b64|inc.u32|dec.u32|add.u32|add.s32|add.u64|" \
    "min.u32|min.s32|min.u64|min.s64|max.u32|max.s32|max.u64|max.s64)"
#define SUMS "add.(f32|f64|noftz.f16|noftz.f16x2|noftz.bf16|noftz.bf16x2)"
#define ATOM "atom<|.relaxed|.acquire|.release|.acq_rel><|.cta|.gpu|.sys>"
#define RED "red<|.relaxed|.release><|.cta|.gpu|.sys>"

/* clang-format off */
#define UPDATE(space, cell, instruction) \
    {"st" space ".#B " cell ", $T; " instruction "; ld" space ".#B =T, " cell, .oracle = update}
#define IN_SPACE(space, cell)                                                  \
    UPDATE(space, cell, ATOM space "." REDUCTIONS " =T, " cell ", $T"),        \
    UPDATE(space, cell, ATOM space "." SUMS " =T, " cell ", $T"),              \
    UPDATE(space, cell, ATOM space ".exch.(b32|b64) =T, " cell ", $T"),        \
    UPDATE(space, cell, ATOM space ".cas.(b16|b32|b64) =T, " cell ", $T, $T"), \
    UPDATE(space, cell, ATOM space ".add.(u32|f32) _, " cell ", $T"),          \
    UPDATE(space, cell, RED space "." REDUCTIONS " " cell ", $T"),             \
    UPDATE(space, cell, RED space "." SUMS " " cell ", $T")

#define UPDATE_VECTOR(length, inputs, results, instruction)                                  \
    {"st.global" length ".#B [%global], " inputs "; " instruction " [%global], " inputs "; " \
     "ld.global" length ".#B " results ", [%global]", update, .registers_only = true}
#define VECTOR(length, operation, inputs, results)                                    \
    UPDATE_VECTOR(length, inputs, results, "atom.global." operation " " results ","), \
    UPDATE_VECTOR(length, inputs, results, "red.global." operation)
/* clang-format on */
#define HALF_VECTOR(length) "(add|min|max).noftz" length ".(f16|bf16|f16x2|bf16x2)"

const struct form atomic_forms[] = {
    IN_SPACE(".global", "[%global]"),
    IN_SPACE(".shared", "[%shared]"),
    IN_SPACE("", "[%generic]"),
    VECTOR(".v2", "add.v2.f32", "{$T, $T}", "{=T, =T}"),
    VECTOR(".v4", "add.v4.f32", "{$T, $T, $T, $T}", "{=T, =T, =T, =T}"),
    VECTOR(".v2", HALF_VECTOR(".v2"), "{$T, $T}", "{=T, =T}"),
    VECTOR(".v4", HALF_VECTOR(".v4"), "{$T, $T, $T, $T}", "{=T, =T, =T, =T}"),
    {"st.global.v2.b64 [%global], {$T, $T}; mov.b128 %wide, {$T, $T}; "
     "atom.global.exch.b128 %wide, [%global], %wide; "
     "mov.b128 {=T, =T}, %wide; ld.global.v2.b64 {=T, =T}, [%global]",
     .oracle = exchange_wide, .registers_only = true},
    {0},
};
