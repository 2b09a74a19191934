/* cuBLASLt's heuristics and algorithm objects. We offer one algorithm, which supports every
 * problem. It asks for a workspace if the preference allows one, so that programs' mistakes with
 * workspaces show. */
#include "shim/libs/cublaslt/matmul.h"

enum { ONLY_ID = 0 };

/* What a cublasLtMatmulAlgo_t holds. The configuration is only kept to be read back. */
struct algorithm {
    enum descriptor_magic magic;
    int32_t id, splits;
    uint32_t tile, reduction, swizzling, option, stages;
    uint16_t inner_shape, cluster_shape;
    uint32_t workspace_size;
};

static const struct lt_attribute configuration_attributes[] = {
    [CUBLASLT_ALGO_CONFIG_ID] = ATTRIBUTE(algorithm, id),
    [CUBLASLT_ALGO_CONFIG_TILE_ID] = ATTRIBUTE(algorithm, tile),
    [CUBLASLT_ALGO_CONFIG_SPLITK_NUM] = ATTRIBUTE(algorithm, splits),
    [CUBLASLT_ALGO_CONFIG_REDUCTION_SCHEME] = ATTRIBUTE(algorithm, reduction),
    [CUBLASLT_ALGO_CONFIG_CTA_SWIZZLING] = ATTRIBUTE(algorithm, swizzling),
    [CUBLASLT_ALGO_CONFIG_CUSTOM_OPTION] = ATTRIBUTE(algorithm, option),
    [CUBLASLT_ALGO_CONFIG_STAGES_ID] = ATTRIBUTE(algorithm, stages),
    [CUBLASLT_ALGO_CONFIG_INNER_SHAPE_ID] = ATTRIBUTE(algorithm, inner_shape),
    [CUBLASLT_ALGO_CONFIG_CLUSTER_SHAPE_ID] = ATTRIBUTE(algorithm, cluster_shape),
};

static const struct lt_attributes configuration = {MAGIC_ALGORITHM, configuration_attributes,
                                                   COUNT_OF(configuration_attributes)};

static cublasLtMatmulAlgo_t only_algorithm(size_t workspace_size)
{
    cublasLtMatmulAlgo_t opaque = {0};
    memcpy(&opaque,
           &(struct algorithm){MAGIC_ALGORITHM, ONLY_ID, .splits = 1,
                               .workspace_size = workspace_size},
           sizeof(struct algorithm));
    return opaque;
}

