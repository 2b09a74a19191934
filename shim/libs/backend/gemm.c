/* Computes matrix products. The result is cut into tiles, and one thread computes each tile with
 * single-threaded OpenBLAS. Operands that OpenBLAS cannot read as they are stored are converted a
 * panel at a time, so that no copy of a whole matrix is ever made. */
#include "shim/libs/backend/gemm.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "shim/libs/backend/openblas.h"
#include "shim/libs/backend/parallel.h"

enum {
    TILE_ALIGNMENT = 16,
    CONVERTED_SIDE = 1024, /* bounds the buffers, and leaves conversion a few percent of the work */
    PANEL_DEPTH = 384,
    /* In a product with a dimension below THIN_SIDE, the large operand's elements are hardly
       reused, so its panel must fit the L2 cache. */
    THIN_SIDE = 32,
    THIN_PANEL_ELEMENTS = 1 << 15,
};

struct gemm_plan {
    struct gemm gemm;
    enum element type; /* that the product is computed in */
    bool converts_a, converts_b, converts_d;
    int64_t tile_rows, tile_columns, depth;
    int64_t tiles_down, tiles_across;
};

static int64_t divide_up(int64_t value, int64_t divisor)
{
    return (value + divisor - 1) / divisor;
}

static double operations(const struct gemm_plan *plan, int64_t rows, int64_t columns)
{
    return (element_is_complex(plan->type) ? 8. : 2.) * rows * columns * plan->gemm.k;
}

/* A rough time for a part of the product. It counts the elements too, because thin products are
 * bound by memory. */
static double nanoseconds(const struct gemm_plan *plan, int64_t rows, int64_t columns)
{
    double elements = (double)plan->gemm.k * (rows + columns) + (double)rows * columns;
    return openblas_nanoseconds(operations(plan, rows, columns)) + elements / 4;
}

static const char *operation(struct matrix matrix)
{
    return !matrix.transposed ? "N" : matrix.conjugated ? "C" : "T";
}

/* y = alpha * A * x + beta * y, where x is a column of a matrix. */
static void multiply_vector(struct matrix a, int64_t m, int64_t k, struct matrix x, void *y,
                            int64_t y_step, const void *alpha, const void *beta)
{
    BLAS(a.type, "gemv", operation(a), INT(a.transposed ? k : m), INT(a.transposed ? m : k), alpha,
         a.start, INT(a.leading), x.start, INT(x.transposed ? x.leading : 1), beta, y, INT(y_step));
}

static void multiply(struct matrix to, struct matrix a, struct matrix b, int64_t m, int64_t n,
                     int64_t k, number alpha, number beta)
{
    struct any_element x = element_of(to.type, alpha), y = element_of(to.type, beta);
    if (!b.conjugated && (n == 1 || (m == 1 && !a.conjugated))) {
        /* Beta is applied here, because the gemv of some OpenBLAS releases multiplies by a zero
         * beta where it must discard y. */
        if (beta != 1)
            matrix_add(to, beta, to, 0, m, n);
        y = element_of(to.type, 1);
        if (n == 1)
            multiply_vector(a, m, k, b, to.start, 1, &x, &y);
        else
            multiply_vector(matrix_transposed(b), n, k, matrix_transposed(a), to.start, to.leading,
                            &x, &y);
        return;
    }
    BLAS(to.type, "gemm", operation(a), operation(b), INT(m), INT(n), INT(k), &x, a.start,
         INT(a.leading), b.start, INT(b.leading), &y, to.start, INT(to.leading));
}

/* A converted copy of `from` in `buffer`, with the same orientation, or `from` itself if there is
 * no buffer. */
static struct matrix panel_of(struct matrix from, int64_t rows, int64_t columns, enum element type,
                              void *buffer)
{
    if (!buffer)
        return from;
    struct matrix panel = {.start = buffer,
                           .type = type,
                           .leading = from.transposed ? columns : rows,
                           .transposed = from.transposed};
    matrix_copy(panel, from, rows, columns);
    return panel;
}

/* A tile's conversion buffers, each NULL if it is not needed. They share one block, which malloc()
 * keeps for the next tile; it would give three separate blocks back to the system. */
