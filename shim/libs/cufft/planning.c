/* cuFFT's planning calls. Each way to describe a transform (1d, 2d, 3d, Many, Xt) is reduced to one
 * description, from which a plan is made or the size of its work area is given. */
#include "base/run/verdict.h"
#include "shim/libs/cufft/plan.h"

struct side_description {
    enum element type;
    long long embedding[MAX_RANK], stride, distance;
};

struct plan_description {
    cufftResult error; /* set if the arguments could not be put in this form */
    int rank;
    long long lengths[MAX_RANK], batch;
    bool embedded; /* otherwise both sides are packed */
    struct side_description in, out;
};

/* Descriptions from arguments. */

static struct plan_description basic(cufftType type, long long batch, int rank, int x, int y, int z)
{
    struct plan_description description = {.rank = rank, .lengths = {x, y, z}, .batch = batch};
    if (!elements_of_type(type, &description.in.type, &description.out.type))
        description.error = CUFFT_INVALID_TYPE;
    return description;
}

/* The advanced layout, whose numbers come as ints or as long longs. */
#define LAYOUT_PARAMETERS(integer)                                                            \
    int rank, integer *n, integer *inembed, integer istride, integer idist, integer *onembed, \
        integer ostride, integer odist

static struct plan_description many_64(LAYOUT_PARAMETERS(long long), cufftType type,
                                       long long batch)
{
    if (!n || rank < 1 || rank > MAX_RANK)
        return (struct plan_description){.error = CUFFT_INVALID_VALUE};
    struct plan_description description = basic(type, batch, rank, 0, 0, 0);
    description.embedded = inembed && onembed;
    description.in.stride = istride;
    description.in.distance = idist;
    description.out.stride = ostride;
    description.out.distance = odist;
    memcpy(description.lengths, n, rank * sizeof *n);
    if (description.embedded) {
        memcpy(description.in.embedding, inembed, rank * sizeof *inembed);
        memcpy(description.out.embedding, onembed, rank * sizeof *onembed);
    }
    return description;
}

static long long *widened(long long wide[MAX_RANK], const int *narrow, int rank)
{
    for (int i = 0; narrow && i < MIN(rank, MAX_RANK); i++)
        wide[i] = narrow[i];
    return narrow ? wide : NULL;
}

static struct plan_description many(LAYOUT_PARAMETERS(int), cufftType type, int batch)
{
    long long wide[3][MAX_RANK];
    return many_64(rank, widened(wide[0], n, rank), widened(wide[1], inembed, rank), istride, idist,
                   widened(wide[2], onembed, rank), ostride, odist, type, batch);
}

static bool is_complex(cudaDataType type)
{
    return type == CUDA_C_32F || type == CUDA_C_64F || type == CUDA_C_16F || type == CUDA_C_16BF;
}

/* Applies the data types of a cufftXt call. nvmath-python gives the input's type as the type of the
 * execution, also when it is real. */
static struct plan_description retyped(struct plan_description description, cudaDataType in,
                                       cudaDataType out, cudaDataType execution)
{
    if (execution == in && !is_complex(in))
        execution = out;
    bool known = is_complex(execution);
    cudaDataType real =
        known ? (cudaDataType)element_real_type((enum element)execution) : execution;
    if (!known || !((in == execution && (out == execution || out == real)) ||
                    (in == real && out == execution)))
        description.error = description.error ?: CUFFT_INVALID_TYPE;
    description.in.type = (enum element)in;
    description.out.type = (enum element)out;
    return description;
}

/* Transforms from descriptions. */

static cufftResult embed(const struct side_description *side, unsigned rank,
                         struct fft_layout *layout)
{
    REQUIRE(side->stride > 0 && side->distance >= 0);
    layout->strides[0] = (size_t)side->distance;
    layout->strides[rank] = (size_t)side->stride;
    for (unsigned axis = rank - 1; axis > 0; axis--) {
        REQUIRE(side->embedding[axis] > 0);
        REQUIRE_OR(CUFFT_INVALID_SIZE,
                   !__builtin_mul_overflow(layout->strides[axis + 1], side->embedding[axis],
                                           &layout->strides[axis]));
    }
    return CUFFT_SUCCESS;
}

