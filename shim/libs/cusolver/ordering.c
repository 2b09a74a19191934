/* cuSolverSP's routines on the pattern of a CSR matrix in host memory: orderings, permutation, and
 * the test of symmetry. Every ordering is reverse Cuthill-McKee, which suits the banded solvers. */
#include <stdlib.h>

#include "base/alloc.h"
#include "shim/face/require.h"
#include "shim/libs/cusolver/context.h"

/* Row i has the indices from starts[i] to ends[i]. The first start gives the index base. */
struct pattern {
    int rows, columns, count;
    const int *starts, *ends, *indices;
};

/* The pairs are compared by `major` first. */
struct pair {
    int major, minor, source;
};

static int compare_pairs(const void *first, const void *second)
{
    const struct pair *a = first, *b = second;
    return a->major - b->major ?: a->minor - b->minor;
}

static cusolverStatus_t check_pattern(cusolverSpHandle_t handle, cusparseMatDescr_t traits,
                                      const struct pattern *p)
{
    TRY(begin_call(NULL, (cusolverDnHandle_t)handle).status);
    REQUIRE(traits && p->rows > 0 && p->columns > 0 && p->count > 0);
    REQUIRE(p->starts && p->ends && p->indices);
    const int base = p->starts[0];
    REQUIRE(base == 0 || base == 1);
    for (int row = 0, previous = base; row < p->rows; previous = p->ends[row++]) {
        REQUIRE(previous <= p->starts[row] && p->starts[row] <= p->ends[row] &&
                p->ends[row] - base <= p->count);
        for (int i = p->starts[row] - base; i < p->ends[row] - base; i++)
            REQUIRE(p->indices[i] >= base && p->indices[i] - base < p->columns);
    }
    return CUSOLVER_STATUS_SUCCESS;
}

static struct pattern compressed(int rows, int columns, int count, const int *offsets,
                                 const int *indices)
{
    return (struct pattern){rows, columns, count, offsets, offsets ? offsets + 1 : NULL, indices};
}

/* Lists the entries by row and column, counted from 0, and returns how many there are. */
static size_t list_entries(const struct pattern *p, bool transposed, struct pair *pairs)
{
    const int base = p->starts[0];
    size_t count = 0;
    for (int row = 0; row < p->rows; row++)
        for (int i = p->starts[row] - base; i < p->ends[row] - base; i++) {
            const int column = p->indices[i] - base;
            pairs[count++] =
                transposed ? (struct pair){column, row, i} : (struct pair){row, column, i};
        }
    return count;
}

/* The entries of A + A^T, sorted and each listed once. The caller frees them. */
static struct pair *symmetric_entries(const struct pattern *p, size_t *count)
{
    struct pair *pairs = xcalloc(2 * (size_t)p->count, sizeof *pairs);
    const size_t half = list_entries(p, false, pairs);
    list_entries(p, true, pairs + half);
    qsort(pairs, 2 * half, sizeof *pairs, compare_pairs);
    *count = 0;
    for (size_t i = 0; i < 2 * half; i++)
        if (!*count || compare_pairs(&pairs[*count - 1], &pairs[i]))
            pairs[(*count)++] = pairs[i];
    return pairs;
}

