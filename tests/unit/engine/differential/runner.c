/* Forks a child that runs generated kernels under one set of options, and hashes each kernel's
 * output. If the child crashes or hangs, another takes over at the next kernel. */
#include "tests/unit/engine/differential/runner.h"

#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "engine/run/kernel.h"
#include "tests/unit/engine/random.h"

enum { HANG_SECONDS = 60 };

/* Shared with the child. */
struct progress {
    size_t done;
    struct report reports[];
};

static void *map(size_t size, int protection, int flags)
{
    void *memory = mmap(NULL, size, protection, flags | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        err(EXIT_FAILURE, "cannot map %zu bytes", size);
    return memory;
}

/* Opens part of a reserved range for reading, with random bytes in it. */
static void *fill(char *start, size_t size, struct random *random)
{
    if (mprotect(start, size, PROT_READ | PROT_WRITE) != 0)
        err(EXIT_FAILURE, "mprotect");
    for (size_t i = 0; i < size; i++)
        start[i] = random_bits(random);
    if (mprotect(start, size, PROT_READ) != 0)
        err(EXIT_FAILURE, "mprotect");
    return start;
}

static struct arguments make_arguments(void)
{
    struct random random = {0};
    size_t input_bytes = INPUT_WORDS * sizeof(uint32_t);
    char *window = map(WINDOW_BYTES, PROT_NONE, MAP_PRIVATE);
    fill(window, WINDOW_EDGE_BYTES, &random);
    fill(window + WINDOW_BYTES - WINDOW_EDGE_BYTES, WINDOW_EDGE_BYTES, &random);
    return (struct arguments){
        .input = fill(map(input_bytes, PROT_NONE, MAP_PRIVATE), input_bytes, &random),
        .output = map(sizeof(struct output), PROT_READ | PROT_WRITE, MAP_PRIVATE),
        .window = window,
    };
}

static uint64_t hash_output(const struct output *output)
{
    uint64_t hash = 0, word;
    for (size_t i = 0; i < sizeof *output; i += sizeof word) {
        memcpy(&word, (const char *)output + i, sizeof word);
        hash = (hash ^ word) * 0x9e3779b97f4a7c15;
        hash ^= hash >> 32;
    }
    return hash;
}

static enum fate fate_of(const struct kernel *kernel)
{
    struct kernel_usage usage = kernel_usage(kernel);
    if (usage.compiled_blocks)
        return FATE_COMPILED;
    for (const struct variant *variant = kernel->variants; variant; variant = variant->next)
        if (variant->deoptimised_blocks)
            return FATE_DEOPTIMISED;
    return usage.declined && strstr(usage.declined, "did not finish") ? FATE_ABANDONED
                                                                      : FATE_INTERPRETED;
}

static struct report run_kernel(struct generated kernel, struct arguments arguments)
{
    struct harness harness = {0};
    struct report report = {0};
    arguments.salt = kernel.salt;
    arguments.near_wrap = kernel.near_wrap;
    if (strstr(kernel.ptx.chars, "barrier.cluster"))
        harness.cluster = EXTENT(2);
    memset(arguments.output, 0, sizeof *arguments.output);

    report.ran = harness_load(&harness, kernel.ptx.chars) &&
                 harness_find(&harness, "generated") == LOOKUP_FOUND &&
                 harness_launch(&harness, kernel.grid, kernel.block, &arguments);
    const char *remark = harness_error(&harness);
    if (report.ran) {
        report.hash = hash_output(arguments.output);
        report.fate = fate_of(harness.kernel);
        remark = kernel_usage(harness.kernel).declined ?: "";
    }
    snprintf(report.remark, sizeof report.remark, "%.*s", (int)sizeof report.remark - 1, remark);
    harness_free(&harness);
    return report;
}

static void set_option(const char *name, const char *value)
{
    if (value)
        setenv(name, value, true);
    else
        unsetenv(name);
}

static _Noreturn void run_child(const struct configuration *configuration,
                                const struct generated *kernels, size_t count,
                                struct progress *progress)
{
    set_option("ACCEL_ENGINE", configuration->engine);
    set_option("ACCEL_THREADS", configuration->threads);
    set_option("ACCEL_SIMD", configuration->simd);
    set_option("ACCEL_SKIP_PASSES", configuration->skip_passes);
    set_option("ACCEL_VALIDATE_IR", "1");
    signal(SIGALRM, SIG_DFL);

    struct arguments arguments = make_arguments();
    for (; progress->done < count; progress->done++) {
        alarm(HANG_SECONDS);
        progress->reports[progress->done] = run_kernel(kernels[progress->done], arguments);
    }
    _exit(EXIT_SUCCESS);
}

void run_kernels(const struct configuration *configuration, const struct generated *kernels,
                 size_t count, struct report *reports)
{
    size_t size = sizeof(struct progress) + count * sizeof *reports;
    struct progress *progress = map(size, PROT_READ | PROT_WRITE, MAP_SHARED);
    while (progress->done < count) {
        fflush(NULL);
        pid_t child = fork();
        if (child == 0)
            run_child(configuration, kernels, count, progress);

        int status;
        if (child < 0 || waitpid(child, &status, 0) < 0)
            err(EXIT_FAILURE, "cannot run a child");
        if (progress->done < count) {
            struct report *lost = &progress->reports[progress->done++];
            snprintf(lost->remark, sizeof lost->remark, "the process ended: %s",
                     WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "exit");
        }
    }
    memcpy(reports, progress->reports, count * sizeof *reports);
    munmap(progress, size);
}
