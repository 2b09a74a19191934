/* The many ways to describe a transform, each of which can make a plan or ask for its size. */
#include "base/run/verdict.h"
#include "shim/libs/cufft/plan.h"

struct side_description {
    enum element type;
    long long embedding[MAX_RANK], stride, distance;
};

struct description {
    cufftResult problem; /* with what could not be put in these terms */
    int rank;
    long long lengths[MAX_RANK], batch;
    bool embedded; /* otherwise both sides are packed */
    struct side_description in, out;
};

/* Descriptions from arguments. */

static struct description basic(cufftType type, long long batch, int rank, int x, int y, int z)
{
    struct description description = {.rank = rank, .lengths = {x, y, z}, .batch = batch};
    if (!elements_of_type(type, &description.in.type, &description.out.type))
        description.problem = CUFFT_INVALID_TYPE;
    return description;
}

/* The advanced layout, whose numbers come as ints or as long longs. */
#define LAYOUT_PARAMETERS(integer)                                                            \
    int rank, integer *n, integer *inembed, integer istride, integer idist, integer *onembed, \
        integer ostride, integer odist
#define LAYOUT rank, n, inembed, istride, idist, onembed, ostride, odist

static struct description many_64(LAYOUT_PARAMETERS(long long), cufftType type, long long batch)
{
    if (!n || rank < 1 || rank > MAX_RANK)
        return (struct description){.problem = CUFFT_INVALID_VALUE};
    struct description description = basic(type, batch, rank, 0, 0, 0);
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

static struct description many(LAYOUT_PARAMETERS(int), cufftType type, int batch)
{
    long long wide[3][MAX_RANK];
    return many_64(rank, widened(wide[0], n, rank), widened(wide[1], inembed, rank), istride, idist,
                   widened(wide[2], onembed, rank), ostride, odist, type, batch);
}

static struct description retyped(struct description description, cudaDataType in, cudaDataType out,
                                  cudaDataType execution)
{
    bool known = execution == CUDA_C_32F || execution == CUDA_C_64F || execution == CUDA_C_16F ||
                 execution == CUDA_C_16BF;
    cudaDataType real = known ? (cudaDataType)element_part((enum element)execution) : execution;
    if (!known || !((in == execution && (out == execution || out == real)) ||
                    (in == real && out == execution)))
        description.problem = description.problem ?: CUFFT_INVALID_TYPE;
    description.in.type = (enum element)in;
    description.out.type = (enum element)out;
    return description;
}

/* Transforms from descriptions. */

static cufftResult embed(const struct side_description *side, unsigned rank, struct layout *layout)
{
    REQUIRE(side->stride > 0 && side->distance >= 0, CUFFT_INVALID_VALUE);
    layout->strides[0] = (size_t)side->distance;
    layout->strides[rank] = (size_t)side->stride;
    for (unsigned axis = rank - 1; axis > 0; axis--) {
        REQUIRE(side->embedding[axis] > 0, CUFFT_INVALID_VALUE);
        REQUIRE(!__builtin_mul_overflow(layout->strides[axis + 1], side->embedding[axis],
                                        &layout->strides[axis]),
                CUFFT_INVALID_SIZE);
    }
    return CUFFT_SUCCESS;
}

/* We could do without these limits, but a program that oversteps them would fail on a GPU. */
static cufftResult check_half_precision(const struct transform *transform)
{
    for (unsigned axis = 1; axis <= transform->rank; axis++)
        REQUIRE(__builtin_popcountl(transform->shape[axis]) == 1, CUFFT_INVALID_SIZE);
    const struct layout *real =
        element_is_complex(transform->in.type) ? &transform->out : &transform->in;
    REQUIRE(element_is_complex(real->type) || real->strides[transform->rank] == 1,
            NVIDIA_REFUSES_TOO(CUFFT_NOT_SUPPORTED));
    return CUFFT_SUCCESS;
}

static cufftResult interpret(const struct description *description, struct transform *transform)
{
    const size_t max_elements = (size_t)1 << 56; /* so that no packed size overflows */
    TRY(description->problem);
    unsigned rank = (unsigned)description->rank;
    *transform = (struct transform){rank, .in.type = description->in.type,
                                    .out.type = description->out.type};
    size_t elements = 1;
    for (unsigned axis = 0; axis < AXES; axis++) {
        long long length = !axis          ? description->batch
                           : axis <= rank ? description->lengths[axis - 1]
                                          : 1;
        REQUIRE(length > 0 && (size_t)length <= max_elements / elements, CUFFT_INVALID_SIZE);
        elements *= transform->shape[axis] = (size_t)length;
    }

    if (description->embedded) {
        TRY(embed(&description->in, rank, &transform->in));
        TRY(embed(&description->out, rank, &transform->out));
        REQUIRE(transform_bytes(transform, &transform->in) &&
                    transform_bytes(transform, &transform->out),
                CUFFT_INVALID_SIZE);
    } else {
        transform_pack(transform);
    }
    bool narrow = transform->in.type != element_native(transform->in.type);
    return narrow ? check_half_precision(transform) : CUFFT_SUCCESS;
}

/* What cuFFT cannot spread over several GPUs. */
static cufftResult check_for_several_gpus(struct transform *transform)
{
    struct transform packed = *transform;
    transform_pack(&packed);
    for (unsigned axis = transform->shape[0] == 1; axis <= transform->rank; axis++)
        REQUIRE(transform->in.strides[axis] == packed.in.strides[axis] &&
                    transform->out.strides[axis] == packed.out.strides[axis],
                NVIDIA_REFUSES_TOO(CUFFT_NOT_SUPPORTED));
    *transform = packed;
    REQUIRE(transform->in.type == element_native(transform->in.type),
            NVIDIA_REFUSES_TOO(CUFFT_NOT_SUPPORTED));
    REQUIRE(transform->shape[0] > 1 || transform->rank > 1 || !transform_is_real(transform),
            NVIDIA_REFUSES_TOO(CUFFT_NOT_SUPPORTED));
    return CUFFT_SUCCESS;
}

/* What can be done with a description. */

static cufftResult give_work_sizes(const struct plan *plan, size_t *sizes)
{
    REQUIRE(sizes, CUFFT_INVALID_VALUE);
    for (unsigned i = 0; i < MAX(plan->gpu_count, 1); i++)
        sizes[i] = plan->work_size;
    return CUFFT_SUCCESS;
}

static cufftResult fit(struct plan *plan, const struct description *description)
{
    TRY(interpret(description, &plan->transform));
    double elements = 1;
    for (unsigned axis = 0; axis < AXES; axis++)
        elements *= (double)plan->transform.shape[axis];
    plan->work_size = workspace_size_for(elements);
    plan->needs_work_areas = plan->may_not_allocate;
    return plan->gpu_count ? check_for_several_gpus(&plan->transform) : CUFFT_SUCCESS;
}

static cufftResult estimate(struct description description, size_t *size)
{
    struct plan plan = {0};
    return fit(&plan, &description) ?: give_work_sizes(&plan, size);
}

static cufftResult measure(cufftHandle handle, struct description description, size_t *sizes)
{
    struct plan plan;
    REQUIRE(plan_get(handle, &plan), CUFFT_INVALID_PLAN);
    return fit(&plan, &description) ?: give_work_sizes(&plan, sizes);
}

static cufftResult make(cufftHandle handle, struct description description, size_t *sizes)
{
    struct plan plan;
    REQUIRE(plan_get(handle, &plan) && !plan_is_made(&plan), CUFFT_INVALID_PLAN);
    TRY(fit(&plan, &description));
    REQUIRE(transforms_are_possible(), CUFFT_SETUP_FAILED);
    if (sizes)
        give_work_sizes(&plan, sizes);
    return plan_put(&plan);
}

static cufftResult create(cufftHandle *handle, struct description description)
{
    REQUIRE(handle, CUFFT_INVALID_VALUE);
    cufftHandle created = CUFFT_PLAN_NULL;
    cufftResult problem = fft_cufftCreate(&created) ?: make(created, description, NULL);
    if (problem)
        fft_cufftDestroy(created);
    else
        *handle = created;
    return problem;
}

/* The entry points: each way to describe, with each thing to do. */

cufftResult fft_cufftGetSize(cufftHandle handle, size_t *sizes)
{
    struct plan plan;
    REQUIRE(plan_get(handle, &plan) && plan_is_made(&plan), CUFFT_INVALID_PLAN);
    return give_work_sizes(&plan, sizes);
}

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
        return measure(handle, description, sizes);                                     \
    }                                                                                   \
    cufftResult fft_cufftEstimate##form(__VA_ARGS__, size_t *size)                      \
    {                                                                                   \
        return estimate(description, size);                                             \
    }
