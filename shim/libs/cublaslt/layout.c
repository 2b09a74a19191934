/* Checks cuBLASLt's matrix layouts, and copies between its tiled orders and plain columns. */
#include "shim/libs/cublaslt/layout.h"

enum { TILE_COLUMNS = 32 };

static bool is_tiled(const struct lt_layout *layout)
{
    return layout->order > CUBLASLT_ORDER_ROW;
}

/* The elements of a column, of a row, or of a strip of tiles: what the leading dimension spans. */
static int64_t line_length(const struct lt_layout *layout)
{
    switch (layout->order) {
    case CUBLASLT_ORDER_COL: return layout->rows;
    case CUBLASLT_ORDER_ROW: return layout->columns;
    case CUBLASLT_ORDER_COL32: return TILE_COLUMNS * layout->rows;
    case CUBLASLT_ORDER_COL4_4R2_8C: return TILE_COLUMNS * align_up(layout->rows, 8);
    default: return TILE_COLUMNS * align_up(layout->rows, 32);
    }
}

/* Where an element lies in each tiled order, as cuBLASLt's manual defines them. */
static int64_t tiled_offset(const struct lt_layout *layout, int64_t row, int64_t column)
{
    int64_t strip = column / TILE_COLUMNS * layout->leading, j = column % TILE_COLUMNS;
    switch (layout->order) {
    case CUBLASLT_ORDER_COL32: return strip + row * 32 + j;
    case CUBLASLT_ORDER_COL4_4R2_8C:
        return strip + row / 8 * 256 + row % 2 * 128 + j / 4 * 16 + row % 8 / 2 * 4 + j % 4;
    default:
        return strip + row / 32 * 1024 + ((row % 8 / 2 * 4 + row % 32 / 8) * 2 + row % 2) * 32 + j;
    }
}

void layout_check(struct libcall *call, const struct lt_layout *layout)
{
    libcall_require(call, layout->rows >= 0 && layout->columns >= 0 && layout->batch >= 0);
    libcall_require(call, layout->order <= CUBLASLT_ORDER_COL32_2R_4R4);
    libcall_require(call, layout->batch_mode <= CUBLASLT_BATCH_MODE_POINTER_ARRAY);
    check_fits_int(call, MAX(MAX(layout->rows, layout->columns), layout->leading));
    if (call->status) /* line_length() could overflow */
        return;
    libcall_require(call, layout->leading >= line_length(layout));
    if (layout->plane_offset)
        libcall_refuse(call, "cuBLASLt with real and imaginary parts in separate planes");
}

struct matrix scratch_matrix(enum element type, int64_t rows, int64_t columns, size_t batch)
{
    return (struct matrix){.start = routine_scratch(rows * columns, batch * element_size(type)),
                           .type = type,
                           .leading = rows,
                           .stride = rows * columns};
}

/* Declares the routine's access to the stored matrix. Each strip of tiles counts as one column. */
static struct matrix access_operand(const struct lt_layout *layout, const void *start,
                                    enum access access)
{
    struct matrix matrix = {.start = (void *)start,
                            .type = layout->type,
                            .leading = layout->leading,
                            .transposed = layout->order == CUBLASLT_ORDER_ROW,
                            .is_pointer_array =
                                layout->batch_mode == CUBLASLT_BATCH_MODE_POINTER_ARRAY,
                            .stride = layout->stride};
    if (!is_tiled(layout))
        return matrix_access(matrix, layout->rows, layout->columns, layout->batch, access);
    int64_t strips = align_up(layout->columns, TILE_COLUMNS) / TILE_COLUMNS;
    return matrix_access(matrix, line_length(layout), strips, layout->batch, access);
}

static void copy_tiles(const struct lt_layout *layout, struct matrix tiled, struct matrix plain,
                       bool to_tiles)
{
    size_t size = element_size(layout->type);
    char *next = plain.start;
    for (int member = 0; member < layout->batch; member++) {
        char *tiles = matrix_member(tiled, member).start;
        for (int64_t j = 0; j < layout->columns; j++)
            for (int64_t i = 0; i < layout->rows; i++, next += size) {
                char *place = tiles + tiled_offset(layout, i, j) * size;
                memcpy(to_tiles ? place : next, to_tiles ? next : place, size);
            }
    }
}

struct matrix layout_open(const struct lt_layout *layout, const void *start, enum access access)
{
    struct matrix stored = access_operand(layout, start, access);
    if (!is_tiled(layout))
        return stored;
    struct matrix plain =
        scratch_matrix(layout->type, layout->rows, layout->columns, layout->batch);
    if (access != ACCESS_WRITE)
        copy_tiles(layout, stored, plain, false);
    return plain;
}

void layout_close(const struct lt_layout *layout, void *start, struct matrix opened)
{
    if (is_tiled(layout))
        copy_tiles(layout, access_operand(layout, start, ACCESS_WRITE), opened, true);
}
