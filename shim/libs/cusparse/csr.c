/* Converts sparse matrices of every format to CSR and back, and dense matrices to row-major panels
 * and back, in the routine's scratch memory. */
#include "shim/libs/cusparse/csr.h"

#include "shim/device/stream/routine.h"
#include "shim/libs/cusparse/indices.h"

/* Entries in the order of the program's values. */
struct entries {
    int count;
    const int *rows, *columns;
    const int *sources; /* where each is among the values, if they have gaps */
};

static struct sparse_matrix member_of(struct sparse_matrix matrix, int member)
{
    if (matrix.batch == 1)
        return matrix;
    struct sparse_indices *both[] = {&matrix.major, &matrix.minor};
    for (int i = 0; i < 2; i++) {
        uintptr_t width = both[i]->type == CUSPARSE_INDEX_64I ? sizeof(int64_t) : sizeof(int);
        both[i]->start = (char *)both[i]->start + width * both[i]->stride * member;
    }
    matrix.values.start =
        element_at(matrix.values.type, matrix.values.start, matrix.values.stride * member);
    return matrix;
}

static struct entries split_blocks(const struct sparse_matrix *matrix, struct entries blocks)
{
    const int high = matrix->block_rows, wide = matrix->block_columns, area = high * wide;
    int *rows = scratch_integers(blocks.count * area),
        *columns = scratch_integers(blocks.count * area);
    for (int block = 0; block < blocks.count; block++)
        for (int i = 0; i < high; i++)
            for (int j = 0; j < wide; j++) {
                int entry = block * area + (matrix->blocks_by_column ? i + j * high : i * wide + j);
                rows[entry] = blocks.rows[block] * high + i;
                columns[entry] = blocks.columns[block] * wide + j;
            }
    return (struct entries){blocks.count * area, rows, columns, NULL};
}

/* The values are a matrix stored by rows, and each of its blocks has one index. */
static struct entries blocked_ell_entries(const struct sparse_matrix *matrix)
{
    const int block = matrix->ell_size, stored = matrix->ell_values, width = stored / matrix->rows;
    const int *indices = padded_indices_read(matrix->minor, stored / block / block,
                                             matrix->descr.base, matrix->columns / block);
    int *rows = scratch_integers(stored), *columns = scratch_integers(stored),
        *sources = scratch_integers(stored), count = 0;
    for (int i = 0; i < stored; i++) {
        const int row = i / width, place = i % width;
        const int index = indices[row / block * (width / block) + place / block];
        rows[count] = row;
        columns[count] = index * block + place % block;
        sources[count] = i;
        count += index >= 0;
    }
    return (struct entries){count, rows, columns, sources};
}

/* Each slice is stored by columns, and the last has the full height too. */
static struct entries sliced_ell_entries(const struct sparse_matrix *matrix)
{
    const int64_t height = matrix->ell_size;
    const int slices = matrix->rows / height + (matrix->rows % height > 0),
              base = matrix->descr.base;
    const int *offsets = offsets_read(matrix->major, slices, base, matrix->ell_values);
    const int stored = offsets[slices];
    const int *indices = padded_indices_read(matrix->minor, stored, base, matrix->columns);
    int *rows = scratch_integers(stored), *columns = scratch_integers(stored),
        *sources = scratch_integers(stored), count = 0;
    for (int slice = 0; slice < slices; slice++)
        for (int i = offsets[slice]; i < offsets[slice + 1]; i++) {
            const int64_t row = slice * height + (i - offsets[slice]) % height;
            rows[count] = row;
            columns[count] = indices[i];
            sources[count] = i;
            count += indices[i] >= 0 && row < matrix->rows;
        }
    return (struct entries){count, rows, columns, sources};
}

static bool ascends(const int *keys, int count)
{
    int descents = 0;
    for (int i = 1; i < count; i++)
        descents |= keys[i - 1] > keys[i];
    return !descents;
}

/* A stable sort by row, so columns that ascended still do. */
static void compress(struct csr_matrix *csr, struct entries entries)
{
    csr->offsets = offsets_count(entries.rows, entries.count, csr->rows);
    csr->indices = entries.columns;
    csr->sources = entries.sources;
    if (ascends(entries.rows, entries.count))
        return;
    int *next = memcpy(scratch_integers(csr->rows), csr->offsets, csr->rows * sizeof *next);
    int *sources = scratch_integers(entries.count), *indices = scratch_integers(entries.count);
    for (int i = 0; i < entries.count; i++) {
        int place = next[entries.rows[i]]++;
        sources[place] = entries.sources ? entries.sources[i] : i;
        indices[place] = entries.columns[i];
    }
    csr->sources = sources;
    csr->indices = indices;
}

struct csr_matrix csr_pattern(const struct sparse_matrix *batch, int member)
{
    const struct sparse_matrix matrix = member_of(*batch, member);
    const bool by_columns = matrix.format == CUSPARSE_FORMAT_CSC;
    const int majors = by_columns ? matrix.columns : matrix.rows,
              minors = by_columns ? matrix.rows : matrix.columns;
    const int base = matrix.descr.base;
    const bool is_transposed = is_stored_by_columns(&matrix),
               blocked = matrix.block_rows * matrix.block_columns > 1;

