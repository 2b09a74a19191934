/* cuFFT's transforms of arrays that are divided among several GPUs (cufftXt). All devices' memory
 * is in one process, so each call gathers the array in its natural order, works on that, and
 * scatters it again. */
#include <stdlib.h>

#include "base/alloc.h"
#include "base/run/verdict.h"
#include "shim/device/memory/memory.h"
#include "shim/device/memory_api/allocate.h"
#include "shim/device/stream/device_sync.h"
#include "shim/device/stream/routine.h"
#include "shim/libs/cufft/plan.h"

/* How an array is divided. It is `slabs` x `length` x `cell_bytes`, and each GPU has a range of the
 * length. */
struct split_array {
    size_t slabs, length, cell_bytes;
    unsigned parts;
    void *data[MAX_GPUS];
};

static size_t part_bytes(const struct split_array *split, unsigned part)
{
    return (split->length / split->parts + (part < split->length % split->parts)) *
           split->cell_bytes;
}

static size_t total_bytes(const struct split_array *split)
{
    return split->slabs * split->length * split->cell_bytes;
}

static bool is_in_place(int format)
{
    return format == CUFFT_XT_FORMAT_INPLACE || format == CUFFT_XT_FORMAT_INPLACE_SHUFFLED ||
           format == CUFFT_XT_FORMAT_1D_INPUT_SHUFFLED;
}

/* A batch is divided into whole transforms. A single array is cut along its first dimension, or
 * along its second in the shuffled format. */
static bool split_for_format(const struct fft_plan *plan, int format, struct split_array *split)
{
    const struct fft_transform *transform = &plan->transform;
    bool batched = transform->shape[0] > 1;
    bool is_input = format == CUFFT_XT_FORMAT_INPUT, is_output = format == CUFFT_XT_FORMAT_OUTPUT;
    if (!is_in_place(format) && !is_input && !is_output)
        return false;

    /* In place, real rows are as long as the complex ones. */
    const struct fft_layout *side =
        is_input || (!is_output && element_is_complex(transform->in.type)) ? &transform->in
                                                                           : &transform->out;
    bool shuffled = format == CUFFT_XT_FORMAT_INPLACE_SHUFFLED && transform->rank > 1;
    unsigned axis = batched ? 0 : shuffled ? 2 : 1;
    *split = (struct split_array){
        axis == 2 ? transform->shape[1] : 1, transform_length(transform, side, axis),
        side->strides[axis] * element_size(side->type), .parts = plan->gpu_count};
    return true;
}

static bool split_of(const struct fft_plan *plan, const cudaLibXtDesc *array,
                     struct split_array *split)
{
    if (!array || !array->descriptor || array->descriptor->nGPUs != (int)plan->gpu_count ||
        !split_for_format(plan, array->subFormat, split))
        return false;
    memcpy(split->data, array->descriptor->data, split->parts * sizeof *split->data);
    return true;
}

static void gather(char *whole, const struct split_array *split)
{
    for (unsigned part = 0; part < split->parts; part++) {
        size_t bytes = part_bytes(split, part);
        const char *piece = routine_reads(split->data[part], split->slabs * bytes);
        for (size_t slab = 0; bytes && slab < split->slabs; slab++)
            memcpy(whole + slab * split->length * split->cell_bytes, piece + slab * bytes, bytes);
        whole += bytes;
    }
}

static void scatter(const struct split_array *split, const char *whole)
{
    for (unsigned part = 0; part < split->parts; part++) {
        size_t bytes = part_bytes(split, part);
        char *piece = routine_writes(split->data[part], split->slabs * bytes);
        for (size_t slab = 0; bytes && slab < split->slabs; slab++)
            memcpy(piece + slab * bytes, whole + slab * split->length * split->cell_bytes, bytes);
        whole += bytes;
    }
}

/* If the plan has no stream, the routine runs after the earlier work of all the plan's GPUs, and
 * the host waits for it. */
static cufftResult submit_on_gpus(const struct fft_plan *plan, bool touches_host,
                                  struct routine routine)
{
    struct device *device;
    for (unsigned i = 0; !plan->stream && i < plan->gpu_count; i++)
        REQUIRE_OR(CUFFT_EXEC_FAILED,
                   !device_get(plan->gpus[i], &device) && !device_synchronize(device));
    struct libcall call = libcall_begin(&face_codes, routine.name);
    call.stream = plan->stream;
    call.waits = !plan->stream || touches_host;
    routine.uses_all_devices = true;
    return libcall_submit_routine(&call, &routine);
}

static bool get_plan(cufftHandle handle, struct fft_plan *plan)
{
    return plan_get(handle, plan) && plan_is_made(plan) && plan->gpu_count;
}

/* Memory. */

cufftResult fft_cufftXtFree(cudaLibXtDesc *array)
{
    REQUIRE(array && array->descriptor);
    for (int i = 0; i < array->descriptor->nGPUs && !devices_lost_in_fork(); i++) {
        void *piece = array->descriptor->data[i];
        if (piece) {
            memory_wait_for_use(piece);
            memory_free(piece, KIND_BIT(MEMORY_DEVICE));
        }
    }
    free(array->descriptor);
    free(array);
    return CUFFT_SUCCESS;
}

