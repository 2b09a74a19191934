/* The one form that routines compute on. A sparse matrix becomes compressed rows, with checked
 * 32-bit indices from 0, and a dense one a panel of contiguous rows. What already has that form is
 * not copied. All of this is for a running routine, and faults on an index that is out of range. */
#pragma once

#include "shim/libs/cusparse/problem.h"

struct rows {
    int count, columns;
    const int *offsets, *indices;
    const int *sources; /* where each entry is among the program's values; NULL if in order */
    void *values;
    enum element type;
};

static inline int entries_of(const struct rows *rows)
{
    return rows->offsets[rows->count];
}

/* Whether the rows are stored as columns, so that making them takes a sort. */
static inline bool rows_are_turned(const struct sparse *matrix)
{
    return (matrix->format == CUSPARSE_FORMAT_CSC) != matrix->transposed;
}

/* Without values. A matrix that is not batched stands for every member. */
struct rows rows_pattern(const struct sparse *matrix, int member);

/* With values of the type given. If they may have changed, the rows must be closed. */
struct rows rows_open(const struct sparse *matrix, int member, enum element type,
                      enum access access);
void rows_close(const struct sparse *matrix, int member, const struct rows *rows);

/* Store new rows as CSR or COO, or the columns that they stand for as CSC. The second stores what
 * there is of the indices and values too. */
void rows_store_offsets(const struct sparse *matrix, const struct rows *rows);
void rows_store(const struct sparse *matrix, const struct rows *rows);

/* The first row with no entry on the diagonal, or under `by_value` with only 0 there; or -1. */
int rows_first_zero_pivot(const struct rows *rows, bool by_value);

struct panel {
    void *start;
    int64_t step; /* from row to row */
    int width;
    enum element type;
};

struct panel panel_open(const struct dense *dense, int member, enum element type,
                        enum access access);
void panel_close(const struct dense *dense, int member, const struct panel *panel);
