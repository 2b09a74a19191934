/* The builder with which a library face checks a call's arguments and submits its work to a stream.
 *
 * A face is a folder in shim/libs, named in shim/libs/meson.build. The folder holds:
 *
 *     face.conf          sonames, prefixes and error codes (scripts/gen/description.py)
 *     exports.list       the functions that NVIDIA's library exports (scripts/gen/entry_points.py)
 *     implemented.list   the exports that we implement, and the C function that serves each
 *     toolkit.h          includes NVIDIA's header
 *     entry.h            includes toolkit.h and the generated "shim/FOLDER_13_prototypes.h", and
 *                        declares the overload struct and the functions that serve several exports
 *     meson.build        sets `face = {'sources': files(...)}`
 *
 * A function that only reads or changes host state checks its arguments with REQUIRE. One that
 * gives the device work builds a libcall. The libcall keeps the first error, and every later step
 * then does nothing, so the steps need no tests between them:
 *
 *     struct libcall call = libcall_begin(&face_codes, "fooScale");
 *     const struct foo_context *context = libcall_find(&call, &foo_context_type, handle);
 *     if (context)
 *         call.stream = context->stream;
 *     libcall_require(&call, n >= 0);
 *     struct scaling scaling = {n, x, libcall_scalar(&call, ELEMENT_F32, alpha)};
 *     return libcall_submit(&call, run_scaling, &scaling, sizeof scaling);
 *
 * run_scaling() runs later, in stream order. It declares the device memory that it uses with
 * routine_reads(), matrix_access() and their like, since the ranges may depend on device data. */
#pragma once

#include "shim/device/stream/routine.h"
#include "shim/face/refusal.h"
#include "shim/libs/framework/codes.h"
#include "shim/libs/framework/scalar.h"
#include "shim/libs/framework/typed_handle.h"
#include "shim/libs/framework/workspace.h"

struct libcall {
    const struct library_codes *codes;
    const char *name; /* for messages; it is not copied */
    int status;       /* the first error, as one of the library's codes; 0 if there is none */

    /* The face sets those of these that it needs. */
    const void *stream;         /* the program's handle; NULL is the default stream */
    bool scalars_on_device;     /* the pointer mode */
    struct workspace workspace; /* its use is declared before the routine runs */
    bool (*load_backend)(
        void);  /* loads a CPU library that the routine needs, such as openblas_load */
    bool waits; /* the host needs the routine's outcome, so submitting waits */

    /* Set by libcall_host_result(). */
    void *result_destination;
    size_t result_size;
    struct any_element result;
};

static inline struct libcall libcall_begin(const struct library_codes *codes, const char *name)
{
    return (struct libcall){.codes = codes, .name = name};
}

/* Checking arguments. */

/* Records one of the library's codes, unless it is 0 or there is an error already. */
static inline void libcall_fail(struct libcall *call, int code)
{
    call->status = call->status ?: code;
}

/* Rejects a bad argument. */
static inline void libcall_require(struct libcall *call, bool is_valid)
{
    libcall_fail(call, is_valid ? 0 : call->codes->invalid_value);
}

/* Rejects a combination that NVIDIA's library does not support either. The run does not fail. */
static inline void libcall_require_supported(struct libcall *call, bool is_supported)
{
    libcall_fail(call, is_supported ? 0 : call->codes->not_supported);
}

/* Refuses what NVIDIA's library does and we do not: prints "WHAT is not supported yet" and fails
 * the run, unless the call has an error already. */
void libcall_refuse(struct libcall *call, const char *what);

/* The object behind a handle. If the handle is not a live one of that type, records the library's
 * `invalid_handle` and returns NULL. */
void *libcall_find(struct libcall *call, const struct handle_type *type, const void *handle);

/* Declaring operands. */

/* A factor such as alpha, from where `scalars_on_device` says it is. NULL is a bad argument. */
struct scalar libcall_scalar(struct libcall *call, enum element type, const void *pointer);

/* For a result of one element that goes to host memory. Returns the address, within `call`, at
 * which the routine is to store it. Submitting then waits and copies it to `destination` on the
 * caller's thread, so that a bad pointer crashes that thread, as it does with NVIDIA's library. */
void *libcall_host_result(struct libcall *call, void *destination, size_t size);

/* Submitting. Both functions return the call's first error, if there is one, without submitting. */

/* For `arguments` that own nothing. They are copied. */
int libcall_submit(struct libcall *call, void (*run)(const void *arguments), const void *arguments,
                   size_t size);

/* For a routine that needs more of `struct routine`, such as `retain` and `release`. */
int libcall_submit_routine(struct libcall *call, const struct routine *routine);
