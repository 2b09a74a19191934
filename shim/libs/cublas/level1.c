/* Level 1. Each routine is written once, in its `Ex` form. */
#include <complex.h>
#include <math.h>

#include "shim/libs/backend/blas.h"
#include "shim/libs/cublas/vector_op.h"

static const struct partial nothing;

static bool is_vector_type(enum element type)
{
    return element_size(type) &&
           (type == ELEMENT_F16 || type == ELEMENT_BF16 || element_native(type) == type);
}

/* The types of all operands must be those that follow from the vectors'. */
#define REQUIRE_TYPES(type, others_agree) REQUIRE_SUPPORTED(is_vector_type(type) && (others_agree))

/* As real numbers, of which a complex chunk has twice as many. */
static struct chunk real_view(struct chunk chunk)
{
    chunk.n <<= element_is_complex(chunk.type);
    chunk.type = element_part(chunk.type);
    return chunk;
}

static cublasStatus_t start(const char *name, cublasHandle_t handle, struct sweep sweep,
                            enum element scalar_type, const void *alpha)
{
    struct caller caller;
    TRY(caller_of(handle, &caller));
    if (sweep.scalar_count && sweep.n > 0)
        TRY(take_scalar(&caller, &sweep.scalars[0], scalar_type, alpha));
    return sweep_submit(name, &caller, &sweep);
}

static struct sweep over_pair(int64_t n, enum element type, const void *x, int64_t incx,
                              enum access x_access, const void *y, int64_t incy,
                              enum access y_access)
{
    return (struct sweep){.n = n,
                          .vector_count = 2,
                          .vectors = {{x, type, incx, x_access}, {y, type, incy, y_access}}};
}

/* The routines on one vector take it for empty unless its increment is positive. */
static struct sweep over_one(int64_t n, enum element type, const void *x, int64_t incx,
                             enum access access)
{
    return (struct sweep){
        .n = incx > 0 ? n : 0, .vector_count = 1, .vectors = {{x, type, incx, access}}};
}

static struct partial copy(const struct chunk *chunk)
{
    memmove(chunk->y, chunk->x, chunk->n * element_size(chunk->type));
    return nothing;
}

static struct partial swap(const struct chunk *chunk)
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

cublasStatus_t blas_move_ex(const char *name, bool swaps, cublasHandle_t handle, int64_t n,
                            const void *x, int x_type, int64_t incx, void *y, int y_type,
                            int64_t incy)
{
    REQUIRE_SUPPORTED(element_size(x_type) && y_type == x_type);
    struct sweep sweep = over_pair(n, x_type, x, incx, swaps ? ACCESS_UPDATE : ACCESS_READ, y, incy,
                                   swaps ? ACCESS_UPDATE : ACCESS_WRITE);
    sweep.as_stored = true;
    sweep.work = swaps ? swap : copy;
    return start(name, handle, sweep, 0, NULL);
}

cublasStatus_t blas_move(const char *name, enum element type, bool swaps, cublasHandle_t handle,
                         int64_t n, const void *x, int64_t incx, void *y, int64_t incy)
{
    return blas_move_ex(name, swaps, handle, n, x, type, incx, y, type, incy);
}