struct buffers {
    void *block, *a, *b, *d;
};

static struct buffers allocate_buffers(const struct gemm_plan *plan)
{
    int64_t a = plan->converts_a * align_up(plan->tile_rows * plan->depth, TILE_ALIGNMENT);
    int64_t b = plan->converts_b * align_up(plan->tile_columns * plan->depth, TILE_ALIGNMENT);
    int64_t d = plan->converts_d * plan->tile_rows * plan->tile_columns;
    size_t size = element_size(plan->type);
    char *block = a || b || d ? xalloc_aligned((a + b + d) * size) : NULL;
    return (struct buffers){block, a ? block : NULL, b ? block + a * size : NULL,
                            d ? block + (a + b) * size : NULL};
}

static void accumulate(const struct gemm_plan *plan, const struct gemm_tile *tile,
                       struct buffers buffers)
{
    const struct gemm *gemm = &plan->gemm;
    struct matrix a = matrix_member(gemm->a, tile->member);
    struct matrix b = matrix_member(gemm->b, tile->member);
    for (int64_t done = 0; done < gemm->k; done += plan->depth) {
        int64_t depth = MIN(gemm->k - done, plan->depth);
        multiply(
            tile->values,
            panel_of(submatrix(a, tile->row, done), tile->rows, depth, plan->type, buffers.a),
            panel_of(submatrix(b, done, tile->column), depth, tile->columns, plan->type, buffers.b),
            tile->rows, tile->columns, depth, gemm->alpha, done ? 1 : gemm->beta);
    }
}

static void run_tile(const void *context, size_t index)
{
    const struct gemm_plan *plan = context;
    const struct gemm *gemm = &plan->gemm;
    struct gemm_tile tile = {
        .member = index / plan->tiles_down / plan->tiles_across,
        .row = index % plan->tiles_down * plan->tile_rows,
        .column = index / plan->tiles_down % plan->tiles_across * plan->tile_columns,
    };
    tile.rows = MIN(gemm->m - tile.row, plan->tile_rows);
    tile.columns = MIN(gemm->n - tile.column, plan->tile_columns);

    struct matrix d = submatrix(matrix_member(gemm->d, tile.member), tile.row, tile.column);
    struct buffers buffers = allocate_buffers(plan);
    tile.values =
        buffers.d ? (struct matrix){.start = buffers.d, .type = plan->type, .leading = tile.rows}
                  : d;
    if (gemm->beta != 0) {
        struct matrix c = submatrix(matrix_member(gemm->c, tile.member), tile.row, tile.column);
        if (c.start != tile.values.start)
            matrix_copy(tile.values, c, tile.rows, tile.columns);
    }
    if (gemm->k)
        accumulate(plan, &tile, buffers);
    else
        matrix_add(tile.values, gemm->beta, tile.values, 0, tile.rows, tile.columns);
    if (gemm->finish)
        gemm->finish(gemm->context, &tile);
    if (buffers.d)
        matrix_copy(d, tile.values, tile.rows, tile.columns);
    free(buffers.block);
}

/* Whether the tiles give each thread the same work, or nearly. */
static bool is_balanced(size_t tiles, unsigned threads)
{
    return tiles % threads == 0 || tiles >= 6 * threads;
}

/* Chooses as few tiles as will do, and as nearly square, because each tile reads whole strips of A
 * and B. */