/* We do not need these limits, but a program that exceeds them would fail on a GPU. */
static cufftResult check_half_precision(const struct fft_transform *transform)
{
    for (unsigned axis = 1; axis <= transform->rank; axis++)
        REQUIRE_OR(CUFFT_INVALID_SIZE, __builtin_popcountl(transform->shape[axis]) == 1);
    const struct fft_layout *real =
        element_is_complex(transform->in.type) ? &transform->out : &transform->in;
    REQUIRE_OR(NVIDIA_REFUSES_TOO(CUFFT_NOT_SUPPORTED),
               element_is_complex(real->type) || real->strides[transform->rank] == 1);
    return CUFFT_SUCCESS;
}

static cufftResult interpret(const struct plan_description *description,
                             struct fft_transform *transform)
{
    const size_t max_elements = (size_t)1 << 56; /* so that no packed size overflows */
    TRY(description->error);
    unsigned rank = (unsigned)description->rank;
    *transform = (struct fft_transform){rank, .in.type = description->in.type,
                                        .out.type = description->out.type};
    size_t elements = 1;
    for (unsigned axis = 0; axis < FFT_AXES; axis++) {
        long long length = !axis          ? description->batch
                           : axis <= rank ? description->lengths[axis - 1]
                                          : 1;
        REQUIRE_OR(CUFFT_INVALID_SIZE, length > 0 && (size_t)length <= max_elements / elements);
        elements *= transform->shape[axis] = (size_t)length;
    }

    if (description->embedded) {
        TRY(embed(&description->in, rank, &transform->in));
        TRY(embed(&description->out, rank, &transform->out));
        REQUIRE_OR(CUFFT_INVALID_SIZE, transform_bytes(transform, &transform->in) &&
                                           transform_bytes(transform, &transform->out));
    } else {
        transform_pack(transform);
    }
    bool narrow = transform->in.type != element_blas_type(transform->in.type);
    return narrow ? check_half_precision(transform) : CUFFT_SUCCESS;
}

/* Rejects the transforms that cuFFT cannot divide among several GPUs. */
static cufftResult check_for_several_gpus(struct fft_transform *transform)
{
    struct fft_transform packed = *transform;
    transform_pack(&packed);
    for (unsigned axis = transform->shape[0] == 1; axis <= transform->rank; axis++)
        REQUIRE_OR(NVIDIA_REFUSES_TOO(CUFFT_NOT_SUPPORTED),
                   transform->in.strides[axis] == packed.in.strides[axis] &&
                       transform->out.strides[axis] == packed.out.strides[axis]);
    *transform = packed;
    REQUIRE_OR(NVIDIA_REFUSES_TOO(CUFFT_NOT_SUPPORTED),
               transform->in.type == element_blas_type(transform->in.type));
    REQUIRE_OR(NVIDIA_REFUSES_TOO(CUFFT_NOT_SUPPORTED),
               transform->shape[0] > 1 || transform->rank > 1 || !transform_is_real(transform));
    return CUFFT_SUCCESS;
}

/* What can be done with a description. */

static cufftResult get_work_sizes(const struct fft_plan *plan, size_t *sizes)
{
    REQUIRE(sizes);
    for (unsigned i = 0; i < MAX(plan->gpu_count, 1); i++)
        sizes[i] = plan->work_size;
    return CUFFT_SUCCESS;
}

static cufftResult apply_description(struct fft_plan *plan,
                                     const struct plan_description *description)
{
    TRY(interpret(description, &plan->transform));
    double elements = 1;
    for (unsigned axis = 0; axis < FFT_AXES; axis++)
        elements *= (double)plan->transform.shape[axis];
    plan->work_size = workspace_size_for(elements);
    plan->needs_work_areas = plan->may_not_allocate;
    return plan->gpu_count ? check_for_several_gpus(&plan->transform) : CUFFT_SUCCESS;
}

static cufftResult estimate(struct plan_description description, size_t *size)
{
    struct fft_plan plan = {0};
    return apply_description(&plan, &description) ?: get_work_sizes(&plan, size);
}

static cufftResult get_size(cufftHandle handle, struct plan_description description, size_t *sizes)
{
    struct fft_plan plan;
    REQUIRE_OR(CUFFT_INVALID_PLAN, plan_get(handle, &plan));
    return apply_description(&plan, &description) ?: get_work_sizes(&plan, sizes);
}

