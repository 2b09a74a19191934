/* Modules, from hand-made fatbins. Each case runs in a process of its own, so each can fix the
 * compute capability. */
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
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
    expect_refusal(STATUS_NO_IMAGE_FOR_DEVICE,
                   "only sm_86, sm_89; rebuild it under accel-run, as in `accel-run make -B`, "
                   "or with nvcc -gencode arch=compute_86,code=compute_86");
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

/* Loading beside other threads. One thread is stopped in the middle of parsing a kernel, at the
 * point where the engine asks for an external function. Whatever waited for it would never end. */

#define STALLING_PTX                                                                        \
    PTX(80, STORE(1))                                                                       \
    ".extern .func stall();\n"                                                              \
    ".visible .entry stalls(.param .u64 to)\n{\n.reg .b64 %rd<2>;\n"                        \
    "mov.u64 %rd1, answer; call.uni stall, ();\n" STORE(                                    \
        2) "\nret;\n}\n"                                                                    \
           ".visible .entry answers(.param .u64 to)\n{\n.reg .b64 %rd<2>;\n.reg .b32 %r;\n" \
           "ld.global.u32 %r, [answer]; ld.param.u64 %rd1, [to]; st.u32 [%rd1], %r;\nret;\n}\n"

static sem_t is_parsing, may_go_on;
static atomic_uint stalls;

static bool do_nothing(UNUSED const struct external_call *call)
{
    return true;
}

static const struct external_function *find_after_stalling(UNUSED void *context, const char *name)
{
    static const struct external_function stall = {"stall", .run = do_nothing};
    if (strcmp(name, stall.name) != 0)
        return NULL;
    if (!stalls++) {
        sem_post(&is_parsing);
        sem_wait(&may_go_on);
    }
    return &stall;
}

static void *launch_on_thread(void *function)
{
    return (void *)(intptr_t)result_of(function);
}

struct stalled_load {
    struct module *module;
    void *loaded_function, *stalled_function;
    pthread_t thread;
};

static struct stalled_load begin_stalled_load(void)
{
    sem_init(&is_parsing, 0, 0);
    sem_init(&may_go_on, 0, 0);
    loaded_modules_set_externals(find_after_stalling);
    add_entry(&built, FATBIN_PTX, 80, FATBIN_FLAG_ZSTD, STALLING_PTX);
    struct stalled_load load = {.module = module_create(&built)};
    load.loaded_function = module_add_function(load.module, KERNEL_NAME, NULL);
    load.stalled_function = module_add_function(load.module, "stalls", NULL);
    ck_assert_int_eq(result_of(load.loaded_function), 1);
    ck_assert_int_eq(pthread_create(&load.thread, NULL, launch_on_thread, load.stalled_function),
                     0);
    sem_wait(&is_parsing);
    return load;
}

static void end_stalled_load(struct stalled_load load)
{
    void *result;
    sem_post(&may_go_on);
    pthread_join(load.thread, &result);
    ck_assert_int_eq((intptr_t)result, 2);
}

START_TEST(no_launch_waits_while_another_kernel_is_parsed)
{
    struct stalled_load load = begin_stalled_load();
    ck_assert_int_eq(result_of(load.loaded_function), 1);
    ck_assert_int_eq(result_of(register_kernel()), 1); /* which loads a second module */
    end_stalled_load(load);
}
END_TEST

/* The stalled kernel has allocated the variable, and has yet to initialise it. */
START_TEST(kernels_of_one_module_load_side_by_side)
{
    struct stalled_load load = begin_stalled_load();
    ck_assert_int_eq(result_of(module_add_function(load.module, "answers", NULL)), 42);

    struct variable answer;
    ck_assert_int_eq(module_variable(load.module, stream->device, "answer", &answer), STATUS_OK);
    int *value = backing_of((uintptr_t)answer.address);
    *value = 7;
    end_stalled_load(load);
    ck_assert_int_eq(*value, 7); /* the variable is initialised only once */
}
END_TEST

START_TEST(a_kernel_that_a_reset_overtakes_is_not_kept)
{
    struct stalled_load load = begin_stalled_load();
    modules_reset(stream->device);
    end_stalled_load(load);
    ck_assert_uint_eq(memory_usage(stream->device, MEMORY_DEVICE).bytes, 0);
    ck_assert_int_eq(result_of(load.stalled_function), 2);
}
END_TEST

START_TEST(threads_that_load_one_kernel_share_it)
{
    struct stalled_load load = begin_stalled_load();
    pthread_t second;
    void *result;
    ck_assert_int_eq(pthread_create(&second, NULL, launch_on_thread, load.stalled_function), 0);
    end_stalled_load(load);
    pthread_join(second, &result);
    ck_assert_int_eq((intptr_t)result, 2);
    ck_assert_uint_eq(statistics_of_all_kernels()->launches, 2);
}
END_TEST

static void *destroy_on_thread(void *module)
{
    module_destroy(module);
    return NULL;
}

START_TEST(unloading_lets_a_load_in_progress_finish)
{
    struct stalled_load load = begin_stalled_load();
    pthread_t destroyer;
    ck_assert_int_eq(pthread_create(&destroyer, NULL, destroy_on_thread, load.module), 0);
    while (function_name(load.loaded_function))
        sched_yield();
    ck_assert_int_eq(launch(load.loaded_function, NULL), STATUS_INVALID_HANDLE);
    end_stalled_load(load);
    pthread_join(destroyer, NULL);
    ck_assert_uint_eq(memory_usage(stream->device, MEMORY_DEVICE).bytes, 0);
}
END_TEST

static void *reset_on_thread(void *device)
{
    modules_reset(device);
    return NULL;
}

START_TEST(a_reset_lets_a_load_in_progress_finish)
{
    struct stalled_load load = begin_stalled_load();
    pthread_t resetter;
    ck_assert_int_eq(pthread_create(&resetter, NULL, reset_on_thread, stream->device), 0);
    end_stalled_load(load);
    pthread_join(resetter, NULL);
    ck_assert_int_eq(result_of(load.stalled_function), 2);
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
    tcase_add_test(cases, no_launch_waits_while_another_kernel_is_parsed);
    tcase_add_test(cases, kernels_of_one_module_load_side_by_side);
    tcase_add_test(cases, a_kernel_that_a_reset_overtakes_is_not_kept);
    tcase_add_test(cases, threads_that_load_one_kernel_share_it);
    tcase_add_test(cases, unloading_lets_a_load_in_progress_finish);
    tcase_add_test(cases, a_reset_lets_a_load_in_progress_finish);
    suite_add_tcase(suite, cases);
    return suite;
}
