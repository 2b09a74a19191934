/* Instantiates loops_typed.h for BLAS's four types, and spreads the loops over the thread pool. */
#include "shim/libs/cusparse/loops.h"

#include "arch/simd.h"
#include "shim/libs/backend/parallel.h"

enum {
    WIDE_BYTES = 256, /* the strips of a panel that are summed at once */
    NARROW_BYTES = 64,
    LANES = 8,
    ROWS_AT_ONCE = 64,
    COLUMNS_AT_ONCE = 32,
};

#define INLINED static inline __attribute__((always_inline))

#define T float
#define NAME(stem) stem##_s
#include "shim/libs/cusparse/loops_typed.h"
#define T double
#define NAME(stem) stem##_d
#include "shim/libs/cusparse/loops_typed.h"
#define T _Complex float
#define NAME(stem) stem##_c
#include "shim/libs/cusparse/loops_typed.h"
#define T _Complex double
#define NAME(stem) stem##_z
#include "shim/libs/cusparse/loops_typed.h"

#define TYPED(stem, type)             \
    ((type) == ELEMENT_S   ? stem##_s \
     : (type) == ELEMENT_D ? stem##_d \
     : (type) == ELEMENT_C ? stem##_c \
                           : stem##_z)

struct sparse_loop {
    void (*body)(const struct sparse_loop_operands *operands, int first, int end);
    const struct sparse_loop_operands *operands;
    size_t count, at_once;
};

static void run_part(const void *context, size_t part)
{
    const struct sparse_loop *loop = context;
    loop->body(loop->operands, part * loop->at_once, MIN((part + 1) * loop->at_once, loop->count));
}

static void spread(struct sparse_loop loop)
{
    const struct sparse_loop_operands *o = loop.operands;
    const size_t parts = (loop.count + loop.at_once - 1) / loop.at_once;
    const double nanoseconds = ((double)entries_of(&o->a) + o->a.rows) * (1 + o->x.width / 8.0);
    if (parts)
        parallel_for(parts, nanoseconds / parts, run_part, &loop);
}

void loops_multiply(const struct sparse_loop_operands *o)
{
    spread((struct sparse_loop){o->y.width == 1 ? TYPED(multiply_vector, o->a.type)
                                                : TYPED(multiply_panel, o->a.type),
                                o, o->a.rows, ROWS_AT_ONCE});
}

void loops_multiply_transposed(const struct sparse_loop_operands *o)
{
    TYPED(multiply_transposed, o->a.type)(o, 0, o->y.width);
}

void loops_sample(const struct sparse_loop_operands *o)
{
    spread((struct sparse_loop){TYPED(sample, o->a.type), o, o->a.rows, ROWS_AT_ONCE});
}

/* Each row depends on others, so only the right-hand sides can be shared among threads. */
void loops_solve(const struct sparse_loop_operands *o)
{
    spread((struct sparse_loop){TYPED(solve, o->a.type), o, o->y.width, COLUMNS_AT_ONCE});
}
