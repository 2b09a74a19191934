/* The benchmark's harness, which is linked with each backend to check and time the workloads.
 *
 * usage: PROGRAM --list       prints each workload's name and what bounds it
 *        PROGRAM --check      runs every workload once and checks its results
 *        PROGRAM --first NAME prints how much longer its first run takes than its second
 *        PROGRAM NAME RUNS    times one workload, checks it, and prints its best time */
#include "bench.h"
#include "clock.h"

#include <err.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The warm-up is long enough for a background compiler to finish. Slow backends get fewer runs. */
enum { WARM_UP_MS = 400, PATIENCE_MS = 2000, MIN_RUNS = 3 };

enum { FIRST_RUN = -1 }; /* passed in place of a number of runs */

static void *allocate_words(size_t words)
{
    void *data = calloc(words, 4);
    if (!data)
        err(EXIT_FAILURE, "calloc");
    return data;
}

static double run_time(void)
{
    double before = now_ms();
    backend_run();
    return now_ms() - before;
}

static double first_run_extra(void)
{
    double first = run_time();
    return first - run_time();
}

static double best_time(int runs)
{
    double start = now_ms(), best = INFINITY;
    do
        backend_run();
    while (now_ms() - start < WARM_UP_MS);

    for (int run = 0; run < runs && (run < MIN_RUNS || now_ms() - start < PATIENCE_MS); run++)
        best = fmin(best, run_time());
    return best;
}

static size_t count_different_bits(const uint32_t *actual, const uint32_t *expected, size_t count)
{
    size_t different = 0;
    for (size_t i = 0; i < count; i++)
        different += actual[i] != expected[i];
    return different;
}

static size_t count_distant_floats(const float *actual, const float *expected, size_t count,
                                   float tolerance)
{
    float largest = 0;
    for (size_t i = 0; i < count; i++)
        if (fabsf(expected[i]) > largest)
            largest = fabsf(expected[i]);

    size_t distant = 0;
    for (size_t i = 0; i < count; i++)
        distant += !(fabsf(actual[i] - expected[i]) <= tolerance * largest);
    return distant;
}

static void check_output(const struct workload *workload, int buffer, const void *expected)
{
    size_t words = workload->buffers[buffer].words;
    void *actual = allocate_words(words);
    backend_read(buffer, actual, words * 4);
    size_t wrong = workload->tolerance
                       ? count_distant_floats(actual, expected, words, workload->tolerance)
                       : count_different_bits(actual, expected, words);
    if (wrong > workload->outliers * words)
        errx(EXIT_FAILURE, "%s: %zu of %zu results are wrong", workload->name, wrong, words);
    free(actual);
}

/* The check comes after the timing, so that it sees the code that was timed. */
static void run_workload(const struct workload *workload, int timed_runs)
{
    const struct buffer *buffers = workload->buffers;
    void *host[MAX_BUFFERS];

    backend_load(workload);
    for (int i = 0; buffers[i].words; i++) {
        host[i] = allocate_words(buffers[i].words);
        if (buffers[i].fill)
            buffers[i].fill(host[i], buffers[i].words);
        backend_write(i, host[i], buffers[i].words * 4);
    }

    if (timed_runs) {
        if (timed_runs == FIRST_RUN)
            printf("extra_ms %f\n", first_run_extra());
        else
            printf("ms %f\n", best_time(timed_runs));
        for (int i = 0; buffers[i].words; i++)
            if (!buffers[i].fill)
                backend_write(i, host[i], buffers[i].words * 4);
    }

    backend_run();
    workload->plain(host, workload->sizes);
    for (int i = 0; buffers[i].words; i++) {
        if (!buffers[i].fill)
            check_output(workload, i, host[i]);
        free(host[i]);
    }
}

static const struct workload *find_workload(const char *name)
{
    for (size_t i = 0; i < workload_count; i++)
        if (strcmp(workloads[i].name, name) == 0)
            return &workloads[i];
    errx(EXIT_FAILURE, "no workload is named %s", name);
}

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "--list") == 0) {
        for (size_t i = 0; i < workload_count; i++)
            printf("%s %s\n", workloads[i].name, workloads[i].memory_bound ? "memory" : "compute");
    } else if (argc == 2 && strcmp(argv[1], "--check") == 0) {
        for (size_t i = 0; i < workload_count; i++)
            run_workload(&workloads[i], 0);
        printf("%zu workloads checked\n", workload_count);
    } else if (argc == 3 && strcmp(argv[1], "--first") == 0) {
        run_workload(find_workload(argv[2]), FIRST_RUN);
    } else if (argc == 3) {
        run_workload(find_workload(argv[1]), atoi(argv[2]));
    } else {
        errx(EXIT_FAILURE, "expected --list, --check, or a workload's name and a number of runs");
    }
    return EXIT_SUCCESS;
}
