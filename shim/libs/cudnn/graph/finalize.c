/* cudnnBackendFinalize, which checks a descriptor of the graph API and fills in its read-only
 * attributes. Every graph that we can run has one engine, with no knobs and no notes. */
#include "shim/libs/cudnn/graph/lowering.h"
#include "shim/libs/cudnn/graph/program.h"
#include "shim/libs/cudnn/graph/serialize.h"

static cudnnStatus_t finalize(struct opgraph_descriptor *descriptor);

static void set_integer(struct opgraph_descriptor *descriptor, cudnnBackendAttributeName_t name,
                        int64_t value)
{
    descriptor_set(descriptor, name, CUDNN_TYPE_INT64, 1, &value);
}

static void set_child(struct opgraph_descriptor *descriptor, cudnnBackendAttributeName_t name,
                      struct opgraph_descriptor *child)
{
    descriptor_set(descriptor, name, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &child);
}

static void set_text(struct opgraph_descriptor *descriptor, cudnnBackendAttributeName_t name,
                     const char *text)
{
    descriptor_set(descriptor, name, CUDNN_TYPE_CHAR, strlen(text) + 1, text);
}

/* Sets an attribute of `owner` to a configuration of the graph's one engine. */
static cudnnStatus_t set_engine_config(struct opgraph_descriptor *owner,
                                       cudnnBackendAttributeName_t name,
                                       struct opgraph_descriptor *graph)
{
    struct opgraph_descriptor *engine = descriptor_create(CUDNN_BACKEND_ENGINE_DESCRIPTOR);
    struct opgraph_descriptor *config = descriptor_create(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR);
    set_child(engine, CUDNN_ATTR_ENGINE_OPERATION_GRAPH, graph);
    set_integer(engine, CUDNN_ATTR_ENGINE_GLOBAL_INDEX, 0);
    set_child(config, CUDNN_ATTR_ENGINECFG_ENGINE, engine);
    cudnnStatus_t status = finalize(engine) ?: finalize(config);
    if (status == CUDNN_STATUS_SUCCESS)
        set_child(owner, name, config);
    descriptor_release(engine);
    descriptor_release(config);
    return status;
}

static cudnnStatus_t suggest_engine(struct opgraph_descriptor *heuristics)
{
    REQUIRE(
        AT_MOST(integer_or(heuristics, CUDNN_ATTR_ENGINEHEUR_MODE, 0), CUDNN_HEUR_MODES_COUNT - 1));
    return set_engine_config(heuristics, CUDNN_ATTR_ENGINEHEUR_RESULTS,
                             child_of(heuristics, CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH));
}

static cudnnStatus_t check_pack(const struct opgraph_descriptor *pack)
{
    struct opgraph_attribute ids = descriptor_get(pack, CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS);
    REQUIRE(ids.count == descriptor_get(pack, CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS).count);
    return CUDNN_STATUS_SUCCESS;
}

static cudnnStatus_t check_reduction(const struct opgraph_descriptor *reduction)
{
    int64_t operation = integer_or(reduction, CUDNN_ATTR_REDUCTION_OPERATOR, 0);
    REQUIRE(AT_MOST(operation, CUDNN_REDUCE_TENSOR_MUL_NO_ZEROS));
    REQUIRE_OR(CUDNN_LACKS, operation <= CUDNN_REDUCE_TENSOR_AMAX);
    return CUDNN_STATUS_SUCCESS;
}

static cudnnStatus_t check_distribution(const struct opgraph_descriptor *rng)
{
    int64_t distribution = integer_or(rng, CUDNN_ATTR_RNG_DISTRIBUTION, 0);
    REQUIRE(AT_MOST(distribution, CUDNN_RNG_DISTRIBUTION_NORMAL));
    if (distribution != CUDNN_RNG_DISTRIBUTION_BERNOULLI)
        return REFUSAL("cuDNN's graph API with uniform or normal random numbers");
    REQUIRE(real_or(rng, CUDNN_ATTR_RNG_BERNOULLI_DIST_PROBABILITY, -1) >= 0);
    return CUDNN_STATUS_SUCCESS;
}

/* Accepts a descriptor that is no operation. */
static cudnnStatus_t check_operation(const struct opgraph_descriptor *d)
{
    if (!is_operation(d->type) && !is_compound_operation(d->type))
        return CUDNN_STATUS_SUCCESS;
    struct opgraph_builder builder = {0};
    cudnnStatus_t status = append_operation(&builder, d);
    VEC_FREE(&builder.steps);
    return status;
}

