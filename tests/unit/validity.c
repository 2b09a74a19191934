/* Tests that we refuse PTX as invalid where ptxas rejects it, and nowhere else. ptxas is asked
 * about each case. */
#include "tests/unit/engine/harness.h"
#include "tests/unit/ptxas.h"
#include "tests/unit/suite.h"

#define REGISTERS                                                                     \
    ".reg .pred p; .reg .b16 h; .reg .b32 r; .reg .b64 l; .reg .u32 u; .reg .s32 s; " \
    ".reg .f32 f; .reg .f64 d; "

enum { HEADER_LINES = 3 };

struct level {
    unsigned version;
    const char *target;
};

static void add_header(struct text *ptx, struct level level)
{
    text_add(ptx, ".version %u.%u\n.target sm_%s\n.address_size 64\n", level.version / 10,
             level.version % 10, level.target);
}

/* Versions and targets. */

#define R2 "{r,r}"
#define R4 "{r,r,r,r}"
#define R8 "{r,r,r,r,r,r,r,r}"
#define WIDE ".reg .b128 o; "
#define COUNTED ".mbarrier::complete_tx::bytes"

/* clang-format off */
static const char *const features[] = {
    "add.s16x2 r, r, r;", "min.relu.s32 r, r, r;", "add.cc.u64 l, l, l;", "madc.lo.u64 l, l, l, l;",
    "fns.b32 r, r, r, r;", "szext.wrap.s32 r, r, r;", "bmsk.wrap.b32 r, r, r;",
    "dp4a.u32.u32 r, r, r, r;", "dp2a.lo.u32.u32 r, r, r, r;", "shf.l.wrap.b32 r, r, r, r;",
    "lop3.b32 r, r, r, r, 1;", "lop3.or.b32 r|p, r, r, r, 1, p;",

    "add.f32x2 l, l, l;", "add.f32.f16 f, h, f;", "fma.rn.f32.bf16 f, h, h, f;", "mul.f16 h, h, h;",
    "setp.eq.f16x2 p|p, r, r;", "sub.bf16 h, h, h;", "setp.eq.bf16 p, h, h;",
    "fma.rn.bf16x2 r, r, r, r;", "fma.rn.relu.f16 h, h, h, h;", "neg.f16 h, h;", "abs.f16x2 r, r;",
    "neg.bf16 h, h;", "set.eq.u32.f16 r, h, h;", "set.eq.f16.f32 h, f, f;", "set.eq.bf16.f32 h, f, f;",
    "min.NaN.f32 f, f, f;", "max.f16 h, h, h;", "max.bf16x2 r, r, r;", "min.xorsign.abs.f32 f, f, f;",
    "max.f32 f, f, f, f;", "tanh.approx.f32 f, f;", "tanh.approx.bf16 h, h;", "ex2.approx.f16 h, h;",
    "ex2.approx.ftz.bf16 h, h;", "rsqrt.approx.ftz.f64 d, d;",

    "cvt.f32.f16 f, h;", "cvt.rn.relu.f16.f32 h, f;", "cvt.rn.f16x2.f32 r, f, f;",
    "cvt.rn.bf16.f32 h, f;", "cvt.f32.bf16 f, h;", "cvt.rn.bf16.s32 h, r;",
    "cvt.f64.bf16 d, h;", "cvt.rna.tf32.f32 r, f;", "cvt.rn.tf32.f32 r, f;",
    "cvt.rna.satfinite.tf32.f32 r, f;", "cvt.rn.satfinite.tf32.f32 r, f;",
    "cvt.rn.satfinite.f16.f32 h, f;", "cvt.rn.satfinite.e4m3x2.f32 h, f, f;",
    "cvt.rn.f16x2.e5m2x2 r, h;", "cvt.pack.sat.u16.s32 r, r, r;", "cvt.pack.sat.u4.s32.b32 r, r, r, r;",

    WIDE, WIDE "ld.global.b128 o, [l];", WIDE "ld.relaxed.sys.b128 o, [l];",
    WIDE "atom.exch.b128 o, [l], o;", WIDE "atom.sys.exch.b128 o, [l], o;",
    "ld.global.nc.u32 r, [l];", "ld.weak.u32 r, [l];", "ld.acquire.gpu.u32 r, [l];",
    "st.relaxed.cluster.u32 [l], r;", "st.mmio.relaxed.sys.u32 [l], r;",
    "ld.global.L1::evict_last.u32 r, [l];", "st.global.L1::no_allocate.u32 [l], r;",
    "ld.global.v8.b32 " R8 ", [l];", "st.global.v4.b64 [l], {l,l,l,l};",
    "ld.global.L2::evict_last.v8.b32 " R8 ", [l];", "ld.global.L2::64B.u32 r, [l];",
    "ld.global.L2::256B.u32 r, [l];", "st.global.L2::cache_hint.u32 [l], r, l;",
    "ld.shared::cta.u32 r, [r];", "st.shared::cluster.u32 [r], r;", "ld.param::entry.u32 r, [a];",
    "cvta.const.u64 l, l;", "cvta.param.u64 l, a;", "isspacep.param p, l;",
    "isspacep.shared::cluster p, l;", "cvta.shared::cta.u64 l, l;", "prefetch.global.L2::evict_last [l];",
    "prefetch.tensormap [l];", "discard.global.L2 [l], 128;",
    "applypriority.global.L2::evict_normal [l], 128;", "createpolicy.fractional.L2::evict_last.b64 l;",
    "mapa.u64 l, l, r;", "getctarank.u64 r, l;", "multimem.st.b32 [l], r;",
    "multimem.ld_reduce.add.acc::f32.f16x2 r, [l];", "alloca.u64 l, 16;", "stacksave.u64 l;",

    "atom.and.b64 l, [l], l;", "atom.add.f64 d, [l], d;", "red.sys.add.u32 [l], r;",
    "atom.acq_rel.gpu.add.u32 r, [l], r;", "atom.cluster.add.u32 r, [l], r;",
    "atom.add.noftz.f16x2 r, [l], r;", "red.add.noftz.f16 [l], h;", "atom.cas.b16 h, [l], h, h;",
    "red.add.noftz.bf16 [l], h;", "red.global.add.v2.f32 [l], {f,f};",
    "atom.global.add.L2::cache_hint.u32 r, [l], r, l;", "membar.sys;", "fence.sc.gpu;",
    "fence.acq_rel.cluster;", "fence.acquire.gpu;", "fence.proxy.alias;", "membar.proxy.alias;",
    "fence.proxy.async;", "fence.mbarrier_init.release.cluster;",

    "cp.async.ca.shared.global [r], [l], 4;", "cp.async.ca.shared::cta.global [r], [l], 4;",
    "cp.async.cg.shared.global.L2::128B [r], [l], 16;",
    "cp.async.wait_all;", "cp.async.mbarrier.arrive.b64 [l];", "cp.async.bulk.commit_group;",
    "cp.async.bulk.shared::cluster.global" COUNTED " [r], [l], r, [r];",
    "cp.async.bulk.shared::cta.global" COUNTED " [r], [l], r, [r];",
    "cp.async.bulk.shared::cluster.shared::cta" COUNTED " [r], [r], r, [r];",
    "cp.async.bulk.global.shared::cta.bulk_group.cp_mask [l], [r], r, h;",
    "cp.reduce.async.bulk.global.shared::cta.bulk_group.add.u32 [l], [r], r;",
    "st.async.shared::cluster" COUNTED ".b32 [r], r, [r];", "st.async.release.gpu.global.b32 [l], r;",
    "red.async.relaxed.cluster.shared::cluster" COUNTED ".add.u32 [r], r, [r];",
    "st.bulk.weak.shared::cta [r], l, 0;", "mbarrier.init.b64 [l], r;", "mbarrier.arrive.b64 l, [l];",
    "mbarrier.arrive.b64 l, [l], r;",
    "mbarrier.arrive.noComplete.b64 l, [l], r;", "mbarrier.arrive.release.cta.b64 l, [l];",
    "mbarrier.arrive.relaxed.cta.b64 l, [l];", "mbarrier.arrive.expect_tx.b64 l, [l], r;",
    "mbarrier.expect_tx.relaxed.cta.b64 [l], r;", "mbarrier.test_wait.parity.b64 p, [l], r;",
    "mbarrier.test_wait.acquire.cluster.b64 p, [l], l;", "mbarrier.try_wait.b64 p, [l], l;",
    WIDE "clusterlaunchcontrol.query_cancel.is_canceled.pred.b128 p, o;",

    "shfl.idx.b32 r, r, 0, 31;", "shfl.sync.idx.b32 r, r, 0, 31, -1;", "vote.any.pred p, p;",
    "vote.sync.ballot.b32 r, p, -1;", "barrier.sync 0;", "bar.warp.sync -1;", "bar.cta.sync 0;",
    "t: .branchtargets e; brx.idx r, t; e:", "barrier.cluster.arrive;", "barrier.cluster.wait.acquire;",
    "match.any.sync.b32 r, r, -1;", "activemask.b32 r;", "nanosleep.u32 r;",
    "redux.sync.add.u32 r, r, -1;", "griddepcontrol.wait;", "elect.sync r|p, -1;",
    "mov.u32 r, %clusterid.x;", "mov.u32 r, %nclusterid.x;", "mov.u32 r, %cluster_ctarank;",
    "mov.pred p, %is_explicit_cluster;", "mov.u32 r, %aggr_smem_size;",
    "mov.u32 r, %reserved_smem_offset_begin;", "mov.u32 r, %total_smem_size;",
    "mov.u32 r, %dynamic_smem_size;", "mov.u64 l, %globaltimer;", "mov.u32 r, %clock_hi;",

    "wmma.load.a.sync.row.m16n16k16.f16 " R8 ", [l];",
    "wmma.load.a.sync.row.m8n32k16.f16 " R8 ", [l];",
    "wmma.load.a.sync.aligned.row.m16n16k16.s8 " R2 ", [l];",
    "wmma.load.a.sync.aligned.row.m8n8k32.s4 {r}, [l];",
    "wmma.load.a.sync.aligned.row.m16n16k16.bf16 " R4 ", [l];",
    "wmma.load.a.sync.aligned.row.m16n16k8.tf32 " R4 ", [l];",
    "wmma.load.a.sync.aligned.row.m8n8k4.f64 {d}, [l];",
    "mma.sync.aligned.m8n8k4.row.col.f16.f16.f16.f16 " R4 ", " R2 ", " R2 ", " R4 ";",
    "mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 " R2 ", " R2 ", {r}, " R2 ";",
    "mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 " R2 ", " R4 ", " R2 ", " R2 ";",
    "mma.sync.aligned.m16n8k8.row.col.f32.bf16.bf16.f32 " R4 ", " R2 ", {r}, " R4 ";",
    "mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 " R2 ", {r}, {r}, " R2 ";",
    "mma.sync.aligned.m8n8k128.row.col.s32.b1.b1.s32.xor.popc " R2 ", {r}, {r}, " R2 ";",
    "mma.sync.aligned.m8n8k128.row.col.s32.b1.b1.s32.and.popc " R2 ", {r}, {r}, " R2 ";",
    "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {d,d}, {d}, {d}, {d,d};",
    "mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {d,d,d,d}, {d,d}, {d}, {d,d,d,d};",
    "mma.sync.aligned.m16n8k32.row.col.f32.e4m3.e4m3.f32 " R4 ", " R4 ", " R2 ", " R4 ";",
    "mma.sync.aligned.m16n8k16.row.col.f32.e4m3.e4m3.f32 " R4 ", " R2 ", {r}, " R4 ";",
    "mma.sp.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 " R2 ", " R2 ", " R2 ", " R2 ", r, 0x0;",
    "mma.sp::ordered_metadata.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 " R2 ", " R2 ", " R2 ", " R2 ", r, 0;",
    "ldmatrix.sync.aligned.m8n8.x1.b16 {r}, [l];", "stmatrix.sync.aligned.m8n8.x1.b16 [l], {r};",
    "movmatrix.sync.aligned.m8n8.trans.b16 r, r;",

    "tex.1d.v4.f16.s32 {h,h,h,h}, [l, {r}];", "tex.1d.v4.s32.s32 " R4 "|p, [l, {r}];",
    "tex.grad.cube.v4.f32.f32 " R4 ", [l, {f,f,f,f}], {f,f,f,f}, {f,f,f,f};",
    "tld4.r.cube.v4.f32.f32 " R4 ", [l, {f,f,f,f}];", "txq.array_size.b32 r, [l];",
    "txq.level.width.b32 r, [l], r;", "suq.memory_layout.b32 r, [l];",
    "sured.b.min.1d.u64.trap [l, {r}], l;",

    "fma.rn.oob.f16 h, h, h, h;", "setmaxnreg.inc.sync.aligned.u32 64;", "wgmma.fence.sync.aligned;",
    "tensormap.replace.tile.rank.b1024.b32 [l], r;",
    "tensormap.replace.tile.swizzle_atomicity.b1024.b32 [l], 1;",
    "cp.async.bulk.tensor.1d.global.shared::cta.bulk_group [l, {r}], [r];",
    "cp.async.bulk.tensor.2d.global.shared::cta.tile::scatter4.bulk_group [l, {r,r,r,r,r}], [r];",
    "cp.async.bulk.tensor.2d.shared::cta.global.tile::gather4" COUNTED " [r], [l, {r,r,r,r,r}], [r];",
    "cp.async.bulk.tensor.2d.shared::cluster.global.tile::gather4" COUNTED " [r], [l, {r,r,r,r,r}], [r];",
    "cp.async.bulk.tensor.1d.shared::cluster.global" COUNTED ".cta_group::2 [r], [l, {r}], [r];",
    "clusterlaunchcontrol.try_cancel.async" COUNTED ".multicast::cluster::all.b128 [l], [l];",
    "cvt.rn.satfinite.e2m3x2.f32 h, f, f;", "cvt.rn.bf16x2.ue8m0x2 r, h;", "redux.sync.min.f32 f, f, r;",
    "ldmatrix.sync.aligned.m16n16.x1.trans.b8 " R2 ", [l];",
    "stmatrix.sync.aligned.m16n8.x1.trans.b8 [l], {r};",
    "mma.sync.aligned.m16n8k32.row.col.kind::f8f6f4.f32.e2m1.e3m2.f32 " R4 "," R4 "," R2 "," R4 ";",
    "mma.sync.aligned.m16n8k64.row.col.kind::mxf4.block_scale.f32.e2m1.e2m1.f32.ue8m0 " R4 "," R4 "," R2 "," R4 ", r, {0,0}, r, {0,0};",
    "tcgen05.fence::before_thread_sync;", "tcgen05.ld.red.sync.aligned.32x32b.x2.min.u32 " R2 ", r, [r];",
    "tcgen05.mma.cta_group::1.kind::i8 [r], l, l, r, p;",
    "tcgen05.mma.cta_group::1.kind::mxf4.block_scale.block32 [r], l, l, r, [r], [r], p;",
    "tcgen05.mma.sp.cta_group::1.kind::mxf4.block_scale.block32 [r], l, l, [r], r, [r], [r], p;",
};
/* clang-format on */

