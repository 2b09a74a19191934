#include "shim/report/process_report.h"

#include <inttypes.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/demangle.h"
#include "base/json.h"
#include "base/log.h"
#include "base/mmap_stream.h"
#include "base/run/options.h"
#include "base/run/run_record.h"
#include "base/run/verdict.h"
#include "base/threads/deadline.h"
#include "base/xml.h"
#include "shim/device/check/findings.h"
#include "shim/device/memory/memory.h"
#include "shim/device/statistics.h"
#include "shim/face/call.h"

/* A process can end in a signal handler, whose thread may hold any lock, the heap's included. Only
 * the findings need the heap, and what needs a lock is left out if it cannot be had in time. */

enum { MAX_NAME = 64 << 10 };

struct summary {
    enum ending ending;
    bool is_interrupted, has_findings;
    struct mmap_stream *stream;

    struct kernel_statistics *kernels; /* those launched, slowest first */
    size_t kernel_count, mapped_bytes;
    char *name; /* room to demangle one */
    uint64_t launches, nanoseconds;

    int device_count;
    struct memory_usage memory[MAX_DEVICES][MEMORY_KINDS];
    uint64_t allocations;
};

static bool attempt(void (*work)(void *summary), struct summary *summary)
{
    if (summary->is_interrupted)
        return run_with_deadline(work, summary, SECOND / 2);
    work(summary);
    return true;
}

static void add_kernel(struct summary *summary, struct kernel_statistics kernel)
{
    kernel.launches += kernel.running;
    if (!kernel.launches)
        return;
    size_t place = summary->kernel_count++;
    for (; place && summary->kernels[place - 1].nanoseconds < kernel.nanoseconds; place--)
        summary->kernels[place] = summary->kernels[place - 1];
    summary->kernels[place] = kernel;
    summary->launches += kernel.launches;
    summary->nanoseconds += kernel.nanoseconds;
}

static void gather_memory(void *context)
{
    struct summary *summary = context;
    struct device *device;
    for (int ordinal = 0; ordinal < devices_count() && device_get(ordinal, &device) == STATUS_OK;
         ordinal++) {
        for (enum memory_kind kind = 0; kind < MEMORY_KINDS; kind++) {
            summary->memory[ordinal][kind] = memory_usage(device, kind);
            summary->allocations += summary->memory[ordinal][kind].allocations;
        }
        summary->device_count++;
    }
}

/* False if the process has nothing to tell. Either way, release() follows. */
static bool gather(struct summary *summary)
{
    const struct kernel_statistics *all = statistics_of_all_kernels();
    size_t size = MAX_NAME;
    for (const struct kernel_statistics *k = all; k; k = k->next)
        size += sizeof *k;
    char *room = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED) {
        log_message("there is no memory for this process's statistics");
        return false;
    }
    summary->mapped_bytes = size;
    summary->name = room;
    summary->kernels = (void *)(room + MAX_NAME);
    for (const struct kernel_statistics *k = all; k; k = k->next)
        add_kernel(summary, (struct kernel_statistics){k->name, k->launches, k->nanoseconds,
                                                       k->running, k->interpreted_blocks,
                                                       k->compiled_blocks, k->declined, NULL});
    bool was_allocating = !attempt(gather_memory, summary);
    return summary->launches || summary->allocations || was_allocating || call_refused(0) ||
           verdict_of_process();
}

static void release(struct summary *summary)
{
    if (summary->mapped_bytes)
        munmap(summary->name, summary->mapped_bytes);
}

static const char *name_of(const struct summary *summary, const struct kernel_statistics *kernel)
{
    return demangle_into(summary->name, MAX_NAME, kernel->name);
}

/* Numbers are printed as integers, because the host chooses the locale and the floating-point
 * traps. */

#define MILLISECONDS(nanoseconds) (nanoseconds) / 1000000, (nanoseconds) / 1000 % 1000

static void print_kernel(const struct kernel_statistics *kernel, const char *name)
{
    log_message("%10" PRIu64 " %8" PRIu64 ".%03" PRIu64 " %12" PRIu64 " %10" PRIu64 "  %s",
                kernel->launches, MILLISECONDS(kernel->nanoseconds), kernel->interpreted_blocks,
                kernel->compiled_blocks, name);
    if (kernel->declined)
        log_message("%51s not compiled: %s", "", kernel->declined);
}

