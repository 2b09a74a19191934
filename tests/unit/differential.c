/* Random race-free kernels give the same bits however they are run.
 *
 *     TEST_SEED=1 TEST_COUNT=10000 ACCEL_COMPILER=$PWD/build/interpose/accel-compiler \
 *         build/tests/unit/differential
 *     TEST_PRINT=1 TEST_SEED=42 build/tests/unit/differential > 42.ptx
 */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "tests/unit/engine/differential/runner.h"
#include "tests/unit/engine/random.h"
#include "tests/unit/suite.h"

enum { QUICK_COUNT = 50 };

static const struct configuration reference = {.engine = "interp", .threads = "1"};

static const struct {
    const char *name;
    struct configuration configuration;
} rivals[] = {
    {"portable", {.engine = "interp", .threads = "1", .simd = "portable"}},
    {"threads", {.engine = "interp", .threads = "4"}},
    /* Inlining stays on, since it decides which products are fused. */
    {"unoptimised", {.engine = "interp", .threads = "1", .skip_passes = "simplify,dead-code"}},
    {"jit", {.engine = "jit"}},
    {"jit-avx2", {.engine = "jit", .simd = "avx2"}},
};

static size_t kernel_count(void)
{
    const char *count = getenv("TEST_COUNT");
    return count ? strtoul(count, NULL, 0) : QUICK_COUNT;
}

static const char *const fates[] = {
    [FATE_INTERPRETED] = "interpreted",
    [FATE_ABANDONED] = "abandoned",
    [FATE_DEOPTIMISED] = "handed over",
    [FATE_COMPILED] = "compiled",
};

/* Not usable_simd(), since the options must stay unread until a child has set them. */
static bool host_has_avx512(void)
{
    return __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
           __builtin_cpu_supports("avx512dq");
}

static bool agree(const char *label, const struct report *expected, const struct report *actual)
{
    if (!expected->ran)
        fprintf(stderr, "%s, reference: %s\n", label, expected->remark);
    else if (!actual->ran)
        fprintf(stderr, "%s: %s\n", label, actual->remark);
    else if (actual->hash != expected->hash)
        fprintf(stderr, "%s: the output differs\n", label);
    else if (strstr(actual->remark, "the compiler failed"))
        fprintf(stderr, "%s: %s\n", label, actual->remark);
    else
        return true;
    return false;
}

/* Of the first QUICK_COUNT seeds, those of which compiled code finishes no block, because they
 * wrap an index or do something else that it leaves to the interpreter. */
static const uint64_t handed_over[] = {6, 17, 22, 24, 32, 40, 46, 47, 49};

static bool has_its_known_fate(uint64_t seed, enum fate fate)
{
    /* Nothing is known about other seeds, except that the JIT must have tried to compile them. */
    if (seed == 0 || seed > QUICK_COUNT)
        return fate != FATE_INTERPRETED;
    for (size_t i = 0; i < COUNT_OF(handed_over); i++)
        if (handed_over[i] == seed)
            return fate == FATE_DEOPTIMISED;
    return fate == FATE_COMPILED;
}

START_TEST(output_matches_the_interpreter_on_one_thread)
{
    const struct configuration *rival = &rivals[_i].configuration;
    size_t count = kernel_count(), failures = 0;
    ck_assert_uint_gt(count, 0);
    struct generated *kernels = xcalloc(count, sizeof *kernels);
    struct report *expected = xcalloc(count, sizeof *expected),
                  *actual = xcalloc(count, sizeof *actual);
    for (size_t i = 0; i < count; i++)
        kernels[i] = generate_kernel(test_seed() + i);
    run_kernels(&reference, kernels, count, expected);
    run_kernels(rival, kernels, count, actual);

    for (size_t i = 0; i < count; i++) {
        char label[64];
        snprintf(label, sizeof label, "seed %" PRIu64 ", %s", test_seed() + i, rivals[_i].name);
        if (!agree(label, &expected[i], &actual[i])) {
            failures++;
        } else if (strcmp(rival->engine, "jit") == 0 &&
                   !has_its_known_fate(test_seed() + i, actual[i].fate)) {
            fprintf(stderr, "%s was unexpectedly %s. %s\n", label, fates[actual[i].fate],
                    actual[i].remark);
            failures++;
        }
        text_free(&kernels[i].ptx);
    }
    free(kernels);
    free(expected);
    free(actual);
    ck_assert_msg(failures == 0, "%zu of %zu kernels failed", failures, count);
}
END_TEST