/* Each version with the newest target that it knows, and each target with the newest version. */
static const struct level levels[] = {
    {31, "35"},   {32, "35"},   {40, "50"},   {41, "52"},  {42, "53"},   {43, "53"},   {50, "62"},
    {60, "70"},   {61, "72"},   {62, "72"},   {63, "75"},  {64, "75"},   {65, "75"},   {70, "80"},
    {71, "86"},   {72, "86"},   {73, "86"},   {74, "87"},  {75, "87"},   {76, "87"},   {77, "87"},
    {78, "90"},   {80, "90"},   {81, "89"},   {81, "90"},  {82, "90"},   {83, "90"},   {84, "90"},
    {85, "90"},   {86, "100"},  {87, "120"},  {88, "120"}, {90, "30"},   {90, "32"},   {90, "35"},
    {90, "50"},   {90, "52"},   {90, "53"},   {90, "60"},  {90, "61"},   {90, "70"},   {90, "72"},
    {90, "75"},   {90, "80"},   {90, "86"},   {90, "89"},  {90, "90"},   {90, "100"},  {80, "90a"},
    {83, "90a"},  {86, "100a"}, {87, "120a"}, {90, "90a"}, {90, "100f"}, {90, "100a"}, {90, "103a"},
    {90, "110a"}, {90, "120f"}, {90, "121a"},
};

