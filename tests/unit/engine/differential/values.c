/* The part of the random kernel generator that writes arithmetic and conditions. A statement may
 * use %t0 to %t3, %w0 and %w1 as temporaries. */
#include "tests/unit/engine/differential/writer.h"

void write_integer(struct writer *writer, UNUSED struct scope scope)
{
    static const char *const patterns[] = {
        "<add|sub|mul.lo|mul.hi|min|max>.<u32|s32> $R, $x, $y; ^",
        "<add|sub|mul.lo>.s32 $R, $x, $y;",
        "<and|or|xor|xor>.b32 $R, $x, $y;",
        "mad.lo.s32 $R, $x, $y, $y;",
        "<div|rem>.<u32|s32> $R, $x, $y; ^",
        "<shl.b32|shr.u32|shr.s32> $R, $x, <$n|$n|$x>; ^",
        "<not.b32|neg.s32|abs.s32|popc.b32|clz.b32|brev.b32> $R, $x; ^",
        "<shf.l.wrap|shf.r.clamp|prmt>.b32 $R, $x, $x, $y;",
        "bfe.<u32|s32> $R, $x, $n, $n; ^",
        "selp.b32 $R, $y, $y, $p;",
        "@<|!>$p <add.u32|xor.b32> $R, $x, $y;",
        "@<|!>$p mov.b32 <$R|$U|$A>, $y;",
        "mov.b32 $R, <$y|$h>;",
        "cvt.<s32.s8|u32.u8|s32.s16|u32.u16> $R, $x; ^",
        "add.cc.u32 $R, $x, $y; addc.u32 $R, $x, $y; ^",
    };
    EMIT_ONE(writer, patterns);
}

/* These registers are uniform only until they are assigned in divergent code, which the JIT's
 * analysis must notice. */
void write_uniform(struct writer *writer, UNUSED struct scope scope)
{
    static const char *const patterns[] = {
        "<add.u32|sub.u32|mul.lo.u32|xor.b32|min.s32> $U, $u, $v;",
        "add.u32 $U, $=, $n;",
        "mov.u32 $U, <$v|%ctaid.x|%ctaid.y|%ntid.x|%nctaid.x>;",
        "selp.b32 $U, $v, $v, $p;",
        "shr.u32 $U, $u, $n; ^",
    };
    EMIT_ONE(writer, patterns);
}

void write_affine(struct writer *writer, UNUSED struct scope scope)
{
    static const char *const patterns[] = {
        "<add|sub>.s32 $A, $a, <$v|$a>;",
        "<mul.lo.s32|shl.b32> $A, $a, $n;",
        "mad.lo.s32 $A, $a, $v, $v;",
        "mov.u32 $A, <%tid.x|%tid.y|%tid.z|%laneid|%thread|%index>;",
        "add.u32 $A, <%x|%thread|%index>, <%near_wrap|-17|0x7ffffff0>;",
        "<or|and>.b32 $A, $a, $n; ^",
        "shr.<u32|s32> $A, $a, <1|2|5>; ^",
    };
    EMIT_ONE(writer, patterns);
}

void write_long(struct writer *writer, UNUSED struct scope scope)
{
    static const char *const patterns[] = {
        "cvt.<u64.u32|s64.s32> $L, <$a|$x>;",
        "mul.wide.<u32|s32> $L, <$a|$x>, $y;",
        "mad.wide.<u32|s32> $L, <$a|$x>, $y, $l;",
        "<add|sub|mul.lo|mul.hi|min|max|div|rem>.<u64|s64> $L, $l, <$l|$i>;",
        "<xor|or>.b64 $L, $l, $l;",
        "<shl.b64|shr.u64|shr.s64> $L, $l, <$n|40|$x>;",
        "selp.b64 $L, $l, $l, $p;",
        "mov.b64 $L, {$x, $x};",
        "mov.b64 {%t0, %t1}, $l; xor.b32 $R, %t0, %t1; ^",
        "cvt.u32.u64 $R, $l; ^",
    };
    EMIT_ONE(writer, patterns);
}

