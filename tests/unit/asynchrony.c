/* Tests asynchronous copies, mbarriers and clusters, by running small PTX kernels on the engine. */
#include "tests/unit/engine/harness.h"
#include "tests/unit/suite.h"

enum { THREADS = 64, BLOCKS = 24, SLOT = 16 };

static struct harness harness;

/* The kernels read `input`, and each thread has a slot of `output`. */
static struct {
    _Alignas(SLOT) uint8_t input[THREADS * SLOT];
    union {
        uint8_t bytes[SLOT];
        uint32_t words[SLOT / 4];
    } output[BLOCKS * THREADS];
} data;

/* %in, %out and %slot are the thread's own 16 bytes of the input, the output and `slots`. The slots
 * start as ones, and `bar` expects one arrival. %first holds in thread 0. */
static bool try_body(const char *body, struct extent grid)
{
    static struct text ptx; /* the harness borrows it */
    text_free(&ptx);
    text_add(
        &ptx,
        PTX_HEADER
        ".entry k(.param .u64 data) {\n"
        ".shared .align 16 .b8 slots[1024]; .shared .align 8 .b64 bar, other;\n"
        ".reg .b32 %%t, %%block, %%slot, %%r<4>; .reg .b64 %%in, %%out, %%x<2>;\n"
        ".reg .pred %%first, %%p; mov.u32 %%t, %%tid.x; setp.eq.u32 %%first, %%t, 0;\n"
        "mov.u32 %%r0, %%ctaid.x; mov.u32 %%r1, %%ctaid.y; mad.lo.u32 %%block, %%r1, %u, %%r0;\n"
        "ld.param.u64 %%in, [data]; mad.wide.u32 %%in, %%t, 16, %%in;\n"
        "mad.wide.u32 %%out, %%block, 1024, %%in; add.u64 %%out, %%out, 1024;\n"
        "mov.u32 %%slot, slots; mad.lo.u32 %%slot, %%t, 16, %%slot;\n"
        "st.shared.v2.b64 [%%slot], {-1, -1}; @%%first mbarrier.init.shared.b64 [bar], 1;\n"
        "bar.sync 0;\n%s\n}",
        grid.x, body);
    for (size_t i = 0; i < sizeof data.input; i++)
        data.input[i] = (uint8_t)(i % 251);
    return harness_load(&harness, ptx.chars) &&
           harness_run(&harness, "k", grid, EXTENT(THREADS), &data);
}

static void run(const char *body, struct extent grid)
{
    ck_assert_msg(try_body(body, grid), "%s", harness_error(&harness));
}

static void expect_slot(size_t thread, const uint32_t words[static 4])
{
    for (size_t i = 0; i < 4; i++)
        ck_assert_uint_eq(data.output[thread].words[i], words[i]);
}

#define SHOW_SLOT "ld.shared.v2.b64 {%x0, %x1}, [%slot]; st.v2.b64 [%out], {%x0, %x1};"
#define SHOW_REGISTERS "st.v4.b32 [%out], {%r0, %r1, %r2, %r3};"
#define AWAIT(barrier, parity)                                                               \
    "{ again: mbarrier.try_wait.parity.shared::cta.b64 %p, [" barrier "], " parity ", 1000;" \
    "@!%p bra again; }"
#define EXPECT_BYTES(count) "@%first mbarrier.arrive.expect_tx.shared.b64 _, [bar], " count ";"
#define NOTE_PHASE(in) "mbarrier.test_wait.parity.b64 %p, [%x1], 0; selp.u32 " in ", 1, 0, %p;"
#define COUNTED "mbarrier::complete_tx::bytes"
#define CLUSTER_SYNC "barrier.cluster.arrive.aligned; barrier.cluster.wait.aligned;"

