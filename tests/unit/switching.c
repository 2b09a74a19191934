/* Tests tiering and deoptimisation: going from the interpreter to compiled code, and back. Check
 * runs each test in a process of its own, so each can choose its engine. */
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "engine/run/kernel.h"
#include "tests/unit/engine/harness.h"
#include "tests/unit/scratch.h"

enum { THREADS = 96 };

static struct harness h;

/* `body` has %data, %i (the thread's index in the grid), %tid as %t, and spare registers. */
static void load(const char *engine, const char *functions, const char *body)
{
    static struct text text;
    text_free(&text);
    setenv("ACCEL_ENGINE", engine, true);
    setenv("XDG_CACHE_HOME", root, true);
    text_add(&text,
             PTX_HEADER
             "%s .visible .entry k(.param .u64 data) {\n"
             ".reg .b64 %%data, %%d<4>; .reg .b32 %%i, %%t, %%r<8>; .reg .pred %%p<2>;\n"
             "ld.param.u64 %%data, [data]; mov.u32 %%t, %%tid.x; mov.u32 %%r0, %%ctaid.x;\n"
             "mov.u32 %%r1, %%ntid.x; mad.lo.u32 %%i, %%r0, %%r1, %%t;\n%s\n}",
             functions, body);
    ck_assert_msg(harness_load(&h, text.chars), "%s", harness_error(&h));
}

static struct kernel_usage run(uint32_t blocks, void *data)
{
    ck_assert_msg(harness_run(&h, "k", EXTENT(blocks), EXTENT(THREADS), data), "%s",
                  harness_error(&h));
    return kernel_usage(h.kernel);
}

#define STORE_R0 "mad.wide.u32 %d0, %i, 4, %data; st.global.u32 [%d0], %r0;"

static uint32_t scrambled(uint32_t value, int rounds)
{
    while (rounds--)
        value = value * 1664525 + 1013904223;
    return value;
}

/* The grid doubles until one launch is long enough for the compiler to finish during it. */
START_TEST(auto_switches_within_a_launch)
{
    enum { ROUNDS = 2000, MOST_BLOCKS = 1 << 22, CHECKED = 1 << 16 };
    static uint32_t results[CHECKED];
    struct kernel_usage usage = {0};
    for (uint32_t blocks = 1 << 14; !usage.compiled_blocks; blocks *= 2) {
        ck_assert_uint_le(blocks, MOST_BLOCKS);
        harness_free(&h);
        load("auto", "",
             "and.b32 %i, %i, 65535; mov.u32 %r0, %i; mov.u32 %r2, 0;"
             "again: mad.lo.u32 %r0, %r0, 1664525, 1013904223; add.u32 %r2, %r2, 1;"
             "setp.lt.u32 %p0, %r2, 2000; @%p0 bra again;" STORE_R0);
        usage = run(blocks, results);
        ck_assert_uint_gt(usage.interpreted_blocks, 0);
        ck_assert_uint_eq(usage.interpreted_blocks + usage.compiled_blocks, blocks);
    }
    for (uint32_t i = 0; i < CHECKED; i += 61)
        ck_assert_uint_eq(results[i], scrambled(i, ROUNDS));
}
END_TEST

START_TEST(interp_never_compiles_and_jit_at_once)
{
    uint32_t results[4 * THREADS];
    load(_i ? "jit" : "interp", "", "mov.u32 %r0, %i;" STORE_R0);
    struct kernel_usage usage = run(4, results);
    ck_assert_uint_eq(usage.compiled_blocks, _i ? 4 : 0);
    ck_assert_uint_eq(usage.interpreted_blocks, _i ? 0 : 4);
    ck_assert_ptr_null(usage.declined);
    for (uint32_t i = 0; i < COUNT_OF(results); i++)
        ck_assert_uint_eq(results[i], i);
}
END_TEST

