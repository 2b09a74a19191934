/* What the functions that solve a task work with. */
#pragma once

#include "shim/libs/backend/blas.h"
#include "shim/libs/cusolver/problem.h"

/* Calls a routine as BLAS() does, with `info` after the arguments given, and returns that. */
#define LAPACK(task, name, ...)                                                     \
    lapack_call(task, blas_find((task)->type, name), (const void *[]){__VA_ARGS__}, \
                sizeof((const void *[]){__VA_ARGS__}) / sizeof(void *))

/* Each of the first three stands for a workspace and its length, which the routine is asked for. */
#define WORK (&lapack_markers[0])
#define REAL_WORK (&lapack_markers[1])
#define INTEGER_WORK (&lapack_markers[2])
#define OMITTED (&lapack_markers[3])
#define IF_COMPLEX(task, argument) \
    (element_is_complex((task)->type) ? (const void *)(argument) : OMITTED)

/* A matrix as the two arguments that it makes. */
#define WITH_LD(matrix) (matrix).start, &(matrix).ld

extern const char lapack_markers[4];

int lapack_call(const struct task *task, void *function, const void *const *arguments,
                size_t count);

/* Rough costs of one member of the batch. */
double lapack_operations(const struct task *task);
double lapack_nanoseconds(const struct task *task);

static inline bool is_empty(const struct operand *operand)
{
    return !operand->rows || !operand->columns;
}

static inline void *entry_at(const struct operand *matrix, int row, int column)
{
    return (char *)matrix->start + (row + (int64_t)column * matrix->ld) * matrix->element_bytes;
}

struct operand block_of(struct operand matrix, int row, int column, int rows, int columns);

struct operand scratch_matrix(const struct task *task, int rows, int columns);
struct operand scratch_copy(const struct task *task, const struct operand *matrix);
void *scratch_reals(const struct task *task, size_t count);

/* Fills `to` from the leading part of `from`. */
void copy_leading(const struct operand *to, const struct operand *from);
void fill_with(const struct operand *to, enum element type, number value);

/* Of the triangle that `uplo` names, or with any other letter of the whole. LAPACK's iterations
 * print complaints, or never end, if they are given an infinity or a NaN. */
bool is_finite(const struct task *task, const struct operand *matrix, char uplo);

/* LAPACK's pivots are 32 bits wide, the program's may be 64 or absent. */
int *pivots_to_write(const struct task *task);
void pivots_written(const struct task *task, const int *pivots);
/* Faults on any that is not a row. Under `paired`, negative ones mark blocks of two. */
const int *pivots_to_read(const struct task *task, bool paired);
