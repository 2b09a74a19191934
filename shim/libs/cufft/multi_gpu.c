/* Transforms of arrays that are spread over several GPUs. All of those are one host's memory, so
 * each call gathers the array in its natural order, works on that, and scatters it again. */
#include <stdlib.h>

#include "base/alloc.h"
#include "base/run/verdict.h"
#include "shim/device/memory/memory.h"
#include "shim/device/memory_api/allocate.h"
#include "shim/device/stream/device_sync.h"
#include "shim/device/stream/routine.h"
#include "shim/libs/cufft/plan.h"

/* The array is `slabs` x `length` x `cell_bytes`, and each GPU has a share of the length. */
struct spread {
    size_t slabs, length, cell_bytes;
    unsigned parts;
    void *data[MAX_GPUS];
};

static size_t share(const struct spread *spread, unsigned part)
{
    return (spread->length / spread->parts + (part < spread->length % spread->parts)) *
           spread->cell_bytes;
}

static size_t total_bytes(const struct spread *spread)
{
    return spread->slabs * spread->length * spread->cell_bytes;
}

static bool is_in_place(int format)
{
    return format == CUFFT_XT_FORMAT_INPLACE || format == CUFFT_XT_FORMAT_INPLACE_SHUFFLED ||
           format == CUFFT_XT_FORMAT_1D_INPUT_SHUFFLED;
}

/* A batch is shared out whole. A single array is cut along its first dimension, or when shuffled,
 * along its second. */
static bool spread_in_format(const struct plan *plan, int format, struct spread *spread)
{
    const struct transform *transform = &plan->transform;
    bool batched = transform->shape[0] > 1;
    bool is_input = format == CUFFT_XT_FORMAT_INPUT, is_output = format == CUFFT_XT_FORMAT_OUTPUT;
    if (!is_in_place(format) && !is_input && !is_output)
        return false;

    /* In place, real rows are as long as the complex ones. */
    const struct layout *side = is_input || (!is_output && element_is_complex(transform->in.type))
                                    ? &transform->in
                                    : &transform->out;
    bool shuffled = format == CUFFT_XT_FORMAT_INPLACE_SHUFFLED && transform->rank > 1;
    unsigned axis = batched ? 0 : shuffled ? 2 : 1;
    *spread = (struct spread){
        axis == 2 ? transform->shape[1] : 1, transform_length(transform, side, axis),
        side->strides[axis] * element_size(side->type), .parts = plan->gpu_count};
    return true;
}

static bool spread_of(const struct plan *plan, const cudaLibXtDesc *array, struct spread *spread)
{
    if (!array || !array->descriptor || array->descriptor->nGPUs != (int)plan->gpu_count ||
        !spread_in_format(plan, array->subFormat, spread))
        return false;
    memcpy(spread->data, array->descriptor->data, spread->parts * sizeof *spread->data);
    return true;
}

static void gather(char *whole, const struct spread *spread)
{
    for (unsigned part = 0; part < spread->parts; part++) {
        size_t bytes = share(spread, part);
        const char *piece = routine_reads(spread->data[part], spread->slabs * bytes);
        for (size_t slab = 0; bytes && slab < spread->slabs; slab++)
            memcpy(whole + slab * spread->length * spread->cell_bytes, piece + slab * bytes, bytes);
        whole += bytes;
    }
}

static void scatter(const struct spread *spread, const char *whole)
{
    for (unsigned part = 0; part < spread->parts; part++) {
        size_t bytes = share(spread, part);
        char *piece = routine_writes(spread->data[part], spread->slabs * bytes);
        for (size_t slab = 0; bytes && slab < spread->slabs; slab++)
            memcpy(piece + slab * bytes, whole + slab * spread->length * spread->cell_bytes, bytes);
        whole += bytes;
    }
}

/* Without a stream of its own, a plan follows the work of all its GPUs, and the host waits. */
static cufftResult submit_on_gpus(const struct plan *plan, bool touches_host,
                                  const struct routine *routine)
{
    struct device *device;
    for (unsigned i = 0; !plan->stream && i < plan->gpu_count; i++)
        REQUIRE(!device_get(plan->gpus[i], &device) && !device_synchronize(device),
                CUFFT_EXEC_FAILED);
    struct routine spread = *routine;
    spread.uses_all_devices = true;
    enum status status = plan->stream && !touches_host
                             ? routine_submit(plan->stream, &spread)
                             : routine_submit_and_wait(plan->stream, &spread);
    return status ? CUFFT_EXEC_FAILED : CUFFT_SUCCESS;
}

static bool get_plan(cufftHandle handle, struct plan *plan)
{
    return plan_get(handle, plan) && plan_is_made(plan) && plan->gpu_count;
}

/* Memory. */