/* Thread 0's index wraps in every block, so speculating that none does is soon given up. */
START_TEST(indices_that_wrap_get_cautious_code)
{
    enum { BLOCKS = 64 };
    static uint32_t results[BLOCKS * THREADS];
    load("jit", "",
         "sub.u32 %r2, %t, 1; cvt.u64.u32 %d1, %r2; add.u64 %d1, %d1, 1; shr.u64 %d1, %d1, 6; "
         "cvt.u32.u64 %r0, %d1;" STORE_R0);
    struct kernel_usage first = run(BLOCKS, results), second = run(BLOCKS, results);
    ck_assert_uint_gt(first.interpreted_blocks, 0);
    ck_assert_uint_eq(second.compiled_blocks - first.compiled_blocks, BLOCKS);
    ck_assert_ptr_null(second.declined);
    for (uint32_t i = 0; i < COUNT_OF(results); i++)
        ck_assert_uint_eq(results[i], i % THREADS ? i % THREADS / 64 : 1U << 26);
}
END_TEST

/* The middle warp deoptimises between barriers, with the first warp already at the next barrier and
 * the last still at the one before. The fence makes the function one that may wait. */
START_TEST(a_block_is_handed_over_between_barriers)
{
    enum { BLOCKS = 40 };
    static uint32_t results[BLOCKS * THREADS];
    load("jit",
         ".func (.reg .b32 %sum) triangle(.reg .b32 %n) { .reg .pred %done; .reg .b32 %m;"
         "membar.cta; mov.u32 %sum, 0; setp.eq.u32 %done, %n, 0; @%done ret;"
         "sub.u32 %m, %n, 1; call (%sum), triangle, (%m); add.u32 %sum, %sum, %n; }",
         "mul.lo.u32 %r0, %t, 1000; setp.lt.u32 %p1, %t, 50; bar.red.popc.u32 %r3, 0, %p1;"
         "setp.eq.u32 %p0, %t, 40; mov.u32 %r2, 0; @%p0 call (%r2), triangle, (10);"
         "bar.red.popc.u32 %r4, 0, %p0; add.u32 %r0, %r0, %r2; add.u32 %r0, %r0, %r3;"
         "add.u32 %r0, %r0, %r4;" STORE_R0);
    struct kernel_usage usage = run(BLOCKS, results);
    for (uint32_t i = 0; i < COUNT_OF(results); i++)
        ck_assert_uint_eq(results[i], i % THREADS * 1000 + 51 + (i % THREADS == 40 ? 55 : 0));
    ck_assert_ptr_nonnull(strstr(usage.declined ?: "", "cannot be inlined"));
}
END_TEST

static uint32_t triangle_of_thread(uint32_t thread)
{
    return thread % 7 * (thread % 7 + 1) / 2;
}

static uint32_t in_next_warp(uint32_t thread)
{
    return (thread + 32) % THREADS;
}

#define NEXT_WARPS_SLOT                                                                \
    ".shared .align 4 .b32 slots[96]; mov.u32 %r1, slots; mad.lo.u32 %r2, %t, 4, %r1;" \
    "add.u32 %r3, %t, 32; rem.u32 %r3, %r3, 96; mad.lo.u32 %r3, %r3, 4, %r1;"

static const struct {
    const char *functions, *body;
    uint32_t (*expected)(uint32_t thread);
    unsigned cluster;
} staying[] = {
    {".func (.reg .b32 %sum) triangle(.reg .b32 %n) { .reg .pred %done; .reg .b32 %m;"
     "mov.u32 %sum, 0; setp.eq.u32 %done, %n, 0; @%done ret;"
     "sub.u32 %m, %n, 1; call (%sum), triangle, (%m); add.u32 %sum, %sum, %n; }",
     "rem.u32 %r2, %t, 7; bar.sync 0; call (%r0), triangle, (%r2); bar.sync 0;" STORE_R0,
     triangle_of_thread, 0},
    {"",
     NEXT_WARPS_SLOT "st.shared.u32 [%r2], %t; bar.sync 5, 96; ld.shared.u32 %r0, [%r3];" STORE_R0,
     in_next_warp, 0},
    {"",
     NEXT_WARPS_SLOT "st.shared.u32 [%r2], %t; barrier.cluster.arrive; barrier.cluster.wait;"
                     "mov.u32 %r4, %cluster_ctarank; xor.b32 %r4, %r4, 1;"
                     "mapa.shared::cluster.u32 %r3, %r3, %r4; ld.shared::cluster.u32 %r0, [%r3];"
                     "barrier.cluster.arrive; barrier.cluster.wait;" STORE_R0,
     in_next_warp, 2},
    {"",
     NEXT_WARPS_SLOT
     ".shared .align 8 .b64 gate; setp.eq.u32 %p0, %t, 0;"
     "@%p0 mbarrier.init.shared.b64 [gate], 96; bar.sync 0; st.shared.u32 [%r2], %t;"
     "mbarrier.arrive.shared.b64 %d1, [gate];"
     "wait: mbarrier.try_wait.shared.b64 %p1, [gate], %d1; @!%p1 bra wait;"
     "ld.shared.u32 %r0, [%r3];" STORE_R0,
     in_next_warp, 0},
};

