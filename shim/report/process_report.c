/* Gathers a process's statistics, and formats them as the --stats table, as a JSON object for
 * --report, and as a test suite for --junit. */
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
#include "shim/torch/services.h"

/* A process can end in a signal handler, whose thread may hold any lock, including the heap's. So
 * only the findings use the heap, and any part that needs a lock is left out if it times out. */

enum { MAX_NAME = 64 << 10 };

struct process_report {
    enum termination termination;
    bool is_interrupted, has_findings;
    struct mmap_stream *stream;

    struct kernel_statistics *kernels; /* those launched, slowest first */
    size_t kernel_count, mapped_bytes;
    char *name; /* a buffer for a kernel's demangled name */
    uint64_t launches, nanoseconds;

    int device_count;
    struct memory_usage memory[MAX_DEVICES][MEMORY_KINDS];
    uint64_t allocations;
};

static bool attempt(void (*work)(void *report), struct process_report *report)
{
    if (report->is_interrupted)
        return run_with_deadline(work, report, SECOND / 2);
    work(report);
    return true;
}

static void add_kernel(struct process_report *report, struct kernel_statistics kernel)
{
    kernel.launches += kernel.running;
    if (!kernel.launches)
        return;
    size_t place = report->kernel_count++;
    for (; place && report->kernels[place - 1].nanoseconds < kernel.nanoseconds; place--)
        report->kernels[place] = report->kernels[place - 1];
    report->kernels[place] = kernel;
    report->launches += kernel.launches;
    report->nanoseconds += kernel.nanoseconds;
}

static void gather_memory(void *context)
{
    struct process_report *report = context;
    struct device *device;
    for (int ordinal = 0; ordinal < devices_count() && device_get(ordinal, &device) == STATUS_OK;
         ordinal++) {
        for (enum memory_kind kind = 0; kind < MEMORY_KINDS; kind++) {
            report->memory[ordinal][kind] = memory_usage(device, kind);
            report->allocations += report->memory[ordinal][kind].allocations;
        }
        report->device_count++;
    }
}

/* Returns false if the process has nothing to report. The caller must call release() either way. */
static bool gather(struct process_report *report)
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
    report->mapped_bytes = size;
    report->name = room;
    report->kernels = (void *)(room + MAX_NAME);
    for (const struct kernel_statistics *k = all; k; k = k->next)
        add_kernel(report, (struct kernel_statistics){k->name, k->launches, k->nanoseconds,
                                                      k->running, k->interpreted_blocks,
                                                      k->compiled_blocks, k->declined, NULL});
    bool was_allocating = !attempt(gather_memory, report);
    return report->launches || report->allocations || was_allocating || call_refused(0) ||
           verdict_of_process();
}

static void release(struct process_report *report)
{
    if (report->mapped_bytes)
        munmap(report->name, report->mapped_bytes);
}

static const char *name_of(const struct process_report *report,
                           const struct kernel_statistics *kernel)
{
    return demangle_into(report->name, MAX_NAME, kernel->name);
}

/* Numbers are printed as integers, because the host chooses the locale and the floating-point
 * traps. */

#define MILLISECONDS(nanoseconds) (nanoseconds) / 1000000, (nanoseconds) / 1000 % 1000

/* NULL for a kernel that was compiled, that took little time, or that the options keep from it. */
static const char *why_interpreted(const struct kernel_statistics *kernel)
{
    const uint64_t hot_nanoseconds = SECOND / 10;
    if (kernel->declined || kernel->compiled_blocks || !kernel->interpreted_blocks ||
        kernel->nanoseconds < hot_nanoseconds || options()->engine == ENGINE_INTERP)
        return kernel->declined;
    return options()->checks & ~(unsigned)CHECK_LEAK
               ? "--check needs the interpreter"
               : "the run was too short to repay it; --engine jit compiles every kernel";
}

