/* cuDNN's dropout descriptor and layer, with masks from the SplitMix64 generator. */
#include "shim/libs/cudnn/dropout.h"

#include "shim/libs/cudnn/compute/elementwise.h"
#include "shim/libs/cudnn/descriptors.h"

const struct handle_type dropout_type = {"dropout", sizeof(struct dropout), free};
CREATE_AND_DESTROY(Dropout, &dropout_type)

/* The size that programs are told to allocate for the generator's states. Only the first word of
 * the states, and of a reserve space, is used. */
enum { STATES_SIZE = 4096 };

/* The size that cuDNN asks for: a bit for each element, in words of 32 bits. */
static size_t reserve_needed(const struct tensor *x)
{
    return align_up(tensor_count(x), 32) / 8;
}

/* SplitMix64, whose Nth number can be had without the earlier ones. */
#define GOLDEN_STEP 0x9e3779b97f4a7c15u

static inline uint64_t scramble(uint64_t bits)
{
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9u;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebu;
    return bits ^ bits >> 31;
}

uint64_t dropout_draw_key(const struct dropout *dropout)
{
    if (dropout->probability == 0)
        return 0;
    uint64_t *state = routine_updates(dropout->state, sizeof *state);
    return scramble(*state += GOLDEN_STEP);
}

struct mask {
    uint64_t key, threshold;
    double gain;
};

static inline double masked(const struct mask *mask, double value, int64_t index)
{
    return scramble(mask->key + index * GOLDEN_STEP) >> 32 < mask->threshold ? 0
                                                                             : value * mask->gain;
}

ROW_FUNCTION(apply_mask, masked(context, IN(in, i, 0), (int64_t)IN(in, i, 1)))

void dropout_apply(const struct dropout *dropout, uint64_t key, const struct tensor *to,
                   const struct tensor *from)
{
    double probability = dropout->probability;
    struct mask mask = {key, (uint64_t)(probability * 0x1p32), 1 / (1 - probability)};
    struct tensor indices = tensor_indices(from);
    tensor_map(to, OVERWRITE,
               probability == 0 ? FORMULA(NULL, from)
                                : FORMULA_WITH(&mask, apply_mask, from, &indices));
}

cudnnStatus_t dropout_read(cudnnDropoutDescriptor_t descriptor, struct dropout *dropout)
{
    struct dropout *d = typed_handle_find(&dropout_type, descriptor);
    if (!d)
        return not_live("descriptor", &dropout_type);
    REQUIRE(d->state || d->probability == 0);
    *dropout = *d;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t dnn_cudnnDropoutGetStatesSize(cudnnHandle_t handle, size_t *size)
{
    TRY(check_handle(handle));
    REQUIRE(size);
    *size = STATES_SIZE;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t dnn_cudnnDropoutGetReserveSpaceSize(cudnnTensorDescriptor_t x, size_t *size)
{
    struct tensor shape;
    TRY(tensor_shape(x, &shape));
    REQUIRE(size);
    REQUIRE_OR(CUDNN_LACKS, shape.type != ELEMENT_I8);
    *size = reserve_needed(&shape);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t dnn_cudnnRestoreDropoutDescriptor(cudnnDropoutDescriptor_t descriptor,
                                                cudnnHandle_t handle, float probability,
                                                void *state, size_t size, unsigned long long seed)
{
    struct dropout *d = typed_handle_find(&dropout_type, descriptor);
    if (!d)
        return not_live("descriptor", &dropout_type);
    TRY(check_handle(handle));
    REQUIRE(probability >= 0 && probability <= 1);
    REQUIRE_OR(CUDNN_STATUS_INVALID_VALUE, !state || size >= STATES_SIZE);
    /* With no state, only the probability changes. */
    *d = (struct dropout){probability, state ?: d->state, state ? seed : d->seed};
    return CUDNN_STATUS_SUCCESS;
}

static void run_seeding(const void *arguments)
{
    const struct dropout *dropout = arguments;
    *(uint64_t *)routine_writes(dropout->state, sizeof(uint64_t)) = scramble(dropout->seed);
}

cudnnStatus_t dnn_cudnnSetDropoutDescriptor(cudnnDropoutDescriptor_t descriptor,
                                            cudnnHandle_t handle, float probability, void *state,
                                            size_t size, unsigned long long seed)
{
    struct dropout work = {probability, state, seed};
    TRY(dnn_cudnnRestoreDropoutDescriptor(descriptor, handle, probability, state, size, seed));
    if (!state)
        return CUDNN_STATUS_SUCCESS;
    struct libcall call = begin_call("cudnnSetDropoutDescriptor", handle);
    use_workspace(&call, workspace_at(state, size, STATES_SIZE));
    return libcall_submit(&call, run_seeding, &work, sizeof work);
}

cudnnStatus_t dnn_cudnnGetDropoutDescriptor(cudnnDropoutDescriptor_t descriptor,
                                            cudnnHandle_t handle, float *probability, void **state,
                                            unsigned long long *seed)
{
    struct dropout *d = typed_handle_find(&dropout_type, descriptor);
    if (!d)
        return not_live("descriptor", &dropout_type);
    TRY(check_handle(handle));
    SET_OUTPUT(probability, d->probability);
    SET_OUTPUT(state, d->state);
    SET_OUTPUT(seed, d->seed);
    return CUDNN_STATUS_SUCCESS;
}

struct dropout_masking {
    struct dropout dropout;
    struct tensor from, to;
    void *reserve;
    bool forward;
};

static void run_masking(const void *arguments)
{
    const struct dropout_masking *work = arguments;
    if (work->forward)
        *(uint32_t *)routine_writes(work->reserve, sizeof(uint32_t)) =
            dropout_draw_key(&work->dropout);
    const uint32_t *key = routine_reads(work->reserve, sizeof *key);
    dropout_apply(&work->dropout, *key, &work->to, &work->from);
}

cudnnStatus_t dnn_dropout(const struct dnn_overload *overload, cudnnHandle_t handle,
                          cudnnDropoutDescriptor_t descriptor, cudnnTensorDescriptor_t from_desc,
                          const void *from, cudnnTensorDescriptor_t to_desc, void *to,
                          void *reserve, size_t reserve_size)
{
    struct dropout_masking work = {.reserve = reserve, .forward = overload->forward};
    TRY(dropout_read(descriptor, &work.dropout));
    TRY(tensor_bind(&work.from, from_desc, from));
    TRY(tensor_bind_like(&work.to, &work.from, to_desc, to));
    size_t needed = reserve_needed(&work.from);
    REQUIRE(reserve && reserve_size >= needed);
    struct libcall call = begin_call(overload->name, handle);
    use_workspace(&call, workspace_at(reserve, reserve_size, overload->forward ? needed : 0));
    return libcall_submit(&call, run_masking, &work, sizeof work);
}

uint64_t dropout_key_of(uint64_t seed, uint64_t offset)
{
    return scramble(scramble(seed + GOLDEN_STEP) + offset * GOLDEN_STEP);
}

void dropout_fill_mask(const struct tensor *to, double keep_probability, uint64_t key,
                       int64_t first, const struct tensor *indices)
{
    struct mask mask = {key + first * GOLDEN_STEP, (uint64_t)((1 - keep_probability) * 0x1p32), 1};
    struct tensor ones = tensor_constant(&(double){1});
    tensor_map(to, OVERWRITE, FORMULA_WITH(&mask, apply_mask, &ones, indices));
}
