/* Lets the checks see inside an allocation that a program's own allocator cuts into blocks. These
 * functions may be called only while some check is on. */
#pragma once

#include "base/macros.h"

/* From now on only the blocks of the allocation at `start` are valid, and it has none yet. The
 * allocation counts as a cache, so neither it nor its blocks are reported as leaks. */
void suballocations_begin(const void *start);

/* These do nothing unless the block is in such an allocation. */
void suballocation_add(const void *start, size_t size);
void suballocation_remove(const void *start);

/* Makes all of the allocation that has this address valid again, for good, and takes it as written.
 * It does nothing for any other address. */
void suballocations_end(const void *address);