/* For each byte of a slot: copied, zeroed or left. */
static const struct {
    const char *body, *outcome;
} copies[] = {
    {"cp.async.ca.shared.global [%slot], [%in], 4; cp.async.wait_all;", "cccc------------"},
    {"cp.async.ca.shared::cta.global.L2::128B [%slot+8], [%in+8], 8, 3;"
     "cp.async.commit_group; cp.async.wait_group 0;",
     "--------ccc00000"},
    {"cp.async.cg.shared.global.L2::cache_hint [%slot], [%in], 16, %out;", "cccccccccccccccc"},
    {"mov.u32 %r0, 9; cp.async.cg.shared.global.L2::cache_hint [%slot], [%in], 16, %r0, %out;",
     "ccccccccc0000000"},
    {"mov.u64 %x0, 1; cp.async.cg.shared.global [%slot], [%x0], 16, 0;", "0000000000000000"},
    {"setp.lt.u32 %p, %t, 64; cp.async.ca.shared.global [%slot], [%in], 8, %p;"
     "cp.async.ca.shared.global [%slot+8], [%in+8], 8, !%p;",
     "00000000cccccccc"},
    {"st.bulk.weak.shared::cta [%slot+8], 8, 0;", "--------00000000"},
    /* The last thread copies for all, after the first has begun to wait. */
    {EXPECT_BYTES("1024") "setp.eq.u32 %p, %t, 63;"
                          "@%p cp.async.bulk.shared::cta.global." COUNTED
                          " [slots], [%in+-1008], 1024, [bar];" AWAIT("bar", "0"),
     "cccccccccccccccc"},
    {"@%first mbarrier.init.shared.b64 [other], 64; bar.sync 0;"
     "cp.async.ca.shared.global [%slot], [%in], 8; cp.async.mbarrier.arrive.shared.b64 [other];"
     "cp.async.mbarrier.arrive.noinc.shared.b64 [other];" AWAIT("other", "0"),
     "cccccccc--------"},
    {"cp.async.cg.shared.global [%slot], [%in], 16; cp.async.wait_all;"
     "cp.async.bulk.global.shared::cta.bulk_group.cp_mask [%out], [%slot], 16, 0x8013;"
     "cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0; ret;",
     "cc00c0000000000c"},
    {"multimem.ld_reduce.relaxed.sys.global.add.acc::f32.v2.bf16x2 {%r0, %r1}, [%in];"
     "multimem.st.relaxed.sys.global.b32 [%out], %r0; multimem.red.global.add.u32 [%out+4], %r1; "
     "ret;",
     "cccccccc00000000"},
};

START_TEST(copies_move_the_right_bytes)
{
    struct text body = {0};
    text_add(&body, "%s%s", copies[_i].body, SHOW_SLOT);
    run(body.chars, EXTENT(1));
    text_free(&body);
    for (unsigned i = 0; i < sizeof data.input; i++) {
        char outcome = copies[_i].outcome[i % SLOT];
        ck_assert_uint_eq(data.output[i / SLOT].bytes[i % SLOT], outcome == 'c'   ? data.input[i]
                                                                 : outcome == '0' ? 0
                                                                                  : 0xff);
    }
}
END_TEST

START_TEST(bulk_reductions_combine_each_element)
{
    run("st.shared.v4.b32 [%slot], {%t, %block, 1, 0}; bar.sync 0; ld.param.u64 %x0, [data];"
        "@%first cp.reduce.async.bulk.global.shared::cta.bulk_group.add.u32 [%x0+1024], [slots], "
        "1008;",
        EXTENT(BLOCKS));
    for (unsigned t = 0; t < THREADS; t++) {
        uint32_t sums[] = {BLOCKS * t, BLOCKS * (BLOCKS - 1) / 2, BLOCKS, 0};
        expect_slot(t, t < 63 ? sums : (uint32_t[4]){0});
    }
}
END_TEST

/* In each round a thread adds up what one in the other warp has just written, then one leaves. */
START_TEST(phases_keep_threads_in_step)
{
    run("@%first mbarrier.init.shared.b64 [other], 64; bar.sync 0; mov.u32 %r0, 0; mov.u32 %r1, 0;"
        "xor.b32 %r2, %t, 32; mov.u32 %r3, slots; mad.lo.u32 %r2, %r2, 16, %r3;"
        "round: add.u32 %r0, %r0, 1; st.shared.u32 [%slot], %r0;"
        "mbarrier.arrive.shared.b64 %x0, [other];"
        "wait: mbarrier.test_wait.shared.b64 %p, [other], %x0; @!%p bra wait;"
        "ld.shared.u32 %r3, [%r2]; add.u32 %r1, %r1, %r3; setp.gt.u32 %p, %r0, %t; @%p bra leave;"
        "mbarrier.arrive.release.cta.shared.b64 _, [other];" AWAIT(
            "other", "1") "bra round;"
                          "leave: mbarrier.arrive_drop.shared.b64 _, [other];" SHOW_REGISTERS,
        EXTENT(1));
    for (unsigned t = 0; t < THREADS; t++) {
        unsigned sum = 0;
        for (unsigned round = 1; round <= t + 1; round++)
            sum += MIN(round, (t ^ 32) + 1);
        ck_assert_uint_eq(data.output[t].words[1], sum);
    }
}
END_TEST

START_TEST(a_phase_needs_its_arrivals_and_its_bytes)
{
    /* clang-format off */
    run("@!%first ret; cvta.shared.u64 %x1, other; mbarrier.init.b64 [%x1], 7;"
        "mbarrier.arrive.noComplete.b64 %x0, [%x1], 2;"
        "mbarrier.expect_tx.relaxed.cta.b64 [%x1], 48;"
        "mbarrier.arrive.noComplete.b64 %x0, [%x1], 4; mbarrier.pending_count.b64 %r0, %x0;"
        "mbarrier.arrive.b64 _, [%x1];" NOTE_PHASE("%r1")
        "mbarrier.complete_tx.b64 [%x1], 32;" NOTE_PHASE("%r2")
        "mbarrier.complete_tx.b64 [%x1], 16;" NOTE_PHASE("%r3")
        "mbarrier.inval.b64 [%x1];" SHOW_REGISTERS, EXTENT(1));
    /* clang-format on */
    expect_slot(0, (uint32_t[]){5, 0, 0, 1});
}
END_TEST