void write_float(struct writer *writer, UNUSED struct scope scope)
{
    static const char *const patterns[] = {
        "cvt.<rn|rz>.f32.<s32|u32|s8|s16> $F, $x;",
        "cvt.rn.f64.<s32|s16> $D, $x;",
        "mov.b32 $F, $r;",
        "<add|sub|mul><||.rn|.rz|.rm|.rp><||.ftz>.f32 $F, $f, <$f|$f|0f3F000000|0f80000000>;",
        "mul.f32 $F, $f, $f; add.f32 $F, $f, $f;",
        "fma.<rn|rn|rm><||.sat>.f32 $F, $f, $f, $f;",
        "<div.rn|div.full|div.approx|min|max|copysign>.f32 $F, $f, $f;",
        "<abs|neg|sqrt.rn|rcp.rn>.f32 $F, $f;",
        "<ex2|lg2|sin|cos|rsqrt|sqrt|rcp>.approx<|.ftz>.f32 $F, $f;",
        "tanh.approx.f32 $F, $f;",
        "<add|sub|mul|div.rn|min|max>.f64 $D, $d, <$d|0d3FD5555555555555>;",
        "fma.<rn|rz>.f64 $D, $d, $d, $d;",
        "<abs|neg|sqrt.rn|cvt.rni.f64|rsqrt.approx|rcp.approx.ftz>.f64 $D, $d;",
        "cvt.f64.f32 $D, $f;",
        "cvt.<rn|rp>.f32.f64 $F, $d;",
        "cvt.rn.<f16x2|bf16x2>.f32 %t0, $f, $f; fma.rn.<f16x2|bf16x2> $R, %t0, %t0, $r; ^",
        "cvt.<rzi|rni|rmi>.<s32|u32>.<f32 $R, $f|f64 $R, $d>; ^",
        "mov.b32 $R, $f; ^",
        "mov.b64 $L, $d;",
        "setp.<lt|geu|neu|nan>.<f32 $P, $f, $f|f64 $P, $d, $d>;",
    };
    EMIT_ONE(writer, patterns);
}

/* A chain of arithmetic that flushes, on values so small that some results are subnormal. */
void write_tiny_floats(struct writer *writer, UNUSED struct scope scope)
{
#define TINY "<0f00800001|0f80FFFFFF|0f0C000001|0f8B800000|0f18000001|0f3E800000|0f1F800000>"
    static const char *const links[] = {
        "<add|sub|mul|add.rm|mul.rp|min|div.rn>.ftz.f32 %t0, %t0, " TINY ";",
        "fma.rn.ftz.f32 %t0, %t0, <0fBF800000|0f3F7FFFFF|%t0|$f>, " TINY ";",
        "<add|sub|mul|max>.ftz.f32 %t0, %t0, $f;",
        "<neg|abs|sqrt.rn|rsqrt.approx>.ftz.f32 %t0, %t0;",
        "selp.b32 %t0, %t0, <$f|0f00000001>, $p;",
    };
    emit(writer, "and.b32 %%t0, $x, 0x80000003; mov.b32 %%t1, " TINY "; xor.b32 %%t0, %%t0, %%t1;");
#undef TINY
    for (int left = random_between(&writer->random, 1, 4); left > 0; left--)
        EMIT_ONE(writer, links);
    emit(writer, "mov.b32 $F, %%t0; mov.b32 $R, %%t0; ^");
}

void write_predicate(struct writer *writer, UNUSED struct scope scope)
{
    static const char *const patterns[] = {
        "setp.<lt|ge|ne>.<s32|u32> $P, $x, $y;", "setp.<lt|ge>.<s32|u32> $P, <$a|$u>, $v;",
        "setp.<lt|ge>.<s64|u64> $P, $l, $l;",    "setp.lt.<and|or|xor>.s32 $P, $x, $x, <|!>$p;",
        "<and|or|xor>.pred $P, $p, $p;",         "not.pred $P, $p;",
    };
    EMIT_ONE(writer, patterns);
}

/* Sets %qN to something that is true of some threads, in one of the patterns that programs have. */
void write_condition(struct writer *writer, unsigned name)
{
    static const char *const patterns[] = {
        "and.b32 %t0, <$x|$r|$h>, <1|2|3|4|32>; setp.<eq|ne>.u32 %c, %t0, 0;",
        "and.b32 %t0, $u, <1|2>; setp.eq.u32 %c, %t0, 0;",
        "setp.<lt|ge>.u32 %c, <%x|%thread|%lane|%y|%index>, <$n|$n|64|100>;",
        "setp.<eq|ne>.u32 %c, <%x|%thread|%lane>, <0|1|31>;",
        "setp.lt.<s32|u32> %c, $x, $x;",
        "mov.pred %c, $p;",
    };
    EMIT_ONE(writer, patterns);
    emit(writer, "mov.pred %%q%u, %%c;", name);
}