static void print_kernel(const struct kernel_statistics *kernel, const char *name)
{
    log_message("%10" PRIu64 " %8" PRIu64 ".%03" PRIu64 " %12" PRIu64 " %10" PRIu64 "  %s",
                kernel->launches, MILLISECONDS(kernel->nanoseconds), kernel->interpreted_blocks,
                kernel->compiled_blocks, name);
    const char *reason = why_interpreted(kernel);
    if (reason)
        log_message("%51s not compiled: %s", "", reason);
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

static void print_torch_operators(void)
{
    uint64_t total = 0;
    for (const struct torch_operator *op = torch_operators(); op; op = op->next) {
        uint64_t calls = op->calls;
        if (calls && !total)
            log_message("%10s  %s", "calls", "PyTorch operator, run as a CPU kernel");
        if (calls)
            log_message("%10" PRIu64 "  %s", calls, op->name);
        total += calls;
    }
    if (total)
        log_message("%10" PRIu64 "  in all", total);
}

static void print(const struct process_report *report)
{
    log_message("statistics for %s (process %d)", program_invocation_short_name, getpid());
    log_message("%10s %12s %12s %10s  %s", "launches", "time (ms)", "interpreted", "compiled",
                "kernel");
    for (size_t i = 0; i < report->kernel_count; i++)
        print_kernel(&report->kernels[i], name_of(report, &report->kernels[i]));
    log_message("%10" PRIu64 " %8" PRIu64 ".%03" PRIu64 " %23s  in all", report->launches,
                MILLISECONDS(report->nanoseconds), "");
    print_torch_operators();
    for (int ordinal = 0; ordinal < report->device_count; ordinal++)
        for (enum memory_kind kind = 0; kind < MEMORY_KINDS; kind++)
            if (kind == MEMORY_DEVICE || report->memory[ordinal][kind].allocations)
                print_memory(ordinal, kind, &report->memory[ordinal][kind]);
    for (size_t i = 0; call_refused(i); i++)
        log_message("refused: %s", call_refused(i));
}

static void print_running(const struct process_report *report)
{
    for (size_t i = 0; i < report->kernel_count; i++)
        if (report->kernels[i].running)
            log_message("SIGTERM ends %s (process %d) while it is running kernel %s",
                        program_invocation_short_name, getpid(),
                        demangle_briefly_into(report->name, MAX_NAME, report->kernels[i].name));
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

static void write_torch_operators(FILE *file)
{
    const char *separator = "";
    for (const struct torch_operator *op = torch_operators(); op; op = op->next) {
        uint64_t calls = op->calls;
        if (!calls)
            continue;
        fprintf(file, "%s\n        {\"name\": ", separator);
        json_write_string(file, op->name);
        fprintf(file, ", \"calls\": %" PRIu64 "}", calls);
        separator = ",";
    }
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
    static const char *const terminations[] = {[TERMINATION_EXIT] = "exit",
                                               [TERMINATION_EXEC] = "exec",
                                               [TERMINATION_SIGTERM] = "SIGTERM"};
    const struct process_report *report = context;
    FILE *file = report->stream->file;
    fprintf(file, "    {\n      \"pid\": %d,\n      \"program\": ", getpid());
    json_write_string(file, program_invocation_name);
    fputs(",\n      \"ended_by\": ", file);
    json_write_string(file, terminations[report->termination]);
    fprintf(file,
            ",\n      \"work_not_done\": %s,\n      \"launches\": %" PRIu64
            ",\n      \"nanoseconds\": %" PRIu64 ",\n      \"kernels\": [",
            verdict_of_process() & VERDICT_WORK_NOT_DONE ? "true" : "false", report->launches,
            report->nanoseconds);
    for (size_t i = 0; i < report->kernel_count; i++) {
        fputs(i ? "," : "", file);
        write_kernel(file, &report->kernels[i], name_of(report, &report->kernels[i]));
    }
    fputs("\n      ],\n      \"torch_operators\": [", file);
    write_torch_operators(file);
    fputs("\n      ],\n      \"devices\": [", file);
    for (int ordinal = 0; ordinal < report->device_count; ordinal++) {
        fputs(ordinal ? "," : "", file);
        write_device(file, ordinal, report->memory[ordinal]);
    }
    fputs("\n      ],\n      \"refused\": [", file);
    for (size_t i = 0; call_refused(i); i++) {
        fputs(i ? ", " : "", file);
        json_write_string(file, call_refused(i));
    }
    fputs("],\n      \"findings\": [", file);
    if (report->has_findings)
        findings_write_json(file);
    fprintf(file, "\n      ],\n      \"suppressed_findings\": %zu\n    }",
            report->has_findings ? findings_count_suppressed() : 0);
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
    const struct process_report *report = context;
    FILE *file = report->stream->file;
    const char *name = program_invocation_short_name;
    bool undone = verdict_of_process() & VERDICT_WORK_NOT_DONE;
    /* The number of cases precedes them in the XML, so they are written once just to count them. */
    size_t cases = report->has_findings ? findings_write_junit(file, name) : 0;
    size_t failures = report->has_findings ? findings_count() : 0;
    mmap_stream_clear(report->stream);

    fputs("  <testsuite name=\"", file);
    xml_write_text(file, name);
    fprintf(file,
            " (process %d)\" tests=\"%zu\" failures=\"%zu\" errors=\"0\" time=\"%" PRIu64
            ".%03" PRIu64 "\">\n",
            getpid(), cases + 1, failures + undone, MILLISECONDS(report->nanoseconds / 1000));
    if (report->has_findings)
        findings_write_junit(file, name);
    write_work_case(file, name, undone);
    fputs("  </testsuite>\n", file);
}

/* Recording. */

static struct mmap_stream final_stream, progress_stream;

/* Together these keep an interim report from overwriting the final one. */
static atomic_bool is_published, is_recording_progress;

__attribute__((constructor)) static void open_streams(void)
{
    KEEP_ERRNO;
    if (options()->report || options()->junit) {
        mmap_stream_open(&final_stream);
        mmap_stream_open(&progress_stream);
    }
}

static void compose(void (*write)(void *report), struct process_report *report)
{
    mmap_stream_clear(report->stream);
    if (!report->has_findings || !attempt(write, report)) {
        report->has_findings = false;
        mmap_stream_clear(report->stream);
        write(report);
    }
}

static void record(enum run_record_kind kind, const struct mmap_stream *stream)
{
    if (!stream->is_cut_short)
        run_record_write(kind, stream->text, stream->length);
}

void process_report_save_progress(void)
{
    struct process_report report = {.has_findings = options()->checks, .stream = &progress_stream};
    if (!is_published && gather(&report)) {
        compose(write_process, &report);
        is_recording_progress = true;
        if (!is_published)
            record(RUN_RECORD_REPORT, report.stream);
        is_recording_progress = false;
    }
    release(&report);
}

void process_report_publish(enum termination termination, bool is_interrupted)
{
    if (!options()->stats && !options()->report && !options()->junit)
        return;
    is_published = true;
    while (is_recording_progress)
        sched_yield();

    struct process_report report = {termination, is_interrupted, options()->checks,
                                    .stream = &final_stream};
    bool used = gather(&report);
    if (used && options()->report) {
        compose(write_process, &report);
        record(RUN_RECORD_REPORT, report.stream);
    }
    if (used && options()->junit) {
        compose(write_suite, &report);
        record(RUN_RECORD_JUNIT, report.stream);
    }
    if (used && options()->stats)
        print(&report);
    if (termination == TERMINATION_SIGTERM)
        print_running(&report);
    run_record_remove(RUN_RECORD_REPORT_PENDING);
    release(&report);
}

void process_report_reopen(void)
{
    is_published = false;
}
