/* Calls LAPACK for cuSOLVER, first to ask how much workspace it needs and then to do the work, and
 * converts pivots between 32 and 64 bits. */
#include "shim/libs/cusolver/lapack.h"

#include <complex.h>
#include <float.h>
#include <limits.h>
#include <math.h>

#include "shim/face/refusal.h"

enum { MAX_ARGUMENTS = 24, WORKSPACE_KINDS = 3 };

const char lapack_markers[4];

struct lapack_work {
    const void **argument; /* NULL if the routine takes none of this kind */
    int length;
    struct any_element wanted_length;
};

static void provide(const struct solver_problem *problem, struct lapack_work *workspace,
                    enum element type)
{
    /* A length that came as a float may have been rounded down. */
    double length = creal(element_get(type, &workspace->wanted_length)) * (1 + FLT_EPSILON);
    if (length < 0 || length > INT_MAX)
        problem_abandon(
            problem, refuse_work(STATUS_LAUNCH_FAILED, "a problem too large for LAPACK's integers"),
            "was not done");
    workspace->length = MAX((int)length, 1);
    *workspace->argument = problem_scratch(problem, workspace->length, element_size(type));
}

int lapack_call(const struct solver_problem *problem, void *function, const void *const *arguments,
                size_t count)
{
    const enum element types[] = {problem->type, element_real_type(problem->type), ELEMENT_I32};
    struct lapack_work workspaces[WORKSPACE_KINDS] = {0};
    const void *passed[MAX_ARGUMENTS], **next = passed;
    int info = 0;
    for (size_t i = 0; i < count; i++) {
        uintptr_t kind = (uintptr_t)arguments[i] - (uintptr_t)lapack_markers;
        if (kind < WORKSPACE_KINDS) {
            workspaces[kind] = (struct lapack_work){.argument = next, .length = -1};
            *next++ = &workspaces[kind].wanted_length;
            *next++ = &workspaces[kind].length;
        } else if (arguments[i] != OMITTED) {
            *next++ = arguments[i];
        }
    }
    *next++ = &info;

    if (workspaces[0].argument)
        openblas_call(function, 0, passed, next - passed);
    for (int kind = 0; kind < WORKSPACE_KINDS; kind++)
        if (workspaces[kind].argument)
            provide(problem, &workspaces[kind], types[kind]);
    openblas_call(function, lapack_operations(problem), passed, next - passed);
    return info;
}

double lapack_operations(const struct solver_problem *problem)
{
    const struct solver_operand *a = &problem->a, *b = &problem->b;
    int depth = is_empty(b) ? MIN(a->rows, a->columns) : b->columns;
    return (element_is_complex(problem->type) ? 8.0 : 2.0) * a->rows * a->columns * depth;
}

double lapack_nanoseconds(const struct solver_problem *problem)
{
    /* The small matrices that come in batches are far from the speed of a large product. */
    return openblas_nanoseconds(20 * lapack_operations(problem));
}

struct solver_operand block_of(struct solver_operand matrix, int row, int column, int rows,
                               int columns)
{
    matrix.start = entry_at(&matrix, row, column);
    matrix.rows = rows;
    matrix.columns = columns;
    return matrix;
}

struct solver_operand scratch_matrix(const struct solver_problem *problem, int rows, int columns)
{
    size_t bytes = element_size(problem->type);
    return (struct solver_operand){
        .start = problem_scratch(problem, (size_t)rows * columns, bytes),
        .rows = rows,
        .columns = columns,
        .ld = MAX(rows, 1),
        .element_bytes = (int)bytes,
    };
}

struct solver_operand scratch_copy(const struct solver_problem *problem,
                                   const struct solver_operand *matrix)
{
    struct solver_operand copy = scratch_matrix(problem, matrix->rows, matrix->columns);
    copy_leading(&copy, matrix);
    return copy;
}

void *scratch_reals(const struct solver_problem *problem, size_t count)
{
    return problem_scratch(problem, count, element_size(element_real_type(problem->type)));
}

void copy_leading(const struct solver_operand *to, const struct solver_operand *from)
{
    for (int j = 0; j < to->columns && to->rows && to->start != from->start; j++)
        memmove(entry_at(to, 0, j), entry_at(from, 0, j), (size_t)to->rows * to->element_bytes);
}

void fill_with(const struct solver_operand *to, enum element type, number value)
{
    for (int j = 0; j < to->columns; j++)
        for (int i = 0; i < to->rows; i++)
            element_put(type, entry_at(to, i, j), value);
}

bool is_finite(const struct solver_problem *problem, const struct solver_operand *matrix, char uplo)
{
    const bool single = element_real_type(problem->type) == ELEMENT_S;
    const size_t parts = element_is_complex(problem->type) ? 2 : 1;
    bool finite = true;
    for (int j = 0; j < matrix->columns && finite; j++) {
        const void *column = entry_at(matrix, 0, j);
        size_t end = parts * (uplo == 'U' ? j + 1 : matrix->rows);
        for (size_t i = parts * (uplo == 'L' ? j : 0); i < end; i++)
            finite &= isfinite(single ? ((const float *)column)[i] : ((const double *)column)[i]);
    }
    return finite;
}

static bool has_wide_pivots(const struct solver_problem *problem)
{
    return problem->pivots.element_bytes == sizeof(int64_t);
}

int *pivots_to_write(const struct solver_problem *problem)
{
    return has_wide_pivots(problem) ? problem_scratch(problem, problem->pivots.rows, sizeof(int))
                                    : problem->pivots.start;
}

void pivots_written(const struct solver_problem *problem, const int *pivots)
{
    for (int i = 0; i < problem->pivots.rows && has_wide_pivots(problem); i++)
        ((int64_t *)problem->pivots.start)[i] = pivots[i];
}

const int *pivots_to_read(const struct solver_problem *problem, bool paired)
{
    const int n = problem->a.rows;
    int *pivots = problem_scratch(problem, n, sizeof *pivots);
    bool within_pair = false;
    for (int i = 0; i < n; i++) {
        int64_t pivot = is_empty(&problem->pivots) ? i + 1
                        : has_wide_pivots(problem) ? ((const int64_t *)problem->pivots.start)[i]
                                                   : ((const int *)problem->pivots.start)[i];
        bool fits = pivot > 0 ? pivot <= n && !within_pair
                              : paired && pivot && pivot >= -n && (within_pair || i + 1 < n);
        if (!fits)
            problem_abandon(problem, STATUS_ILLEGAL_ADDRESS, "a pivot is out of range");
        within_pair = pivot < 0 && !within_pair;
        pivots[i] = (int)pivot;
    }
    return pivots;
}
