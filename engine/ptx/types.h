/* PTX's types, such as .u32 and .f16x2, with their widths, and bit sets of types. */
#pragma once

#include "base/names.h"

/* TYPE(NAME, spelling, bits, kind, type of one element) */
#define PTX_TYPES(TYPE)                             \
    TYPE(PRED, "pred", 1, KIND_PRED, PRED)          \
    TYPE(B1, "b1", 1, KIND_BITS, B1)                \
    TYPE(B8, "b8", 8, KIND_BITS, B8)                \
    TYPE(B16, "b16", 16, KIND_BITS, B16)            \
    TYPE(B32, "b32", 32, KIND_BITS, B32)            \
    TYPE(B64, "b64", 64, KIND_BITS, B64)            \
    TYPE(B128, "b128", 128, KIND_BITS, B64)         \
    TYPE(U2, "u2", 2, KIND_UNSIGNED, U2)            \
    TYPE(U4, "u4", 4, KIND_UNSIGNED, U4)            \
    TYPE(U8, "u8", 8, KIND_UNSIGNED, U8)            \
    TYPE(U16, "u16", 16, KIND_UNSIGNED, U16)        \
    TYPE(U32, "u32", 32, KIND_UNSIGNED, U32)        \
    TYPE(U64, "u64", 64, KIND_UNSIGNED, U64)        \
    TYPE(U16X2, "u16x2", 32, KIND_UNSIGNED, U16)    \
    TYPE(S2, "s2", 2, KIND_SIGNED, S2)              \
    TYPE(S4, "s4", 4, KIND_SIGNED, S4)              \
    TYPE(S8, "s8", 8, KIND_SIGNED, S8)              \
    TYPE(S16, "s16", 16, KIND_SIGNED, S16)          \
    TYPE(S32, "s32", 32, KIND_SIGNED, S32)          \
    TYPE(S64, "s64", 64, KIND_SIGNED, S64)          \
    TYPE(S16X2, "s16x2", 32, KIND_SIGNED, S16)      \
    TYPE(E2M1, "e2m1", 4, KIND_FLOAT, E2M1)         \
    TYPE(E2M3, "e2m3", 8, KIND_FLOAT, E2M3)         \
    TYPE(E3M2, "e3m2", 8, KIND_FLOAT, E3M2)         \
    TYPE(UE8M0, "ue8m0", 8, KIND_FLOAT, UE8M0)      \
    TYPE(UE4M3, "ue4m3", 8, KIND_FLOAT, UE4M3)      \
    TYPE(E4M3, "e4m3", 8, KIND_FLOAT, E4M3)         \
    TYPE(E5M2, "e5m2", 8, KIND_FLOAT, E5M2)         \
    TYPE(F16, "f16", 16, KIND_FLOAT, F16)           \
    TYPE(BF16, "bf16", 16, KIND_FLOAT, BF16)        \
    TYPE(TF32, "tf32", 32, KIND_FLOAT, TF32)        \
    TYPE(F32, "f32", 32, KIND_FLOAT, F32)           \
    TYPE(F64, "f64", 64, KIND_FLOAT, F64)           \
    TYPE(E2M1X2, "e2m1x2", 8, KIND_FLOAT, E2M1)     \
    TYPE(E2M3X2, "e2m3x2", 16, KIND_FLOAT, E2M3)    \
    TYPE(E3M2X2, "e3m2x2", 16, KIND_FLOAT, E3M2)    \
    TYPE(UE8M0X2, "ue8m0x2", 16, KIND_FLOAT, UE8M0) \
    TYPE(E4M3X2, "e4m3x2", 16, KIND_FLOAT, E4M3)    \
    TYPE(E5M2X2, "e5m2x2", 16, KIND_FLOAT, E5M2)    \
    TYPE(F16X2, "f16x2", 32, KIND_FLOAT, F16)       \
    TYPE(BF16X2, "bf16x2", 32, KIND_FLOAT, BF16)    \
    TYPE(F32X2, "f32x2", 64, KIND_FLOAT, F32)

enum ptx_kind { KIND_PRED, KIND_BITS, KIND_UNSIGNED, KIND_SIGNED, KIND_FLOAT };

enum ptx_type {
    TYPE_NONE,
#define TYPE(name, ...) TYPE_##name,
    PTX_TYPES(TYPE)
#undef TYPE
        TYPE_COUNT
};

struct ptx_type_info {
    struct slice name;
    unsigned bits;
    enum ptx_kind kind;
    enum ptx_type element;
};

extern const struct ptx_type_info ptx_types[TYPE_COUNT];

enum ptx_type ptx_type_named(struct slice name);

static inline unsigned type_bits(enum ptx_type type)
{
    return ptx_types[type].bits;
}

static inline bool type_is_signed(enum ptx_type type)
{
    return ptx_types[type].kind == KIND_SIGNED;
}

static inline bool type_is_float(enum ptx_type type)
{
    return ptx_types[type].kind == KIND_FLOAT;
}

static inline enum ptx_type type_element(enum ptx_type type)
{
    return ptx_types[type].element;
}

static inline unsigned type_element_count(enum ptx_type type)
{
    return type_element(type) == type ? 1 : 2;
}

/* Whether a register of one type may stand for the other, widths apart. Untyped bits suit anything,
 * and ptxas takes an f16x2 register for an integer. */
static inline bool type_classes_agree(enum ptx_type declared, enum ptx_type wanted)
{
    if (ptx_types[declared].kind == KIND_BITS || ptx_types[wanted].kind == KIND_BITS)
        return true;
    return type_is_float(wanted) ? declared == wanted
                                 : !type_is_float(declared) || declared == TYPE_F16X2;
}

/* Sets of types. */
#define T(name) (1ULL << TYPE_##name)
#define T_BITS (T(B16) | T(B32) | T(B64))
#define T_SIGNED (T(S16) | T(S32) | T(S64))
#define T_INTEGER (T(U16) | T(U32) | T(U64) | T_SIGNED)
#define T_INT32 (T(U32) | T(S32))
#define T_INT64 (T(U64) | T(S64))
#define T_INT16X2 (T(U16X2) | T(S16X2))
#define T_BYTE (T(B8) | T(U8) | T(S8))
#define T_FLOAT (T(F32) | T(F64))
#define T_HALF (T(F16) | T(F16X2) | T(BF16) | T(BF16X2))