START_TEST(calls_and_waits_stay_compiled)
{
    enum { BLOCKS = 40 };
    static uint32_t results[BLOCKS * THREADS];
    load("jit", staying[_i].functions, staying[_i].body);
    if (staying[_i].cluster)
        h.cluster = EXTENT(staying[_i].cluster);
    struct kernel_usage usage = run(BLOCKS, results);
    for (uint32_t i = 0; i < COUNT_OF(results); i++)
        ck_assert_uint_eq(results[i], staying[_i].expected(i % THREADS));
    ck_assert_uint_eq(usage.compiled_blocks, BLOCKS);
}
END_TEST

/* Each warp waits for the next, which code for a whole block cannot do. */
START_TEST(a_kernel_that_keeps_spinning_gets_scheduled_code)
{
    enum { BLOCKS = 8 };
    static uint32_t results[BLOCKS * THREADS];
    load("jit", "",
         NEXT_WARPS_SLOT "st.shared.u32 [%r2], -1; bar.sync 0; st.volatile.shared.u32 [%r2], %t;"
                         "wait: ld.volatile.shared.u32 %r0, [%r3]; setp.eq.u32 %p0, %r0, -1;"
                         "@%p0 bra wait;" STORE_R0);
    struct kernel_usage first = run(BLOCKS, results), second = run(BLOCKS, results);
    ck_assert_uint_gt(first.interpreted_blocks, 0);
    ck_assert_uint_eq(second.compiled_blocks - first.compiled_blocks, BLOCKS);
    for (uint32_t i = 0; i < COUNT_OF(results); i++)
        ck_assert_uint_eq(results[i], in_next_warp(i % THREADS));
}
END_TEST

/* Lane 0 waits for lane 1, which comes later in the code. So each round leaves compiled code, and
 * must bring its counter and its sum back after the barrier. */
START_TEST(a_warp_leaves_scheduled_code_and_returns)
{
    uint32_t results[THREADS];
    load("jit", "",
         ".shared .align 4 .b32 flag; st.shared.u32 [flag], 0; mov.u32 %r0, %t; mov.u32 %r2, 1;"
         "round: barrier.sync 1; setp.ne.u32 %p0, %t, 0; @%p0 bra others;"
         "wait: ld.volatile.shared.u32 %r3, [flag]; setp.ne.u32 %p1, %r3, %r2; @%p1 bra wait;"
         "others: setp.eq.u32 %p0, %t, 1; @%p0 st.volatile.shared.u32 [flag], %r2;"
         "barrier.sync 1; mad.lo.u32 %r0, %r0, 3, %r2; add.u32 %r2, %r2, 1;"
         "setp.le.u32 %p0, %r2, 3; @%p0 bra round;" STORE_R0);
    ck_assert_uint_eq(run(1, results).compiled_blocks, 1);
    for (uint32_t i = 0; i < THREADS; i++)
        ck_assert_uint_eq(results[i], ((i * 3 + 1) * 3 + 2) * 3 + 3);
}
END_TEST

/* Thread 0 alone completes each phase, as a copy that it starts would, and everyone waits for it.
 */