DEFINE_FORM(1d, basic(type, batch, 1, x, 0, 0), int x, cufftType type, int batch)
DEFINE_FORM(2d, basic(type, 1, 2, x, y, 0), int x, int y, cufftType type)
DEFINE_FORM(3d, basic(type, 1, 3, x, y, z), int x, int y, int z, cufftType type)
DEFINE_FORM(Many, many(LAYOUT, type, batch), LAYOUT_PARAMETERS(int), cufftType type, int batch)

cufftResult fft_cufftMakePlanMany64(cufftHandle handle, LAYOUT_PARAMETERS(long long),
                                    cufftType type, long long batch, size_t *sizes)
{
    return make(handle, many_64(LAYOUT, type, batch), sizes);
}

cufftResult fft_cufftGetSizeMany64(cufftHandle handle, LAYOUT_PARAMETERS(long long), cufftType type,
                                   long long batch, size_t *sizes)
{
    return measure(handle, many_64(LAYOUT, type, batch), sizes);
}

cufftResult fft_cufftXtMakePlanMany(cufftHandle handle, int rank, long long *n, long long *inembed,
                                    long long istride, long long idist, cudaDataType in,
                                    long long *onembed, long long ostride, long long odist,
                                    cudaDataType out, long long batch, size_t *sizes,
                                    cudaDataType execution)
{
    return make(handle, retyped(many_64(LAYOUT, CUFFT_C2C, batch), in, out, execution), sizes);
}

cufftResult fft_cufftXtGetSizeMany(cufftHandle handle, int rank, long long *n, long long *inembed,
                                   long long istride, long long idist, cudaDataType in,
                                   long long *onembed, long long ostride, long long odist,
                                   cudaDataType out, long long batch, size_t *sizes,
                                   cudaDataType execution)
{
    return measure(handle, retyped(many_64(LAYOUT, CUFFT_C2C, batch), in, out, execution), sizes);
}