cublasStatus_t algorithm_workspace_size(const cublasLtMatmulAlgo_t *opaque, size_t *size)
{
    struct algorithm algorithm;
    TRY(check_magic(opaque, MAGIC_ALGORITHM));
    memcpy(&algorithm, opaque, sizeof algorithm);
    *size = algorithm.workspace_size;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t lt_cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t handle,
                                                 cublasLtMatmulDesc_t descriptor,
                                                 cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                                                 cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
                                                 cublasLtMatmulPreference_t preference, int wanted,
                                                 cublasLtMatmulHeuristicResult_t *results,
                                                 int *found)
{
    REQUIRE(wanted > 0 && results && found);
    *found = 0;
    struct libcall call = begin_call("cublasLtMatmulAlgoGetHeuristic", handle);
    struct lt_problem problem;
    size_t size;
    matmul_describe(&call, descriptor, a, b, c, d, &problem);
    TRY(call.status);
    TRY(read_workspace_limit(preference, &size));
    size = MIN(size, matmul_workspace_size(&problem));
    results[0] = (cublasLtMatmulHeuristicResult_t){only_algorithm(size), size, .wavesCount = 1};
    *found = 1;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t lt_cublasLtMatmulAlgoCheck(cublasLtHandle_t handle, cublasLtMatmulDesc_t descriptor,
                                          cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                                          cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
                                          const cublasLtMatmulAlgo_t *algorithm,
                                          cublasLtMatmulHeuristicResult_t *result)
{
    struct libcall call = begin_call("cublasLtMatmulAlgoCheck", handle);
    size_t size;
    matmul_describe(&call, descriptor, a, b, c, d, &(struct lt_problem){0});
    TRY(call.status);
    TRY(algorithm_workspace_size(algorithm, &size));
    REQUIRE(result);
    *result = (cublasLtMatmulHeuristicResult_t){result->algo, size, .wavesCount = 1};
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t lt_cublasLtMatmulAlgoGetIds(cublasLtHandle_t handle, cublasComputeType_t compute,
                                           cudaDataType_t scale, cudaDataType_t a, cudaDataType_t b,
                                           cudaDataType_t c, cudaDataType_t d, int wanted, int *ids,
                                           int *found)
{
    struct libcall call = begin_call("cublasLtMatmulAlgoGetIds", handle);
    TRY(call.status);
    REQUIRE(wanted > 0 && ids && found);
    *found = matmul_has_types(compute, (int)scale, (int)a, (int)b, (int)c, (int)d);
    if (*found)
        ids[0] = ONLY_ID;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t lt_cublasLtMatmulAlgoInit(cublasLtHandle_t handle, cublasComputeType_t compute,
                                         cudaDataType_t scale, cudaDataType_t a, cudaDataType_t b,
                                         cudaDataType_t c, cudaDataType_t d, int id,
                                         cublasLtMatmulAlgo_t *algorithm)
{
    struct libcall call = begin_call("cublasLtMatmulAlgoInit", handle);
    TRY(call.status);
    /* Programs ask for algorithms by the ids that they know from a GPU. Ours serves for any id. */
    REQUIRE(algorithm && id >= 0);
    libcall_require_supported(
        &call, matmul_has_types(compute, (int)scale, (int)a, (int)b, (int)c, (int)d));
    TRY(call.status);
    *algorithm = only_algorithm(0);
    return set_attribute(&configuration, algorithm, CUBLASLT_ALGO_CONFIG_ID, &id, sizeof id);
}

cublasStatus_t lt_cublasLtMatmulAlgoConfigSetAttribute(cublasLtMatmulAlgo_t *algorithm,
                                                       cublasLtMatmulAlgoConfigAttributes_t which,
                                                       const void *value, size_t size)
{
    REQUIRE(which != CUBLASLT_ALGO_CONFIG_ID);
    return set_attribute(&configuration, algorithm, which, value, size);
}

cublasStatus_t lt_cublasLtMatmulAlgoConfigGetAttribute(const cublasLtMatmulAlgo_t *algorithm,
                                                       cublasLtMatmulAlgoConfigAttributes_t which,
                                                       void *value, size_t size, size_t *written)
{
    return get_attribute(&configuration, algorithm, which, value, size, written);
}

#define CAPABILITY(name, type, value) [CUBLASLT_ALGO_CAP_##name] = {true, sizeof(type), value}

cublasStatus_t lt_cublasLtMatmulAlgoCapGetAttribute(const cublasLtMatmulAlgo_t *algorithm,
                                                    cublasLtMatmulAlgoCapAttributes_t which,
                                                    void *value, size_t size, size_t *written)
{
    static const struct {
        bool exists;
        uint8_t size;
        uint64_t value;
    } capabilities[] = {
        CAPABILITY(SPLITK_SUPPORT, int32_t, false),
        CAPABILITY(REDUCTION_SCHEME_MASK, uint32_t, 0),
        CAPABILITY(CTA_SWIZZLING_SUPPORT, uint32_t, false),
        CAPABILITY(STRIDED_BATCH_SUPPORT, int32_t, true),
        CAPABILITY(POINTER_ARRAY_BATCH_SUPPORT, int32_t, true),
        CAPABILITY(OUT_OF_PLACE_RESULT_SUPPORT, int32_t, true),
        CAPABILITY(UPLO_SUPPORT, int32_t, false),
        CAPABILITY(TILE_IDS, uint32_t[0], 0),
        CAPABILITY(STAGES_IDS, uint32_t[0], 0),
        CAPABILITY(CUSTOM_OPTION_MAX, int32_t, 0),
        CAPABILITY(CUSTOM_MEMORY_ORDER, int32_t, true),
        CAPABILITY(POINTER_MODE_MASK, uint32_t,
                   2 * CUBLASLT_POINTER_MODE_MASK_ALPHA_DEVICE_VECTOR_BETA_HOST - 1),
        CAPABILITY(EPILOGUE_MASK, uint32_t, 2 * CUBLASLT_EPILOGUE_BGRADB - 1),
        CAPABILITY(LD_NEGATIVE, int32_t, false),
        CAPABILITY(NUMERICAL_IMPL_FLAGS, uint64_t, CUBLASLT_NUMERICAL_IMPL_FLAGS_FMA),
        CAPABILITY(MIN_ALIGNMENT_A_BYTES, uint32_t, 1),
        CAPABILITY(MIN_ALIGNMENT_B_BYTES, uint32_t, 1),
        CAPABILITY(MIN_ALIGNMENT_C_BYTES, uint32_t, 1),
        CAPABILITY(MIN_ALIGNMENT_D_BYTES, uint32_t, 1),
        CAPABILITY(FLOATING_POINT_EMULATION_SUPPORT, int32_t, false),
    };
    TRY(check_magic(algorithm, MAGIC_ALGORITHM));
    REQUIRE(which < COUNT_OF(capabilities) && capabilities[which].exists);
    return give_attribute(&capabilities[which].value, capabilities[which].size, value, size,
                          written);
}
