/* The command that runs a routine, and the checks of the memory that it asks for. A fault leaves
 * the routine by longjmp(). */
#include "shim/device/stream/routine.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "arch/fpmode.h"
#include "base/log.h"
#include "base/run/verdict.h"
#include "base/threads/backtrace.h"
#include "base/vec.h"
#include "shim/device/checks.h"
#include "shim/device/memory/access.h"
#include "shim/device/memory/memfd.h"
#include "shim/device/memory/memory.h"
#include "shim/device/memory/observer.h"
#include "shim/device/statistics.h"
#include "shim/device/stream/capture_rules.h"
#include "shim/device/stream/observer.h"
#include "shim/device/stream/stream.h"
#include "shim/device/stream/submit.h"

enum { CACHE_LINE = 64 };

static _Thread_local struct {
    const struct routine *routine;
    struct device *device;
    VEC(void *) scratch;
    jmp_buf on_fault;
} running;

/* The routine runs in the standard floating-point mode, whatever mode the program has set. */
static void run_routine(struct device *device, const struct command *command)
{
    const struct routine *routine = &command->routine;
    PREVENT_PAGE_MOVES;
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

static void retain_routine(struct command *command)
{
    struct routine *routine = &command->routine;
    routine->arguments = command_copy_bytes(routine->arguments, routine->size);
    if (routine->retain)
        routine->retain(routine->arguments);
}

static void release_routine(const struct command *command)
{
    if (command->routine.release)
        command->routine.release(command->routine.arguments);
    free((void *)command->routine.arguments);
}

static void log_dropped(const struct command *command)
{
    log_message("  %s", command->routine.name);
}

static const struct command_ops routine_ops = {
    .kind = COMMAND_ROUTINE,
    .run = run_routine,
    .retain = retain_routine,
    .release = release_routine,
    .log_dropped = log_dropped,
};

enum status routine_submit_to(struct stream *stream, const struct routine *routine)
{
    return stream_submit(stream, &(struct command){&routine_ops, .routine = *routine});
}

enum status routine_submit(const void *stream_handle, const struct routine *routine)
{
    struct stream *stream;
    TRY(stream_enter(stream_handle, &stream));
    return routine_submit_to(stream, routine);
}

enum status routine_submit_and_wait(const void *stream_handle, const struct routine *routine)
{
    struct stream *stream;
    TRY(stream_enter(stream_handle, &stream));
    TRY(capture_forbid_in(stream));
    TRY(routine_submit(stream_handle, routine));
    return stream_synchronize(stream);
}

static void raise_fault(enum status fault, const char *description)
{
    device_raise_fault(running.device, fault);
    log_message("%s: %s", running.routine->name, description);
}

static _Noreturn void abandon(void)
{
    backtrace_log();
    longjmp(running.on_fault, 1);
}

void routine_fault(enum status fault, const char *format, ...)
{
    char description[256];
    va_list args;
    va_start(args, format);
    vsnprintf(description, sizeof description, format, args);
    va_end(args);
    raise_fault(fault, description);
    abandon();
}

/* Says why the routine may not use the bytes, or returns NULL if it may. */
static const char *find_problem(const void *start, size_t size, bool writing,
                                enum finding_kind *kind)
{
    struct allocation allocation;
    enum place place = memory_locate(start, size, &allocation);
    *kind = place == PLACE_PAGEABLE ? FINDING_HOST_POINTER : FINDING_OUT_OF_BOUNDS;
    if (place == PLACE_PAGEABLE)
        return options()->pageable_access && memory_is_mapped((uintptr_t)start, size)
                   ? NULL
                   : "which is not device memory";
    if (place == PLACE_INVALID)
        return "which is not within one allocation";
    enum protection access = running.routine->uses_all_devices
                                 ? PROTECTION_READ_WRITE
                                 : access_of_device(running.device, &allocation, (uintptr_t)start);
    if (access == PROTECTION_NONE) {
        *kind = FINDING_NO_PEER_ACCESS;
        return "which is another device's";
    }
    return writing && (access == PROTECTION_READ || allocation.read_only) ? "which is read-only"
                                                                          : NULL;
}

static void *checked_address(const void *start, size_t size, bool writing)
{
    enum finding_kind kind;
    const char *problem = size ? find_problem(start, size, writing, &kind) : NULL;
    if (!problem)
        return backing_of((uintptr_t)start);
    const char *verb = writing ? "writes" : "reads";
    char text[256];
    snprintf(text, sizeof text, "%s %s", running.routine->name, verb);
    memory_report_bad_range(kind, text, start, size);
    snprintf(text, sizeof text, "%s %zu bytes at %p, %s", verb, size, start, problem);
    raise_fault(STATUS_ILLEGAL_ADDRESS, text);
    access_explain_denial(running.device, (uintptr_t)start);
    abandon();
}

const void *routine_reads(const void *start, size_t size)
{
    NOTIFY(command_observer, reads, running.routine->name, start, size);
    return checked_address(start, size, false);
}

void *routine_writes(void *start, size_t size)
{
    NOTIFY(command_observer, writes, start, size);
    return checked_address(start, size, true);
}

void *routine_updates(void *start, size_t size)
{
    checked_address(start, size, false);
    return routine_writes(start, size);
}

void *routine_scratch(size_t count, size_t size)
{
    size_t bytes;
    void *block;
    if (__builtin_mul_overflow(count, size, &bytes) ||
        posix_memalign(&block, CACHE_LINE, MAX(bytes, 1))) {
        device_raise_fault(running.device,
                           work_not_done(STATUS_LAUNCH_FAILED,
                                         "%s: the host lacks %zu x %zu bytes to work in",
                                         running.routine->name, count, size));
        abandon();
    }
    VEC_PUSH(&running.scratch, block);
    return block;
}
