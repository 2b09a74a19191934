/* The instruction tests' own table of PTX types, and integer extension and saturation. */
#include "tests/unit/engine/instructions/type.h"

#include <assert.h>

#define SCALAR(name_, kind_, bits_, register_bits_) \
    .name = name_, .kind = kind_, .bits = bits_, .elements = 1, .register_bits = register_bits_
#define PAIR(name_, kind_, bits_) \
    .name = name_, .kind = kind_, .bits = bits_, .elements = 2, .register_bits = 2 * (bits_)

static const struct type types[] = {
    {SCALAR("pred", KIND_PREDICATE, 1, 32)},
    {SCALAR("b8", KIND_BITS, 8, 8)},
    {SCALAR("b16", KIND_BITS, 16, 16)},
    {SCALAR("b32", KIND_BITS, 32, 32)},
    {SCALAR("b64", KIND_BITS, 64, 64)},
    {SCALAR("u2", KIND_UNSIGNED, 2, 32)},
    {SCALAR("u4", KIND_UNSIGNED, 4, 32)},
    {SCALAR("u8", KIND_UNSIGNED, 8, 8)},
    {SCALAR("u16", KIND_UNSIGNED, 16, 16)},
    {SCALAR("u32", KIND_UNSIGNED, 32, 32)},
    {SCALAR("u64", KIND_UNSIGNED, 64, 64)},
    {SCALAR("s2", KIND_SIGNED, 2, 32)},
    {SCALAR("s4", KIND_SIGNED, 4, 32)},
    {SCALAR("s8", KIND_SIGNED, 8, 8)},
    {SCALAR("s16", KIND_SIGNED, 16, 16)},
    {SCALAR("s32", KIND_SIGNED, 32, 32)},
    {SCALAR("s64", KIND_SIGNED, 64, 64)},
    {PAIR("u16x2", KIND_UNSIGNED, 16)},
    {PAIR("s16x2", KIND_SIGNED, 16)},

    {SCALAR("f16", KIND_FLOAT, 16, 16), .fraction_bits = 10},
    {SCALAR("bf16", KIND_FLOAT, 16, 16), .fraction_bits = 7},
    {SCALAR("tf32", KIND_FLOAT, 19, 32), .fraction_bits = 10},
    {SCALAR("f32", KIND_FLOAT, 32, 32), .fraction_bits = 23},
    {SCALAR("f64", KIND_FLOAT, 64, 64), .fraction_bits = 52},
    {PAIR("e4m3x2", KIND_FLOAT, 8), .fraction_bits = 3, .no_infinity = true},
    {PAIR("e5m2x2", KIND_FLOAT, 8), .fraction_bits = 2},
    {PAIR("f16x2", KIND_FLOAT, 16), .fraction_bits = 10},
    {PAIR("bf16x2", KIND_FLOAT, 16), .fraction_bits = 7},
    {PAIR("f32x2", KIND_FLOAT, 32), .fraction_bits = 23},

    /* Not PTX's: 32-bit operands that it defines over a small range only, and a double's top. */
    {SCALAR("position", KIND_UNSIGNED, 5, 32)},
    {SCALAR("field", KIND_UNSIGNED, 8, 32)},
    {SCALAR("f64high", KIND_FLOAT, 32, 32), .fraction_bits = 20},
};

const struct type *type_find(struct slice name)
{
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (slice_is(name, types[i].name))
            return &types[i];
    return NULL;
}

const struct type *type_named(const char *name)
{
    const struct type *type = type_find(slice_of(name));
    assert(type);
    return type;
}