static cufftResult make(cufftHandle handle, struct plan_description description, size_t *sizes)
{
    struct fft_plan plan;
    REQUIRE_OR(CUFFT_INVALID_PLAN, plan_get(handle, &plan) && !plan_is_made(&plan));
    TRY(apply_description(&plan, &description));
    REQUIRE_OR(CUFFT_SETUP_FAILED, transform_load());
    if (sizes)
        get_work_sizes(&plan, sizes);
    return plan_put(&plan);
}

static cufftResult create(cufftHandle *handle, struct plan_description description)
{
    REQUIRE(handle);
    cufftHandle created = CUFFT_PLAN_NULL;
    cufftResult error = fft_cufftCreate(&created) ?: make(created, description, NULL);
    if (error)
        fft_cufftDestroy(created);
    else
        *handle = created;
    return error;
}

/* The entry points. */

cufftResult fft_cufftGetSize(cufftHandle handle, size_t *sizes)
{
    struct fft_plan plan;
    REQUIRE_OR(CUFFT_INVALID_PLAN, plan_get(handle, &plan) && plan_is_made(&plan));
    return get_work_sizes(&plan, sizes);
}

/* Defines the four calls that take one form of description. The remaining arguments are the
 * parameters of that form. */
#define DEFINE_FORM(form, description, ...)                                             \
    cufftResult fft_cufftPlan##form(cufftHandle *handle, __VA_ARGS__)                   \
    {                                                                                   \
        return create(handle, description);                                             \
    }                                                                                   \
    cufftResult fft_cufftMakePlan##form(cufftHandle handle, __VA_ARGS__, size_t *sizes) \
    {                                                                                   \
        return make(handle, description, sizes);                                        \
    }                                                                                   \
    cufftResult fft_cufftGetSize##form(cufftHandle handle, __VA_ARGS__, size_t *sizes)  \
    {                                                                                   \
        return get_size(handle, description, sizes);                                    \
    }                                                                                   \
    cufftResult fft_cufftEstimate##form(__VA_ARGS__, size_t *size)                      \
    {                                                                                   \
        return estimate(description, size);                                             \
    }
DEFINE_FORM(1d, basic(type, batch, 1, x, 0, 0), int x, cufftType type, int batch)
DEFINE_FORM(2d, basic(type, 1, 2, x, y, 0), int x, int y, cufftType type)
DEFINE_FORM(3d, basic(type, 1, 3, x, y, z), int x, int y, int z, cufftType type)
DEFINE_FORM(Many, many(rank, n, inembed, istride, idist, onembed, ostride, odist, type, batch),
            LAYOUT_PARAMETERS(int), cufftType type, int batch)

cufftResult fft_cufftMakePlanMany64(cufftHandle handle, LAYOUT_PARAMETERS(long long),
                                    cufftType type, long long batch, size_t *sizes)
{
    return make(handle,
                many_64(rank, n, inembed, istride, idist, onembed, ostride, odist, type, batch),
                sizes);
}

cufftResult fft_cufftGetSizeMany64(cufftHandle handle, LAYOUT_PARAMETERS(long long), cufftType type,
                                   long long batch, size_t *sizes)
{
    return get_size(handle,
                    many_64(rank, n, inembed, istride, idist, onembed, ostride, odist, type, batch),
                    sizes);
}

cufftResult fft_cufftXtMakePlanMany(cufftHandle handle, int rank, long long *n, long long *inembed,
                                    long long istride, long long idist, cudaDataType in,
                                    long long *onembed, long long ostride, long long odist,
                                    cudaDataType out, long long batch, size_t *sizes,
                                    cudaDataType execution)
{
    return make(handle,
                retyped(many_64(rank, n, inembed, istride, idist, onembed, ostride, odist,
                                CUFFT_C2C, batch),
                        in, out, execution),
                sizes);
}

cufftResult fft_cufftXtGetSizeMany(cufftHandle handle, int rank, long long *n, long long *inembed,
                                   long long istride, long long idist, cudaDataType in,
                                   long long *onembed, long long ostride, long long odist,
                                   cudaDataType out, long long batch, size_t *sizes,
                                   cudaDataType execution)
{
    return get_size(handle,
                    retyped(many_64(rank, n, inembed, istride, idist, onembed, ostride, odist,
                                    CUFFT_C2C, batch),
                            in, out, execution),
                    sizes);
}
