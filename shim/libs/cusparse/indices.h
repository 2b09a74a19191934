/* Reads, checks and writes cuSPARSE's arrays of indices and offsets, for a running routine. The
 * program's may have 64 bits and count from 1; ours are `int` and count from 0. */
#pragma once

#include "shim/libs/cusparse/objects.h"

/* Faults unless each index, less the base, is below `limit`. */
const int *indices_read(struct sparse_indices indices, int count, int base, int limit);
/* The same for the ELL formats, in which -1 marks padding whatever the base. It stays -1. */
const int *padded_indices_read(struct sparse_indices indices, int count, int base, int limit);
void indices_write(struct sparse_indices to, const int *indices, int count, int base);

/* Reads the `count + 1` offsets of compressed rows. Faults unless they ascend from the base to at
 * most `entries`. */
const int *offsets_read(struct sparse_indices offsets, int count, int base, int entries);

/* These turn row offsets into the row of each entry, and the rows of the entries into offsets. */
int *offsets_expand(const int *offsets, int count);
int *offsets_count(const int *keys, int entries, int count);

/* These move elements of any size: to[i] = from[indices[i]], and to[indices[i]] = from[i]. */
void gather(void *to, const void *from, const int *indices, int count, size_t size);
void scatter(void *to, const void *from, const int *indices, int count, size_t size);

int *scratch_integers(size_t count);
int *scratch_zeros(size_t count);
