/* Converts arrays between element types. A conversion with no loop of its own in elements_simd.c
 * goes through float or double, in chunks on the stack. */
#include "shim/libs/backend/elements.h"

#include <complex.h>

#include "base/threads/cpus.h"
#include "shim/libs/backend/elements_simd.h"

/* The number of elements that pass through a buffer on the stack at a time. */
enum { CHUNK = 256 };

static const struct element_traits {
    uint8_t size;
    enum element part, blas_type;
} types[] = {
    [ELEMENT_F32] = {4, ELEMENT_F32, ELEMENT_S},
    [ELEMENT_F64] = {8, ELEMENT_F64, ELEMENT_D},
    [ELEMENT_F16] = {2, ELEMENT_F16, ELEMENT_S},
    [ELEMENT_BF16] = {2, ELEMENT_BF16, ELEMENT_S},
    [ELEMENT_E4M3] = {1, ELEMENT_E4M3, ELEMENT_S},
    [ELEMENT_E5M2] = {1, ELEMENT_E5M2, ELEMENT_S},
    [ELEMENT_I8] = {1, ELEMENT_I8, ELEMENT_S},
    [ELEMENT_U8] = {1, ELEMENT_U8, ELEMENT_S},
    [ELEMENT_I32] = {4, ELEMENT_I32, ELEMENT_D},
    [ELEMENT_COMPLEX_F32] = {8, ELEMENT_F32, ELEMENT_C},
    [ELEMENT_COMPLEX_F64] = {16, ELEMENT_F64, ELEMENT_Z},
    [ELEMENT_COMPLEX_F16] = {4, ELEMENT_F16, ELEMENT_C},
    [ELEMENT_COMPLEX_BF16] = {4, ELEMENT_BF16, ELEMENT_C},
    [ELEMENT_COMPLEX_I8] = {2, ELEMENT_I8, ELEMENT_C},
};

static struct element_traits describe(enum element type)
{
    return (unsigned)type < COUNT_OF(types) ? types[type] : (struct element_traits){0};
}

size_t element_size(enum element type)
{
    return describe(type).size;
}

bool element_is_complex(enum element type)
{
    return element_size(type) && describe(type).part != type;
}

enum element element_real_type(enum element type)
{
    return describe(type).part;
}

enum element element_blas_type(enum element type)
{
    return describe(type).blas_type;
}

static const struct converters *converters(void)
{
    static const struct converters *_Atomic best;
    if (!best)
        best = usable_simd() == SIMD_PORTABLE ? &converters_portable : &converters_extended;
    return best;
}

/* Every real type converts directly to and from the BLAS type that holds it, and float and double
 * convert to each other. This gives the next type on the way from `from` to `to`. It loses no
 * precision that the later steps would keep. */
static enum element next_on_the_way(enum element from, enum element to)
{
    if (from != element_blas_type(from))
        return element_blas_type(from);
    return from == element_blas_type(to) ? to : element_blas_type(to);
}

static void convert_directly(void *to, enum element to_type, const void *from,
                             enum element from_type, size_t count, bool last)
{
    const struct converters *loops = converters();
    if (from_type == ELEMENT_F64 && to_type == ELEMENT_F32)
        (last ? loops->narrow[ELEMENT_F64] : loops->narrow_to_odd)(to, from, count);
    else if (from_type == ELEMENT_F32 && to_type == ELEMENT_F64)
        loops->widen[ELEMENT_F64](to, from, count);
    else if (to_type == element_blas_type(from_type))
        loops->widen[from_type](to, from, count);
    else
        loops->narrow[to_type](to, from, count);
}

static void convert_reals(void *to, enum element to_type, const void *from, enum element from_type,
                          size_t count)
{
    enum element next = next_on_the_way(from_type, to_type);
    if (next == to_type) {
        convert_directly(to, to_type, from, from_type, count, true);
        return;
    }
    double buffer[CHUNK];
    for (size_t done = 0; done < count; done += CHUNK) {
        size_t some = MIN(count - done, CHUNK);
        convert_directly(buffer, next, element_at(from_type, from, done), from_type, some, false);
        convert_reals(element_at(to_type, to, done), to_type, buffer, next, some);
    }
}

static inline void move_each(char *to, int64_t to_step, const char *from, int64_t from_step,
                             size_t count, size_t size)
{
    for (size_t i = 0; i < count; i++, to += to_step * size, from += from_step * size)
        memcpy(to, from, size);
}

static void move(void *to, int64_t to_step, const void *from, int64_t from_step, size_t count,
                 size_t size)
{
    switch (size) {
    case 1: move_each(to, to_step, from, from_step, count, 1); break;
    case 2: move_each(to, to_step, from, from_step, count, 2); break;
    case 4: move_each(to, to_step, from, from_step, count, 4); break;
    case 8: move_each(to, to_step, from, from_step, count, 8); break;
    default: move_each(to, to_step, from, from_step, count, 16); break;
    }
}

void elements_convert(void *to, enum element to_type, const void *from, enum element from_type,
                      size_t count)
{
    enum element to_part = element_real_type(to_type), from_part = element_real_type(from_type);
    bool to_complex = to_part != to_type, from_complex = from_part != from_type;
    if (to_type == from_type) {
        memcpy(to, from, count * element_size(to_type));
    } else if (to_complex == from_complex) {
        convert_reals(to, to_part, from, from_part, count << to_complex);
    } else {
        memset(to, 0, count * element_size(to_type));
        elements_convert_strided(to, to_part, 1 + to_complex, from, from_part, 1 + from_complex,
                                 count);
    }
}

void elements_convert_strided(void *to, enum element to_type, int64_t to_step, const void *from,
                              enum element from_type, int64_t from_step, size_t count)
{
    if (to_step == 1 && from_step == 1) {
        elements_convert(to, to_type, from, from_type, count);
        return;
    }
    if (to_type == from_type) {
        move(to, to_step, from, from_step, count, element_size(to_type));
        return;
    }
    struct any_element gathered[CHUNK], converted[CHUNK];
    for (int64_t done = 0; done < (int64_t)count; done += CHUNK) {
        size_t some = MIN(count - done, CHUNK);
        move(gathered, 1, element_at(from_type, from, done * from_step), from_step, some,
             element_size(from_type));
        elements_convert(converted, to_type, gathered, from_type, some);
        move(element_at(to_type, to, done * to_step), to_step, converted, 1, some,
             element_size(to_type));
    }
}

number element_get(enum element type, const void *from)
{
    double parts[2] = {0};
    elements_convert(parts, element_is_complex(type) ? ELEMENT_Z : ELEMENT_D, from, type, 1);
    return __builtin_complex(parts[0], parts[1]);
}

void element_put(enum element type, void *to, number value)
{
    double parts[2] = {creal(value), cimag(value)};
    elements_convert(to, type, parts, element_is_complex(type) ? ELEMENT_Z : ELEMENT_D, 1);
}

void elements_conjugate(void *elements, enum element blas_type, size_t count)
{
    float *floats = elements;
    double *doubles = elements;
    for (size_t i = 1; blas_type == ELEMENT_C && i < 2 * count; i += 2)
        floats[i] = -floats[i];
    for (size_t i = 1; blas_type == ELEMENT_Z && i < 2 * count; i += 2)
        doubles[i] = -doubles[i];
}
