/* Defines each function of the device runtime as an external function of the engine. Launches,
 * copies and fills become children of the running grid. */
#include "shim/device/launch/device_runtime.h"

#include "shim/device/code/loaded_module.h"
#include "shim/device/launch/child_grid.h"
#include "shim/device/launch/grid.h"
#include "shim/device/launch/launch.h"
#include "shim/device/launch/occupancy.h"
#include "shim/device/memory_api/heap.h"
#include "shim/device/memory_api/limits.h"
#include "shim/device/properties.h"
#include "shim/device/transfer/copy_fill.h"

/* Numbered as in CUDA. */
enum { STREAM_TAIL_LAUNCH = 3, STREAM_NON_BLOCKING = 1, EVENT_WITHOUT_TIMING = 2 };

static struct device *device_of(const struct external_call *call)
{
    return ((const struct parent_grid *)call->launch)->device;
}

static enum status note(const struct external_call *call, enum status status)
{
    if (status != STATUS_OK)
        parent_swap_error(call->launch, call->thread, &status);
    return status;
}

/* The object that one of the calling thread's pointers points at. */
#define POINTEE(call, pointer) (*(__typeof__(pointer))(call)->follow(call, pointer))

/* Begins the definition of a runtime function. Its body gets `call`, and its arguments as the
 * struct `a`, whose members are `fields`. */
