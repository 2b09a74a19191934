/* BLAS level 1: copies, scaling, dot products, norms and rotations of vectors. Each routine is
 * written once, in its `Ex` form, which takes the types as arguments. */
#include <complex.h>
#include <math.h>

#include "shim/libs/backend/openblas.h"
#include "shim/libs/cublas/vector_op.h"

static const struct partial_result nothing;

static bool is_vector_type(enum element type)
{
    return element_size(type) &&
           (type == ELEMENT_F16 || type == ELEMENT_BF16 || element_blas_type(type) == type);
}

/* Begins a call by checking the vectors' type. `others_agree` says whether the other operands have
 * the types that follow from it. */
static struct libcall begin_with_types(const struct blas_overload *overload, enum element type,
                                       bool others_agree)
{
    struct libcall call = libcall_begin(&face_codes, overload->name);
    libcall_require_supported(&call, is_vector_type(type) && others_agree);
    return call;
}

/* Views a chunk as real numbers, of which a complex chunk has twice as many. */
static struct vector_chunk real_view(struct vector_chunk chunk)
{
    chunk.n <<= element_is_complex(chunk.type);
    chunk.type = element_real_type(chunk.type);
    return chunk;
}

/* Takes the handle, and alpha if the operation has a scalar, and submits the operation. */
static cublasStatus_t submit_op(struct libcall *call, cublasHandle_t handle, struct vector_op op,
                                enum element scalar_type, const void *alpha)
{
    take_handle(call, handle);
    if (op.scalar_count && op.n > 0)
        op.scalars[0] = libcall_scalar(call, scalar_type, alpha);
    return vector_op_submit(call, handle, &op);
}

static struct vector_op over_pair(int64_t n, enum element type, const void *x, int64_t incx,
                                  enum access x_access, const void *y, int64_t incy,
                                  enum access y_access)
{
    return (struct vector_op){.n = n,
                              .vector_count = 2,
                              .vectors = {{x, type, incx, x_access}, {y, type, incy, y_access}}};
}

/* In BLAS, a routine on one vector treats it as empty unless its increment is positive. */
static struct vector_op over_one(int64_t n, enum element type, const void *x, int64_t incx,
                                 enum access access)
{
    return (struct vector_op){
        .n = incx > 0 ? n : 0, .vector_count = 1, .vectors = {{x, type, incx, access}}};
}

static struct partial_result copy(const struct vector_chunk *chunk)
{
    memmove(chunk->y, chunk->x, chunk->n * element_size(chunk->type));
    return nothing;
}

static struct partial_result swap(const struct vector_chunk *chunk)
{
    char *x = chunk->x, *y = chunk->y, held[256];
    for (size_t left = chunk->n * element_size(chunk->type), some; left;
         left -= some, x += some, y += some) {
        some = MIN(left, sizeof held);
        memcpy(held, x, some);
        memmove(x, y, some);
        memcpy(y, held, some);
    }
    return nothing;
}

cublasStatus_t blas_copy_or_swap_ex(const struct blas_overload *overload, cublasHandle_t handle,
                                    int64_t n, const void *x, int x_type, int64_t incx, void *y,
                                    int y_type, int64_t incy)
{
    struct libcall call = libcall_begin(&face_codes, overload->name);
    libcall_require_supported(&call, element_size(x_type) && y_type == x_type);
    struct vector_op op =
        over_pair(n, x_type, x, incx, overload->swaps ? ACCESS_UPDATE : ACCESS_READ, y, incy,
                  overload->swaps ? ACCESS_UPDATE : ACCESS_WRITE);
    op.as_stored = true;
    op.work = overload->swaps ? swap : copy;
    return submit_op(&call, handle, op, 0, NULL);
}

cublasStatus_t blas_copy_or_swap(const struct blas_overload *overload, cublasHandle_t handle,
                                 int64_t n, const void *x, int64_t incx, void *y, int64_t incy)
{
    return blas_copy_or_swap_ex(overload, handle, n, x, overload->type, incx, y, overload->type,
                                incy);
}

