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
    struct any_element answer;
};

static void provide(const struct task *task, struct lapack_work *workspace, enum element type)
{
    /* A length that came as a float may have been rounded down. */
    double length = creal(element_get(type, &workspace->answer)) * (1 + FLT_EPSILON);
    if (length < 0 || length > INT_MAX)
        task_abandon(task,
                     refuse_work(STATUS_LAUNCH_FAILED, "a problem too large for LAPACK's integers"),
                     "was not done");
    workspace->length = MAX((int)length, 1);
    *workspace->argument = task_scratch(task, workspace->length, element_size(type));
}

int lapack_call(const struct task *task, void *function, const void *const *arguments, size_t count)
{
    const enum element types[] = {task->type, element_part(task->type), ELEMENT_I32};
    struct lapack_work workspaces[WORKSPACE_KINDS] = {0};
    const void *passed[MAX_ARGUMENTS], **next = passed;
    int info = 0;
    for (size_t i = 0; i < count; i++) {
        uintptr_t kind = (uintptr_t)arguments[i] - (uintptr_t)lapack_markers;
        if (kind < WORKSPACE_KINDS) {
            workspaces[kind] = (struct lapack_work){.argument = next, .length = -1};
            *next++ = &workspaces[kind].answer;
            *next++ = &workspaces[kind].length;
        } else if (arguments[i] != OMITTED) {
            *next++ = arguments[i];
        }
    }
    *next++ = &info;

    if (workspaces[0].argument)
        blas_call(function, 0, passed, next - passed);
    for (int kind = 0; kind < WORKSPACE_KINDS; kind++)
        if (workspaces[kind].argument)
            provide(task, &workspaces[kind], types[kind]);
    blas_call(function, lapack_operations(task), passed, next - passed);
    return info;
}

double lapack_operations(const struct task *task)
{
    const struct operand *a = &task->a, *b = &task->b;
    int depth = is_empty(b) ? MIN(a->rows, a->columns) : b->columns;
    return (element_is_complex(task->type) ? 8.0 : 2.0) * a->rows * a->columns * depth;
}

double lapack_nanoseconds(const struct task *task)
{
    /* The small matrices that come in batches are far from the speed of a large product. */
    return blas_nanoseconds(20 * lapack_operations(task));
}

struct operand block_of(struct operand matrix, int row, int column, int rows, int columns)
{
    matrix.start = entry_at(&matrix, row, column);
    matrix.rows = rows;
    matrix.columns = columns;
    return matrix;
}

struct operand scratch_matrix(const struct task *task, int rows, int columns)
{
    size_t bytes = element_size(task->type);
    return (struct operand){
        .start = task_scratch(task, (size_t)rows * columns, bytes),
        .rows = rows,
        .columns = columns,
        .ld = MAX(rows, 1),
        .element_bytes = (int)bytes,
    };
}

struct operand scratch_copy(const struct task *task, const struct operand *matrix)
{
    struct operand copy = scratch_matrix(task, matrix->rows, matrix->columns);
    copy_leading(&copy, matrix);
    return copy;
}

void *scratch_reals(const struct task *task, size_t count)
{
    return task_scratch(task, count, element_size(element_part(task->type)));
}

void copy_leading(const struct operand *to, const struct operand *from)
{
    for (int j = 0; j < to->columns && to->rows && to->start != from->start; j++)
        memmove(entry_at(to, 0, j), entry_at(from, 0, j), (size_t)to->rows * to->element_bytes);
}

void fill_with(const struct operand *to, enum element type, number value)
{
    for (int j = 0; j < to->columns; j++)
        for (int i = 0; i < to->rows; i++)
            element_put(type, entry_at(to, i, j), value);
}

bool is_finite(const struct task *task, const struct operand *matrix, char uplo)
{
    const bool single = element_part(task->type) == ELEMENT_S;
    const size_t parts = element_is_complex(task->type) ? 2 : 1;
    bool finite = true;
    for (int j = 0; j < matrix->columns && finite; j++) {
        const void *column = entry_at(matrix, 0, j);
        size_t end = parts * (uplo == 'U' ? j + 1 : matrix->rows);
        for (size_t i = parts * (uplo == 'L' ? j : 0); i < end; i++)
            finite &= isfinite(single ? ((const float *)column)[i] : ((const double *)column)[i]);
    }
    return finite;
}

static bool has_wide_pivots(const struct task *task)
{
    return task->pivots.element_bytes == sizeof(int64_t);
}

int *pivots_to_write(const struct task *task)
{
    return has_wide_pivots(task) ? task_scratch(task, task->pivots.rows, sizeof(int))
                                 : task->pivots.start;
}

void pivots_written(const struct task *task, const int *pivots)
{
    for (int i = 0; i < task->pivots.rows && has_wide_pivots(task); i++)
        ((int64_t *)task->pivots.start)[i] = pivots[i];
}

const int *pivots_to_read(const struct task *task, bool paired)
{
    const int n = task->a.rows;
    int *pivots = task_scratch(task, n, sizeof *pivots);
    bool within_pair = false;
    for (int i = 0; i < n; i++) {
        int64_t pivot = is_empty(&task->pivots) ? i + 1
                        : has_wide_pivots(task) ? ((const int64_t *)task->pivots.start)[i]
                                                : ((const int *)task->pivots.start)[i];
        bool fits = pivot > 0 ? pivot <= n && !within_pair
                              : paired && pivot && pivot >= -n && (within_pair || i + 1 < n);
        if (!fits)
            task_abandon(task, STATUS_ILLEGAL_ADDRESS, "a pivot is out of range");
        within_pair = pivot < 0 && !within_pair;
        pivots[i] = (int)pivot;
    }
    return pivots;
}