cufftResult fft_cufftXtFree(cudaLibXtDesc *array)
{
    REQUIRE(array && array->descriptor, CUFFT_INVALID_VALUE);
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
    struct plan plan;
    struct spread now, later;
    REQUIRE(get_plan(handle, &plan), CUFFT_INVALID_PLAN);
    REQUIRE(result && spread_in_format(&plan, format, &now), CUFFT_INVALID_VALUE);
    /* A transform in place turns either of these formats into the other. */
    spread_in_format(&plan,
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
            .size = MAX(now.slabs * share(&now, i), later.slabs * share(&later, i)),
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

struct copy {
    struct spread to, from; /* with no parts where it is the host's */
    void *host;
};

static void run_copy(const void *arguments)
{
    const struct copy *copy = arguments;
    char *whole = copy->host ?: routine_scratch(total_bytes(&copy->from), 1);
    gather(whole, &copy->from);
    scatter(&copy->to, whole);
}

cufftResult fft_cufftXtMemcpy(cufftHandle handle, void *to, void *from, cufftXtCopyType type)
{
    struct plan plan;
    REQUIRE(get_plan(handle, &plan), CUFFT_INVALID_PLAN);
    REQUIRE(to && from && type < CUFFT_COPY_UNDEFINED, CUFFT_INVALID_VALUE);
    struct copy copy = {0};
    if (type == CUFFT_COPY_HOST_TO_DEVICE)
        copy.host = from;
    else
        REQUIRE(spread_of(&plan, from, &copy.from), CUFFT_INVALID_VALUE);
    if (type == CUFFT_COPY_DEVICE_TO_HOST)
        copy.host = to;
    else
        REQUIRE(spread_of(&plan, to, &copy.to), CUFFT_INVALID_VALUE);
    REQUIRE(copy.host || total_bytes(&copy.to) == total_bytes(&copy.from), CUFFT_INVALID_VALUE);
    return submit_on_gpus(&plan, copy.host, ROUTINE("cufftXtMemcpy", run_copy, copy));
}

/* Transforms. */

struct execution {
    struct transform transform;
    struct spread in, out;
    bool in_place, inverse;
    struct workspace work_areas[MAX_GPUS];
};

static void run_transform(const void *arguments)
{
    const struct execution *execution = arguments;
    for (unsigned i = 0; i < execution->in.parts; i++)
        workspace_use("cufftXtExecDescriptor", execution->work_areas[i]);
    char *in = routine_scratch(total_bytes(&execution->in), 1);
    char *out = execution->in_place ? in : routine_scratch(total_bytes(&execution->out), 1);
    gather(in, &execution->in);
    transform_run(&execution->transform, in, out, execution->inverse);
    scatter(&execution->out, out);
}

cufftResult fft_execute_spread(const struct fft_variant *variant, cufftHandle handle,
                               cudaLibXtDesc *in, cudaLibXtDesc *out, int direction)
{
    struct plan plan;
    TRY(plan_get_to_execute(handle, variant->type, direction, &plan));
    REQUIRE(plan.gpu_count, CUFFT_INVALID_PLAN);
    REQUIRE(in && out, CUFFT_INVALID_VALUE);

    bool batched = plan.transform.shape[0] > 1, in_place = in == out;
    REQUIRE(batched || in_place, NVIDIA_REFUSES_TOO(CUFFT_NOT_SUPPORTED));
    cudaLibXtDesc after = *out;
    if (!batched)
        after.subFormat = in->subFormat == CUFFT_XT_FORMAT_INPLACE
                              ? CUFFT_XT_FORMAT_INPLACE_SHUFFLED
                              : CUFFT_XT_FORMAT_INPLACE;

    struct execution execution = {in_place ? transform_in_place(&plan.transform) : plan.transform,
                                  .in_place = in_place, .inverse = direction == CUFFT_INVERSE};
    REQUIRE(spread_of(&plan, in, &execution.in) && spread_of(&plan, &after, &execution.out),
            CUFFT_INVALID_VALUE);
    if (transform_is_real(&plan.transform))
        REQUIRE(in_place ? is_in_place(in->subFormat)
                         : in->subFormat == CUFFT_XT_FORMAT_INPUT &&
                               out->subFormat == CUFFT_XT_FORMAT_OUTPUT,
                CUFFT_INVALID_VALUE);
    for (unsigned i = 0; i < plan.gpu_count; i++)
        execution.work_areas[i] = plan_work_area(&plan, i);
    TRY(submit_on_gpus(&plan, false, ROUTINE("cufftXtExecDescriptor", run_transform, execution)));
    out->subFormat = after.subFormat;
    return CUFFT_SUCCESS;
}

cufftResult fft_execute_spread_real(const struct fft_variant *variant, cufftHandle handle,
                                    cudaLibXtDesc *in, cudaLibXtDesc *out)
{
    return fft_execute_spread(variant, handle, in, out, CUFFT_FORWARD);
}
