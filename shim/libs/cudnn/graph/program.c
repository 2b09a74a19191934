/* Putting a graph's operations in order, and running them. */
#include "shim/libs/cudnn/graph/program.h"

#define EACH_OPERAND(operand, step)                                                              \
    for (__auto_type operand = (step)->operands; operand < (step)->operands + MAX_STEP_OPERANDS; \
         operand++)

static size_t program_size(size_t step_count)
{
    return sizeof(struct program) + step_count * sizeof(struct step);
}

/* NULL if none of the steps writes that tensor. */
static const struct operand *producer(const struct step *steps, const struct step *end, int64_t id)
{
    for (const struct step *step = steps; step < end; step++)
        EACH_OPERAND(operand, step)
    if (operand->is_output && operand->id == id)
        return operand;
    return NULL;
}

/* Whether it reads nothing that another step from `first` on writes. */
static bool is_ready(const struct step *step, const struct step *first, const struct step *end)
{
    EACH_OPERAND(input, step)
    if (input->kind != ABSENT && !input->is_output &&
        (producer(first, step, input->id) || producer(step + 1, end, input->id)))
        return false;
    return true;
}

static cudnnStatus_t check_operand(const struct operand *operand, const struct operand *earlier)
{
    if (operand->is_output)
        REQUIRE(!earlier);
    else if (earlier)
        REQUIRE(earlier->kind == operand->kind && earlier->tensor.type == operand->tensor.type &&
                tensor_same_shape(&earlier->tensor, &operand->tensor) &&
                tensor_span(&earlier->tensor) == tensor_span(&operand->tensor));
    else
        REQUIRE(operand->kind != VIRTUAL);
    return CUDNN_STATUS_SUCCESS;
}

static cudnnStatus_t put_in_order(struct step *steps, const struct step *end)
{
    for (struct step *next = steps; next < end; next++) {
        struct step *ready = next;
        while (ready < end && !is_ready(ready, next, end))
            ready++;
        if (ready == end)
            return FAILURE(CUDNN_STATUS_BAD_PARAM, "the graph has a cycle");
        struct step displaced = *next;
        *next = *ready;
        *ready = displaced;
        EACH_OPERAND(operand, next)
        if (operand->kind != ABSENT)
            TRY(check_operand(operand, producer(steps, next, operand->id)));
    }
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t compile_graph(struct descriptor *graph)
{
    struct attribute operations = descriptor_get(graph, CUDNN_ATTR_OPERATIONGRAPH_OPS);
    free(graph->program);
    struct program *program = graph->program = xcalloc(1, program_size(operations.count));
    program->step_count = operations.count;
    double largest = 0;
    for (size_t i = 0; i < program->step_count; i++) {
        TRY(read_step(((struct descriptor **)operations.values)[i], &program->steps[i]));
        EACH_OPERAND(operand, &program->steps[i])
        largest = MAX(largest, (double)tensor_count(&operand->tensor));
    }
    program->workspace_size = workspace_size_for(largest);
    return put_in_order(program->steps, program->steps + program->step_count);
}

/* A virtual tensor has the strides that it was declared with, and lasts until the program ends. */
static struct tensor tensor_of(struct operand *operand, const struct operand *earlier)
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
    const struct program *given = arguments;
    size_t size = program_size(given->step_count);
    struct program *program = memcpy(routine_scratch(1, size), given, size);
    for (struct step *step = program->steps; step < program->steps + program->step_count; step++) {
        struct tensor tensors[MAX_STEP_OPERANDS];
        EACH_OPERAND(operand, step)
        tensors[operand - step->operands] =
            tensor_of(operand, producer(program->steps, step, operand->id));
        step->run(step, tensors);
    }
}

static cudnnStatus_t bind(struct operand *operand, const struct descriptor *pack)
{
    struct attribute ids = descriptor_get(pack, CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS);
    void *const *pointers = descriptor_get(pack, CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS).values;
    void *data = NULL;
    for (int64_t i = 0; i < ids.count; i++)
        if (((int64_t *)ids.values)[i] == operand->id)
            data = pointers[i];
    if (!data)
        return FAILURE(CUDNN_STATUS_BAD_PARAM, "the variant pack has no data for tensor %ld",
                       operand->id);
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
    struct descriptor *plan, *pack;
    TRY(descriptor_find(plan_handle, &plan));
    TRY(descriptor_find(pack_handle, &pack));
    REQUIRE(plan->type == CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR && plan->finalized);
    REQUIRE(pack->type == CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR && pack->finalized);
    const struct descriptor *config = child_of(plan, CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG);
    const struct descriptor *engine = child_of(config, CUDNN_ATTR_ENGINECFG_ENGINE);
    const struct descriptor *graph = child_of(engine, CUDNN_ATTR_ENGINE_OPERATION_GRAPH);

    size_t size = program_size(graph->program->step_count);
    FREED struct program *program = memcpy(xcalloc(1, size), graph->program, size);
    for (size_t i = 0; i < program->step_count; i++)
        EACH_OPERAND(operand, &program->steps[i])
    if (operand->kind == IN_MEMORY || operand->kind == BY_VALUE)
        TRY(bind(operand, pack));

    /* The pack does not say how large its workspace is. */
    struct attribute workspace = descriptor_get(pack, CUDNN_ATTR_VARIANT_PACK_WORKSPACE);
    return submit_with_workspace(
        handle, &(struct routine){CALL_NAME, run_program, program, .size = size},
        (struct workspace){workspace.count ? *(void **)workspace.values : NULL,
                           program->workspace_size, program->workspace_size});
}
