/* Scans an executable or shared library for CUDA: copies of the runtime (shared, static or
 * stripped), libraries that have a face, and libraries that are not supported. */
#pragma once

#include "interpose/detect/entry_points.h"
#include "interpose/detect/static_libraries.h"
#include "interpose/detect/unsupported_libraries.h"
#include "shim/face/face.h"

enum detection_method { FOUND_BY_EXPORT, FOUND_BY_SYMTAB, FOUND_BY_LAYOUT };

struct runtime_copy {
    enum detection_method method;
    unsigned major;
    const char *release; /* "13.0.96", or NULL where only the major version is known */
    entry_points entries;
};

struct cuda_scan {
    VEC(struct runtime_copy) copies;
    /* If the object is one of the other libraries that have a face: its soname and exports. */
    const char *library;
    entry_points exports;
    /* No runtime was recognised, but the object has the imports that a static runtime has. */
    bool may_have_unknown_runtime;
    /* See library_needs_gpu(). Also true of NVIDIA's own copy of a library that has a face. */
    bool needs_gpu;
    /* The functions of an unsupported library. */
    unsupported_functions refused;
    /* What static_libraries_find() says of the object. */
    const struct static_library *static_library;
    bool static_library_is_stripped;
    static_copies static_copies;
    struct arena strings;
};

/* `path` is opened only if sections are needed and `elf` is a loaded object, which has none. `face`
 * tells which functions belong to the runtime, and is called only once a runtime is found. */
struct cuda_scan cuda_scan_object(const struct elf *elf, const char *path,
                                  const struct face *(*face)(unsigned major));
void cuda_scan_free(struct cuda_scan *scan);

/* Computes only the `static_library` member of a scan. */
const struct static_library *cuda_scan_static_library(const struct elf *elf, const char *path);

/* The functions from the first that the face knows to the last. Those outside are the program's
 * own, with similar names. The result is a view of `entries`. */
entry_points entry_points_of_face(const entry_points *entries, const struct face *face);

/* Decides whether an object with `may_have_unknown_runtime` really holds a runtime. This is slow,
 * since it may read all the object's constants. */
bool cuda_scan_confirms_runtime(const struct elf *elf);

/* 13 for "libcudart.so.13", and for the copy that auditwheel calls "libcudart-1a2b3c4d.so.13.0.96".
 * 0 for any other library. */
unsigned runtime_major_of_soname(const char *soname);

/* The prefix of the function names of a library that has a face, such as "cu". NULL for any other
 * library, and for the runtime. */
const char *library_prefix(const char *soname);

/* Whether this is one of NVIDIA's libraries that need a GPU, and that we do not stand in for. */
bool library_needs_gpu(const char *soname);

#define UNKNOWN_RUNTIME_ADVICE                                                            \
    "run `accel-run --learn` on the libcudart_static.a of the toolkit that built it, or " \
    "link it unstripped or with `-cudart shared`"