static void cut_into_tiles(struct gemm_plan *plan)
{
    const struct gemm *gemm = &plan->gemm;
    bool converts = plan->converts_a || plan->converts_b || plan->converts_d;
    int64_t down = converts ? divide_up(gemm->m, CONVERTED_SIDE) : 1;
    int64_t across = converts ? divide_up(gemm->n, CONVERTED_SIDE) : 1;
    unsigned threads = parallel_width(nanoseconds(plan, gemm->m, gemm->n) * gemm->batch);
    while (!is_balanced(down * across * gemm->batch, threads))
        ++*(gemm->m / down > gemm->n / across ? &down : &across);
    plan->tile_rows = MIN((int64_t)align_up(divide_up(gemm->m, down), TILE_ALIGNMENT), gemm->m);
    plan->tile_columns =
        MIN((int64_t)align_up(divide_up(gemm->n, across), TILE_ALIGNMENT), gemm->n);
    plan->depth = plan->converts_a || plan->converts_b ? MIN(gemm->k, PANEL_DEPTH) : gemm->k;

    /* A thin product's panels are long in the direction in which its large operand is contiguous.
     */
    bool tall = gemm->n <= gemm->m;
    int64_t thickness = MIN(gemm->m, gemm->n);
    bool is_plain_gemv = thickness == 1 && !(tall ? plan->converts_a : plan->converts_b);
    if (gemm->k && thickness < THIN_SIDE && !is_plain_gemv) {
        int64_t *side = tall ? &plan->tile_rows : &plan->tile_columns;
        if (tall ? gemm->a.transposed : !gemm->b.transposed) {
            plan->depth = MIN(gemm->k, THIN_PANEL_ELEMENTS / TILE_ALIGNMENT);
            *side = MIN(*side, THIN_PANEL_ELEMENTS / plan->depth / TILE_ALIGNMENT * TILE_ALIGNMENT);
        } else {
            *side = MIN(*side, CONVERTED_SIDE);
            plan->depth = MIN(gemm->k, THIN_PANEL_ELEMENTS / *side);
        }
    }
    plan->tiles_down = divide_up(gemm->m, plan->tile_rows);
    plan->tiles_across = divide_up(gemm->n, plan->tile_columns);
}

static bool needs_converting(struct matrix matrix, enum element type)
{
    return matrix.type != type || matrix.leading < 0 || (matrix.conjugated && !matrix.transposed);
}

/* An equivalent product with the special cases resolved: an absent C, a zero alpha, the conjugation
 * of real numbers, and a transposed D. */
static struct gemm simplified(struct gemm gemm)
{
    if (!gemm.c.start)
        gemm.c = gemm.d;
    if (gemm.alpha == 0)
        gemm.k = 0;
    gemm.a.conjugated &= element_is_complex(gemm.a.type);
    gemm.b.conjugated &= element_is_complex(gemm.b.type);
    if (!gemm.d.transposed || gemm.finish)
        return gemm;
    struct gemm flipped = gemm;
    flipped.m = gemm.n;
    flipped.n = gemm.m;
    flipped.a = matrix_transposed(gemm.b);
    flipped.b = matrix_transposed(gemm.a);
    flipped.c = matrix_transposed(gemm.c);
    flipped.d = matrix_transposed(gemm.d);
    return flipped;
}

void gemm_access(struct gemm *gemm)
{
    if (gemm->alpha != 0) {
        gemm->a = matrix_access(gemm->a, gemm->m, gemm->k, gemm->batch, ACCESS_READ);
        gemm->b = matrix_access(gemm->b, gemm->k, gemm->n, gemm->batch, ACCESS_READ);
    }
    if (gemm->beta != 0 && gemm->c.start)
        gemm->c = matrix_access(gemm->c, gemm->m, gemm->n, gemm->batch, ACCESS_READ);
    else if (gemm->beta != 0)
        matrix_access(gemm->d, gemm->m, gemm->n, gemm->batch, ACCESS_READ);
    gemm->d = matrix_access(gemm->d, gemm->m, gemm->n, gemm->batch, ACCESS_WRITE);
}

void gemm_run(const struct gemm *gemm)
{
    if (!gemm->m || !gemm->n || !gemm->batch)
        return;
    struct gemm_plan plan = {.gemm = simplified(*gemm), .type = element_blas_type(gemm->compute)};
    plan.converts_a = needs_converting(plan.gemm.a, plan.type);
    plan.converts_b = needs_converting(plan.gemm.b, plan.type);
    plan.converts_d = needs_converting(plan.gemm.d, plan.type) || plan.gemm.d.transposed;
    cut_into_tiles(&plan);
    parallel_for(plan.tiles_down * plan.tiles_across * gemm->batch,
                 nanoseconds(&plan, plan.tile_rows, plan.tile_columns), run_tile, &plan);
}
