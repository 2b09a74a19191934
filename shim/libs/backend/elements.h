/* The types of numbers that libraries compute on, and conversions among them.
 *
 * Narrowing rounds to nearest, ties to even. Integers and the 8-bit floats saturate, NaN becomes
 * the integer 0, and a complex number made real loses its imaginary part. */
#pragma once

#include "base/macros.h"

/* Numbered as cudaDataType, so a face casts, and then asks element_size() if the type is known. */
enum element {
    ELEMENT_F32 = 0,
    ELEMENT_F64 = 1,
    ELEMENT_F16 = 2,
    ELEMENT_I8 = 3,
    ELEMENT_COMPLEX_F32 = 4,
    ELEMENT_COMPLEX_F64 = 5,
    ELEMENT_COMPLEX_F16 = 6,
    ELEMENT_COMPLEX_I8 = 7,
    ELEMENT_U8 = 8,
    ELEMENT_I32 = 10,
    ELEMENT_BF16 = 14,
    ELEMENT_COMPLEX_BF16 = 15,
    ELEMENT_E4M3 = 28,
    ELEMENT_E5M2 = 29,

    /* The four that BLAS has, by its letters. */
    ELEMENT_S = ELEMENT_F32,
    ELEMENT_D = ELEMENT_F64,
    ELEMENT_C = ELEMENT_COMPLEX_F32,
    ELEMENT_Z = ELEMENT_COMPLEX_F64,
};

/* Holds an element of any type exactly. */
typedef _Complex double number;

/* Room for an element of any type. */
struct any_element {
    _Alignas(16) char bytes[16];
};

/* 0 for a value that is none of the above. */
size_t element_size(enum element type);
bool element_is_complex(enum element type);
/* The type of a complex number's parts, or else `type` itself. */
enum element element_real_type(enum element type);
/* The smallest of BLAS's four types that holds every value of `type`. */
enum element element_blas_type(enum element type);

static inline void *element_at(enum element type, const void *start, int64_t index)
{
    return (char *)start + index * (int64_t)element_size(type);
}

number element_get(enum element type, const void *from);
void element_put(enum element type, void *to, number value);

static inline struct any_element element_of(enum element type, number value)
{
    struct any_element element;
    element_put(type, &element, value);
    return element;
}

/* Converts an array, on the calling thread. The arrays must not overlap. */
void elements_convert(void *to, enum element to_type, const void *from, enum element from_type,
                      size_t count);

/* The same with a step between elements. A step counts elements and may be zero or negative; each
 * pointer is to the element that comes first. */
void elements_convert_strided(void *to, enum element to_type, int64_t to_step, const void *from,
                              enum element from_type, int64_t from_step, size_t count);

void elements_conjugate(void *elements, enum element blas_type, size_t count);
