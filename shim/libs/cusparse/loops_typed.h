/* The bodies of cuSPARSE's inner loops. loops.c includes this file once for each element type `T`,
 * with NAME() adding that type's letter to a function's name. */

static void NAME(multiply_vector)(const struct sparse_loop_operands *o, int first, int end)
{
    const int *offsets = o->a.offsets, *indices = o->a.indices;
    const T *a = o->a.values, *x = o->x.start, alpha = (T)o->alpha, beta = (T)o->beta;
    T *y = o->y.start;
    for (int row = first; row < end; row++) {
        /* Two sums, so that one addition need not wait for the last. */
        T even = 0, odd = 0, *to = &y[row * o->y.step];
        int i = offsets[row];
        for (; i + 1 < offsets[row + 1]; i += 2) {
            even += a[i] * x[indices[i] * o->x.step];
            odd += a[i + 1] * x[indices[i + 1] * o->x.step];
        }
        if (i < offsets[row + 1])
            even += a[i] * x[indices[i] * o->x.step];
        *to = beta == 0 ? alpha * (even + odd) : alpha * (even + odd) + beta * *to;
    }
}

/* Where `width` is a constant, the sums stay in registers. */
INLINED void NAME(multiply_strip)(const struct sparse_loop_operands *o, int row, int left,
                                  int width)
{
    const T *a = o->a.values, alpha = (T)o->alpha, beta = (T)o->beta;
    T sums[WIDE_BYTES / sizeof(T)], *y = (T *)o->y.start + row * o->y.step + left;
    for (int j = 0; j < width; j++)
        sums[j] = 0;
    for (int i = o->a.offsets[row]; i < o->a.offsets[row + 1]; i++) {
        const T *x = (const T *)o->x.start + o->a.indices[i] * o->x.step + left;
#pragma GCC unroll 8
        for (int j = 0; j < width; j++)
            sums[j] += a[i] * x[j];
    }
    for (int j = 0; j < width; j++)
        y[j] = beta == 0 ? alpha * sums[j] : alpha * sums[j] + beta * y[j];
}

SIMD_CLONES_WIDEST static void NAME(multiply_panel)(const struct sparse_loop_operands *o, int first,
                                                    int end)
{
    enum { WIDE = WIDE_BYTES / sizeof(T), NARROW = NARROW_BYTES / sizeof(T) };
    for (int row = first; row < end; row++) {
        int left = 0;
        for (; o->y.width - left >= WIDE; left += WIDE)
            NAME(multiply_strip)(o, row, left, WIDE);
        for (; o->y.width - left >= NARROW; left += NARROW)
            NAME(multiply_strip)(o, row, left, NARROW);
        if (left < o->y.width)
            NAME(multiply_strip)(o, row, left, (o->y.width - left) % NARROW);
    }
}

static void NAME(multiply_transposed)(const struct sparse_loop_operands *o, int first, int end)
{
    const int *offsets = o->a.offsets, *indices = o->a.indices;
    const T *a = o->a.values, alpha = (T)o->alpha, beta = (T)o->beta;
    for (int j = first; j < end; j++) {
        const T *x = (const T *)o->x.start + j;
        T *y = (T *)o->y.start + j;
        for (int column = 0; column < o->a.columns; column++)
            y[column * o->y.step] = beta == 0 ? 0 : beta * y[column * o->y.step];
        for (int row = 0; row < o->a.rows; row++) {
            const T scale = alpha * x[row * o->x.step];
            for (int i = offsets[row]; i < offsets[row + 1]; i++)
                y[indices[i] * o->y.step] += scale * a[i];
        }
    }
}

static inline T NAME(dot)(const T *x, const T *y, int count)
{
    T lanes[LANES] = {0}, sum = 0;
    int j = 0;
    for (; j + LANES <= count; j += LANES)
        for (int lane = 0; lane < LANES; lane++)
            lanes[lane] += x[j + lane] * y[j + lane];
    for (; j < count; j++)
        sum += x[j] * y[j];
    for (int lane = 0; lane < LANES; lane++)
        sum += lanes[lane];
    return sum;
}

static void NAME(sample)(const struct sparse_loop_operands *o, int first, int end)
{
    const T *x = o->x.start, *y = o->y.start, alpha = (T)o->alpha, beta = (T)o->beta;
    T *a = o->a.values;
    for (int row = first; row < end; row++)
        for (int i = o->a.offsets[row]; i < o->a.offsets[row + 1]; i++) {
            T sum = NAME(dot)(x + row * o->x.step, y + o->a.indices[i] * o->y.step, o->x.width);
            a[i] = beta == 0 ? alpha * sum : alpha * sum + beta * a[i];
        }
}

INLINED void NAME(solve_row)(const struct sparse_loop_operands *o, int row, int left, int width)
{
    const T *a = o->a.values, *x = (const T *)o->x.start + left, alpha = (T)o->alpha;
    T rest[COLUMNS_AT_ONCE], pivot = 0, *y = (T *)o->y.start + left;
    for (int j = 0; j < width; j++)
        rest[j] = alpha * x[row * o->x.step + j];
    for (int i = o->a.offsets[row]; i < o->a.offsets[row + 1]; i++) {
        const int column = o->a.indices[i];
        if (column == row)
            pivot += a[i];
        else if ((column < row) == o->lower)
            for (int j = 0; j < width; j++)
                rest[j] -= a[i] * y[column * o->y.step + j];
    }
    for (int j = 0; j < width; j++)
        y[row * o->y.step + j] = o->unit_diagonal ? rest[j] : rest[j] / pivot;
}

static void NAME(solve)(const struct sparse_loop_operands *o, int left, int end)
{
    for (int done = 0; done < o->a.rows; done++) {
        const int row = o->lower ? done : o->a.rows - 1 - done;
        if (end - left == 1)
            NAME(solve_row)(o, row, left, 1);
        else
            NAME(solve_row)(o, row, left, end - left);
    }
}

#undef T
#undef NAME
