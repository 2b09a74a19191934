/* How many registers ptxas gave each kernel. A cubin records that in a table beside its machine
 * code, and only the table is read. */
#pragma once

#include "base/arena.h"
#include "base/names.h"

/* A zeroed structure is empty. */
struct register_counts {
    struct names by_kernel, ending_at_once;
    struct arena names;
    bool are_for_device; /* the cubin is the one that the device would run */
    unsigned arch;       /* of that cubin, if it was chosen from a fatbin; else 0 */
    bool has_jit_limit;  /* the PTX is to be compiled with -maxrregcount */
};

/* Reads the counts of a cubin, a fatbin or its wrapper. A fatbin with no cubin for the device gives
 * the counts of the cubin that was made from the PTX that we run. Other or damaged code gives no
 * counts. */
void register_counts_read(struct slice code, unsigned capability, struct register_counts *counts);
void register_counts_free(struct register_counts *counts);

/* Returns 0 if the kernel's count is not recorded. */
unsigned register_count_of(const struct register_counts *counts, const char *kernel);

/* Whether the table has for the kernel what it has for one with an empty body. */
bool is_recorded_as_empty(const struct register_counts *counts, const char *kernel);