#define DEFINE(type, name, fields)                                                 \
    struct __attribute__((packed)) name##_arguments {                              \
        fields                                                                     \
    };                                                                             \
    static type name(const struct external_call *call, struct name##_arguments a); \
    static bool run_##name(const struct external_call *call)                       \
    {                                                                              \
        struct name##_arguments a;                                                 \
        memcpy(&a, call->arguments, sizeof a);                                     \
        type result = name(call, a);                                               \
        memcpy(call->results, &result, sizeof result);                             \
        return true;                                                               \
    }                                                                              \
    static const struct external_function name##_function = {                      \
        #name, sizeof(struct name##_arguments) / 4, sizeof(type) / 4, run_##name}; \
    static type name(UNUSED const struct external_call *call, UNUSED struct name##_arguments a)

/* clang-format off */

/* Launches. */

static enum status choose_kernel(const struct external_call *call, uint64_t address,
                                 struct loaded_kernel **kernel)
{
    return note(call, loaded_module_kernel_at(call->context, address, kernel));
}

static enum status launch_child(const struct external_call *call, struct child_work *child,
                                uint64_t stream)
{
    struct launch_command *command = &child->command.launch;
    enum status status = command->kernel && command->kernel->info->param_bytes <= child->param_bytes
        ? launch_check_and_build(device_of(call), command->kernel, &child->request, &command->launch)
        : STATUS_INVALID_VALUE;
    if (status != STATUS_OK) {
        free(child);
        return note(call, status);
    }
    child->command.ops = &launch_ops;
    command->launch.params = child->params;
    parent_enqueue_child(call->launch, child, stream == STREAM_TAIL_LAUNCH);
    return STATUS_OK;
}

DEFINE(void *, GetParameterBufferV2,
       uint64_t kernel; struct extent grid; struct extent block; uint32_t shared_bytes;)
{
    struct loaded_kernel *kernel;
    if (choose_kernel(call, a.kernel, &kernel) != STATUS_OK)
        return NULL;
    struct child_work *child = child_create_with_buffer(call->launch, kernel->info->param_bytes);
    if (!child)
        return NULL;
    child->command.launch.kernel = kernel;
    child->request = (struct launch_request){
        .grid = a.grid, .block = a.block, .dynamic_shared_bytes = a.shared_bytes};
    return child->buffer;
}

DEFINE(enum status, LaunchDeviceV2, void *params; uint64_t stream;)
{
    struct child_work *child = parent_claim_child(call->launch, a.params);
    return child ? launch_child(call, child, a.stream) : note(call, STATUS_INVALID_VALUE);
}

DEFINE(void *, GetParameterBuffer, size_t alignment; size_t size;)
{
    struct child_work *child = a.size <= MAX_PARAM_BYTES ? child_create_with_buffer(call->launch, a.size) : NULL;
    return child ? child->buffer : NULL;
}

DEFINE(enum status, LaunchDevice,
       uint64_t kernel; void *params; struct extent grid; struct extent block;
       uint32_t shared_bytes; uint64_t stream;)
{
    struct loaded_kernel *kernel;
    TRY(choose_kernel(call, a.kernel, &kernel));
    struct child_work *child = a.params ? parent_claim_child(call->launch, a.params) : child_create(0);
    if (!child)
        return note(call, STATUS_INVALID_VALUE);
    child->command.launch.kernel = kernel;
    child->request = (struct launch_request){
        .grid = a.grid, .block = a.block, .dynamic_shared_bytes = a.shared_bytes};
    return launch_child(call, child, a.stream);
}

/* Memory. */

static enum status transfer(const struct external_call *call, struct command command,
                            uint64_t stream)
{
    bool copies = command.ops->kind == COMMAND_COPY;
    struct box box = copies ? command.copy.box : command.fill.box;
    if (!box.width || !box.height)
        return STATUS_OK;
    TRY(note(call, transfer_check(copies ? command.copy.to : command.fill.to, box)));
    if (copies)
        TRY(note(call, transfer_check(command.copy.from, box)));
    struct child_work *child = child_create(0);
    child->command = command;
    parent_enqueue_child(call->launch, child, stream == STREAM_TAIL_LAUNCH);
    return STATUS_OK;
}

DEFINE(enum status, Memcpy2DAsync,
       char *to; size_t to_pitch; char *from; size_t from_pitch;
       size_t width; size_t height; uint32_t kind; uint64_t stream;)
{
    struct copy_command copy = {.to = {a.to, a.to_pitch, 0}, .from = {a.from, a.from_pitch, 0}, .box = {a.width, a.height, 1}};
    return transfer(call, (struct command){&copy_ops, .copy = copy}, a.stream);
}

DEFINE(enum status, MemcpyAsync, char *to; char *from; size_t size; uint32_t kind; uint64_t stream;)
{
    return Memcpy2DAsync(call, (struct Memcpy2DAsync_arguments){
        a.to, a.size, a.from, a.size, a.size, 1, a.kind, a.stream});
}

DEFINE(enum status, Memset2DAsync,
       char *to; size_t pitch; uint32_t value; size_t width; size_t height; uint64_t stream;)
{
    struct fill_command fill = {{a.to, a.pitch, 0}, {a.width, a.height, 1}, (uint8_t)a.value, 1};
    return transfer(call, (struct command){&fill_ops, .fill = fill}, a.stream);
}

DEFINE(enum status, MemsetAsync, char *to; uint32_t value; size_t size; uint64_t stream;)
{
    return Memset2DAsync(call, (struct Memset2DAsync_arguments){
        a.to, a.size, a.value, a.size, 1, a.stream});
}

DEFINE(enum status, Malloc, void **block; size_t size;)
{
    void *block = heap_allocate(device_of(call), a.size);
    POINTEE(call, a.block) = block;
    return note(call, block || !a.size ? STATUS_OK : STATUS_OUT_OF_MEMORY);
}

DEFINE(enum status, Free, void *block;)
{
    return note(call, heap_free(device_of(call), a.block) ? STATUS_OK : STATUS_INVALID_VALUE);
}

/* Streams and events. The order of all child work is fixed already, so these are only numbers. */

static enum status create_handle(const struct external_call *call, uint64_t *handle, bool allowed)
{
    static _Atomic uint64_t next = 0x100; /* above the handles that CUDA gives a meaning */
    if (!allowed)
        return note(call, STATUS_INVALID_VALUE);
    POINTEE(call, handle) = next++;
    return STATUS_OK;
}

static enum status use_handle(const struct external_call *call, uint64_t handle)
{
    return note(call, handle ? STATUS_OK : STATUS_INVALID_HANDLE);
}

DEFINE(enum status, StreamCreateWithFlags, uint64_t *stream; uint32_t flags;)
{
    return create_handle(call, a.stream, a.flags == STREAM_NON_BLOCKING);
}

DEFINE(enum status, EventCreateWithFlags, uint64_t *event; uint32_t flags;)
{
    return create_handle(call, a.event, a.flags == EVENT_WITHOUT_TIMING);
}

DEFINE(enum status, StreamDestroy, uint64_t stream;)
{
    return use_handle(call, a.stream);
}

DEFINE(enum status, EventDestroy, uint64_t event;)
{
    return use_handle(call, a.event);
}

DEFINE(enum status, EventRecord, uint64_t event; uint64_t stream;)
{
    return use_handle(call, a.event);
}

DEFINE(enum status, EventRecordWithFlags, uint64_t event; uint64_t stream; uint32_t flags;)
{
    return use_handle(call, a.event);
}

DEFINE(enum status, StreamWaitEvent, uint64_t stream; uint64_t event; uint32_t flags;)
{
    return use_handle(call, a.event);
}

/* Queries. Each stores its answer last, since a store through a wild pointer faults and does not
 * return. */

DEFINE(enum status, GetLastError, )
{
    return parent_swap_error(call->launch, call->thread, &(enum status){STATUS_OK});
}

DEFINE(enum status, PeekAtLastError, )
{
    return parent_swap_error(call->launch, call->thread, NULL);
}

DEFINE(enum status, GetDevice, int *ordinal;)
{
    POINTEE(call, a.ordinal) = device_of(call)->ordinal;
    return STATUS_OK;
}

DEFINE(enum status, GetDeviceCount, int *count;)
{
    POINTEE(call, a.count) = devices_count();
    return STATUS_OK;
}

DEFINE(enum status, DeviceGetAttribute, int *value; int attribute; int ordinal;)
{
    struct device *device;
    int value;
    TRY(note(call, device_get(a.ordinal, &device)));
    TRY(note(call, device_attribute(device, a.attribute, &value)));
    POINTEE(call, a.value) = value;
    return STATUS_OK;
}

DEFINE(enum status, DeviceGetLimit, size_t *value; enum limit limit;)
{
    size_t value;
    TRY(note(call, device_limit(device_of(call), a.limit, &value)));
    POINTEE(call, a.value) = value;
    return STATUS_OK;
}

DEFINE(enum status, DeviceGetCacheConfig, unsigned *config;)
{
    POINTEE(call, a.config) = device_of(call)->cache_config;
    return STATUS_OK;
}

DEFINE(enum status, OccupancyMaxActiveBlocksPerMultiprocessor,
       int *blocks; uint64_t kernel; int threads; size_t shared_bytes;)
{
    struct loaded_kernel *kernel;
    TRY(choose_kernel(call, a.kernel, &kernel));
    if (a.threads <= 0)
        return note(call, STATUS_INVALID_VALUE);
    POINTEE(call, a.blocks) = (int)occupancy_blocks(kernel, (uint32_t)a.threads, a.shared_bytes);
    return STATUS_OK;
}

DEFINE(enum status, OccupancyMaxActiveBlocksPerMultiprocessorWithFlags,
       struct OccupancyMaxActiveBlocksPerMultiprocessor_arguments plain; uint32_t flags;)
{
    return OccupancyMaxActiveBlocksPerMultiprocessor(call, a.plain);
}
/* clang-format on */

static const struct external_function *const functions[] = {
    &GetParameterBufferV2_function,
    &LaunchDeviceV2_function,
    &GetParameterBuffer_function,
    &LaunchDevice_function,
    &Memcpy2DAsync_function,
    &MemcpyAsync_function,
    &Memset2DAsync_function,
    &MemsetAsync_function,
    &Malloc_function,
    &Free_function,
    &StreamCreateWithFlags_function,
    &EventCreateWithFlags_function,
    &StreamDestroy_function,
    &EventDestroy_function,
    &EventRecord_function,
    &EventRecordWithFlags_function,
    &StreamWaitEvent_function,
    &GetLastError_function,
    &PeekAtLastError_function,
    &GetDevice_function,
    &GetDeviceCount_function,
    &DeviceGetAttribute_function,
    &DeviceGetLimit_function,
    &DeviceGetCacheConfig_function,
    &OccupancyMaxActiveBlocksPerMultiprocessor_function,
    &OccupancyMaxActiveBlocksPerMultiprocessorWithFlags_function,
};

/* Hand-written PTX calls the documented names, such as cudaLaunchDevice. */
const struct external_function *device_runtime_function(UNUSED void *context, const char *name)
{
    const char *prefix = starts_with(name, "cuda") ? "cuda" : "__cudaCDP2";
    if (!starts_with(name, prefix))
        return NULL;
    name += strlen(prefix);
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        if (!starts_with(name, functions[i]->name))
            continue;
        const char *suffix = name + strlen(functions[i]->name);
        if (!*suffix || strcmp(suffix, "_ptsz") == 0)
            return functions[i];
    }
    return NULL;
}
