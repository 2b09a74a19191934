/* Sorts the operations of a cuDNN graph by their dependencies, and runs them for
 * cudnnBackendExecute. */
#include "shim/libs/cudnn/graph/program.h"

#include "shim/libs/cudnn/graph/lowering.h"
#include "shim/libs/cudnn/graph/tiles.h"

static size_t program_size(size_t step_count)
{
    return sizeof(struct opgraph_program) + step_count * sizeof(struct opgraph_step);
}

/* Returns the operand through which one of these steps writes the tensor of `input`, or NULL. */
static const struct opgraph_operand *producer(const struct opgraph_step *steps,
                                              const struct opgraph_step *end,
                                              const struct opgraph_operand *input)
{
    for (const struct opgraph_step *step = steps; step < end; step++)
        EACH_STEP_OPERAND (operand, step)
            if (operand->is_output && is_same_tensor(operand, input))
                return operand;
    return NULL;
}

/* Whether `step` reads nothing that another step from `first` on writes. */
static bool is_ready(const struct opgraph_step *step, const struct opgraph_step *first,
                     const struct opgraph_step *end)
{
    EACH_STEP_OPERAND (input, step)
        if (input->kind != ABSENT && !input->is_output &&
            (producer(first, step, input) || producer(step + 1, end, input)))
            return false;
    return true;
}

static cudnnStatus_t check_operand(const struct opgraph_operand *operand,
                                   const struct opgraph_operand *earlier)
{
    if (operand->is_output)
        REQUIRE(!earlier);
    else if (earlier)
        REQUIRE(earlier->kind == operand->kind && earlier->tensor.type == operand->tensor.type &&
                tensor_same_shape(&earlier->tensor, &operand->tensor) &&
                tensor_span(&earlier->tensor) == tensor_span(&operand->tensor));
    return CUDNN_STATUS_SUCCESS;
}

static cudnnStatus_t put_in_order(struct opgraph_step *steps, const struct opgraph_step *end)
{
    for (struct opgraph_step *next = steps; next < end; next++) {
        struct opgraph_step *ready = next;
        while (ready < end && !is_ready(ready, next, end))
            ready++;
        if (ready == end)
            return FAILURE(CUDNN_STATUS_BAD_PARAM, "the graph has a cycle");
        struct opgraph_step displaced = *next;
        *next = *ready;
        *ready = displaced;
        EACH_STEP_OPERAND (operand, next)
            if (operand->kind != ABSENT)
                TRY(check_operand(operand, producer(steps, next, operand)));
    }
    return CUDNN_STATUS_SUCCESS;
}

static bool has_virtual_input(const struct opgraph_program *program)
{
    for (const struct opgraph_step *step = program->steps;
         step < program->steps + program->step_count; step++)
        EACH_STEP_OPERAND (operand, step)
            if (operand->kind == VIRTUAL && !producer(program->steps, step + 1, operand))
                return true;
    return false;
}

static bool shares_in_groups(const struct tensor *part, const struct tensor *whole, int axes)
{
    for (int axis = 0; axis < axes; axis++)
        if (part->dims[axis] != 1 && part->dims[axis] != whole->dims[axis])
            return true;
    return false;
}

/* Names a feature of the step that only works in the tiles of attention, or returns NULL. */
static const char *attention_feature(const struct opgraph_step *step)
{
    const struct opgraph_operand *operands = step->operands;
    const struct tensor *result = &operands[0].tensor;
    EACH_STEP_OPERAND (operand, step) {
        if (operand->is_int64)
            return "CUDNN_DATA_INT64";
        if (operand->ragged.multiplier || operand->is_cumulative)
            return "ragged tensors";
    }
    switch (step->kind) {
    case STEP_TRANSPOSE: return "a reshape";
    case STEP_RANDOM: return "random numbers";
    case STEP_REDUCTION:
        return shares_in_groups(result, &operands[1].tensor, result->rank) ? "a sum in groups"
                                                                           : NULL;
    case STEP_MATMUL:
        for (int i = MATMUL_M; i <= MATMUL_K; i++)
            if (operands[i].kind != ABSENT)
                return "a matrix product whose sizes are overridden";
        for (int i = MATMUL_A; i <= MATMUL_B; i++)
            if (shares_in_groups(&operands[i].tensor, result, result->rank - 2))
                return "batches of matrices that are shared in groups";
        return NULL;
    default: return NULL;
    }
}

/* Attention runs in tiles. Any other graph runs on whole tensors. */
static cudnnStatus_t choose_execution(struct opgraph_program *program)
{
    size_t size = program_size(program->step_count);
    FREED struct opgraph_program *tiled = memcpy(xcalloc(1, size), program, size);
    const char *obstacle = plan_tiles(tiled);
    if (!obstacle) {
        memcpy(program, tiled, size);
        return CUDNN_STATUS_SUCCESS;
    }
    for (size_t i = 0; i < program->step_count; i++) {
        const char *feature = attention_feature(&program->steps[i]);
        if (feature)
            return REFUSAL("cuDNN's graph API with %s in a graph that %s", feature, obstacle);
    }
    return CUDNN_STATUS_SUCCESS;
}