static struct partial_result scale(const struct vector_chunk *whole)
{
    number alpha = whole->scalars[0];
    struct vector_chunk chunk = cimag(alpha) == 0 ? real_view(*whole) : *whole;
    if (alpha == 0) { /* OpenBLAS would store zeros, but cuBLAS keeps NaNs */
        for (int i = 0; i < chunk.n; i++)
            if (chunk.type == ELEMENT_S)
                ((float *)chunk.x)[i] *= (float)creal(alpha);
            else
                ((double *)chunk.x)[i] *= creal(alpha);
        return nothing;
    }
    struct any_element factor = element_of(chunk.type, alpha);
    BLAS(chunk.type, "scal", &chunk.n, &factor, chunk.x, INT(1));
    return nothing;
}

cublasStatus_t blas_scal_ex(const struct blas_overload *overload, cublasHandle_t handle, int64_t n,
                            const void *alpha, int alpha_type, void *x, int x_type, int64_t incx,
                            int compute)
{
    struct libcall call = begin_with_types(
        overload, x_type,
        compute == (int)element_blas_type(x_type) &&
            (alpha_type == compute || alpha_type == (int)element_real_type(compute)));
    struct vector_op op = over_one(n, x_type, x, incx, ACCESS_UPDATE);
    op.scalar_count = 1;
    op.work = scale;
    return submit_op(&call, handle, op, alpha_type, alpha);
}

cublasStatus_t blas_scal(const struct blas_overload *overload, cublasHandle_t handle, int64_t n,
                         const void *alpha, void *x, int64_t incx)
{
    return blas_scal_ex(overload, handle, n, alpha, overload->scalar_type, x, overload->type, incx,
                        overload->type);
}

static struct partial_result add_multiple(const struct vector_chunk *chunk)
{
    struct any_element alpha = element_of(chunk->type, chunk->scalars[0]);
    BLAS(chunk->type, "axpy", &chunk->n, &alpha, chunk->x, INT(1), chunk->y, INT(1));
    return nothing;
}

cublasStatus_t blas_axpy_ex(const struct blas_overload *overload, cublasHandle_t handle, int64_t n,
                            const void *alpha, int alpha_type, const void *x, int x_type,
                            int64_t incx, void *y, int y_type, int64_t incy, int compute)
{
    struct libcall call = begin_with_types(
        overload, x_type,
        y_type == x_type && compute == (int)element_blas_type(x_type) && alpha_type == compute);
    struct vector_op op = over_pair(n, x_type, x, incx, ACCESS_READ, y, incy, ACCESS_UPDATE);
    op.scalar_count = 1;
    op.work = add_multiple;
    return submit_op(&call, handle, op, alpha_type, alpha);
}

cublasStatus_t blas_axpy(const struct blas_overload *overload, cublasHandle_t handle, int64_t n,
                         const void *alpha, const void *x, int64_t incx, void *y, int64_t incy)
{
    const enum element type = overload->type;
    return blas_axpy_ex(overload, handle, n, alpha, type, x, type, incx, y, type, incy, type);
}

/* The type of a Fortran function of one or two vectors. */
#define FUNCTION_RETURNING(result) \
    result (*)(const int *, const void *, const int *, const void *, const int *)

/* Calls such a function, whose result has the given type. */
static number call_for_result(void *function, enum element type, const struct vector_chunk *chunk)
{
    const int *n = &chunk->n, *step = INT(1);
    const void *x = chunk->x, *y = chunk->y;
    switch (type) {
    case ELEMENT_S: return ((FUNCTION_RETURNING(float))function)(n, x, step, y, step);
    case ELEMENT_D: return ((FUNCTION_RETURNING(double))function)(n, x, step, y, step);
    case ELEMENT_C: return ((FUNCTION_RETURNING(float complex))function)(n, x, step, y, step);
    default: return ((FUNCTION_RETURNING(double complex))function)(n, x, step, y, step);
    }
}

static number evaluate(void *function, enum element type, const struct vector_chunk *chunk)
{
    openblas_enter();
    number result = call_for_result(function, type, chunk);
    openblas_leave();
    return result;
}

static struct partial_result dot(const struct vector_chunk *chunk)
{
    return (struct partial_result){
        .value = evaluate(openblas_find(chunk->type, "dot/dotu"), chunk->type, chunk)};
}

static struct partial_result dot_conjugated(const struct vector_chunk *chunk)
{
    return (struct partial_result){
        .value = evaluate(openblas_find(chunk->type, "dot/dotc"), chunk->type, chunk)};
}

static void add_partial(struct partial_result *total, struct partial_result next)
{
    total->value += next.value;
}

