/* Random race-free kernels give the same bits however they are run.
 *
 *     TEST_SEED=1 TEST_COUNT=10000 build/tests/unit/differential
 *     TEST_PRINT=1 TEST_SEED=42 build/tests/unit/differential > 42.ptx
 */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "tests/unit/engine/differential/runner.h"
#include "tests/unit/engine/random.h"
#include "tests/unit/suite.h"

enum { QUICK_COUNT = 50, MAX_DECLINES_SHOWN = 10 };

static const struct configuration reference = {.engine = "interp", .threads = "1"};

static const struct {
    const char *name;
    struct configuration configuration;
} rivals[] = {
    {"portable", {.engine = "interp", .threads = "1", .simd = "portable"}},
    {"threads", {.engine = "interp", .threads = "4"}},
    {"jit", {.engine = "jit"}},
    {"jit-avx2", {.engine = "jit", .simd = "avx2"}},
};

static size_t kernel_count(void)
{
    const char *count = getenv("TEST_COUNT");
    return count ? strtoul(count, NULL, 0) : QUICK_COUNT;
}

static struct outcome *run(const struct configuration *configuration)
{
    struct outcome *outcomes = xcalloc(kernel_count(), sizeof *outcomes);
    run_seeds(configuration, test_seed(), kernel_count(), outcomes);
    return outcomes;
}

static bool agree(uint64_t seed, const char *name, const struct outcome *expected,
                  const struct outcome *actual)
{
    if (!expected->ran)
        fprintf(stderr, "seed %" PRIu64 ", reference: %s\n", seed, expected->remark);
    else if (!actual->ran)
        fprintf(stderr, "seed %" PRIu64 ", %s: %s\n", seed, name, actual->remark);
    else if (actual->hash != expected->hash)
        fprintf(stderr, "seed %" PRIu64 ", %s: the output differs\n", seed, name);
    else if (strncmp(actual->remark, "LLVM: ", strlen("LLVM: ")) == 0)
        fprintf(stderr, "seed %" PRIu64 ", %s gave bad code to %s\n", seed, name, actual->remark);
    else
        return true;
    return false;
}

START_TEST(output_matches_the_interpreter_on_one_thread)
{
    const char *name = rivals[_i].name;
    struct outcome *expected = run(&reference), *actual = run(&rivals[_i].configuration);
    size_t count = kernel_count(), failures = 0, compiled = 0, declined = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t seed = test_seed() + i;
        failures += !agree(seed, name, &expected[i], &actual[i]);
        compiled += actual[i].compiled;
        if (actual[i].ran && actual[i].remark[0] && declined++ < MAX_DECLINES_SHOWN)
            printf("# seed %" PRIu64 " was declined: %s\n", seed, actual[i].remark);
    }
    printf("# %s: %zu kernels, %zu compiled, %zu declined\n", name, count, compiled, declined);
    fflush(stdout);
    free(expected);
    free(actual);
    ck_assert_uint_gt(count, 0);
    if (strcmp(rivals[_i].configuration.engine, "jit") == 0)
        ck_assert_uint_ge(compiled, count / 2);
    ck_assert_msg(failures == 0, "%zu of %zu kernels failed", failures, count);
}
END_TEST

static const struct {
    uint64_t seed;
    bool may_be_interpreted;
} telling_seeds[] = {
    {.seed = 1674}, /* LLVM widens a narrow masked load wrongly, with AVX-512 */
    {.seed = 3136}, /* and gets a masked copysign wrong */
    {.seed = 121257, .may_be_interpreted = true}, /* a shared atomic just after a barrier */
    {.seed = 121021, .may_be_interpreted = true}, /* the code generator never finishes */
    {.seed = 121790, .may_be_interpreted = true},
    {.seed = 300212, .may_be_interpreted = true}, /* two rounds of a loop wait at one vote */
};

START_TEST(telling_seed_matches)
{
    uint64_t seed = telling_seeds[_i].seed;
    struct outcome expected = {0}, actual = {0};
    run_seeds(&reference, seed, 1, &expected);
    run_seeds(&(struct configuration){.engine = "jit"}, seed, 1, &actual);
    ck_assert(agree(seed, "jit", &expected, &actual));
    ck_assert(actual.compiled || telling_seeds[_i].may_be_interpreted);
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

    Suite *suite = suite_create("differential");
    for (size_t i = 0; i < COUNT_OF(rivals); i++) {
        TCase *rival = tcase_create(rivals[i].name);
        tcase_set_timeout(rival, 0); /* each kernel has a limit of its own */
        tcase_add_loop_test(rival, output_matches_the_interpreter_on_one_thread, i, i + 1);
        suite_add_tcase(suite, rival);
    }
    TCase *telling = tcase_create("telling");
    tcase_set_timeout(telling, 0);
    tcase_add_loop_test(telling, telling_seed_matches, 0, COUNT_OF(telling_seeds));
    suite_add_tcase(suite, telling);
    return suite;
}
