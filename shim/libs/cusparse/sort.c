/* Stable sorts of a matrix's entries, which carry a permutation along for the values. */
#include "shim/device/stream/routine.h"
#include "shim/libs/cusparse/indices.h"
#include "shim/libs/cusparse/problem.h"

enum { DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS };

struct ordering {
    int *order, *spare;
    int count;
};

static struct ordering unsorted(int count)
{
    struct ordering ordering = {scratch_integers(count), scratch_integers(count), count};
    for (int i = 0; i < count; i++)
        ordering.order[i] = i;
    return ordering;
}

static void sort_by(struct ordering *o, const int *keys)
{
    uint64_t bits = 0;
    for (int i = 0; i < o->count; i++)
        bits |= (unsigned)keys[i];
    for (int shift = 0; bits >> shift; shift += DIGIT_BITS) {
        int next[DIGITS + 1] = {0};
        for (int i = 0; i < o->count; i++)
            next[((unsigned)keys[i] >> shift) % DIGITS + 1]++;
        for (int digit = 0; digit < DIGITS; digit++)
            next[digit + 1] += next[digit];
        for (int i = 0; i < o->count; i++)
            o->spare[next[((unsigned)keys[o->order[i]] >> shift) % DIGITS]++] = o->order[i];
        *o = (struct ordering){o->spare, o->order, o->count};
    }
}

static void rearrange(const struct ordering *o, int *array)
{
    if (!array || !o->count)
        return;
    array = routine_updates(array, o->count * sizeof *array);
    gather(o->spare, array, o->order, o->count, sizeof *array);
    memcpy(array, o->spare, o->count * sizeof *array);
}

static void sort(const struct job *job)
{
    const struct sparse *a = &job->a;
    const bool compressed = a->format != CUSPARSE_FORMAT_COO;
    const int *offsets =
        compressed ? offsets_read(a->major, a->rows, a->traits.base, a->count) : NULL;
    const int count = compressed ? offsets[a->rows] : a->count;
    const size_t bytes = count * sizeof(int);

    struct ordering ordering = unsorted(count);
    sort_by(&ordering, routine_reads(a->minor.start, bytes));
    sort_by(&ordering,
            compressed ? offsets_expand(offsets, a->rows) : routine_reads(a->major.start, bytes));
    rearrange(&ordering, compressed ? NULL : a->major.start);
    rearrange(&ordering, a->minor.start);
    rearrange(&ordering, job->list);
}

cusparseStatus_t sparse_sort_size(cusparseHandle_t handle, int m, int n, int count,
                                  const int *major, const int *minor, size_t *bytes)
{
    struct job job = job_begin(handle, NULL, NULL);
    job.a = take_arrays(&job, m, n, count, 0, NULL, major, minor);
    return job_size(job, bytes);
}

cusparseStatus_t sparse_cusparseXcsrsort(cusparseHandle_t handle, int m, int n, int count,
                                         cusparseMatDescr_t traits, const int *offsets,
                                         int *indices, int *permutation, void *buffer)
{
    struct job job = job_begin(handle, "cuSPARSE's sort", sort);
    job.a = take_csr(&job, m, n, count, traits, NULL, offsets, indices);
    job.list = permutation;
    return job_submit_with(job, buffer);
}

cusparseStatus_t sparse_cusparseXcscsort(cusparseHandle_t handle, int m, int n, int count,
                                         cusparseMatDescr_t traits, const int *offsets,
                                         int *indices, int *permutation, void *buffer)
{
    return sparse_cusparseXcsrsort(handle, n, m, count, traits, offsets, indices, permutation,
                                   buffer);
}

cusparseStatus_t sparse_cusparseXcoosortByRow(cusparseHandle_t handle, int m, int n, int count,
                                              int *rows, int *columns, int *permutation,
                                              void *buffer)
{
    struct job job = job_begin(handle, "cuSPARSE's sort", sort);
    job.a = take_arrays(&job, m, n, count, 0, NULL, rows, columns);
    job.a.format = CUSPARSE_FORMAT_COO;
    job.list = permutation;
    return job_submit_with(job, buffer);
}

cusparseStatus_t sparse_cusparseXcoosortByColumn(cusparseHandle_t handle, int m, int n, int count,
                                                 int *rows, int *columns, int *permutation,
                                                 void *buffer)
{
    return sparse_cusparseXcoosortByRow(handle, n, m, count, columns, rows, permutation, buffer);
}

static void count_up(const struct job *job)
{
    int *list = routine_writes(job->list, job->a.count * sizeof *list);
    for (int i = 0; i < job->a.count; i++)
        list[i] = i;
}

cusparseStatus_t sparse_cusparseCreateIdentityPermutation(cusparseHandle_t handle, int count,
                                                          int *permutation)
{
    struct job job = job_begin(handle, "cusparseCreateIdentityPermutation", count_up);
    job.a = take_arrays(&job, 0, 0, count, 0, NULL, NULL, NULL);
    job.list = permutation;
    return job_submit(job);
}