cublasStatus_t blas_dot_ex(const struct blas_overload *overload, cublasHandle_t handle, int64_t n,
                           const void *x, int x_type, int64_t incx, const void *y, int y_type,
                           int64_t incy, void *result, int result_type, int compute)
{
    struct libcall call =
        begin_with_types(overload, x_type,
                         y_type == x_type && compute == (int)element_blas_type(x_type) &&
                             (result_type == x_type || result_type == compute));
    struct vector_op op = over_pair(n, x_type, x, incx, ACCESS_READ, y, incy, ACCESS_READ);
    op.work = overload->conjugates ? dot_conjugated : dot;
    op.combine = add_partial;
    op.result = result;
    op.result_type = result_type;
    return submit_op(&call, handle, op, 0, NULL);
}

cublasStatus_t blas_dot(const struct blas_overload *overload, cublasHandle_t handle, int64_t n,
                        const void *x, int64_t incx, const void *y, int64_t incy, void *result)
{
    const enum element type = overload->type;
    return blas_dot_ex(overload, handle, n, x, type, incx, y, type, incy, result, type, type);
}

static struct partial_result sum_magnitudes(const struct vector_chunk *whole)
{
    struct vector_chunk chunk = real_view(*whole);
    return (struct partial_result){
        .value = evaluate(openblas_find(chunk.type, "asum"), chunk.type, &chunk)};
}

static struct partial_result find_length(const struct vector_chunk *whole)
{
    struct vector_chunk chunk = real_view(*whole);
    return (struct partial_result){
        .value = evaluate(openblas_find(chunk.type, "nrm2"), chunk.type, &chunk)};
}

static void add_length(struct partial_result *total, struct partial_result next)
{
    /* hypot() would let an infinity hide a NaN. */
    double a = creal(total->value), b = creal(next.value);
    total->value = isunordered(a, b) ? NAN : hypot(a, b);
}

cublasStatus_t blas_norm_ex(const struct blas_overload *overload, cublasHandle_t handle, int64_t n,
                            const void *x, int x_type, int64_t incx, void *result, int result_type,
                            int compute)
{
    struct libcall call = begin_with_types(overload, x_type,
                                           is_vector_type(compute) &&
                                               element_real_type(compute) ==
                                                   element_real_type(element_blas_type(x_type)) &&
                                               (result_type == (int)element_real_type(x_type) ||
                                                result_type == (int)element_real_type(compute)));
    struct vector_op op = over_one(n, x_type, x, incx, ACCESS_READ);
    op.work = overload->euclidean ? find_length : sum_magnitudes;
    op.combine = overload->euclidean ? add_length : add_partial;
    op.result = result;
    op.result_type = result_type;
    return submit_op(&call, handle, op, 0, NULL);
}

cublasStatus_t blas_norm(const struct blas_overload *overload, cublasHandle_t handle, int64_t n,
                         const void *x, int64_t incx, void *result)
{
    return blas_norm_ex(overload, handle, n, x, overload->type, incx, result,
                        element_real_type(overload->type), overload->type);
}

/* A NaN loses to any number, so that it cannot hide the rest of its chunk. */
static inline bool beats(double next, double best)
{
    return next > best || (isnan(best) && !isnan(next));
}

/* Finds the first element for which `sign` times the magnitude is greatest. */
static inline struct partial_result find_extreme(const struct vector_chunk *chunk, double sign)
{
    struct partial_result best = {0};
    const float *floats = chunk->x;
    const double *doubles = chunk->x;
    for (int i = 0; i < chunk->n; i++) {
        double magnitude = chunk->type == ELEMENT_S   ? fabsf(floats[i])
                           : chunk->type == ELEMENT_D ? fabs(doubles[i])
                           : chunk->type == ELEMENT_C
                               ? fabsf(floats[2 * i]) + fabsf(floats[2 * i + 1])
                               : fabs(doubles[2 * i]) + fabs(doubles[2 * i + 1]);
        if (!i || beats(sign * magnitude, creal(best.value)))
            best = (struct partial_result){sign * magnitude, i + 1};
    }
    return best;
}

static struct partial_result find_greatest(const struct vector_chunk *chunk)
{
    return find_extreme(chunk, 1);
}

static struct partial_result find_least(const struct vector_chunk *chunk)
{
    return find_extreme(chunk, -1);
}

static void keep_extreme(struct partial_result *total, struct partial_result next)
{
    if (beats(creal(next.value), creal(total->value)))
        *total = next;
}