START_TEST(no_warp_misses_a_phase_of_an_mbarrier)
{
#define PHASE(label, parity)                                                            \
    "@%p0 mbarrier.arrive.shared.b64 %d1, [gate];" label ":"                            \
    "mbarrier.try_wait.parity.shared.b64 %p1, [gate], " parity "; @!%p1 bra " label ";" \
    "ld.shared.u32 %r2, [count]; add.u32 %r0, %r0, %r2; bar.warp.sync -1;"
    uint32_t results[THREADS];
    load(_i ? "jit" : "interp", "",
         ".shared .align 8 .b64 gate; .shared .b32 count; setp.eq.u32 %p0, %t, 0; mov.u32 %r0, %t;"
         "@%p0 mbarrier.init.shared.b64 [gate], 1; st.shared.u32 [count], 5; bar.sync 0;" PHASE(
             "a", "0") PHASE("b", "1") PHASE("c", "0") PHASE("d", "1") STORE_R0);
#undef PHASE
    ck_assert_uint_eq(run(1, results).compiled_blocks, _i);
    for (uint32_t i = 0; i < THREADS; i++)
        ck_assert_uint_eq(results[i], i + 4 * 5);
}
END_TEST

START_TEST(a_fault_in_scheduled_code_names_its_thread)
{
    uint32_t results[THREADS];
    load("jit", "",
         "bar.sync 1; setp.eq.u32 %p0, %t, 70; selp.b64 %d0, 64, %data, %p0;"
         "st.global.u32 [%d0], 0;");
    ck_assert(!harness_run(&h, "k", EXTENT(1), EXTENT(THREADS), results));
    ck_assert_int_eq(h.fault.kind, FAULT_ILLEGAL_ADDRESS);
    ck_assert_uint_eq(h.fault.thread.x, 70);
}
END_TEST

START_TEST(a_kernel_marked_hot_is_compiled_at_its_first_look_up)
{
    struct specialisation wanted = {.shape = EXTENT(THREADS)};
    struct diag declined;
    load("auto", "", "mov.u32 %r0, %i;" STORE_R0);
    ck_assert_int_eq(harness_find(&h, "k"), LOOKUP_FOUND);
    ck_assert_ptr_null(native_get(&h.kernel->ir, wanted, false, &declined));
    native_mark_hot(&h.kernel->ir, wanted);
    struct native_code *native = native_get(&h.kernel->ir, wanted, false, &declined);
    ck_assert_msg(native, "%s", declined.text);
    native_free(native);
}
END_TEST

START_TEST(a_missing_compiler_only_costs_time)
{
    uint32_t results[THREADS];
    setenv("ACCEL_COMPILER", "/dev/null/compiler", true);
    load("jit", "", "mov.u32 %r0, %i;" STORE_R0);
    struct kernel_usage usage = run(1, results);
    ck_assert_uint_eq(results[THREADS - 1], THREADS - 1);
    ck_assert_ptr_nonnull(strstr(usage.declined ?: "", "not installed"));
}
END_TEST

static volatile sig_atomic_t child_signals;

static void count_child_signal(UNUSED int number)
{
    child_signals++;
}

START_TEST(the_host_hears_nothing_of_the_compilers_process)
{
    uint32_t results[THREADS];
    signal(SIGCHLD, _i ? SIG_IGN : count_child_signal);
    load("jit", "", "mov.u32 %r0, %i;" STORE_R0);
    ck_assert_uint_eq(run(1, results).compiled_blocks, 1);
    ck_assert_int_eq(child_signals, 0);
    ck_assert_int_eq(waitpid(-1, NULL, WNOHANG | __WALL), -1);
    ck_assert_int_eq(errno, ECHILD);
}
END_TEST

static void *keep_printing(void *has_finished)
{
    while (!*(atomic_bool *)has_finished)
        for (int fd = 0; fd <= STDERR_FILENO; fd++)
            dprintf(fd, "text of the host's");
    return NULL;
}