START_TEST(versions_and_targets_have_the_features_that_ptxas_gives_them)
{
    struct text ptx = {0}, wrong = {0};
    add_header(&ptx, levels[_i]);
    for (size_t i = 0; i < COUNT_OF(features); i++)
        text_add(&ptx, ".entry k%zu(.param .u32 a) { " REGISTERS "%s }\n", i, features[i]);
    bool bad_lines[COUNT_OF(features)] = {0};
    ptxas_accepts(ptx.chars,
                  &(struct ptxas_errors){HEADER_LINES, COUNT_OF(features), bad_lines, 0});

    struct harness harness = {0};
    ck_assert_msg(harness_load(&harness, ptx.chars), "%s", harness_error(&harness));
    for (size_t i = 0; i < COUNT_OF(features); i++) {
        bool loads =
            harness_find(&harness, program_kernel_name(harness.program, i)) == LOOKUP_FOUND;
        if (loads == bad_lines[i] || (!loads && !harness.diag.invalid))
            text_add(&wrong, "%s\n", loads ? features[i] : harness_error(&harness));
    }
    ck_assert_msg(!wrong.length, "version %u, sm_%s: ptxas disagrees on\n%.1500s",
                  levels[_i].version, levels[_i].target, wrong.chars);
    harness_free(&harness);
    text_free(&ptx);
}
END_TEST

