/* The names and addresses of the API functions in one copy of the CUDA runtime, or of another CUDA
 * library. */
#pragma once

#include "base/arena.h"
#include "base/vec.h"
#include "interpose/detect/elf_reader.h"

struct entry_point {
    const char *name;
    uint64_t address;
};

typedef VEC(struct entry_point) entry_points;

/* The functions named cudaX or __cudaX, by rising address. The names are copied. */
entry_points entry_points_among(const struct elf_symbols *symbols, struct arena *names);
/* The same for another library, whose function names are `prefix` and then a capital letter.
 * Several prefixes are separated by spaces. */
entry_points entry_points_with_prefix(const struct elf_symbols *symbols, const char *prefix,
                                      struct arena *names);

bool has_api_prefix(const char *name, const char *prefixes);
bool is_runtime_name(const char *name);
