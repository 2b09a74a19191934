/* REQUIRE, with which every face rejects a bad argument. */
#pragma once

#include "base/macros.h"

/* The build defines FACE_INVALID_VALUE and FACE_KEEP_REASON for each face's sources, from the keys
 * `invalid_value` and `keep_reason` of its face.conf. */
#ifndef FACE_KEEP_REASON
#define FACE_KEEP_REASON(code, reason) ((void)0)
#endif

/* Unless the condition holds, returns `code` from the calling function. */
#define REQUIRE_OR(code, condition)                         \
    do {                                                    \
        if (UNLIKELY(!(condition))) {                       \
            FACE_KEEP_REASON(code, "expected " #condition); \
            return code;                                    \
        }                                                   \
    } while (0)

/* The usual case, which returns the library's code for an invalid argument. */
#define REQUIRE(condition) REQUIRE_OR(FACE_INVALID_VALUE, condition)