/* Mistakes. In each text, «wrong¦right» gives the mistake and its correct twin. */

#define AT(version, target) ".version " #version "\n.target sm_" #target "\n.address_size 64\n"
#define ENTRY(statements) ".entry k(.param .u64 a) { " REGISTERS statements " }"
#define MODULE(definitions, statements) AT(8.0, 80) definitions ENTRY(statements)
#define KERNEL(statements) MODULE("", statements)
#define CALL(parameters, statements) MODULE(".func g(" parameters ") { ret; }", statements)

static const char *const mistakes[] = {
    "«int main() {}¦" KERNEL("") "»",
    "«¦.version 8.0»\n.target sm_80\n.address_size 64\n" ENTRY(""),
    ".version 8.0\n«¦.target sm_80»\n.address_size 64\n" ENTRY(""),
    ".version «6.5¦7.0»\n.target sm_80\n.address_size 64\n" ENTRY(""),
    ".version «7.7¦7.8»\n.target sm_89\n.address_size 64\n" ENTRY(""),
    ".version «8.6¦8.7»\n.target sm_120\n.address_size 64\n" ENTRY(""),
    ".version «7.8¦8.0»\n.target sm_90a\n.address_size 64\n" ENTRY(""),
    ".version «6.2¦6.3»\n.target sm_70\n.address_size 64\n.func f() {} .func g(); .alias g, "
    "f;" ENTRY(""),
    ".version 8.0\n.target sm_«80¦90»\n.address_size 64\n.entry k() .explicitcluster {}",
    AT(8.0, 80) ".entry k() { ret; «¦}»",
    MODULE(".func g() {} .func «g¦e»() {}", ""),

    KERNEL("«frobnicate¦ret»;"),
    KERNEL("add.u32 u, u, «nowhere¦s»;"),
    KERNEL("bra «nowhere¦e»; e:"),
    KERNEL("@«r¦p» ret;"),
    MODULE("«¦.func g();»", "call g;") ".func g() {}",
    KERNEL("and.«u32¦b32» u, u, u;"),
    KERNEL("add.u32 u, u«¦, u»;"),
    KERNEL("div«¦.rn».f32 f, f, f;"),
    KERNEL("mad«¦.rn».f32 f, f, f, f;"),
    KERNEL("sin«¦.approx».f32 f, f;"),

    KERNEL("add.u32 u, u, «l¦r»;"),
    KERNEL("add.u32 «h¦s», u, u;"),
    KERNEL("add.u32 u, u, «f¦r»;"),
    KERNEL("add.f32 f, f, «u¦r»;"),
    KERNEL("add.f32 f, f, «1¦1.0»;"),
    KERNEL("add.u32 u, u, «0f3f800000¦1»;"),
    KERNEL("mov.«u32¦b32» u, f;"),
    KERNEL("shl.b64 l, l, «l¦r»;"),
    KERNEL("mul.wide.u32 «u¦l», u, u;"),
    KERNEL("selp.b32 r, r, r, «r¦p»;"),
    KERNEL("«add.u32 u, 1,¦mov.u32 u,» %tid.x;"),
    KERNEL("ld.global.u32 «h¦l», [l];"),
    KERNEL("ld.global.f32 «d¦l», [l];"),
    KERNEL("st.global.«u16¦b16» [l], f;"),
    KERNEL("st.global.«f32 [l], u¦v2.f32 [l], {u,u}»;"),
    KERNEL("ld.global.u32 r, [«d¦l»];"),
    KERNEL("cvt.f32.f16 f, «u¦r»;"),
    KERNEL("cvt.u32.u64 u, «r¦l»;"),
    KERNEL("atom.global.add.u32 «l¦r», [l], u;"),
    MODULE(".shared .u32 x;", "ld.«global¦shared».u32 r, [x];"),
    KERNEL("«st.param.u64 [a], l¦ld.param.u64 l, [a]»;"),

    CALL(".param .b64 x", "call g, («¦l»);"),
    CALL(".param .b64 x", "call g, («r, r¦1»);"),
    CALL(".param .b32 x", ".param .«b16¦b32» y; call g, (y);"),
    CALL(".param .u32 x", "call g, («f¦s»);"),
    CALL(".param .f64 x", "call g, («1¦0f3f800000»);"),
    CALL(".param .align 4 .b8 x[8]", ".param .align «8¦4» .b8 y[8]; call g, (y);"),
    CALL(".param .align 4 .b8 x[8]", ".param .align 4 .«b8 y[7]¦b32 y[2]»; call g, (y);"),
    CALL("", "call «(r), ¦»g;"),
    MODULE(".func (.param .b32 x) g() {}", "call «¦(r), »g;"),
    MODULE("«.entry¦.func» g() {}", "call g;"),
    MODULE("«.extern .func g();¦.func g() {}»", "call g;"),
    MODULE(".extern .func free(.param .b64 x);", "call free, («r¦l»);"),
    KERNEL("t: .callprototype _ (.param .b32 _); call l, («l¦r»), t;"),
    KERNEL("t: .callprototype _ (); call l«¦, (), t»;"),

    MODULE(".«shared¦const» .u32 x; .global .u64 y = generic(x);", ""),
    MODULE(".«shared¦global» .u32 x = 1;", ""),
    MODULE("«.extern¦.visible» .global .u32 x = 1;", ""),
    KERNEL(".local .u32 x« = 1¦»;"),
    MODULE(".global .f32 x = «1¦1.0»;", ""),
    MODULE(".global .«u32¦b32» x = 1.0;", ""),
    MODULE(".global .u32 x = «{1}¦1»;", ""),
    MODULE(".global .u32 x[2] = {1, 2«, 3¦»};", ""),
    MODULE(".global .u32 x; .global .«u16¦u64» y = x;", ""),
    MODULE(".global .u32 x; .global .u64 y = «z¦x»; .global .u32 z;", ""),

    MODULE(".shared .b8 x[49152]; .shared .b8 y[1];", "mov.u32 r, x; «mov.u32 r, y;¦»"),
    MODULE(".shared .b8 x[«49153¦49152»]; .func g() { st.shared.u8 [x], 1; }", "call g;"),
    ".version 8.0\n.target sm_90«¦a»\n.address_size 64\n.shared .b8 x[65536];" ENTRY(
        "mov.u32 r, x;"),
    MODULE(".const .b8 x[32768], y[«32769¦32768»];", ""),
    AT(8.0, 80) ".entry k(.param .b8 a[«4353¦4352»]) {}",
    AT(8.1, 60) ".entry k(.param .b8 a[«4353¦4352»]) {}",
    AT(8.1, 70) ".entry k(.param .b8 a[«32765¦32764»]) {}",
};

