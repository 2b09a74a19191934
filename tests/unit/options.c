/* Tests the parsing of options from ACCEL_* variables: sizes, architectures, switches, and the
 * messages for mistakes. */
#include "base/run/options.h"
#include "suite.h"

#include <stdlib.h>

static struct diag diag;

static bool parse(const char *variable, const char *text, struct options *options)
{
    clearenv();
    setenv(variable, text, 1);
    *options = (struct options){0};
    return options_parse(options, &diag);
}

static const struct {
    const char *text;
    uint64_t mebibytes;
} sizes[] = {
    {"8G", 8192},   {"8GiB", 8192},  {"8gb", 8192},      {"8192M", 8192},
    {"8 GB", 8192}, {"1.5g", 1536},  {"0.25T", 1 << 18}, {"1024k", 1},
    {"2097152", 2}, {"2097152B", 2}, {"08M", 8},
};

START_TEST(sizes_as_people_type_them)
{
    struct options options;
    ck_assert_msg(parse("ACCEL_MEMORY", sizes[_i].text, &options), "%s", diag.text);
    ck_assert_uint_eq(options.memory, sizes[_i].mebibytes << 20);
}
END_TEST

static const struct {
    const char *text;
    unsigned arch;
} architectures[] = {
    {"sm_80", 80},  {"80", 80},         {"8.0", 80},   {"SM86", 86},
    {"sm_90a", 90}, {"compute_75", 75}, {"12.0", 120}, {"sm_100f", 100},
};

START_TEST(architectures_as_people_type_them)
{
    struct options options;
    ck_assert_msg(parse("ACCEL_ARCH", architectures[_i].text, &options), "%s", diag.text);
    ck_assert_uint_eq(options.arch, architectures[_i].arch);
}
END_TEST

static const struct {
    const char *variable, *text, *cause;
} mistakes[] = {
    {"ACCEL_MEMORY", "8", "in bytes"},
    {"ACCEL_MEMORY", "0G", "the least"},
    {"ACCEL_MEMORY", "-8G", "expected a size"},
    {"ACCEL_MEMORY", "8.G", "after the point"},
    {"ACCEL_MEMORY", "8GG", "the unit"},
    {"ACCEL_MEMORY", "16777216T", "the most"},
    {"ACCEL_MEMORY", "99999999999999999999999G", "expected a size"},
    {"ACCEL_ARCH", "ampere", "expected an architecture"},
    {"ACCEL_ARCH", "8.00", "expected an architecture"},
    {"ACCEL_ARCH", "sm_81", "no GPU"},
    {"ACCEL_ARCH", "4294967376", "no GPU"},
    {"ACCEL_THREADS", "0", "from 1"},
    {"ACCEL_THREADS", "2x", "whole number"},
    {"ACCEL_ENGINE", "fast", "auto, interp or jit"},
    {"ACCEL_GPU", "always", "never or auto"},
    {"ACCEL_TRACE", "maybe", "1 or 0"},
    {"ACCEL_EXPECT_KERNELS", "2", "1 or 0"},
    {"ACCEL_RUN", "12:/tmp/record", "what accel-run sets"},
};

START_TEST(mistakes_name_their_cause)
{
    struct options options;
    ck_assert(!parse(mistakes[_i].variable, mistakes[_i].text, &options));
    ck_assert_msg(strstr(diag.text, mistakes[_i].cause) && strstr(diag.text, mistakes[_i].text) &&
                      strstr(diag.text, mistakes[_i].variable),
                  "%s", diag.text);
}
END_TEST

START_TEST(switches_can_be_off)
{
    struct options options;
    ck_assert(parse("ACCEL_TRACE", "1", &options) && options.trace);
    ck_assert(parse("ACCEL_TRACE", "0", &options) && !options.trace);
    ck_assert(parse("ACCEL_TRACE", "", &options) && !options.trace);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("options");
    TCase *cases = tcase_create("options");
    tcase_add_loop_test(cases, sizes_as_people_type_them, 0, COUNT_OF(sizes));
    tcase_add_loop_test(cases, architectures_as_people_type_them, 0, COUNT_OF(architectures));
    tcase_add_loop_test(cases, mistakes_name_their_cause, 0, COUNT_OF(mistakes));
    tcase_add_test(cases, switches_can_be_off);
    suite_add_tcase(suite, cases);
    return suite;
}