START_TEST(what_a_host_prints_to_closed_streams_stays_out_of_the_code)
{
    uint32_t results[THREADS];
    atomic_bool has_finished = false;
    pthread_t printer;
    load("jit", "", "mov.u32 %r0, %i;" STORE_R0);
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        close(fd);
    pthread_create(&printer, NULL, keep_printing, &has_finished);
    struct kernel_usage usage = run(1, results);
    has_finished = true;
    pthread_join(printer, NULL);
    ck_assert_uint_eq(usage.compiled_blocks, 1);
    ck_assert_uint_eq(results[THREADS - 1], THREADS - 1);
}
END_TEST

START_TEST(a_compiler_that_fails_only_costs_time)
{
    static const char *const cases[][2] = {
        {"kill -SEGV $$", "failed with status 139"},
        {"echo first >&2; echo last >&2; exit 1", "failed with status 1: last"},
        {"kill -PROF $$", "did not finish"},
        {"exit 0", "failed with status 0"},
    };
    uint32_t results[THREADS];
    char path[] = "./compiler.XXXXXX";
    int script = mkstemp(path);
    ck_assert_int_ge(script, 0);
    dprintf(script, "#!/bin/sh\nexec env --default-signal sh -c '%s'\n", cases[_i][0]);
    fchmod(script, S_IRWXU);
    close(script);
    setenv("ACCEL_COMPILER", path, true);
    load("jit", "", "mov.u32 %r0, %i;" STORE_R0);
    struct kernel_usage usage = run(1, results);
    unlink(path);
    ck_assert_uint_eq(results[THREADS - 1], THREADS - 1);
    ck_assert_msg(strstr(usage.declined ?: "", cases[_i][1]), "%s", usage.declined);
}
END_TEST

/* The first run has used up the flag, so running the block again shows no fault. */
START_TEST(a_fault_that_does_not_repeat_is_still_reported)
{
    uint32_t flag = 1;
    load("jit", "",
         "setp.ne.u32 %p0, %t, 70; @%p0 ret; atom.global.exch.b32 %r0, [%data], 0;"
         "setp.ne.u32 %p1, %r0, 0; selp.b64 %d0, 64, %data, %p1; st.global.u32 [%d0], 0;");
    ck_assert(!harness_run(&h, "k", EXTENT(1), EXTENT(THREADS), &flag));
    ck_assert_int_eq(h.fault.kind, FAULT_ILLEGAL_ADDRESS);
    ck_assert_uint_eq(h.fault.address, 64);
    ck_assert_uint_eq(h.fault.thread.x / WARP_SIZE, 70 / WARP_SIZE);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("switching");
    TCase *all = tcase_create("all");
    tcase_set_timeout(all, 300);
    tcase_add_unchecked_fixture(all, make_root, remove_root);
    tcase_add_test(all, auto_switches_within_a_launch);
    tcase_add_loop_test(all, interp_never_compiles_and_jit_at_once, 0, 2);
    tcase_add_test(all, indices_that_wrap_get_cautious_code);
    tcase_add_test(all, a_block_is_handed_over_between_barriers);
    tcase_add_loop_test(all, calls_and_waits_stay_compiled, 0, COUNT_OF(staying));
    tcase_add_test(all, a_kernel_that_keeps_spinning_gets_scheduled_code);
    tcase_add_test(all, a_warp_leaves_scheduled_code_and_returns);
    tcase_add_loop_test(all, no_warp_misses_a_phase_of_an_mbarrier, 0, 2);
    tcase_add_test(all, a_fault_in_scheduled_code_names_its_thread);
    tcase_add_test(all, a_kernel_marked_hot_is_compiled_at_its_first_look_up);
    tcase_add_test(all, a_missing_compiler_only_costs_time);
    tcase_add_loop_test(all, the_host_hears_nothing_of_the_compilers_process, 0, 2);
    tcase_add_test(all, what_a_host_prints_to_closed_streams_stays_out_of_the_code);
    tcase_add_loop_test(all, a_compiler_that_fails_only_costs_time, 0, 4);
    tcase_add_test(all, a_fault_that_does_not_repeat_is_still_reported);
    suite_add_tcase(suite, all);
    return suite;
}