static struct text choose(const char *marked, bool wrong)
{
    struct text ptx = {0};
    for (const char *open; (open = strstr(marked, "«"));) {
        const char *bar = strstr(open, "¦"), *close = strstr(bar, "»");
        const char *start = wrong ? open + strlen("«") : bar + strlen("¦");
        text_add(&ptx, "%.*s%.*s", (int)(open - marked), marked,
                 (int)((wrong ? bar : close) - start), start);
        marked = close + strlen("»");
    }
    text_add(&ptx, "%s", marked);
    return ptx;
}

enum load_outcome { LOADS, INVALID, UNSUPPORTED };

static void expect_outcome(const char *ptx, enum load_outcome expected)
{
    struct harness harness = {0};
    bool loads = harness_load(&harness, ptx) && harness_find(&harness, "k") == LOOKUP_FOUND;
    enum load_outcome outcome = loads ? LOADS : harness.diag.invalid ? INVALID : UNSUPPORTED;
    ck_assert_msg(outcome == expected, "%s\n%s", ptx, loads ? "loads" : harness_error(&harness));
    harness_free(&harness);
}

static void expect_with_ptxas(const char *ptx, enum load_outcome expected)
{
    bool accepted = ptxas_accepts(ptx, &(struct ptxas_errors){0});
    ck_assert_msg(accepted == (expected != INVALID), "ptxas disagrees on\n%s", ptx);
    expect_outcome(ptx, expected);
}