static const struct opgraph_descriptor *graph_of(const struct opgraph_descriptor *config)
{
    return child_of(child_of(config, CUDNN_ATTR_ENGINECFG_ENGINE),
                    CUDNN_ATTR_ENGINE_OPERATION_GRAPH);
}

static int64_t workspace_size_of(const struct opgraph_descriptor *config)
{
    return (int64_t)graph_of(config)->program->workspace_size;
}

static cudnnStatus_t load_plan(struct opgraph_descriptor *plan)
{
    struct opgraph_attribute json =
        descriptor_get(plan, CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION);
    if (!json.count)
        return FAILURE(CUDNN_STATUS_BAD_PARAM,
                       "CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG is not set");
    struct opgraph_descriptor *graph;
    TRY(deserialize_graph(json.values, &graph));
    cudnnStatus_t status = set_engine_config(plan, CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, graph);
    descriptor_release(graph);
    return status;
}

/* A plan is given either an engine's configuration or the JSON of an earlier plan. */
static cudnnStatus_t complete_plan(struct opgraph_descriptor *plan)
{
    if (!child_of(plan, CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG))
        TRY(load_plan(plan));
    const struct opgraph_descriptor *config =
        child_of(plan, CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG);
    FREED char *json = serialize_graph(graph_of(config));
    REQUIRE_OR(CUDNN_STATUS_ALLOC_FAILED, json);
    set_text(plan, CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION, json);
    set_integer(plan, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, workspace_size_of(config));
    return CUDNN_STATUS_SUCCESS;
}

static cudnnStatus_t check_and_fill_in(struct opgraph_descriptor *d)
{
    switch (d->type) {
    case CUDNN_BACKEND_TENSOR_DESCRIPTOR: return read_operand(d, &(struct opgraph_operand){0});
    case CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR: return read_window(d, &(struct window){0});
    case CUDNN_BACKEND_POINTWISE_DESCRIPTOR: return read_pointwise(d, &(struct pointwise){0});
    case CUDNN_BACKEND_REDUCTION_DESCRIPTOR: return check_reduction(d);
    case CUDNN_BACKEND_RNG_DESCRIPTOR: return check_distribution(d);
    case CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR: return check_pack(d);
    case CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR: return suggest_engine(d);
    case CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR:
        set_integer(d, CUDNN_ATTR_OPERATIONGRAPH_ENGINE_GLOBAL_COUNT, 1);
        return compile_graph(d);
    case CUDNN_BACKEND_ENGINE_DESCRIPTOR:
        /* Programs name the engines of NVIDIA's library by number, so any number gets ours. */
        REQUIRE(integer_or(d, CUDNN_ATTR_ENGINE_GLOBAL_INDEX, 0) >= 0);
        REQUIRE_OR(CUDNN_LACKS,
                   !child_of(d, CUDNN_ATTR_ENGINE_OPERATION_GRAPH)->program->has_virtual_input);
        return CUDNN_STATUS_SUCCESS;
    case CUDNN_BACKEND_ENGINECFG_DESCRIPTOR:
        set_integer(d, CUDNN_ATTR_ENGINECFG_WORKSPACE_SIZE, workspace_size_of(d));
        descriptor_set(d, CUDNN_ATTR_ENGINECFG_SHARED_MEMORY_USED, CUDNN_TYPE_INT32, 1,
                       &(int32_t){0});
        return CUDNN_STATUS_SUCCESS;
    case CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR: return complete_plan(d);
    case CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR:
        set_text(d, CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION, "{}");
        return CUDNN_STATUS_SUCCESS;
    default: return check_operation(d);
    }
}

static cudnnStatus_t finalize(struct opgraph_descriptor *descriptor)
{
    TRY(check_complete(descriptor));
    TRY(check_and_fill_in(descriptor));
    descriptor->finalized = true;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t dnn_cudnnBackendFinalize(cudnnBackendDescriptor_t handle)
{
    struct opgraph_descriptor *descriptor;
    TRY(descriptor_find(handle, &descriptor));
    return descriptor->finalized ? CUDNN_STATUS_SUCCESS : finalize(descriptor);
}