cublasStatus_t blas_iamax_ex(const struct blas_overload *overload, cublasHandle_t handle, int64_t n,
                             const void *x, int x_type, int64_t incx, void *result)
{
    struct libcall call = begin_with_types(overload, x_type, true);
    struct vector_op op = over_one(n, x_type, x, incx, ACCESS_READ);
    op.work = overload->finds_maximum ? find_greatest : find_least;
    op.combine = keep_extreme;
    op.result = result;
    op.index_size = overload->index_bytes;
    return submit_op(&call, handle, op, 0, NULL);
}

cublasStatus_t blas_iamax(const struct blas_overload *overload, cublasHandle_t handle, int64_t n,
                          const void *x, int64_t incx, void *result)
{
    return blas_iamax_ex(overload, handle, n, x, overload->type, incx, result);
}

static struct partial_result rotate(const struct vector_chunk *whole)
{
    struct vector_chunk chunk = cimag(whole->scalars[1]) == 0 ? real_view(*whole) : *whole;
    struct any_element cosine = element_of(element_real_type(chunk.type), chunk.scalars[0]);
    struct any_element sine = element_of(chunk.type, chunk.scalars[1]);
    BLAS(chunk.type, "rot", &chunk.n, chunk.x, INT(1), chunk.y, INT(1), &cosine, &sine);
    return nothing;
}

cublasStatus_t blas_rot_ex(const struct blas_overload *overload, cublasHandle_t handle, int64_t n,
                           void *x, int x_type, int64_t incx, void *y, int y_type, int64_t incy,
                           const void *cosine, const void *sine, int sine_type, int compute)
{
    struct libcall call = begin_call(overload, handle);
    libcall_require_supported(
        &call, is_vector_type(x_type) && y_type == x_type &&
                   compute == (int)element_blas_type(x_type) &&
                   (sine_type == x_type || sine_type == (int)element_real_type(compute)));
    struct vector_op op = over_pair(n, x_type, x, incx, ACCESS_UPDATE, y, incy, ACCESS_UPDATE);
    op.work = rotate;
    op.scalar_count = 2;
    op.scalars[0] = libcall_scalar(&call, element_real_type(sine_type), cosine);
    op.scalars[1] = libcall_scalar(&call, sine_type, sine);
    return vector_op_submit(&call, handle, &op);
}

cublasStatus_t blas_rot(const struct blas_overload *overload, cublasHandle_t handle, int64_t n,
                        void *x, int64_t incx, void *y, int64_t incy, const void *cosine,
                        const void *sine)
{
    return blas_rot_ex(overload, handle, n, x, overload->type, incx, y, overload->type, incy,
                       cosine, sine, overload->scalar_type, overload->type);
}

static struct partial_result rotate_modified(const struct vector_chunk *chunk)
{
    double parameters[ROTM_PARAMETERS];
    elements_convert(parameters, chunk->type, chunk->scalars, ELEMENT_Z, ROTM_PARAMETERS);
    BLAS(chunk->type, "rotm", &chunk->n, chunk->x, INT(1), chunk->y, INT(1), parameters);
    return nothing;
}

cublasStatus_t blas_rotm_ex(const struct blas_overload *overload, cublasHandle_t handle, int64_t n,
                            void *x, int x_type, int64_t incx, void *y, int y_type, int64_t incy,
                            const void *parameters, int parameter_type, int compute)
{
    struct libcall call = begin_call(overload, handle);
    libcall_require_supported(&call, is_vector_type(x_type) && !element_is_complex(x_type) &&
                                         y_type == x_type &&
                                         compute == (int)element_blas_type(x_type) &&
                                         (parameter_type == x_type || parameter_type == compute));
    struct vector_op op = over_pair(n, x_type, x, incx, ACCESS_UPDATE, y, incy, ACCESS_UPDATE);
    op.work = rotate_modified;
    op.scalar_count = ROTM_PARAMETERS;
    for (int i = 0; i < ROTM_PARAMETERS; i++)
        op.scalars[i] =
            libcall_scalar(&call, parameter_type, element_at(parameter_type, parameters, i));
    return vector_op_submit(&call, handle, &op);
}

cublasStatus_t blas_rotm(const struct blas_overload *overload, cublasHandle_t handle, int64_t n,
                         void *x, int64_t incx, void *y, int64_t incy, const void *parameters)
{
    const enum element type = overload->type;
    return blas_rotm_ex(overload, handle, n, x, type, incx, y, type, incy, parameters, type, type);
}
