/* cuDNN's calls that choose an algorithm for a legacy convolution. All algorithms run the same
 * deterministic code here, so none is timed. They differ only in whether they ask for a
 * workspace. */
#include "shim/libs/cudnn/convolution.h"

#define BIT(algorithm) (1u << (algorithm))

static const struct direction {
    int count;
    unsigned unimplemented;   /* the algorithms that cuDNN names but does not implement */
    int first_with_workspace; /* cuDNN's manual says that earlier algorithms need none */
} directions[ROLE_COUNT] = {
    [ROLE_Y] = {CUDNN_CONVOLUTION_FWD_ALGO_COUNT, BIT(CUDNN_CONVOLUTION_FWD_ALGO_DIRECT),
                CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM},
    [ROLE_X] = {CUDNN_CONVOLUTION_BWD_DATA_ALGO_COUNT, 0, CUDNN_CONVOLUTION_BWD_DATA_ALGO_FFT},
    [ROLE_W] = {CUDNN_CONVOLUTION_BWD_FILTER_ALGO_COUNT,
                BIT(CUDNN_CONVOLUTION_BWD_FILTER_ALGO_WINOGRAD),
                CUDNN_CONVOLUTION_BWD_FILTER_ALGO_FFT},
};

cudnnStatus_t algorithm_workspace_size(const struct convolution *convolution,
                                       enum convolution_role result, int algorithm, size_t *size)
{
    const struct direction *direction = &directions[result];
    REQUIRE(AT_MOST(algorithm, direction->count - 1) && size);
    REQUIRE_OR(CUDNN_LACKS, !(direction->unimplemented & BIT(algorithm)));
    *size = algorithm < direction->first_with_workspace
                ? 0
                : workspace_size_for((double)tensor_count(&convolution->tensors[ROLE_Y]));
    return CUDNN_STATUS_SUCCESS;
}

struct candidate {
    int algorithm;
    cudnnStatus_t status;
    size_t workspace_size;
};

/* Orders the algorithms with those that can run first. The best one asks for a workspace if there
 * is room for it, as cuDNN's best usually does. */
static void rank_algorithms(const struct convolution *convolution, enum convolution_role result,
                            size_t room, struct candidate *ranked)
{
    const struct direction *direction = &directions[result];
    for (int failing = false; failing <= true; failing++)
        for (int i = 0; i < direction->count; i++) {
            struct candidate next = {.algorithm =
                                         (direction->first_with_workspace + i) % direction->count};
            next.status =
                algorithm_workspace_size(convolution, result, next.algorithm, &next.workspace_size);
            if (next.workspace_size > room)
                next.status = CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED;
            if ((next.status != CUDNN_STATUS_SUCCESS) == failing)
                *ranked++ = next;
        }
}

#define TYPE_x cudnnTensorDescriptor_t
#define TYPE_w cudnnFilterDescriptor_t
#define TYPE_y cudnnTensorDescriptor_t

/* Defines one direction's entry points. `a`, `b` and `r` are x, w and y, in the order in which that
 * direction's calls take them. */
#define ALGORITHMS(Direction, Dir, role, a, b, r)                                                 \
    cudnnStatus_t dnn_cudnnGetConvolution##Direction##AlgorithmMaxCount(cudnnHandle_t handle,     \
                                                                        int *count)               \
    {                                                                                             \
        TRY(check_handle(handle));                                                                \
        REQUIRE(count);                                                                           \
        *count = directions[role].count;                                                          \
        return CUDNN_STATUS_SUCCESS;                                                              \
    }                                                                                             \
    cudnnStatus_t dnn_cudnnGetConvolution##Direction##WorkspaceSize(                              \
        cudnnHandle_t handle, TYPE_##a a, TYPE_##b b, cudnnConvolutionDescriptor_t c, TYPE_##r r, \
        cudnnConvolution##Dir##Algo_t algorithm, size_t *size)                                    \
    {                                                                                             \
        struct convolution convolution;                                                           \
        TRY(check_handle(handle));                                                                \
        TRY(describe_convolution(&convolution, x, w, c, y));                                      \
        return algorithm_workspace_size(&convolution, role, algorithm, size);                     \
    }                                                                                             \
    cudnnStatus_t dnn_cudnnFindConvolution##Direction##AlgorithmEx(                               \
        cudnnHandle_t handle, TYPE_##a a, UNUSED const void *first, TYPE_##b b,                   \
        UNUSED const void *second, cudnnConvolutionDescriptor_t c, TYPE_##r r,                    \
        UNUSED void *result, int room, int *count, cudnnConvolution##Dir##AlgoPerf_t *found,      \
        UNUSED void *workspace, size_t size)                                                      \
    {                                                                                             \
        struct convolution convolution;                                                           \
        struct candidate ranked[CUDNN_CONVOLUTION_FWD_ALGO_COUNT];                                \
        cudnnMathType_t math;                                                                     \
        TRY(check_handle(handle));                                                                \
        TRY(describe_convolution(&convolution, x, w, c, y));                                      \
        TRY(dnn_cudnnGetConvolutionMathType(c, &math));                                           \
        REQUIRE(room > 0 && count && found);                                                      \
        rank_algorithms(&convolution, role, size, ranked);                                        \
        *count = MIN(room, directions[role].count);                                               \
        for (int i = 0; i < *count; i++)                                                          \
            found[i] = (cudnnConvolution##Dir##AlgoPerf_t){.algo = ranked[i].algorithm,           \
                                                           .status = ranked[i].status,            \
                                                           .time = ranked[i].status ? -1 : 0,     \
                                                           .memory = ranked[i].workspace_size,    \
                                                           .determinism = CUDNN_DETERMINISTIC,    \
                                                           .mathType = math};                     \
        return CUDNN_STATUS_SUCCESS;                                                              \
    }                                                                                             \
    cudnnStatus_t dnn_cudnnFindConvolution##Direction##Algorithm(                                 \
        cudnnHandle_t handle, TYPE_##a a, TYPE_##b b, cudnnConvolutionDescriptor_t c, TYPE_##r r, \
        int room, int *count, cudnnConvolution##Dir##AlgoPerf_t *found)                           \
    {                                                                                             \
        return dnn_cudnnFindConvolution##Direction##AlgorithmEx(                                  \
            handle, a, NULL, b, NULL, c, r, NULL, room, count, found, NULL, SIZE_MAX);            \
    }

ALGORITHMS(Forward, Fwd, ROLE_Y, x, w, y)
ALGORITHMS(BackwardData, BwdData, ROLE_X, w, y, x)
ALGORITHMS(BackwardFilter, BwdFilter, ROLE_W, x, y, w)
