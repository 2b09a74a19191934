/* Checks and converts arrays of indices for cuSPARSE, in chunks on the thread pool, and gathers and
 * scatters by them. */
#include "shim/libs/cusparse/indices.h"

#include "shim/device/stream/routine.h"
#include "shim/libs/backend/parallel.h"

enum { CHUNK = 1 << 14, CHUNK_NANOSECONDS = CHUNK / 4 };

int *scratch_integers(size_t count)
{
    return routine_scratch(count, sizeof(int));
}

int *scratch_zeros(size_t count)
{
    return memset(scratch_integers(count), 0, count * sizeof(int));
}

static size_t width_of(struct sparse_indices indices)
{
    return indices.type == CUSPARSE_INDEX_64I ? sizeof(int64_t) : sizeof(int);
}

struct reading {
    const void *from;
    int *to; /* NULL if `from` will do as it is */
    bool wide;
    unsigned count, base, limit;
    _Atomic bool *out_of_range;
};

static void read_chunk(const void *context, size_t chunk)
{
    const struct reading r = *(const struct reading *)context;
    const size_t first = chunk * CHUNK, end = MIN(first + CHUNK, r.count);
    const unsigned *narrow = r.from;
    const uint64_t *wide = r.from;
    unsigned outside = 0;
    if (r.wide)
        for (size_t i = first; i < end; i++) {
            outside |= wide[i] - (int)r.base >= r.limit;
            r.to[i] = (int)(wide[i] - (int)r.base);
        }
    else
        for (size_t i = first; i < end; i++)
            outside |= narrow[i] - r.base >= r.limit;
    if (!r.wide && r.to)
        for (size_t i = first; i < end; i++)
            r.to[i] = (int)(narrow[i] - r.base);
    if (outside)
        *r.out_of_range = true;
}

static const int *read_checked(const char *noun, struct sparse_indices indices, int count, int base,
                               int limit)
{
    _Atomic bool out_of_range = false;
    const bool wide = indices.type == CUSPARSE_INDEX_64I;
    const struct reading reading = {
        .from = routine_reads(indices.start, count * width_of(indices)),
        .to = wide || base ? scratch_integers(count) : NULL,
        .wide = wide,
        .count = count,
        .base = base,
        .limit = limit,
        .out_of_range = &out_of_range,
    };
    parallel_for(((size_t)count + CHUNK - 1) / CHUNK, CHUNK_NANOSECONDS, read_chunk, &reading);
    for (int i = 0; i < count && out_of_range; i++) {
        long long index =
            wide ? ((const int64_t *)reading.from)[i] : ((const int *)reading.from)[i];
        if (index < base || index - base >= limit)
            routine_fault(STATUS_ILLEGAL_ADDRESS,
                          "%s %d of the array at %p is %lld, outside %d to %d", noun, i,
                          indices.start, index, base, limit - 1 + base);
    }
    return reading.to ?: reading.from;
}

const int *indices_read(struct sparse_indices indices, int count, int base, int limit)
{
    return read_checked("index", indices, count, base, limit);
}

const int *padded_indices_read(struct sparse_indices indices, int count, int base, int limit)
{
    const int *plus_one = read_checked("index", indices, count, -1, limit + base + 1);
    int *result = scratch_integers(count);
    for (int i = 0; i < count; i++)
        result[i] = MAX(plus_one[i] - 1 - base, -1);
    return result;
}

void indices_write(struct sparse_indices to, const int *indices, int count, int base)
{
    void *start = routine_writes(to.start, count * width_of(to));
    for (int i = 0; i < count; i++)
        if (to.type == CUSPARSE_INDEX_64I)
            ((int64_t *)start)[i] = indices[i] + base;
        else
            ((int *)start)[i] = indices[i] + base;
}

const int *offsets_read(struct sparse_indices offsets, int count, int base, int entries)
{
    if (!entries)
        return scratch_zeros((size_t)count + 1);
    const int *checked = read_checked("offset", offsets, count + 1, base, entries + 1);
    int disordered = checked[0];
    for (int i = 0; i < count; i++)
        disordered |= checked[i] > checked[i + 1];
    if (disordered)
        routine_fault(STATUS_ILLEGAL_ADDRESS, "the offsets at %p do not ascend from %d",
                      offsets.start, base);
    return checked;
}

int *offsets_expand(const int *offsets, int count)
{
    int *rows = scratch_integers(offsets[count]);
    for (int row = 0; row < count; row++)
        for (int i = offsets[row]; i < offsets[row + 1]; i++)
            rows[i] = row;
    return rows;
}

int *offsets_count(const int *keys, int entries, int count)
{
    int *offsets = scratch_zeros((size_t)count + 1);
    for (int i = 0; i < entries; i++)
        offsets[keys[i] + 1]++;
    for (int row = 0; row < count; row++)
        offsets[row + 1] += offsets[row];
    return offsets;
}

static inline void move(char *to, const char *from, const int *indices, int count, size_t size,
                        bool scattering)
{
    for (size_t i = 0; i < (size_t)count; i++) {
        size_t other = indices[i];
        memcpy(to + size * (scattering ? other : i), from + size * (scattering ? i : other), size);
    }
}

/* The common sizes get loops of their own. */
static inline void move_any(void *to, const void *from, const int *indices, int count, size_t size,
                            bool scattering)
{
    switch (size) {
    case 4: move(to, from, indices, count, 4, scattering); break;
    case 8: move(to, from, indices, count, 8, scattering); break;
    default: move(to, from, indices, count, size, scattering);
    }
}

void gather(void *to, const void *from, const int *indices, int count, size_t size)
{
    move_any(to, from, indices, count, size, false);
}

void scatter(void *to, const void *from, const int *indices, int count, size_t size)
{
    move_any(to, from, indices, count, size, true);
}
