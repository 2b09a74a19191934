/* The arithmetic of NCCL's reductions: a loop for each C type, with the narrower floats converted
 * to float a chunk at a time. */
#include "shim/libs/nccl/reduce.h"

#include "shim/libs/backend/elements.h"

enum { CHUNK = 1024 };

struct arithmetic {
    void (*combine)(ncclRedOp_t op, void *to, const void *a, const void *b, size_t count);
    void (*divide)(void *elements, size_t count, int divisor);
};

/* Sums and products are made in `Wrapping`. A NaN loses to any number, as in fmax. */
#define DEFINE_ARITHMETIC(T, Wrapping)                                                     \
    static void combine_##T(ncclRedOp_t op, void *to, const void *left, const void *right, \
                            size_t count)                                                  \
    {                                                                                      \
        const T *a = left, *b = right;                                                     \
        for (size_t i = 0; op == ncclSum && i < count; i++)                                \
            ((T *)to)[i] = (T)((Wrapping)a[i] + (Wrapping)b[i]);                           \
        for (size_t i = 0; op == ncclProd && i < count; i++)                               \
            ((T *)to)[i] = (T)((Wrapping)a[i] * (Wrapping)b[i]);                           \
        for (size_t i = 0; op == ncclMax && i < count; i++)                                \
            ((T *)to)[i] = a[i] < b[i] || __builtin_isnan((double)a[i]) ? b[i] : a[i];     \
        for (size_t i = 0; op == ncclMin && i < count; i++)                                \
            ((T *)to)[i] = a[i] > b[i] || __builtin_isnan((double)a[i]) ? b[i] : a[i];     \
    }                                                                                      \
    static void divide_##T(void *elements, size_t count, int divisor)                      \
    {                                                                                      \
        for (size_t i = 0; i < count; i++)                                                 \
            ((T *)elements)[i] = (T)(((T *)elements)[i] / divisor);                        \
    }                                                                                      \
    static const struct arithmetic arithmetic_##T = {combine_##T, divide_##T}

DEFINE_ARITHMETIC(int8_t, uint32_t);
DEFINE_ARITHMETIC(uint8_t, uint32_t);
DEFINE_ARITHMETIC(int32_t, uint32_t);
DEFINE_ARITHMETIC(uint32_t, uint32_t);
DEFINE_ARITHMETIC(int64_t, uint64_t);
DEFINE_ARITHMETIC(uint64_t, uint64_t);
DEFINE_ARITHMETIC(float, float);
DEFINE_ARITHMETIC(double, double);

static const struct nccl_type_traits {
    size_t size;
    const struct arithmetic *native; /* NULL for a type that is widened to float */
    enum element narrow;
} types[] = {
    [ncclInt8] = {1, .native = &arithmetic_int8_t},
    [ncclUint8] = {1, .native = &arithmetic_uint8_t},
    [ncclInt32] = {4, .native = &arithmetic_int32_t},
    [ncclUint32] = {4, .native = &arithmetic_uint32_t},
    [ncclInt64] = {8, .native = &arithmetic_int64_t},
    [ncclUint64] = {8, .native = &arithmetic_uint64_t},
    [ncclFloat32] = {4, .native = &arithmetic_float},
    [ncclFloat64] = {8, .native = &arithmetic_double},
    [ncclFloat16] = {2, .narrow = ELEMENT_F16},
    [ncclBfloat16] = {2, .narrow = ELEMENT_BF16},
    [ncclFloat8e4m3] = {1, .narrow = ELEMENT_E4M3},
    [ncclFloat8e5m2] = {1, .narrow = ELEMENT_E5M2},
};

size_t nccl_type_size(ncclDataType_t type)
{
    return (size_t)type < COUNT_OF(types) ? types[type].size : 0;
}

bool nccl_type_is_floating(ncclDataType_t type)
{
    return !types[type].native || type == ncclFloat32 || type == ncclFloat64;
}

void nccl_combine(ncclDataType_t type, ncclRedOp_t op, void *to, const void *a, const void *b,
                  size_t count)
{
    if (types[type].native) {
        types[type].native->combine(op, to, a, b, count);
        return;
    }
    enum element narrow = types[type].narrow;
    for (size_t done = 0; done < count; done += CHUNK) {
        float left[CHUNK], right[CHUNK];
        size_t some = MIN(count - done, (size_t)CHUNK), offset = done * types[type].size;
        elements_convert(left, ELEMENT_F32, (const char *)a + offset, narrow, some);
        elements_convert(right, ELEMENT_F32, (const char *)b + offset, narrow, some);
        combine_float(op, left, left, right, some);
        elements_convert((char *)to + offset, narrow, left, ELEMENT_F32, some);
    }
}

void nccl_multiply(ncclDataType_t type, void *elements, size_t count, const void *scalar)
{
    _Alignas(uint64_t) char factors[CHUNK * sizeof(uint64_t)];
    size_t size = types[type].size;
    for (size_t i = 0; i < MIN(count, (size_t)CHUNK); i++)
        memcpy(factors + i * size, scalar, size);
    for (size_t done = 0; done < count; done += CHUNK) {
        char *chunk = (char *)elements + done * size;
        nccl_combine(type, ncclProd, chunk, chunk, factors, MIN(count - done, (size_t)CHUNK));
    }
}

void nccl_divide(ncclDataType_t type, void *elements, size_t count, int divisor)
{
    if (types[type].native) {
        types[type].native->divide(elements, count, divisor);
        return;
    }
    for (size_t done = 0; done < count; done += CHUNK) {
        float wide[CHUNK];
        size_t some = MIN(count - done, (size_t)CHUNK);
        char *chunk = (char *)elements + done * types[type].size;
        elements_convert(wide, ELEMENT_F32, chunk, types[type].narrow, some);
        divide_float(wide, some, divisor);
        elements_convert(chunk, types[type].narrow, wide, ELEMENT_F32, some);
    }
}