cusolverStatus_t solver_cusolverSpXcsrissymHost(cusolverSpHandle_t handle, int n, int count,
                                                cusparseMatDescr_t traits, const int *starts,
                                                const int *ends, const int *indices,
                                                int *is_symmetric)
{
    const struct pattern pattern = {n, n, count, starts, ends, indices};
    TRY(check_pattern(handle, traits, &pattern));
    REQUIRE(is_symmetric);
    size_t both;
    struct pair *pairs = symmetric_entries(&pattern, &both);
    *is_symmetric = both == list_entries(&pattern, false, pairs);
    free(pairs);
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t solver_ordering(cusolverSpHandle_t handle, int n, int count,
                                 cusparseMatDescr_t traits, const int *offsets, const int *indices,
                                 int *permutation)
{
    const struct pattern pattern = compressed(n, n, count, offsets, indices);
    TRY(check_pattern(handle, traits, &pattern));
    REQUIRE(permutation);
    size_t edge_count;
    struct pair *edges = symmetric_entries(&pattern, &edge_count);
    size_t *first_edge = xcalloc((size_t)n + 1, sizeof *first_edge);
    for (size_t i = 0; i < edge_count; i++)
        first_edge[edges[i].major + 1]++;

    /* A vertex is a pair of its degree and its number. */
    struct pair *vertices = xcalloc(n, sizeof *vertices), *roots = xcalloc(n, sizeof *roots),
                *queue = xcalloc(n, sizeof *queue);
    bool *is_queued = xcalloc(n, sizeof *is_queued);
    for (int i = 0; i < n; i++) {
        vertices[i] = roots[i] = (struct pair){(int)first_edge[i + 1], .minor = i};
        first_edge[i + 1] += first_edge[i];
    }
    qsort(roots, n, sizeof *roots, compare_pairs);
    for (int head = 0, tail = 0, root = 0; head < n; head++) {
        if (head == tail) {
            while (is_queued[roots[root].minor])
                root++;
            queue[tail++] = roots[root];
            is_queued[roots[root].minor] = true;
        }
        const int vertex = queue[head].minor, first_new = tail;
        for (size_t i = first_edge[vertex]; i < first_edge[vertex + 1]; i++)
            if (!is_queued[edges[i].minor]) {
                queue[tail++] = vertices[edges[i].minor];
                is_queued[edges[i].minor] = true;
            }
        qsort(queue + first_new, tail - first_new, sizeof *queue, compare_pairs);
        permutation[n - 1 - head] = vertex;
    }
    free(edges), free(first_edge), free(vertices), free(roots), free(queue), free(is_queued);
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t solver_cusolverSpXcsrmetisndHost(cusolverSpHandle_t handle, int n, int count,
                                                  cusparseMatDescr_t traits, const int *offsets,
                                                  const int *indices, const int64_t *options,
                                                  int *permutation)
{
    return solver_ordering(handle, n, count, traits, offsets, indices, permutation);
}

/* The buffer holds the sorted entries, and the inverses of both permutations. */
cusolverStatus_t solver_cusolverSpXcsrperm_bufferSizeHost(cusolverSpHandle_t handle, int m, int n,
                                                          int count, cusparseMatDescr_t traits,
                                                          const int *offsets, const int *indices,
                                                          const int *p, const int *q, size_t *bytes)
{
    TRY(begin_call(NULL, (cusolverDnHandle_t)handle).status);
    REQUIRE(m > 0 && n > 0 && count > 0 && traits && bytes);
    *bytes = count * sizeof(struct pair) + ((size_t)m + n) * sizeof(int);
    return CUSOLVER_STATUS_SUCCESS;
}

/* False if it is not a permutation. */
static bool invert(const int *permutation, int count, int *inverse)
{
    memset(inverse, -1, count * sizeof *inverse);
    for (int i = 0; i < count; i++) {
        if (permutation[i] < 0 || permutation[i] >= count || inverse[permutation[i]] >= 0)
            return false;
        inverse[permutation[i]] = i;
    }
    return true;
}

/* Replaces A with A(p, q), and reorders `map` as the values would be. */
cusolverStatus_t solver_cusolverSpXcsrpermHost(cusolverSpHandle_t handle, int m, int n, int count,
                                               cusparseMatDescr_t traits, int *offsets,
                                               int *indices, const int *p, const int *q, int *map,
                                               void *buffer)
{
    const struct pattern pattern = compressed(m, n, count, offsets, indices);
    TRY(check_pattern(handle, traits, &pattern));
    REQUIRE(p && q && map && buffer);
    struct pair *pairs = buffer;
    int *new_row = (int *)(pairs + count), *new_column = new_row + m;
    REQUIRE(invert(p, m, new_row) && invert(q, n, new_column));
    const int base = offsets[0], used = (int)list_entries(&pattern, false, pairs);
    for (int i = 0; i < used; i++)
        pairs[i] = (struct pair){new_row[pairs[i].major], new_column[pairs[i].minor], map[i]};
    qsort(pairs, used, sizeof *pairs, compare_pairs);
    for (int row = 0, i = 0; row < m; offsets[++row] = i + base)
        for (; i < used && pairs[i].major == row; i++) {
            indices[i] = pairs[i].minor + base;
            map[i] = pairs[i].source;
        }
    return CUSOLVER_STATUS_SUCCESS;
}