static void print_memory(int ordinal, enum memory_kind kind, const struct memory_usage *usage)
{
    static const char *const units[] = {"KiB", "MiB", "GiB"};
    size_t unit = 0;
    uint64_t tenths = usage->peak_bytes * 10 / 1024;
    for (; tenths >= 10240 && unit + 1 < COUNT_OF(units); unit++)
        tenths /= 1024;
    log_message("peak %s memory on device %d: %" PRIu64 ".%" PRIu64
                " %s (%zu bytes); allocations: %" PRIu64,
                memory_kind_name(kind), ordinal, tenths / 10, tenths % 10, units[unit],
                usage->peak_bytes, usage->allocations);
}

static void print(const struct summary *summary)
{
    log_message("statistics for %s (process %d)", program_invocation_short_name, getpid());
    log_message("%10s %12s %12s %10s  %s", "launches", "time (ms)", "interpreted", "compiled",
                "kernel");
    for (size_t i = 0; i < summary->kernel_count; i++)
        print_kernel(&summary->kernels[i], name_of(summary, &summary->kernels[i]));
    log_message("%10" PRIu64 " %8" PRIu64 ".%03" PRIu64 " %23s  in all", summary->launches,
                MILLISECONDS(summary->nanoseconds), "");
    for (int ordinal = 0; ordinal < summary->device_count; ordinal++)
        for (enum memory_kind kind = 0; kind < MEMORY_KINDS; kind++)
            if (kind == MEMORY_DEVICE || summary->memory[ordinal][kind].allocations)
                print_memory(ordinal, kind, &summary->memory[ordinal][kind]);
    for (size_t i = 0; call_refused(i); i++)
        log_message("refused: %s", call_refused(i));
}

static void print_running(const struct summary *summary)
{
    for (size_t i = 0; i < summary->kernel_count; i++)
        if (summary->kernels[i].running)
            log_message("SIGTERM ends %s (process %d) while it is running kernel %s",
                        program_invocation_short_name, getpid(),
                        name_of(summary, &summary->kernels[i]));
}

static void write_kernel(FILE *file, const struct kernel_statistics *kernel, const char *name)
{
    fputs("\n        {\"name\": ", file);
    json_write_string(file, name);
    fputs(", \"symbol\": ", file);
    json_write_string(file, kernel->name);
    fprintf(file,
            ", \"launches\": %" PRIu64 ", \"running\": %u, \"nanoseconds\": %" PRIu64
            ", \"interpreted_blocks\": %" PRIu64 ", \"compiled_blocks\": %" PRIu64
            ", \"not_compiled_because\": ",
            kernel->launches, kernel->running, kernel->nanoseconds, kernel->interpreted_blocks,
            kernel->compiled_blocks);
    json_write_string(file, kernel->declined);
    fputc('}', file);
}

static void write_device(FILE *file, int ordinal, const struct memory_usage *memory)
{
    fprintf(file, "\n        {\"ordinal\": %d", ordinal);
    for (enum memory_kind kind = 0; kind < MEMORY_KINDS; kind++)
        fprintf(file, ", \"%s_memory\": {\"peak_bytes\": %zu, \"allocations\": %" PRIu64 "}",
                memory_kind_name(kind), memory[kind].peak_bytes, memory[kind].allocations);
    fputc('}', file);
}

/* One element of the report's "processes". */
static void write_process(void *context)
{
    static const char *const endings[] = {
        [ENDING_EXIT] = "exit", [ENDING_EXEC] = "exec", [ENDING_SIGTERM] = "SIGTERM"};
    const struct summary *summary = context;
    FILE *file = summary->stream->file;
    fprintf(file, "    {\n      \"pid\": %d,\n      \"program\": ", getpid());
    json_write_string(file, program_invocation_name);
    fputs(",\n      \"ended_by\": ", file);
    json_write_string(file, endings[summary->ending]);
    fprintf(file,
            ",\n      \"work_not_done\": %s,\n      \"launches\": %" PRIu64
            ",\n      \"nanoseconds\": %" PRIu64 ",\n      \"kernels\": [",
            verdict_of_process() & VERDICT_WORK_NOT_DONE ? "true" : "false", summary->launches,
            summary->nanoseconds);
    for (size_t i = 0; i < summary->kernel_count; i++) {
        fputs(i ? "," : "", file);
        write_kernel(file, &summary->kernels[i], name_of(summary, &summary->kernels[i]));
    }
    fputs("\n      ],\n      \"devices\": [", file);
    for (int ordinal = 0; ordinal < summary->device_count; ordinal++) {
        fputs(ordinal ? "," : "", file);
        write_device(file, ordinal, summary->memory[ordinal]);
    }
    fputs("\n      ],\n      \"refused\": [", file);
    for (size_t i = 0; call_refused(i); i++) {
        fputs(i ? ", " : "", file);
        json_write_string(file, call_refused(i));
    }
    fputs("],\n      \"findings\": [", file);
    if (summary->has_findings)
        findings_write_json(file);
    fprintf(file, "\n      ],\n      \"suppressed_findings\": %zu\n    }",
            summary->has_findings ? findings_count_suppressed() : 0);
}

