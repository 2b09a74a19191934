/* Layouts, which locate the functions of a static CUDA runtime in a stripped program. The functions
 * all lie in one .text section of libcudart_static.a, which a linker moves only as a whole. So a
 * release is recognised by how its functions are spaced, confirmed by a hash of code that no
 * relocation touches, and then read at fixed offsets. docs/formats.md describes the files. */
#pragma once

#include <stdio.h>

#include "interpose/detect/entry_points.h"

#define LAYOUT_SUFFIX ".layout"

/* Offsets count from the first function that has unwind information. */
struct runtime_layout {
    char release[64];
    uint32_t function_count, last_function;
    uint64_t spacing_hash;
    uint32_t code_offset, code_size;
    uint64_t code_hash;
    entry_points entries;
};

/* Computes a layout from the contents of a libcudart_static.a. It does not set `release`. */
bool layout_learn(struct runtime_layout *layout, const void *archive, size_t size,
                  struct arena *names, struct diag *diag);

void layout_write(const struct runtime_layout *layout, FILE *file);

/* The header is enough for layout_find(), and most layouts are not needed beyond it. */
bool layout_read_header(struct runtime_layout *layout, FILE *file, struct diag *diag);
bool layout_read_entries(struct runtime_layout *layout, FILE *file, struct arena *names,
                         struct diag *diag);

/* Finds the first copy of the release at or above `*address`, and stores where it starts. */
bool layout_find(const struct runtime_layout *layout, const struct elf *elf, uint64_t *address);

/* The hash with which layouts are both made and matched. */
uint64_t layout_hash(const void *data, size_t size);

/* Where `accel-run --learn` keeps layouts, for the caller to free. NULL if the user has no home. */
char *layout_user_directory(void);
