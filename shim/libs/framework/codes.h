/* A library's error codes, through which shared code answers in that library's terms. */
#pragma once

#include "shim/device/status.h"

/* Each member is the key of the same name in face.conf; see scripts/gen/description.py. Success is
 * 0 in every library. */
struct library_codes {
    int invalid_value, invalid_handle, not_supported, out_of_memory, general_failure;
    int backend_missing;
    void (*keep_reason)(int code, const char *reason); /* may be NULL */
};

/* The codes of the face that is being compiled. scripts/gen/face.py defines one for each. */
extern const struct library_codes face_codes;

/* Returns `code`, after passing the reason to a library that keeps a "last error" text. */
static inline int library_error(const struct library_codes *codes, int code, const char *reason)
{
    if (codes->keep_reason)
        codes->keep_reason(code, reason);
    return code;
}

/* The library's code for what the device answered when it was given work. The libraries have only
 * one code for all such failures. */
static inline int library_code_of(const struct library_codes *codes, enum status status)
{
    return status ? library_error(codes, codes->general_failure, "the stream takes no work") : 0;
}