cufftResult fft_cufftXtMalloc(cufftHandle handle, cudaLibXtDesc **result, cufftXtSubFormat format)
{
    struct fft_plan plan;
    struct split_array now, later;
    REQUIRE_OR(CUFFT_INVALID_PLAN, get_plan(handle, &plan));
    REQUIRE(result && split_for_format(&plan, format, &now));
    /* A transform in place turns either of these formats into the other. */
    split_for_format(&plan,
                     format == CUFFT_XT_FORMAT_INPLACE            ? CUFFT_XT_FORMAT_INPLACE_SHUFFLED
                     : format == CUFFT_XT_FORMAT_INPLACE_SHUFFLED ? CUFFT_XT_FORMAT_INPLACE
                                                                  : format,
                     &later);

    cudaXtDesc *pieces = xcalloc(1, sizeof *pieces);
    cudaLibXtDesc *array = xcalloc(1, sizeof *array);
    *pieces = (cudaXtDesc){CUDA_XT_DESCRIPTOR_VERSION + CUDART_VERSION, .nGPUs = plan.gpu_count};
    *array = (cudaLibXtDesc){pieces->version, pieces, LIB_FORMAT_CUFFT, format, NULL};
    for (unsigned i = 0; i < plan.gpu_count; i++) {
        struct allocation allocation = {
            .size = MAX(now.slabs * part_bytes(&now, i), later.slabs * part_bytes(&later, i)),
            .kind = MEMORY_DEVICE,
        };
        if (device_get(plan.gpus[i], &allocation.device) || memory_allocate(&allocation)) {
            fft_cufftXtFree(array);
            return CUFFT_ALLOC_FAILED;
        }
        pieces->GPUs[i] = plan.gpus[i];
        pieces->data[i] = allocation.start;
        pieces->size[i] = allocation.size;
    }
    *result = array;
    return CUFFT_SUCCESS;
}

struct split_copy {
    struct split_array to, from; /* the side that is in host memory has no parts */
    void *host;
};

static void run_copy(const void *arguments)
{
    const struct split_copy *copy = arguments;
    char *whole = copy->host ?: routine_scratch(total_bytes(&copy->from), 1);
    gather(whole, &copy->from);
    scatter(&copy->to, whole);
}

cufftResult fft_cufftXtMemcpy(cufftHandle handle, void *to, void *from, cufftXtCopyType type)
{
    struct fft_plan plan;
    REQUIRE_OR(CUFFT_INVALID_PLAN, get_plan(handle, &plan));
    REQUIRE(to && from && type < CUFFT_COPY_UNDEFINED);
    struct split_copy copy = {0};
    if (type == CUFFT_COPY_HOST_TO_DEVICE)
        copy.host = from;
    else
        REQUIRE(split_of(&plan, from, &copy.from));
    if (type == CUFFT_COPY_DEVICE_TO_HOST)
        copy.host = to;
    else
        REQUIRE(split_of(&plan, to, &copy.to));
    REQUIRE(copy.host || total_bytes(&copy.to) == total_bytes(&copy.from));
    return submit_on_gpus(&plan, copy.host,
                          (struct routine){"cufftXtMemcpy", run_copy, &copy, .size = sizeof copy});
}

/* Transforms. */

struct split_execution {
    struct fft_transform transform;
    struct split_array in, out;
    bool in_place, inverse;
    struct workspace work_areas[MAX_GPUS];
};

static void run_transform(const void *arguments)
{
    const struct split_execution *execution = arguments;
    for (unsigned i = 0; i < execution->in.parts; i++)
        workspace_use("cufftXtExecDescriptor", execution->work_areas[i]);
    char *in = routine_scratch(total_bytes(&execution->in), 1);
    char *out = execution->in_place ? in : routine_scratch(total_bytes(&execution->out), 1);
    gather(in, &execution->in);
    transform_run(&execution->transform, in, out, execution->inverse);
    scatter(&execution->out, out);
}

cufftResult fft_execute_multi_gpu(const struct fft_overload *overload, cufftHandle handle,
                                  cudaLibXtDesc *in, cudaLibXtDesc *out, int direction)
{
    struct fft_plan plan;
    TRY(plan_get_to_execute(handle, overload->type, direction, &plan));
    REQUIRE_OR(CUFFT_INVALID_PLAN, plan.gpu_count);
    REQUIRE(in && out);

    bool batched = plan.transform.shape[0] > 1, in_place = in == out;
    REQUIRE_OR(NVIDIA_REFUSES_TOO(CUFFT_NOT_SUPPORTED), batched || in_place);
    cudaLibXtDesc after = *out;
    if (!batched)
        after.subFormat = in->subFormat == CUFFT_XT_FORMAT_INPLACE
                              ? CUFFT_XT_FORMAT_INPLACE_SHUFFLED
                              : CUFFT_XT_FORMAT_INPLACE;

    struct split_execution execution = {
        in_place ? transform_in_place(&plan.transform) : plan.transform, .in_place = in_place,
        .inverse = direction == CUFFT_INVERSE};
    REQUIRE(split_of(&plan, in, &execution.in) && split_of(&plan, &after, &execution.out));
    if (transform_is_real(&plan.transform))
        REQUIRE(in_place ? is_in_place(in->subFormat)
                         : in->subFormat == CUFFT_XT_FORMAT_INPUT &&
                               out->subFormat == CUFFT_XT_FORMAT_OUTPUT);
    for (unsigned i = 0; i < plan.gpu_count; i++)
        execution.work_areas[i] = plan_work_area(&plan, i);
    TRY(submit_on_gpus(&plan, false,
                       (struct routine){"cufftXtExecDescriptor", run_transform, &execution,
                                        .size = sizeof execution}));
    out->subFormat = after.subFormat;
    return CUFFT_SUCCESS;
}

cufftResult fft_execute_multi_gpu_real(const struct fft_overload *overload, cufftHandle handle,
                                       cudaLibXtDesc *in, cudaLibXtDesc *out)
{
    return fft_execute_multi_gpu(overload, handle, in, out, CUFFT_FORWARD);
}