START_TEST(no_cluster_is_ever_cancelled)
{
    run(".reg .b128 %response;" EXPECT_BYTES(
            "16") "@%first clusterlaunchcontrol.try_cancel.async.shared::cta." COUNTED
                  ".b128 [slots], [bar];" AWAIT(
                      "bar",
                      "0") "ld.shared.b128 %response, [slots];"
                           "clusterlaunchcontrol.query_cancel.is_canceled.pred.b128 %p, %response;"
                           "selp.u32 %r0, 1, 2, %p; st.u32 [%out], %r0;",
        EXTENT(BLOCKS));
    for (unsigned i = 0; i < BLOCKS * THREADS; i++)
        ck_assert_uint_eq(data.output[i].words[0], 2);
}
END_TEST

static const struct extent grid = {6, 4, 1},
                           clusters[] = {{0}, {1, 1, 1}, {2, 1, 1}, {3, 2, 1}, {3, 4, 1}};

static struct extent choose_cluster(size_t index)
{
    harness.cluster = clusters[index % COUNT_OF(clusters)];
    return harness.cluster.x ? harness.cluster : EXTENT(1);
}

START_TEST(registers_describe_the_cluster)
{
    struct extent shape = choose_cluster(_i);
    run("mov.u32 %r0, %cluster_ctarank; mov.u32 %r1, %clusterid.y; mov.u32 %r2, %nclusterid.x;"
        "mov.pred %p, %is_explicit_cluster; mov.u32 %r3, %cluster_nctarank; selp.u32 %r3, %r3, 0, "
        "%p;" SHOW_REGISTERS,
        grid);
    for (size_t block = 0; block < BLOCKS; block++) {
        uint32_t x = block % grid.x, y = block / grid.x;
        uint32_t expected[] = {y % shape.y * shape.x + x % shape.x, y / shape.y, grid.x / shape.x,
                               harness.cluster.x * harness.cluster.y};
        expect_slot(block * THREADS, expected);
    }
}
END_TEST

/* Each leaves in a thread's slot the number of the block whose rank is the one before. */
#define NEXT_RANK                                                                         \
    "mov.u32 %r0, %cluster_ctarank; mov.u32 %r1, %cluster_nctarank; add.u32 %r0, %r0, 1;" \
    "rem.u32 %r0, %r0, %r1;" CLUSTER_SYNC
static const char *const exchanges[] = {
    NEXT_RANK
    "mapa.shared::cluster.u32 %r1, %slot, %r0; st.shared::cluster.u32 [%r1], %block;" CLUSTER_SYNC
        SHOW_SLOT,
    NEXT_RANK "cvt.u64.u32 %x0, %slot; cvta.shared.u64 %x0, %x0; mapa.u64 %x0, %x0, %r0;"
              "getctarank.u64 %r1, %x0; setp.ne.u32 %p, %r0, %r1; @%p trap;"
              "isspacep.shared::cluster %p, %x0; @!%p trap; isspacep.global %p, %x0; @%p trap;"
              "atom.exch.b32 %r1, [%x0], %block;" CLUSTER_SYNC SHOW_SLOT,
    NEXT_RANK "mapa.shared::cluster.u32 %r1, %slot, %r0; mapa.shared::cluster.u32 %r2, bar, %r0;"
              "st.async.weak.shared::cluster." COUNTED
              ".u32 [%r1], %block, [%r2];" EXPECT_BYTES("256") AWAIT("bar", "0") SHOW_SLOT,
    NEXT_RANK "st.u32 [%out], %block; shl.b32 %r0, 1, %r0; .reg .b16 %mask; cvt.u16.u32 %mask, %r0;"
              "cp.async.bulk.shared::cluster.global." COUNTED
              ".multicast::cluster [%slot], [%out], 16, [bar], %mask;" EXPECT_BYTES("1024")
                  AWAIT("bar", "0") SHOW_SLOT,
    /* An address means the same to every block: each tells the one before it where to write. */
    "mov.u32 %r0, %cluster_ctarank; mov.u32 %r1, %cluster_nctarank; add.u32 %r0, %r0, %r1;"
    "sub.u32 %r0, %r0, 1; rem.u32 %r0, %r0, %r1;" CLUSTER_SYNC
    "mapa.shared::cluster.u32 %r1, %slot, %r0; st.shared::cluster.u32 [%r1+4], %slot;" CLUSTER_SYNC
    "ld.shared.u32 %r2, [%slot+4];" NEXT_RANK
    "mapa.shared::cluster.u32 %r1, %slot, %r0; setp.ne.u32 %p, %r1, %r2; @%p trap;"
    "getctarank.shared::cluster.u32 %r1, %r2; setp.ne.u32 %p, %r1, %r0; @%p trap;"
    "st.shared::cluster.u32 [%r2], %block;" CLUSTER_SYNC SHOW_SLOT,
    /* It keeps its block on the way to a generic address and back. */
    NEXT_RANK "cvt.u64.u32 %x0, %slot; cvta.shared.u64 %x0, %x0; mapa.u64 %x0, %x0, %r0;"
              "cvta.to.shared.u64 %x1, %x0; cvta.shared::cluster.u64 %x1, %x1;"
              "setp.ne.u64 %p, %x0, %x1; @%p trap; cvta.to.shared::cluster.u64 %x1, %x0;"
              "st.shared::cluster.u32 [%x1], %block;" CLUSTER_SYNC SHOW_SLOT,
    /* Threads that have exited are not waited for, and an arrival does not wait. */
    NEXT_RANK "mapa.shared::cluster.u32 %r1, %slot, %r0; setp.ge.u32 %p, %t, 5; @%p exit;"
              "st.shared::cluster.u32 [%r1], %block; barrier.cluster.arrive; bar.sync 0; "
              "barrier.cluster.wait;" SHOW_SLOT,
};