static void write_work_case(FILE *file, const char *suite, bool undone)
{
    fputs("    <testcase name=\"all CUDA work is done\" classname=\"", file);
    xml_write_text(file, suite);
    fputs(undone ? "\">\n      <failure message=\"work was not done\">" : "\">", file);
    for (size_t i = 0; undone && call_refused(i); i++) {
        xml_write_text(file, call_refused(i));
        fputs(" was refused\n", file);
    }
    fputs(undone ? "</failure>\n    </testcase>\n" : "</testcase>\n", file);
}

/* The process as one of JUnit's test suites. */
static void write_suite(void *context)
{
    const struct summary *summary = context;
    FILE *file = summary->stream->file;
    const char *name = program_invocation_short_name;
    bool undone = verdict_of_process() & VERDICT_WORK_NOT_DONE;
    /* The cases are counted by writing them, and the count comes first. */
    size_t cases = summary->has_findings ? findings_write_junit(file, name) : 0;
    size_t failures = summary->has_findings ? findings_count() : 0;
    mmap_stream_clear(summary->stream);

    fputs("  <testsuite name=\"", file);
    xml_write_text(file, name);
    fprintf(file,
            " (process %d)\" tests=\"%zu\" failures=\"%zu\" errors=\"0\" time=\"%" PRIu64
            ".%03" PRIu64 "\">\n",
            getpid(), cases + 1, failures + undone, MILLISECONDS(summary->nanoseconds / 1000));
    if (summary->has_findings)
        findings_write_junit(file, name);
    write_work_case(file, name, undone);
    fputs("  </testsuite>\n", file);
}

/* Recording. */

static struct mmap_stream final_stream, progress_stream;

/* Between them, these keep older figures from replacing the final ones. */
static atomic_bool is_published, is_recording_progress;

__attribute__((constructor)) static void open_streams(void)
{
    KEEP_ERRNO;
    if (options()->report || options()->junit) {
        mmap_stream_open(&final_stream);
        mmap_stream_open(&progress_stream);
    }
}

static void compose(void (*write)(void *summary), struct summary *summary)
{
    mmap_stream_clear(summary->stream);
    if (!summary->has_findings || !attempt(write, summary)) {
        summary->has_findings = false;
        mmap_stream_clear(summary->stream);
        write(summary);
    }
}

static void record(enum record_kind kind, const struct mmap_stream *stream)
{
    if (!stream->is_cut_short)
        record_write(kind, stream->text, stream->length);
}

void summary_record_progress(void)
{
    struct summary summary = {.has_findings = options()->checks, .stream = &progress_stream};
    if (!is_published && gather(&summary)) {
        compose(write_process, &summary);
        is_recording_progress = true;
        if (!is_published)
            record(RECORD_REPORT, summary.stream);
        is_recording_progress = false;
    }
    release(&summary);
}

void summary_publish(enum ending ending, bool is_interrupted)
{
    if (!options()->stats && !options()->report && !options()->junit)
        return;
    is_published = true;
    while (is_recording_progress)
        sched_yield();

    struct summary summary = {ending, is_interrupted, options()->checks, .stream = &final_stream};
    bool used = gather(&summary);
    if (used && options()->report) {
        compose(write_process, &summary);
        record(RECORD_REPORT, summary.stream);
    }
    if (used && options()->junit) {
        compose(write_suite, &summary);
        record(RECORD_JUNIT, summary.stream);
    }
    if (used && options()->stats)
        print(&summary);
    if (ending == ENDING_SIGTERM)
        print_running(&summary);
    record_remove(RECORD_SUMMARY_DUE);
    release(&summary);
}

void summary_reopen(void)
{
    is_published = false;
}