/* Generated kernels that once showed a fault. They are kept as PTX, in REGRESSIONS, so that they
 * outlast changes to the generator. */
#define REGRESSIONS "tests/unit/engine/differential/regressions"

static const struct {
    const char *name;
    enum fate with_avx2, with_avx512;
} regressions[] = {
    {"narrow_masked_load", FATE_COMPILED, FATE_COMPILED}, /* LLVM widens it wrongly */
    {"mask_with_gaps", FATE_COMPILED, FATE_COMPILED},     /* LLVM 22 loses the zeros */
    {"masked_copysign", FATE_COMPILED, FATE_COMPILED},    /* LLVM gets vpternlog wrong */
    {"shared_atomic_after_barrier", FATE_COMPILED, FATE_COMPILED},
    {"two_rounds_at_one_vote", FATE_DEOPTIMISED, FATE_DEOPTIMISED},
    {"endless_code_generation_1", FATE_COMPILED, FATE_ABANDONED},
    {"endless_code_generation_2", FATE_COMPILED, FATE_ABANDONED},
};

START_TEST(regression_matches_and_has_its_fate)
{
    size_t index = _i / 2;
    bool uses_avx512 = _i % 2 && host_has_avx512();
    const char *name = regressions[index].name;
    struct text path = {0};
    text_add(&path, "%s/" REGRESSIONS "/%s.ptx", getenv("SOURCE_DIR") ?: ".", name);
    struct generated kernel = read_generated(path.chars);
    struct report expected = {0}, actual = {0};
    run_kernels(&reference, &kernel, 1, &expected);
    run_kernels(&(struct configuration){.engine = "jit", .simd = uses_avx512 ? NULL : "avx2"},
                &kernel, 1, &actual);
    text_free(&kernel.ptx);
    text_free(&path);

    enum fate fate = uses_avx512 ? regressions[index].with_avx512 : regressions[index].with_avx2;
    ck_assert(agree(name, &expected, &actual));
    if (fate == FATE_ABANDONED && actual.fate == FATE_COMPILED) /* LLVM 22 finishes these */
        fate = FATE_COMPILED;
    ck_assert_msg(actual.fate == fate, "%s was %s, not %s. %s", name, fates[actual.fate],
                  fates[fate], actual.remark);
}
END_TEST

Suite *test_suite(void)
{
    if (getenv("TEST_PRINT")) {
        struct generated kernel = generate_kernel(test_seed());
        fputs(kernel.ptx.chars, stdout);
        text_free(&kernel.ptx);
        exit(EXIT_SUCCESS);
    }

    if (!host_has_avx512())
        fputs("differential: this host lacks AVX-512, so the code for it is not tested\n", stderr);
    Suite *suite = suite_create("differential");
    for (size_t i = 0; i < COUNT_OF(rivals); i++) {
        TCase *rival = tcase_create(rivals[i].name);
        tcase_set_timeout(rival, 0); /* each kernel has a limit of its own */
        tcase_add_loop_test(rival, output_matches_the_interpreter_on_one_thread, i, i + 1);
        suite_add_tcase(suite, rival);
    }
    TCase *stored = tcase_create("regressions");
    tcase_set_timeout(stored, 0);
    tcase_add_loop_test(stored, regression_matches_and_has_its_fate, 0, 2 * COUNT_OF(regressions));
    suite_add_tcase(suite, stored);
    return suite;
}