static struct partial scale(const struct chunk *whole)
{
    number alpha = whole->scalars[0];
    struct chunk chunk = cimag(alpha) == 0 ? real_view(*whole) : *whole;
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

cublasStatus_t blas_scal_ex(const char *name, cublasHandle_t handle, int64_t n, const void *alpha,
                            int alpha_type, void *x, int x_type, int64_t incx, int compute)
{
    REQUIRE_TYPES(x_type, compute == (int)element_native(x_type) &&
                              (alpha_type == compute || alpha_type == (int)element_part(compute)));
    struct sweep sweep = over_one(n, x_type, x, incx, ACCESS_UPDATE);
    sweep.scalar_count = 1;
    sweep.work = scale;
    return start(name, handle, sweep, alpha_type, alpha);
}

cublasStatus_t blas_scal(const char *name, enum element type, enum element alpha_type,
                         cublasHandle_t handle, int64_t n, const void *alpha, void *x, int64_t incx)
{
    return blas_scal_ex(name, handle, n, alpha, alpha_type, x, type, incx, type);
}

static struct partial add_multiple(const struct chunk *chunk)
{
    struct any_element alpha = element_of(chunk->type, chunk->scalars[0]);
    BLAS(chunk->type, "axpy", &chunk->n, &alpha, chunk->x, INT(1), chunk->y, INT(1));
    return nothing;
}

cublasStatus_t blas_axpy_ex(const char *name, cublasHandle_t handle, int64_t n, const void *alpha,
                            int alpha_type, const void *x, int x_type, int64_t incx, void *y,
                            int y_type, int64_t incy, int compute)
{
    REQUIRE_TYPES(x_type, y_type == x_type && compute == (int)element_native(x_type) &&
                              alpha_type == compute);
    struct sweep sweep = over_pair(n, x_type, x, incx, ACCESS_READ, y, incy, ACCESS_UPDATE);
    sweep.scalar_count = 1;
    sweep.work = add_multiple;
    return start(name, handle, sweep, alpha_type, alpha);
}

cublasStatus_t blas_axpy(const char *name, enum element type, cublasHandle_t handle, int64_t n,
                         const void *alpha, const void *x, int64_t incx, void *y, int64_t incy)
{
    return blas_axpy_ex(name, handle, n, alpha, type, x, type, incx, y, type, incy, type);
}

/* Calls a Fortran function of one or two vectors, whose result has the given type. */
static number call_for_result(void *function, enum element type, const struct chunk *chunk)
{
#define RETURNING(result)                                                                     \
    ((result(*)(const int *, const void *, const int *, const void *, const int *))function)( \
        &chunk->n, chunk->x, INT(1), chunk->y, INT(1))
    switch (type) {
    case ELEMENT_S: return RETURNING(float);
    case ELEMENT_D: return RETURNING(double);
    case ELEMENT_C: return RETURNING(float complex);
    default: return RETURNING(double complex);
    }
}

static number evaluate(void *function, enum element type, const struct chunk *chunk)
{
    blas_enter();
    number result = call_for_result(function, type, chunk);
    blas_leave();
    return result;
}

static struct partial dot(const struct chunk *chunk)
{
    return (struct partial){.value =
                                evaluate(blas_find(chunk->type, "dot/dotu"), chunk->type, chunk)};
}

static struct partial dot_conjugated(const struct chunk *chunk)
{
    return (struct partial){.value =
                                evaluate(blas_find(chunk->type, "dot/dotc"), chunk->type, chunk)};
}

static void add_partial(struct partial *total, struct partial next)
{
    total->value += next.value;
}

cublasStatus_t blas_dot_ex(const char *name, bool conjugates, cublasHandle_t handle, int64_t n,
                           const void *x, int x_type, int64_t incx, const void *y, int y_type,
                           int64_t incy, void *result, int result_type, int compute)
{
    REQUIRE_TYPES(x_type, y_type == x_type && compute == (int)element_native(x_type) &&
                              (result_type == x_type || result_type == compute));
    struct sweep sweep = over_pair(n, x_type, x, incx, ACCESS_READ, y, incy, ACCESS_READ);
    sweep.work = conjugates ? dot_conjugated : dot;
    sweep.combine = add_partial;
    sweep.result = result;
    sweep.result_type = result_type;
    return start(name, handle, sweep, 0, NULL);
}

cublasStatus_t blas_dot(const char *name, enum element type, bool conjugates, cublasHandle_t handle,
                        int64_t n, const void *x, int64_t incx, const void *y, int64_t incy,
                        void *result)
{
    return blas_dot_ex(name, conjugates, handle, n, x, type, incx, y, type, incy, result, type,
                       type);
}

static struct partial sum_magnitudes(const struct chunk *whole)
{
    struct chunk chunk = real_view(*whole);
    return (struct partial){.value = evaluate(blas_find(chunk.type, "asum"), chunk.type, &chunk)};
}

static struct partial find_length(const struct chunk *whole)
{
    struct chunk chunk = real_view(*whole);
    return (struct partial){.value = evaluate(blas_find(chunk.type, "nrm2"), chunk.type, &chunk)};
}

static void add_length(struct partial *total, struct partial next)
{
    /* hypot() would let an infinity hide a NaN. */
    double a = creal(total->value), b = creal(next.value);
    total->value = isunordered(a, b) ? NAN : hypot(a, b);
}

cublasStatus_t blas_norm_ex(const char *name, bool euclidean, cublasHandle_t handle, int64_t n,
                            const void *x, int x_type, int64_t incx, void *result, int result_type,
                            int compute)
{
    REQUIRE_TYPES(x_type, is_vector_type(compute) &&
                              element_part(compute) == element_part(element_native(x_type)) &&
                              (result_type == (int)element_part(x_type) ||
                               result_type == (int)element_part(compute)));
    struct sweep sweep = over_one(n, x_type, x, incx, ACCESS_READ);
    sweep.work = euclidean ? find_length : sum_magnitudes;
    sweep.combine = euclidean ? add_length : add_partial;
    sweep.result = result;
    sweep.result_type = result_type;
    return start(name, handle, sweep, 0, NULL);
}

cublasStatus_t blas_norm(const char *name, enum element type, bool euclidean, cublasHandle_t handle,
                         int64_t n, const void *x, int64_t incx, void *result)
{
    return blas_norm_ex(name, euclidean, handle, n, x, type, incx, result, element_part(type),
                        type);
}

/* A NaN loses to any number, so that it cannot hide the rest of its chunk. */
static inline bool beats(double next, double best)
{
    return next > best || (isnan(best) && !isnan(next));
}

/* The first of the greatest magnitudes, each times `sign`. */
static inline struct partial find_extreme(const struct chunk *chunk, double sign)
{
    struct partial best = {0};
    const float *floats = chunk->x;
    const double *doubles = chunk->x;
    for (int i = 0; i < chunk->n; i++) {
        double magnitude = chunk->type == ELEMENT_S   ? fabsf(floats[i])
                           : chunk->type == ELEMENT_D ? fabs(doubles[i])
                           : chunk->type == ELEMENT_C
                               ? fabsf(floats[2 * i]) + fabsf(floats[2 * i + 1])
                               : fabs(doubles[2 * i]) + fabs(doubles[2 * i + 1]);
        if (!i || beats(sign * magnitude, creal(best.value)))
            best = (struct partial){sign * magnitude, i + 1};
    }
    return best;
}

static struct partial find_greatest(const struct chunk *chunk)
{
    return find_extreme(chunk, 1);
}

static struct partial find_least(const struct chunk *chunk)
{
    return find_extreme(chunk, -1);
}

static void keep_extreme(struct partial *total, struct partial next)
{
    if (beats(creal(next.value), creal(total->value)))
        *total = next;
}

cublasStatus_t blas_extreme_ex(const char *name, bool greatest, size_t width, cublasHandle_t handle,
                               int64_t n, const void *x, int x_type, int64_t incx, void *result)
{
    REQUIRE_SUPPORTED(is_vector_type(x_type));
    struct sweep sweep = over_one(n, x_type, x, incx, ACCESS_READ);
    sweep.work = greatest ? find_greatest : find_least;
    sweep.combine = keep_extreme;
    sweep.result = result;
    sweep.place_size = width;
    return start(name, handle, sweep, 0, NULL);
}

cublasStatus_t blas_extreme(const char *name, enum element type, bool greatest, size_t width,
                            cublasHandle_t handle, int64_t n, const void *x, int64_t incx,
                            void *result)
{
    return blas_extreme_ex(name, greatest, width, handle, n, x, type, incx, result);
}

static struct partial rotate(const struct chunk *whole)
{
    struct chunk chunk = cimag(whole->scalars[1]) == 0 ? real_view(*whole) : *whole;
    struct any_element cosine = element_of(element_part(chunk.type), chunk.scalars[0]);
    struct any_element sine = element_of(chunk.type, chunk.scalars[1]);
    BLAS(chunk.type, "rot", &chunk.n, chunk.x, INT(1), chunk.y, INT(1), &cosine, &sine);
    return nothing;
}

cublasStatus_t blas_rot_ex(const char *name, cublasHandle_t handle, int64_t n, void *x, int x_type,
                           int64_t incx, void *y, int y_type, int64_t incy, const void *cosine,
                           const void *sine, int sine_type, int compute)
{
    struct caller caller;
    TRY(caller_of(handle, &caller));
    REQUIRE_TYPES(x_type, y_type == x_type && compute == (int)element_native(x_type) &&
                              (sine_type == x_type || sine_type == (int)element_part(compute)));
    struct sweep sweep = over_pair(n, x_type, x, incx, ACCESS_UPDATE, y, incy, ACCESS_UPDATE);
    sweep.work = rotate;
    sweep.scalar_count = 2;
    TRY(take_scalar(&caller, &sweep.scalars[0], element_part(sine_type), cosine));
    TRY(take_scalar(&caller, &sweep.scalars[1], sine_type, sine));
    return sweep_submit(name, &caller, &sweep);
}

cublasStatus_t blas_rot(const char *name, enum element type, enum element sine_type,
                        cublasHandle_t handle, int64_t n, void *x, int64_t incx, void *y,
                        int64_t incy, const void *cosine, const void *sine)
{
    return blas_rot_ex(name, handle, n, x, type, incx, y, type, incy, cosine, sine, sine_type,
                       type);
}

static struct partial rotate_modified(const struct chunk *chunk)
{
    double parameters[ROTM_PARAMETERS];
    elements_convert(parameters, chunk->type, chunk->scalars, ELEMENT_Z, ROTM_PARAMETERS);
    BLAS(chunk->type, "rotm", &chunk->n, chunk->x, INT(1), chunk->y, INT(1), parameters);
    return nothing;
}

cublasStatus_t blas_rotm_ex(const char *name, cublasHandle_t handle, int64_t n, void *x, int x_type,
                            int64_t incx, void *y, int y_type, int64_t incy, const void *parameters,
                            int parameter_type, int compute)
{
    struct caller caller;
    TRY(caller_of(handle, &caller));
    REQUIRE_TYPES(x_type, !element_is_complex(x_type) && y_type == x_type &&
                              compute == (int)element_native(x_type) &&
                              (parameter_type == x_type || parameter_type == compute));
    struct sweep sweep = over_pair(n, x_type, x, incx, ACCESS_UPDATE, y, incy, ACCESS_UPDATE);
    sweep.work = rotate_modified;
    sweep.scalar_count = ROTM_PARAMETERS;
    for (int i = 0; i < ROTM_PARAMETERS; i++)
        TRY(take_scalar(&caller, &sweep.scalars[i], parameter_type,
                        element_at(parameter_type, parameters, i)));
    return sweep_submit(name, &caller, &sweep);
}

cublasStatus_t blas_rotm(const char *name, enum element type, cublasHandle_t handle, int64_t n,
                         void *x, int64_t incx, void *y, int64_t incy, const void *parameters)
{
    return blas_rotm_ex(name, handle, n, x, type, incx, y, type, incy, parameters, type, type);
}
