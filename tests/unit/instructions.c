/* Tests every instruction that computes against wide integers and MPFR. CK_RUN_CASE=float runs one
 * family, TEST_SEED draws other operands, and ACCEL_ENGINE and ACCEL_SIMD choose what is tested. */
#include <stdio.h>

#include "base/threads/cpus.h"
#include "tests/unit/engine/instructions/property.h"
#include "tests/unit/engine/random.h"
#include "tests/unit/suite.h"

static const struct {
    const char *name;
    const struct form *forms;
} families[] = {
    {"integer", integer_forms}, {"bits", bit_forms},
    {"float", float_forms},     {"approximate", approximate_forms},
    {"compare", compare_forms}, {"convert", convert_forms},
    {"video", video_forms},     {"atomic", atomic_forms},
};

START_TEST(results_match_the_oracle)
{
    struct form_results results = check_forms(families[_i].forms, test_seed());
    ck_assert_uint_gt(results.spellings, 0);
    ck_assert_msg(results.failures == 0, "%u of %u spellings failed", results.failures,
                  results.spellings);
}
END_TEST

Suite *test_suite(void)
{
    if (!getenv("ACCEL_SIMD") && usable_simd() != SIMD_AVX512)
        fputs("instructions: this host lacks AVX-512, so the code for it is not tested\n", stderr);
    Suite *suite = suite_create("instructions");
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        TCase *family = tcase_create(families[i].name);
        tcase_add_loop_test(family, results_match_the_oracle, i, i + 1);
        suite_add_tcase(suite, family);
    }
    return suite;
}
