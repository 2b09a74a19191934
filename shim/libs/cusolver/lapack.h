/* What cuSOLVER's `solve` functions work with: calls to LAPACK that allocate their own workspace,
 * scratch matrices, and pivots. */
#pragma once

#include "shim/libs/backend/openblas.h"
#include "shim/libs/cusolver/problem.h"

/* Calls a LAPACK routine as BLAS() does, with an `info` added after the arguments, and returns that
 * `info`. */
#define LAPACK(problem, name, ...)                                                            \
    lapack_call(problem, openblas_find((problem)->type, name), (const void *[]){__VA_ARGS__}, \
                sizeof((const void *[]){__VA_ARGS__}) / sizeof(void *))

/* Markers among LAPACK()'s arguments. Each of the first three becomes a workspace and its length,
 * which LAPACK is first asked for. OMITTED becomes no argument at all. */
#define WORK (&lapack_markers[0])
#define REAL_WORK (&lapack_markers[1])
#define INTEGER_WORK (&lapack_markers[2])
#define OMITTED (&lapack_markers[3])
#define IF_COMPLEX(problem, argument) \
    (element_is_complex((problem)->type) ? (const void *)(argument) : OMITTED)

/* Passes a matrix as LAPACK's two arguments: its address and its leading dimension. */
#define WITH_LD(matrix) (matrix).start, &(matrix).ld

extern const char lapack_markers[4];

int lapack_call(const struct solver_problem *problem, void *function, const void *const *arguments,
                size_t count);

/* Rough costs of one member of the batch. */
double lapack_operations(const struct solver_problem *problem);
double lapack_nanoseconds(const struct solver_problem *problem);

static inline bool is_empty(const struct solver_operand *operand)
{
    return !operand->rows || !operand->columns;
}

static inline void *entry_at(const struct solver_operand *matrix, int row, int column)
{
    return (char *)matrix->start + (row + (int64_t)column * matrix->ld) * matrix->element_bytes;
}

struct solver_operand block_of(struct solver_operand matrix, int row, int column, int rows,
                               int columns);

struct solver_operand scratch_matrix(const struct solver_problem *problem, int rows, int columns);
struct solver_operand scratch_copy(const struct solver_problem *problem,
                                   const struct solver_operand *matrix);
void *scratch_reals(const struct solver_problem *problem, size_t count);

/* Fills `to` from the leading part of `from`. */
void copy_leading(const struct solver_operand *to, const struct solver_operand *from);
void fill_with(const struct solver_operand *to, enum element type, number value);

/* Whether the triangle that `uplo` names, or for any other letter the whole matrix, has no infinity
 * or NaN. LAPACK's iterations print complaints, or never end, if they are given one. */
bool is_finite(const struct solver_problem *problem, const struct solver_operand *matrix,
               char uplo);

/* LAPACK's pivots have 32 bits, but the program's may have 64. The first function gives LAPACK an
 * array to fill, and the second copies it to the program's if need be. */
int *pivots_to_write(const struct solver_problem *problem);
void pivots_written(const struct solver_problem *problem, const int *pivots);
/* The program's pivots with 32 bits, or if it gave none, pivots that swap nothing. Faults on a
 * pivot that is not a row. If `paired` is set, negative pivots mark 2 x 2 blocks. */
const int *pivots_to_read(const struct solver_problem *problem, bool paired);