START_TEST(blocks_reach_each_other)
{
    struct extent shape = choose_cluster(_i);
    const char *body = exchanges[_i / COUNT_OF(clusters)];
    run(body, grid);
    for (uint32_t i = 0; i < BLOCKS * THREADS; i++) {
        uint32_t x = i / THREADS % grid.x, y = i / THREADS / grid.x, size = shape.x * shape.y;
        uint32_t before = (y % shape.y * shape.x + x % shape.x + size - 1) % size;
        uint32_t sender =
            (y - y % shape.y + before / shape.x) * grid.x + x - x % shape.x + before % shape.x;
        ck_assert_uint_eq(data.output[i].words[0],
                          strstr(body, "exit") && i % THREADS >= 5 ? 0 : sender);
    }
}
END_TEST

/* Of 16 bytes at 0x40. A sanitizer's memcpy reads the second half first. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define FIRST_READ "0x48"
#else
#define FIRST_READ "0x40"
#endif

static const struct {
    const char *body, *message;
} failures[] = {
    {"cp.async.cg.shared.global [%slot], [%in+8], 16;", "misaligned address"},
    {"mov.u64 %x0, 64; cp.async.cg.shared.global [%slot], [%x0], 16;",
     "illegal address " FIRST_READ},
    {"cp.async.ca.shared.global [%slot], [%in], 12;", "4, 8 or 16"},
    {"cp.async.bulk.global.shared::cta.bulk_group [%out], [%slot], 24;", "operand out of range"},
    {"mbarrier.arrive.shared.b64 _, [%slot+4];", "misaligned shared address 0x4"},
    {"mapa.shared::cluster.u32 %r0, %slot, 2; st.shared::cluster.u32 [%r0], 0;", "illegal address"},
    {"setp.eq.u32 %p, %block, 1; @%p trap;" CLUSTER_SYNC, "trap; block (1,0,0)"},
};

START_TEST(failures_are_explained)
{
    harness.cluster = EXTENT(2);
    ck_assert(!try_body(failures[_i].body, EXTENT(2)));
    ck_assert_msg(strstr(harness_error(&harness), failures[_i].message), "%s",
                  harness_error(&harness));
}
END_TEST

static void tear_down(void)
{
    harness_free(&harness);
}

Suite *test_suite(void)
{
    TCase *tests = tcase_create("asynchrony");
    tcase_set_timeout(tests, 60);
    tcase_add_checked_fixture(tests, NULL, tear_down);
    tcase_add_loop_test(tests, copies_move_the_right_bytes, 0, COUNT_OF(copies));
    tcase_add_test(tests, bulk_reductions_combine_each_element);
    tcase_add_test(tests, phases_keep_threads_in_step);
    tcase_add_test(tests, a_phase_needs_its_arrivals_and_its_bytes);
    tcase_add_test(tests, no_cluster_is_ever_cancelled);
    tcase_add_loop_test(tests, registers_describe_the_cluster, 0, COUNT_OF(clusters));
    tcase_add_loop_test(tests, blocks_reach_each_other, 0,
                        COUNT_OF(exchanges) * COUNT_OF(clusters));
    tcase_add_loop_test(tests, failures_are_explained, 0, COUNT_OF(failures));

    Suite *suite = suite_create("asynchrony");
    suite_add_tcase(suite, tests);
    return suite;
}
