/* Arrays of indices, for a running routine. Ours are `int`, and count from 0. */
#pragma once

#include "shim/libs/cusparse/objects.h"

/* Faults unless each is below `limit`. */
const int *indices_read(struct indices indices, int count, int base, int limit);
void indices_write(struct indices to, const int *indices, int count, int base);

/* The `count + 1` offsets of compressed rows, which must ascend as far as `entries` at most. */
const int *offsets_read(struct indices offsets, int count, int base, int entries);

/* The row of each entry, and the way back. */
int *offsets_expand(const int *offsets, int count);
int *offsets_count(const int *keys, int entries, int count);

/* Both move elements of any size. */
void gather(void *to, const void *from, const int *indices, int count, size_t size);
void scatter(void *to, const void *from, const int *indices, int count, size_t size);

int *scratch_integers(size_t count);
int *scratch_zeros(size_t count);
