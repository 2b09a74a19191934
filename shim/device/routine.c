#include "shim/device/routine.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/backtrace.h"
#include "base/log.h"
#include "base/vec.h"
#include "base/verdict.h"
#include "engine/fpmode.h"
#include "shim/device/check/hooks.h"
#include "shim/device/graph/capture.h"
#include "shim/device/memory.h"
#include "shim/device/sharing.h"
#include "shim/device/statistics.h"
#include "shim/device/stream.h"

enum { CACHE_LINE = 64 };

static _Thread_local struct {
    const struct routine *routine;
    struct device *device;
    VEC(void *) scratch;
    jmp_buf on_fault;
} running;

enum status routine_submit(const void *stream_handle, const struct routine *routine)
{
    struct stream *stream;
    TRY(stream_enter(stream_handle, &stream));
    return submit(stream, &(struct command){.kind = COMMAND_ROUTINE, .routine = *routine});
}

enum status routine_submit_and_wait(const void *stream_handle, const struct routine *routine)
{
    struct stream *stream;
    TRY(stream_enter(stream_handle, &stream));
    TRY(capture_forbid_in(stream));
    TRY(routine_submit(stream_handle, routine));
    return stream_synchronize(stream);
}

void routine_run(struct device *device, const struct routine *routine)
{
    PIN_PAGES;
    const unsigned host_mode = fpmode_enter();
    statistics_work_begins();
    running.routine = routine;
    running.device = device;
    if (!setjmp(running.on_fault))
        routine->run(routine->arguments);
    VEC_EACH (block, &running.scratch)
        free(*block);
    VEC_FREE(&running.scratch);
    fpmode_leave(host_mode);
}

void routine_fault(enum status fault, const char *format, ...)
{
    char description[256];
    va_list args;
    va_start(args, format);
    vsnprintf(description, sizeof description, format, args);
    va_end(args);
    device_raise_fault(running.device, fault);
    log_message("%s: %s", running.routine->name, description);
    backtrace_log();
    longjmp(running.on_fault, 1);
}

static void *reach(const void *start, size_t size, bool writing)
{
    struct allocation allocation;
    if (!size)
        return (void *)start;
    enum place place = memory_locate(start, size, &allocation);
    const char *problem = place == PLACE_PAGEABLE           ? "which is not device memory"
                          : place == PLACE_INVALID          ? "which is not within one allocation"
                          : writing && allocation.read_only ? "which is read-only"
                                                            : NULL;
    if (!problem)
        return (void *)start;
    char action[128];
    snprintf(action, sizeof action, "%s %s", running.routine->name, writing ? "writes" : "reads");
    check_bad_range(place == PLACE_PAGEABLE ? FINDING_HOST_POINTER : FINDING_OUT_OF_BOUNDS, action,
                    start, size);
    routine_fault(STATUS_ILLEGAL_ADDRESS, "%s %zu bytes at %p, %s", writing ? "writes" : "reads",
                  size, start, problem);
}

const void *routine_reads(const void *start, size_t size)
{
    check_work_reads(running.routine->name, start, size);
    return reach(start, size, false);
}

void *routine_writes(void *start, size_t size)
{
    check_work_writes(start, size);
    return reach(start, size, true);
}

void *routine_updates(void *start, size_t size)
{
    reach(start, size, false);
    return routine_writes(start, size);
}

void *routine_scratch(size_t count, size_t size)
{
    size_t bytes;
    void *block;
    if (__builtin_mul_overflow(count, size, &bytes) ||
        posix_memalign(&block, CACHE_LINE, MAX(bytes, 1))) {
        verdict_work_not_done(); /* our failure, not the program's */
        routine_fault(STATUS_LAUNCH_FAILED, "the host lacks %zu x %zu bytes to work in", count,
                      size);
    }
    VEC_PUSH(&running.scratch, block);
    return block;
}
