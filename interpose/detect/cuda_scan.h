/* Finds the copies of the CUDA runtime in an executable or library. */
#pragma once

#include "interpose/detect/entry_points.h"
#include "interpose/detect/unsupported_libraries.h"
#include "shim/face/face.h"

enum method { METHOD_EXPORT, METHOD_SYMTAB, METHOD_LAYOUT };

struct runtime_copy {
    enum method method;
    unsigned major;
    const char *release; /* "13.0.96", or NULL where only the major version is known */
    entry_points entries;
};

struct survey {
    VEC(struct runtime_copy) copies;
    /* If the object is one of the other libraries that have a face: its soname and exports. */
    const char *library;
    entry_points exports;
    /* There is no copy that we recognise, but the object imports what a static runtime does. */
    bool suspect;
    /* See library_needs_gpu(). NVIDIA's own copy of a library that has a face does too. */
    bool needs_gpu;
    /* Functions that must not run, and their library if it is linked statically. */
    refusals refused;
    const struct refused_library *static_library;
    struct arena strings;
};

/* `path` is opened only if sections are needed and `elf` is a loaded object. `face` is asked which
 * functions are the runtime's, and not before one has turned up. */
struct survey survey_object(const struct elf *elf, const char *path,
                            const struct face *(*face)(unsigned major));
void survey_free(struct survey *survey);

/* Only that field of a survey. */
const struct refused_library *survey_static_library(const struct elf *elf, const char *path);

/* Settles whether a suspect holds a runtime. This may read all of its constants. */
bool survey_confirms_suspect(const struct elf *elf);

/* 13 for "libcudart.so.13", and for the copy that auditwheel calls "libcudart-1a2b3c4d.so.13.0.96".
 * 0 for any other library. */
unsigned runtime_major_of_soname(const char *soname);

/* How the functions of a library that has a face are named, such as "cu". NULL for any other, and
 * for the runtime. */
const char *library_prefix(const char *soname);

/* Whether this is one of NVIDIA's libraries that need a GPU, and that we do not stand in for. */
bool library_needs_gpu(const char *soname);

#define UNKNOWN_RUNTIME_ADVICE                                                            \
    "run `accel-run --learn` on the libcudart_static.a of the toolkit that built it, or " \
    "link it unstripped or with `-cudart shared`"
