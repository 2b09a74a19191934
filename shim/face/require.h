/* REQUIRE, with which every face rejects a bad argument. */
#pragma once

#include "base/macros.h"

/* The build defines FACE_INVALID_VALUE and FACE_KEEP_REASON for each face's sources, from the keys
 * `invalid_value` and `keep_reason` of its face.conf. */
#ifndef FACE_KEEP_REASON
#define FACE_KEEP_REASON(code, reason) ((void)0)
#endif

/* Unless the condition holds, returns the library's code for an invalid argument from the calling
 * function. To return any other code, write a plain `if`, or use libcall_fail(). */
#define REQUIRE(condition)                                                \
    do {                                                                  \
        if (UNLIKELY(!(condition))) {                                     \
            FACE_KEEP_REASON(FACE_INVALID_VALUE, "expected " #condition); \
            return FACE_INVALID_VALUE;                                    \
        }                                                                 \
    } while (0)