START_TEST(a_mistake_is_invalid_and_its_twin_loads)
{
    for (int wrong = 0; wrong < 2; wrong++) {
        struct text ptx = choose(mistakes[_i], wrong);
        expect_with_ptxas(ptx.chars, wrong ? INVALID : LOADS);
        text_free(&ptx);
    }
}
END_TEST

static const char *const lacking[] = {
    KERNEL("mov.u64 l, %current_graph_exec;"),
    MODULE(".global .texref t;", "istypep.texref p, l;"),
};

START_TEST(valid_text_that_we_lack_is_not_called_invalid)
{
    expect_with_ptxas(lacking[_i], UNSUPPORTED);
}
END_TEST

START_TEST(later_versions_and_targets_get_the_benefit_of_the_doubt)
{
    expect_outcome(AT(12.3, 200) ENTRY("redux.sync.add.u32 r, r, -1;"), LOADS);
    expect_outcome(AT(9.0, 130) ENTRY(""), LOADS);
    expect_outcome(AT(12.3, 200) ENTRY("frobnicate;"), UNSUPPORTED);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests = tcase_create("validity");
    tcase_add_unchecked_fixture(tests, make_root, remove_root);
    tcase_set_timeout(tests, 120);
    tcase_add_loop_test(tests, versions_and_targets_have_the_features_that_ptxas_gives_them, 0,
                        COUNT_OF(levels));
    tcase_add_loop_test(tests, a_mistake_is_invalid_and_its_twin_loads, 0, COUNT_OF(mistakes));
    tcase_add_loop_test(tests, valid_text_that_we_lack_is_not_called_invalid, 0, COUNT_OF(lacking));
    tcase_add_test(tests, later_versions_and_targets_get_the_benefit_of_the_doubt);

    Suite *suite = suite_create("validity");
    suite_add_tcase(suite, tests);
    return suite;
}
