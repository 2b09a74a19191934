/* cuSPARSE's stable sorts of a matrix's entries, by radix sort. They reorder a permutation too,
 * with which the program can then reorder the values. */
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

/* `move` is gather() to apply the order, or scatter() to undo it. */
static void move_elements(typeof(gather) move, const int *order, int count, void *array,
                          size_t size)
{
    if (!array || !count)
        return;
    array = routine_updates(array, count * size);
    void *moved = routine_scratch(count, size);
    move(moved, array, order, count, size);
    memcpy(array, moved, count * size);
}

static void rearrange(const struct ordering *o, int *array)
{
    move_elements(gather, o->order, o->count, array, sizeof *array);
}

static void sort(const struct sparse_problem *problem)
{
    const struct sparse_matrix *a = &problem->a;
    const bool compressed = a->format != CUSPARSE_FORMAT_COO;
    const int *offsets =
        compressed ? offsets_read(a->major, a->rows, a->descr.base, a->count) : NULL;
    const int count = compressed ? offsets[a->rows] : a->count;
    const size_t bytes = count * sizeof(int);

    struct ordering ordering = unsorted(count);
    sort_by(&ordering, routine_reads(a->minor.start, bytes));
    sort_by(&ordering,
            compressed ? offsets_expand(offsets, a->rows) : routine_reads(a->major.start, bytes));
    rearrange(&ordering, compressed ? NULL : a->major.start);
    rearrange(&ordering, a->minor.start);
    rearrange(&ordering, problem->list);
    if (problem->info) {
        move_elements(gather, ordering.order, count, a->values.start, element_size(a->values.type));
        problem->info->order = keep_copy(problem->info->order, ordering.order, bytes);
        problem->info->order_count = count;
    }
}

static void unsort(const struct sparse_problem *problem)
{
    const struct sparse_matrix *a = &problem->a;
    const struct sparse_info *info = problem->info;
    if (!info->order || info->order_count != a->count)
        routine_fault(STATUS_ILLEGAL_ADDRESS, "csru2csr has not sorted such a matrix");
    move_elements(scatter, info->order, a->count, a->minor.start, sizeof(int));
    move_elements(scatter, info->order, a->count, a->values.start, element_size(a->values.type));
}

cusparseStatus_t sparse_sort_size(cusparseHandle_t handle, int m, int n, int count,
                                  const int *major, const int *minor, size_t *bytes)
{
    struct sparse_problem problem = problem_begin(handle, NULL, NULL);
    problem.a = take_arrays(&problem, m, n, count, 0, NULL, major, minor);
    return query_buffer_size(problem, bytes);
}

cusparseStatus_t sparse_cusparseXcsrsort(cusparseHandle_t handle, int m, int n, int count,
                                         cusparseMatDescr_t descr, const int *offsets, int *indices,
                                         int *permutation, void *buffer)
{
    struct sparse_problem problem = problem_begin(handle, "cuSPARSE's sort", sort);
    problem.a = take_csr(&problem, m, n, count, descr, NULL, offsets, indices);
    problem.list = permutation;
    return problem_submit_with_buffer(problem, buffer);
}

cusparseStatus_t sparse_cusparseXcscsort(cusparseHandle_t handle, int m, int n, int count,
                                         cusparseMatDescr_t descr, const int *offsets, int *indices,
                                         int *permutation, void *buffer)
{
    return sparse_cusparseXcsrsort(handle, n, m, count, descr, offsets, indices, permutation,
                                   buffer);
}

cusparseStatus_t sparse_cusparseXcoosortByRow(cusparseHandle_t handle, int m, int n, int count,
                                              int *rows, int *columns, int *permutation,
                                              void *buffer)
{
    struct sparse_problem problem = problem_begin(handle, "cuSPARSE's sort", sort);
    problem.a = take_arrays(&problem, m, n, count, 0, NULL, rows, columns);
    problem.a.format = CUSPARSE_FORMAT_COO;
    problem.list = permutation;
    return problem_submit_with_buffer(problem, buffer);
}

cusparseStatus_t sparse_cusparseXcoosortByColumn(cusparseHandle_t handle, int m, int n, int count,
                                                 int *rows, int *columns, int *permutation,
                                                 void *buffer)
{
    return sparse_cusparseXcoosortByRow(handle, n, m, count, columns, rows, permutation, buffer);
}

static void count_up(const struct sparse_problem *problem)
{
    int *list = routine_writes(problem->list, problem->a.count * sizeof *list);
    for (int i = 0; i < problem->a.count; i++)
        list[i] = i;
}

cusparseStatus_t sparse_cusparseCreateIdentityPermutation(cusparseHandle_t handle, int count,
                                                          int *permutation)
{
    struct sparse_problem problem =
        problem_begin(handle, "cusparseCreateIdentityPermutation", count_up);
    problem.a = take_arrays(&problem, 0, 0, count, 0, NULL, NULL, NULL);
    problem.list = permutation;
    return problem_submit(problem);
}

cusparseStatus_t sparse_csru2csr_size(cusparseHandle_t handle, int m, int n, int count,
                                      void *values, const int *offsets, int *indices, void *info,
                                      size_t *bytes)
{
    return sparse_sort_size(handle, m, n, count, offsets, indices, bytes);
}

static cusparseStatus_t sort_values(void (*run)(const struct sparse_problem *),
                                    const struct sparse_overload *overload, cusparseHandle_t handle,
                                    int m, int n, int count, cusparseMatDescr_t descr, void *values,
                                    const int *offsets, int *indices, void *info, void *buffer)
{
    struct sparse_problem problem = problem_begin(handle, overload->name, run);
    problem.compute = overload->type;
    problem.a = take_csr(&problem, m, n, count, descr, values, offsets, indices);
    take_info(&problem, info);
    return problem_submit_with_buffer(problem, buffer);
}

cusparseStatus_t sparse_csru2csr(const struct sparse_overload *overload, cusparseHandle_t handle,
                                 int m, int n, int count, cusparseMatDescr_t descr, void *values,
                                 const int *offsets, int *indices, void *info, void *buffer)
{
    return sort_values(sort, overload, handle, m, n, count, descr, values, offsets, indices, info,
                       buffer);
}

cusparseStatus_t sparse_csr2csru(const struct sparse_overload *overload, cusparseHandle_t handle,
                                 int m, int n, int count, cusparseMatDescr_t descr, void *values,
                                 const int *offsets, int *indices, void *info, void *buffer)
{
    return sort_values(unsort, overload, handle, m, n, count, descr, values, offsets, indices, info,
                       buffer);
}