static cudnnStatus_t read_program(struct opgraph_descriptor *graph)
{
    struct opgraph_builder builder = {0};
    cudnnStatus_t status = append_graph(&builder, graph);
    free(graph->program);
    graph->program = xcalloc(1, program_size(builder.steps.count));
    VEC_EACH (step, &builder.steps)
        graph->program->steps[graph->program->step_count++] = *step;
    VEC_FREE(&builder.steps);
    return status;
}

cudnnStatus_t compile_graph(struct opgraph_descriptor *graph)
{
    TRY(read_program(graph));
    struct opgraph_program *program = graph->program;
    double largest = 0;
    for (size_t i = 0; i < program->step_count; i++)
        EACH_STEP_OPERAND (operand, &program->steps[i])
            largest = MAX(largest, (double)tensor_count(&operand->tensor));
    program->workspace_size = workspace_size_for(largest);
    TRY(put_in_order(program->steps, program->steps + program->step_count));
    program->has_virtual_input = has_virtual_input(program);
    return program->has_virtual_input ? CUDNN_STATUS_SUCCESS : choose_execution(program);
}

/* A virtual tensor has the strides that it was declared with, and lasts until the last step
 * ends. */
static struct tensor tensor_of(struct opgraph_operand *operand,
                               const struct opgraph_operand *earlier)
{
    struct tensor *tensor = &operand->tensor;
    if (operand->kind == BY_VALUE)
        tensor->data = &operand->value;
    else if (operand->kind == VIRTUAL && operand->is_output)
        tensor->data = routine_scratch(tensor_span(tensor), element_size(tensor->type));
    else if (operand->kind == VIRTUAL)
        tensor->data = earlier->tensor.data;
    return *tensor;
}

static void run_program(const void *arguments)
{
    const struct opgraph_program *given = arguments;
    size_t size = program_size(given->step_count);
    struct opgraph_program *program = memcpy(routine_scratch(1, size), given, size);
    if (program->is_tiled) {
        run_tiles(program);
        return;
    }
    for (struct opgraph_step *step = program->steps; step < program->steps + program->step_count;
         step++) {
        struct tensor tensors[MAX_STEP_OPERANDS];
        EACH_STEP_OPERAND (operand, step)
            tensors[operand - step->operands] =
                tensor_of(operand, producer(program->steps, step, operand));
        step->run(step, tensors);
    }
}

static cudnnStatus_t find_data(const struct opgraph_descriptor *pack, int64_t id, const void **data)
{
    struct opgraph_attribute ids = descriptor_get(pack, CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS);
    void *const *pointers = descriptor_get(pack, CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS).values;
    *data = NULL;
    for (int64_t i = 0; i < ids.count; i++)
        if (((int64_t *)ids.values)[i] == id)
            *data = pointers[i];
    if (!*data)
        return FAILURE(CUDNN_STATUS_BAD_PARAM, "the variant pack has no data for tensor %ld", id);
    return CUDNN_STATUS_SUCCESS;
}

static cudnnStatus_t bind(struct opgraph_operand *operand, const struct opgraph_descriptor *pack)
{
    const void *data;
    TRY(find_data(pack, operand->id, &data));
    if (operand->ragged.multiplier)
        TRY(find_data(pack, operand->ragged.id, &operand->ragged.data));
    if (operand->kind == BY_VALUE) {
        memcpy(&operand->value, data, element_size(operand->tensor.type));
        return CUDNN_STATUS_SUCCESS;
    }
    REQUIRE_OR(CUDNN_STATUS_BAD_PARAM_MISALIGNED_POINTER,
               (uintptr_t)data % operand->alignment == 0);
    operand->tensor = tensor_on_device(operand->tensor, data);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t dnn_cudnnBackendExecute(cudnnHandle_t handle, cudnnBackendDescriptor_t plan_handle,
                                      cudnnBackendDescriptor_t pack_handle)
{
    struct opgraph_descriptor *plan, *pack;
    TRY(descriptor_find(plan_handle, &plan));
    TRY(descriptor_find(pack_handle, &pack));
    REQUIRE(plan->type == CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR && plan->finalized);
    REQUIRE(pack->type == CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR && pack->finalized);
    const struct opgraph_descriptor *config =
        child_of(plan, CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG);
    const struct opgraph_descriptor *engine = child_of(config, CUDNN_ATTR_ENGINECFG_ENGINE);
    const struct opgraph_descriptor *graph = child_of(engine, CUDNN_ATTR_ENGINE_OPERATION_GRAPH);

    size_t size = program_size(graph->program->step_count);
    FREED struct opgraph_program *program = memcpy(xcalloc(1, size), graph->program, size);
    for (size_t i = 0; i < program->step_count; i++)
        EACH_STEP_OPERAND (operand, &program->steps[i])
            if (operand->kind == IN_MEMORY || (operand->kind == BY_VALUE && !operand->is_constant))
                TRY(bind(operand, pack));

    /* The variant pack does not say how large its workspace is. */
    struct opgraph_attribute workspace = descriptor_get(pack, CUDNN_ATTR_VARIANT_PACK_WORKSPACE);
    struct libcall call = begin_call("cudnnBackendExecute", handle);
    use_workspace(&call, (struct workspace){workspace.count ? *(void **)workspace.values : NULL,
                                            program->workspace_size, program->workspace_size});
    return libcall_submit(&call, run_program, program, size);
}
