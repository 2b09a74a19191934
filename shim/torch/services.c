/* Puts PyTorch's operators in streams as routines, which declare the memory that they use.
 *
 * An operator that is queued or captured computes inside its routine. One that runs at once
 * computes just after it, because a routine holds its stream's lock: the CPU kernel allocates from
 * PyTorch's caching allocator, and that records events in streams while it holds its own lock. */
#include "shim/torch/services.h"

#include <stdatomic.h>

#include "arch/fpmode.h"
#include "base/alloc.h"
#include "base/log.h"
#include "base/run/quirks.h"
#include "engine/address_space.h"
#include "shim/device/check/suballocations.h"
#include "shim/device/checks.h"
#include "shim/device/memory/memfd.h"
#include "shim/device/properties.h"
#include "shim/device/stream/capture_rules.h"
#include "shim/device/stream/queue.h"
#include "shim/device/stream/routine.h"
#include "shim/device/stream/submit.h"
#include "shim/face/call.h"

/* Operators. */

static const struct torch_operator *_Atomic newest_operator;

static struct torch_operator *add_operator(const char *name)
{
    struct torch_operator *op = xcalloc(1, sizeof *op);
    op->name = xstrdup(name);
    op->next = newest_operator;
    while (!atomic_compare_exchange_weak(&newest_operator, &op->next, op))
        continue;
    return op;
}

const struct torch_operator *torch_operators(void)
{
    return newest_operator;
}

static void count_call(struct torch_operator *op)
{
    static atomic_flag explained = ATOMIC_FLAG_INIT;
    if (op->calls++ == 0 && !atomic_flag_test_and_set(&explained))
        log_message("PyTorch's operators run as its CPU kernels, %s; its own CUDA kernels are not "
                    "tested",
                    options()->torch_kernels == TORCH_KERNELS_CPU ? "as --torch-kernels asks"
                                                                  : "since this build has no PTX");
}

static void refuse(const char *what)
{
    call_refuse(what, REFUSED_WORK);
}

/* Addresses. */

static void *host_address(const void *address)
{
    return backing_of((uintptr_t)address);
}

static void *device_address(const void *address)
{
    return address_space_covers((uintptr_t)address) ? (void *)closed_to_host((uintptr_t)address)
                                                    : NULL;
}

/* An operator that computes outside its routine needs the same conditions as one inside. */
static _Thread_local struct {
    bool blocks_remapping;
    unsigned host_fpmode;
} opened;

static void open_memory(void)
{
    opened.blocks_remapping = memfd_prevent_page_moves();
    opened.host_fpmode = fpmode_enter();
}

static void close_memory(void)
{
    fpmode_leave(opened.host_fpmode);
    memfd_allow_page_moves(&opened.blocks_remapping);
}

/* Streams. */

/* NULL if the handle is bad or the device has failed. PyTorch's null stream is the legacy one. */
static struct stream *find_stream(void *handle)
{
    struct stream *stream;
    return stream_enter(handle ?: STREAM_LEGACY, &stream) == STATUS_OK ? stream : NULL;
}

/* Deferring an operator is slow, so under --streams sync it first waits for queued work, such as a
 * collective, for as long as any other command would. */
static enum torch_stream_state stream_state(void *handle)
{
    struct stream *stream = find_stream(handle);
    if (stream && (stream->capture_member || stream->sink))
        return TORCH_STREAM_CAPTURES;
    if (options()->streams != STREAMS_SYNC)
        return TORCH_STREAM_QUEUES;
    if (!stream || queues_are_empty())
        return TORCH_STREAM_RUNS;
    return fence_wait_for(fence_of_stream(stream), streams_wait_limit()) &&
                   !queue_has_work_ahead(stream)
               ? TORCH_STREAM_RUNS
               : TORCH_STREAM_QUEUES;
}

static void declare_ranges(const void *arguments)
{
    const struct torch_work *work = arguments;
    for (size_t i = 0; i < work->range_count; i++) {
        const struct torch_range *range = &work->ranges[i];
        if (range->is_written)
            routine_writes((void *)range->start, range->size);
        else
            routine_reads(range->start, range->size);
    }
}

/* The program has not asked to wait, so --check=stream is not told that the host has. */
static bool declare_and_wait(const struct torch_work *work)
{
    struct stream *stream = find_stream(work->stream);
    const struct routine routine = {
        .name = work->op->name, .run = declare_ranges, .arguments = work, .size = sizeof *work};
    if (!stream || routine_submit_to(stream, &routine) != STATUS_OK)
        return false;
    if (!queues_are_empty())
        fence_wait(fence_of_stream(stream));
    return !stream->device->fault;
}

static bool begin(const struct torch_work *work)
{
    count_call(work->op);
    return declare_and_wait(work);
}

static void end(const struct torch_work *work)
{
    declare_and_wait(work);
}

/* The arguments of a task's routine are a pointer to the task. */
static struct torch_task *task_in(const void *arguments)
{
    return *(struct torch_task *const *)arguments;
}

/* A fault leaves the routine by longjmp(), so it is raised only outside the bridge's C++ frames. */
static void run_task(const void *arguments)
{
    struct torch_task *task = task_in(arguments);
    count_call(task->work.op);
    declare_ranges(&task->work);
    const char *failure = task->run(task);
    if (failure)
        routine_fault(STATUS_ASSERT, "%s", failure);
}

static void retain_task(const void *arguments)
{
    task_in(arguments)->retain(task_in(arguments));
}

static void release_task(const void *arguments)
{
    task_in(arguments)->release(task_in(arguments));
}

static bool submit_task(struct torch_task *task)
{
    struct stream *stream = find_stream(task->work.stream);
    const struct routine routine = {
        .name = task->work.op->name,
        .run = run_task,
        .arguments = &task,
        .size = sizeof(struct torch_task *),
        .retain = retain_task,
        .release = release_task,
    };
    return stream && routine_submit_to(stream, &routine) == STATUS_OK;
}

/* The caching allocator. It frees and reuses a block as soon as the work on it has been submitted.
 * So the blocks of a segment say what may be touched only while all work runs at once. */

static bool work_runs_at_once(void)
{
    return queues_are_empty() && !active_capture_hooks;
}

static void block_allocated(const void *start, size_t size)
{
    if (work_runs_at_once())
        suballocation_add(start, size);
    else
        suballocations_end(start);
}

static void block_freed(const void *start)
{
    if (work_runs_at_once())
        suballocation_remove(start);
    else
        suballocations_end(start);
}

const struct torch_core *torch_services(void)
{
    static struct torch_core services = {
        .add_operator = add_operator,
        .refuse = refuse,
        .compute_capability = compute_capability,
        .host_address = host_address,
        .device_address = device_address,
        .stream_state = stream_state,
        .begin = begin,
        .end = end,
        .open_memory = open_memory,
        .close_memory = close_memory,
        .submit = submit_task,
        .segment_allocated = suballocations_begin,
        .block_allocated = block_allocated,
        .block_freed = block_freed,
    };
    services.backward_on_calling_thread = quirk_is_enabled(QUIRK_TORCH_BACKWARD_THREAD);
    services.is_checking = checks_on;
    return &services;
}