    struct csr_matrix csr = {.rows = rows_of(&matrix), .columns = columns_of(&matrix)};
    struct entries entries = {.count = matrix.count};
    if (matrix.format == CUSPARSE_FORMAT_BLOCKED_ELL) {
        entries = blocked_ell_entries(&matrix);
    } else if (matrix.format == CUSPARSE_FORMAT_SLICED_ELLPACK) {
        entries = sliced_ell_entries(&matrix);
    } else if (matrix.format == CUSPARSE_FORMAT_COO) {
        entries.rows = indices_read(matrix.major, entries.count, base, majors);
    } else {
        csr.offsets = offsets_read(matrix.major, majors, base, entries.count);
        entries.count = csr.offsets[majors];
        entries.rows = is_transposed || blocked ? offsets_expand(csr.offsets, majors) : NULL;
    }
    if (!is_ell(&matrix))
        csr.indices = entries.columns = indices_read(matrix.minor, entries.count, base, minors);

    if (blocked)
        entries = split_blocks(&matrix, entries);
    if (is_transposed)
        entries = (struct entries){entries.count, entries.columns, entries.rows, entries.sources};
    if (is_transposed || blocked || !csr.offsets)
        compress(&csr, entries);
    return csr;
}

static void *converted(void *values, enum element from, enum element to, int count)
{
    if (from == to)
        return values;
    void *copy = routine_scratch(count, element_size(to));
    elements_convert(copy, to, values, from, count);
    return copy;
}

size_t csr_stored_values(const struct sparse_matrix *matrix, const struct csr_matrix *csr)
{
    return is_ell(matrix) ? matrix->ell_values : entries_of(csr);
}

struct csr_matrix csr_open(const struct sparse_matrix *batch, int member, enum element type,
                           enum access access)
{
    struct csr_matrix csr = csr_pattern(batch, member);
    const struct sparse_values stored = member_of(*batch, member).values;
    const size_t count = entries_of(&csr), size = element_size(stored.type);
    void *const given =
        (void *)stored.copy
            ?: bytes_access(stored.start, csr_stored_values(batch, &csr) * size, access);

    void *values = given;
    if (csr.sources)
        gather(values = routine_scratch(count, size), given, csr.sources, count, size);
    values = converted(values, stored.type, type, count);
    if (batch->conjugated) {
        if (values == given && count)
            values = memcpy(routine_scratch(count, size), given, count * size);
        elements_conjugate(values, type, count);
    }
    csr.values = values;
    csr.type = type;
    return csr;
}

static void store_values(struct sparse_values to, size_t stored, const struct csr_matrix *csr,
                         const int *places)
{
    const size_t count = entries_of(csr), size = element_size(to.type);
    void *start = routine_writes(to.start, stored * size);
    if (places)
        scatter(start, converted(csr->values, csr->type, to.type, count), places, count, size);
    else if (csr->values != start)
        elements_convert(start, to.type, csr->values, csr->type, count);
}

void csr_close(const struct sparse_matrix *batch, int member, const struct csr_matrix *csr)
{
    store_values(member_of(*batch, member).values, csr_stored_values(batch, csr), csr,
                 csr->sources);
}

void csr_store_offsets(const struct sparse_matrix *matrix, const struct csr_matrix *csr)
{
    indices_write(matrix->major, csr->offsets, csr->rows + 1, matrix->descr.base);
}

void csr_store(const struct sparse_matrix *matrix, const struct csr_matrix *csr)
{
    const int count = entries_of(csr), base = matrix->descr.base;
    if (matrix->format == CUSPARSE_FORMAT_COO)
        indices_write(matrix->major, offsets_expand(csr->offsets, csr->rows), count, base);
    else
        csr_store_offsets(matrix, csr);
    indices_write(matrix->minor, csr->indices, count, base);
    if (csr->values)
        store_values(matrix->values, count, csr, NULL);
}

int csr_first_zero_pivot(const struct csr_matrix *csr, bool by_value)
{
    for (int row = 0; row < csr->rows; row++) {
        number pivot = 0;
        for (int i = csr->offsets[row]; i < csr->offsets[row + 1]; i++)
            if (csr->indices[i] == row)
                pivot +=
                    by_value ? element_get(csr->type, element_at(csr->type, csr->values, i)) : 1;
        if (pivot == 0)
            return row;
    }
    return -1;
}

static struct matrix matrix_of(const struct dense_matrix *dense, int member)
{
    return matrix_member(dense->matrix, dense->batch == 1 ? 0 : member);
}

static struct matrix view_of(const struct dense_panel *panel)
{
    return (struct matrix){
        .start = panel->start, .type = panel->type, .leading = panel->step, .transposed = true};
}

struct dense_panel panel_open(const struct dense_matrix *dense, int member, enum element type,
                              enum access access)
{
    const struct matrix given =
        matrix_access(matrix_of(dense, member), dense->rows, dense->columns, 1, access);
    struct dense_panel panel = {given.start, given.transposed ? given.leading : 1, dense->columns,
                                type};
    if (given.type == type && !given.conjugated && (given.transposed || dense->columns == 1))
        return panel;
    panel.start = routine_scratch(dense->rows * dense->columns, element_size(type));
    panel.step = dense->columns;
    if (access != ACCESS_WRITE)
        matrix_copy(view_of(&panel), given, dense->rows, dense->columns);
    return panel;
}

void panel_close(const struct dense_matrix *dense, int member, const struct dense_panel *panel)
{
    const struct matrix given =
        matrix_access(matrix_of(dense, member), dense->rows, dense->columns, 1, ACCESS_WRITE);
    if (panel->start != given.start)
        matrix_copy(given, view_of(panel), dense->rows, dense->columns);
}
