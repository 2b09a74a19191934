/* Modules, from hand-made fatbins. Each case runs in a process of its own, so each can fix the
 * compute capability. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/run/verdict.h"
#include "fatbin_builder.h"
#include "shim/device/code/module.h"
#include "shim/device/launch/launch.h"
#include "shim/device/memory/memory.h"
#include "shim/device/memory_api/allocate.h"
#include "shim/device/properties.h"
#include "shim/device/stream/submit.h"
#include "suite.h"

#define KERNEL_NAME "_Z5storePi"
#define PTX(target, body)                                      \
    ".version 8.0\n.target sm_" #target "\n.address_size 64\n" \
    ".visible .global .align 4 .u32 answer = 42;\n"            \
    ".visible .entry " KERNEL_NAME "(.param .u64 to)\n{\n.reg .b64 %rd<2>;\n" body "\nret;\n}\n"
#define STORE(value) "ld.param.u64 %rd1, [to]; st.u32 [%rd1], " #value ";"

static struct built_fatbin built;
static struct stream *stream;
static FILE *messages;

static void set_up(void)
{
    built = EMPTY_FATBIN;
    messages = tmpfile();
    ck_assert_ptr_nonnull(messages);
    dup2(fileno(messages), STDERR_FILENO);
    ck_assert_int_eq(stream_enter(NULL, &stream), STATUS_OK);
}

static void expect_one_message(const char *words)
{
    char text[2048] = "";
    ck_assert_int_gt(pread(fileno(messages), text, sizeof text - 1, 0), 0);
    ck_assert_msg(strstr(text, words) && strchr(text, '\n') == strrchr(text, '\n'), "%s", text);
}

static void *register_kernel(void)
{
    return module_add_function(module_create(&built), KERNEL_NAME, NULL);
}

static enum status launch(const void *function, int *result)
{
    struct launch_request request = {
        .function = function,
        .grid = {1, 1, 1},
        .block = {1, 1, 1},
        .arguments = (void *[]){&result},
    };
    return launch_submit(stream, &request);
}

static int result_of(const void *function)
{
    struct allocation result = {
        .size = sizeof(int), .kind = MEMORY_PINNED, .device = stream->device};
    ck_assert_int_eq(memory_allocate(&result), STATUS_OK);
    *(int *)result.start = 0;
    ck_assert_int_eq(launch(function, result.start), STATUS_OK);
    return *(int *)result.start;
}

static void expect_refusal(enum status status, const char *words)
{
    void *function = register_kernel();
    ck_assert(!verdict_of_process());
    ck_assert_int_eq(launch(function, NULL), status);
    ck_assert_int_eq(launch(function, NULL), status);
    expect_one_message(words);
    ck_assert_uint_eq(verdict_of_process(), VERDICT_WORK_NOT_DONE);
    ck_assert_int_eq(stream_synchronize(stream), STATUS_OK);
}

START_TEST(old_ptx_runs_on_the_baseline)
{
    add_entry(&built, FATBIN_PTX, 75, FATBIN_FLAG_LZ4, PTX(75, STORE(75)));
    add_entry(&built, FATBIN_PTX, 90, FATBIN_FLAG_ZSTD, PTX(90, STORE(90)));
    ck_assert_int_eq(result_of(register_kernel()), 75);
    ck_assert_uint_eq(compute_capability(), 80);
}
END_TEST

START_TEST(new_ptx_raises_the_capability)
{
    add_entry(&built, FATBIN_PTX, 90, 0, PTX(90, STORE(90)));
    add_entry(&built, FATBIN_PTX, 86, 0, PTX(86, STORE(86)));
    ck_assert_int_eq(result_of(register_kernel()), 86);
    ck_assert_uint_eq(compute_capability(), 86);
}
END_TEST

START_TEST(new_ptx_that_comes_late_runs_with_a_warning)
{
    ck_assert_uint_eq(compute_capability(), 80);
    add_entry(&built, FATBIN_PTX, 90, 0, PTX(90, STORE(90)));
    ck_assert_int_eq(result_of(register_kernel()), 90);
    ck_assert_uint_eq(compute_capability(), 80);
    expect_one_message("--arch sm_90");
}
END_TEST

START_TEST(missing_ptx_gets_advice)
{
    add_entry(&built, FATBIN_CUBIN, 86, 0, "machine code");
    add_entry(&built, FATBIN_CUBIN, 89, 0, "machine code");
    expect_refusal(
        STATUS_NO_IMAGE_FOR_DEVICE,
        "only sm_86, sm_89; rebuild it with nvcc -gencode arch=compute_86,code=compute_86");
}
END_TEST

START_TEST(damage_gets_its_position)
{
    add_entry(&built, FATBIN_PTX, 80, FATBIN_FLAG_ZSTD, PTX(80, ""))->compressed_size--;
    expect_refusal(STATUS_INVALID_IMAGE, "in device_modules is damaged: entry at byte 16");
}
END_TEST

START_TEST(a_size_beyond_the_segment_is_not_followed)
{
    built.header.entries_size = 1 << 30;
    expect_refusal(STATUS_INVALID_IMAGE, "header at byte 0");
}
END_TEST

START_TEST(an_unknown_instruction_gets_its_position)
{
    add_entry(&built, FATBIN_PTX, 80, 0, PTX(80, "frobnicate.b64 %rd1;"));
    expect_refusal(STATUS_INVALID_PTX, "kernel store(int*): device_modules.ptx:8");
}
END_TEST

START_TEST(a_module_leaves_only_its_statistics_behind)
{
    add_entry(&built, FATBIN_PTX, 80, 0, PTX(80, STORE(1)));
    struct module *module = module_create(&built);
    void *function = module_add_function(module, KERNEL_NAME, NULL);
    struct variable answer;
    ck_assert_int_eq(module_variable(module, stream->device, "answer", &answer), STATUS_OK);
    ck_assert_int_eq(*(int *)backing_of((uintptr_t)answer.address), 42);
    ck_assert_int_eq(result_of(function) + result_of(function), 2);

    module_destroy(module);
    ck_assert_int_eq(launch(function, NULL), STATUS_INVALID_HANDLE);
    ck_assert_uint_eq(memory_usage(stream->device, MEMORY_DEVICE).bytes, 0);
    const struct kernel_statistics *statistics = statistics_of_all_kernels();
    ck_assert_str_eq(statistics->name, KERNEL_NAME);
    ck_assert_uint_eq(statistics->launches, 2);
    ck_assert_ptr_null(statistics->next);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("device_modules");
    TCase *cases = tcase_create("device_modules");
    tcase_add_checked_fixture(cases, set_up, NULL);
    tcase_add_test(cases, old_ptx_runs_on_the_baseline);
    tcase_add_test(cases, new_ptx_raises_the_capability);
    tcase_add_test(cases, new_ptx_that_comes_late_runs_with_a_warning);
    tcase_add_test(cases, missing_ptx_gets_advice);
    tcase_add_test(cases, damage_gets_its_position);
    tcase_add_test(cases, a_size_beyond_the_segment_is_not_followed);
    tcase_add_test(cases, an_unknown_instruction_gets_its_position);
    tcase_add_test(cases, a_module_leaves_only_its_statistics_behind);
    suite_add_tcase(suite, cases);
    return suite;
}
