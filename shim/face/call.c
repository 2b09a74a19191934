/* Implements what the generated wrappers do around a call: tracing (--trace), injected failures
 * (--fail), the list of refused calls, and the lock that stops allocations while the patch is
 * removed. */
#include "shim/face/call.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/run/options.h"
#include "base/run/verdict.h"
#include "base/threads/backtrace.h"
#include "base/threads/lock.h"

bool call_tracing, call_failing;

__attribute__((constructor)) static void read_options(void)
{
    call_tracing = options()->trace;
    call_failing = options()->failure_count;
}

void call_trace(const char *format, ...)
{
    char line[2048];
    va_list args;
    va_start(args, format);
    vsnprintf(line, sizeof line, format, args);
    va_end(args);
    log_message("[%d] %s", gettid(), line);
}

/* For each --fail option, how often the function that it names has been called. */
static _Atomic uint64_t call_counts[MAX_FAILURES];

/* Reduces an exported symbol to the name in the program's source: __cudaLaunchKernel becomes
 * cudaLaunchKernel, and cuMemAlloc_v2 becomes cuMemAlloc. Moves `*name` to its start, and returns
 * its length. */
static size_t strip_name(const char **name)
{
    *name += strspn(*name, "_");
    const char *version = strstr(*name, "_v");
    const char *per_thread = strstr(*name, "_pt");
    const char *end = version && isdigit((unsigned char)version[2]) ? version : per_thread;
    return end ? (size_t)(end - *name) : strlen(*name);
}

static bool is_same_call(const char *a, const char *b)
{
    size_t a_length = strip_name(&a), b_length = strip_name(&b);
    return a_length == b_length && memcmp(a, b, a_length) == 0;
}

/* cuda_runtime.h has C++ overloads that call a function of another name. */
static bool matches_call_in_source(const char *name, const char *written)
{
    static const struct {
        const char *written, *called;
    } overloads[] = {
        {"cudaMallocHost", "cudaHostAlloc"},
        {"cudaLaunchKernelEx", "cudaLaunchKernelExC"},
    };
    for (size_t i = 0; i < COUNT_OF(overloads); i++)
        if (strcmp(written, overloads[i].written) == 0 && is_same_call(name, overloads[i].called))
            return true;
    return is_same_call(name, written);
}

bool call_is_to_fail(const char *name)
{
    bool fails = false;
    for (unsigned i = 0; i < options()->failure_count; i++) {
        const struct failure *failure = &options()->failures[i];
        if (matches_call_in_source(name, failure->call) && ++call_counts[i] == failure->number) {
            log_message("failing call %" PRIu64 " of %s, as --fail asks", failure->number,
                        failure->call);
            fails = true;
        }
    }
    return fails;
}

void call_report_unused_failures(void)
{
    for (unsigned i = 0; i < options()->failure_count; i++) {
        const struct failure *failure = &options()->failures[i];
        if (call_counts[i] < failure->number)
            log_message("--fail %s:%" PRIu64 " had no effect: it was called %" PRIu64 " time%s",
                        failure->call, failure->number, call_counts[i],
                        call_counts[i] == 1 ? "" : "s");
    }
}

/* The names of the refused calls, in order. The list is read without a lock, since a signal handler
 * may end the process and print it. */
static struct refused_call {
    const char *name;
    enum refusal refusal;
    struct refused_call *_Atomic next;
} * _Atomic first_refused;

static bool is_first_refusal(const char *name, enum refusal refusal)
{
    static struct mutex lock = MUTEX(LOCK_LEAF);
    HOLD(&lock);
    struct refused_call *_Atomic *link = &first_refused;
    for (; *link; link = &(*link)->next)
        if (strcmp((*link)->name, name) == 0)
            return false;
    struct refused_call *refused = xcalloc(1, sizeof *refused);
    refused->name = xstrdup(name);
    refused->refusal = refusal;
    *link = refused;
    return true;
}

const char *call_refused(size_t index)
{
    const struct refused_call *refused = first_refused;
    while (refused && index--)
        refused = refused->next;
    return refused ? refused->name : NULL;
}

void call_refuse(const char *name, enum refusal refusal)
{
    bool is_first = is_first_refusal(name, refusal);
    if (refusal == REFUSED_QUERY)
        return;
    work_not_done(0, "%s is not supported yet", name);
    if (is_first)
        backtrace_log();
}

void call_report_refused_queries(void)
{
    for (const struct refused_call *refused = first_refused; refused; refused = refused->next)
        if (refused->refusal == REFUSED_QUERY)
            log_message("%s is not supported yet, which may be why %s failed", refused->name,
                        program_invocation_short_name);
}

/* Each acquiring call holds this lock for reading, so the writer knows that none is running. */
static struct rwlock acquiring_lock = RWLOCK_WRITERS_FIRST(LOCK_ACQUIRING);
static bool acquiring_is_stopped;

bool call_begin_acquiring(void)
{
    rwlock_read(&acquiring_lock);
    if (!acquiring_is_stopped)
        return true;
    rwlock_unlock(&acquiring_lock);
    return false;
}

void call_end_acquiring(void)
{
    rwlock_unlock(&acquiring_lock);
}

bool call_stop_acquiring(bool (*may_stop)(void *context), void *context)
{
    rwlock_write(&acquiring_lock);
    bool agreed = acquiring_is_stopped = may_stop(context);
    rwlock_unlock(&acquiring_lock);
    return agreed;
}

void call_resume_acquiring(void)
{
    rwlock_write(&acquiring_lock);
    acquiring_is_stopped = false;
    rwlock_unlock(&acquiring_lock);
}
