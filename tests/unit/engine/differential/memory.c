/* The part of the random kernel generator that writes memory accesses which need no
 * synchronisation. */
#include "tests/unit/engine/differential/writer.h"

/* Leaves in %t0 an index below half of INPUT_WORDS. */
static void write_input_index(struct writer *writer)
{
    switch (random_below(&writer->random, 4)) {
    case 0: emit(writer, "and.b32 %%t0, <$u|$a|$r>, %d;", INPUT_WORDS / 2 - 1); break;
    case 1: emit(writer, "sub.u32 %%t0, %d, <%%index|%%x>;", MAX_GRID_THREADS); break;
    case 2: emit(writer, "mul.lo.u32 %%t0, <%%index|%%thread|%%y>, <2|3|%d>;", MAX_STRIDE); break;
    default:
        emit(writer, "and.b32 %%t0, $u, 255; add.u32 %%t0, %%t0, <%%index|%%x|%%lane>;");
        break;
    }
}

void write_input_load(struct writer *writer, UNUSED struct scope scope)
{
    static const char *const loads[] = {
        "mul.wide.<u32|s32> %w0, %t0, 4; add.u64 %w0, %input, %w0; "
        "<||@$p >ld<.global|.global.nc|>.u32 $R, [%w0+<0|4|128>]; ^",
        "and.b32 %t0, $u, 255; mad.wide.u32 %w0, %t0, 4, %input; ld.global.u32 $U, [%w0];",
        "mad.wide.u32 %w0, %t0, <2|4>, %input; ld.global.<u8|s8|u16|s16> $R, [%w0]; ^",
        "cvt.u64.u32 %w0, %t0; shl.b64 %w0, %w0, 3; add.u64 %w0, %w0, %input; "
        "ld.global.u64 $L, [%w0];",
        "shr.u32 %t0, %t0, 1; mad.wide.u32 %w0, %t0, 16, %input; "
        "ld.global.v4.u32 {%t0, $R, %t1, %t2}, [%w0]; mad.lo.u32 $R, %t0, %t1, %t2; ^",
    };
    write_input_index(writer);
    EMIT_ONE(writer, loads);
}

/* Neighbouring threads' offsets lie on either side of where 32 bits wrap around. */
void write_wrapping_load(struct writer *writer, UNUSED struct scope scope)
{
    static const char *const widenings[] = {
        "<cvt.u64.u32 %w0, %t0|mul.wide.u32 %w0, %t0, 1>;",
        "add.s32 %t0, %t0, 0x80000000; <cvt.s64.s32 %w0, %t0|mul.wide.s32 %w0, %t0, 1>; "
        "add.s64 %w0, %w0, 0x80000000;",
    };
    emit(writer, "add.u32 %%t0, <%%x|%%thread|%%index>, <%%near_wrap|-5|-40>;");
    bool words = random_one_in(&writer->random, 2);
    if (words)
        emit(writer, "shl.b32 %%t0, %%t0, 2;");
    EMIT_ONE(writer, widenings);
    emit(writer, "add.u64 %%w0, %%window, %%w0; ld.global.u%d $R, [%%w0]; ^", words ? 32 : 8);
}

/* Leaves the address of one of the thread's own words in %w0, and gives its state space. A thread's
 * words are next to each other in half of the kernels, and next to its neighbours' in the rest. */
static const char *write_private_address(struct writer *writer)
{
    static const struct {
        const char *space, *base;
        enum feature feature;
    } places[] = {
        {".global", "%scratch", FEATURE_GLOBAL},
        {".shared", "%own_shared", FEATURE_SHARED},
        {".local", "%own_local", FEATURE_LOCAL},
    };
    unsigned place;
    do
        place = random_below(&writer->random, COUNT_OF(places));
    while (!uses(writer, places[place].feature));

    unsigned threads[] = {writer->grid_threads, writer->block_threads, 1};
    emit(writer, "and.b32 %%t0, <$n|$u|$r>, %d; mad.wide.u32 %%w0, %%t0, %u, %s;",
         PRIVATE_WORDS - 1, writer->interleaved ? 4 * threads[place] : 4, places[place].base);
    return places[place].space;
}

void write_private_access(struct writer *writer, UNUSED struct scope scope)
{
    const char *space = write_private_address(writer);
    if (random_one_in(&writer->random, 4)) {
        /* A generic address, whose space differs from lane to lane. */
        emit(writer, "cvta%s.u64 %%w1, %%w0;", space);
        emit(writer, "cvta%s.u64 %%w0, %%w0; selp.b64 %%w0, %%w0, %%w1, $p;",
             write_private_address(writer));
        space = "";
    }
    switch (random_below(&writer->random, 5)) {
    case 0:
    case 1: emit(writer, "<||@$p >st%s.u32 [%%w0], $x;", space); break;
    case 2: emit(writer, "st%s.<u8 [%%w0+1]|u16 [%%w0+2]>, $x;", space); break;
    default: emit(writer, "<||@$p >ld%s.u32 $R, [%%w0]; ^", space); break;
    }
}

/* Each row of counters takes one commutative operation, and nothing reads them. */
void write_atomic(struct writer *writer, UNUSED struct scope scope)
{
    static const char *const operations[COUNTER_KINDS] = {"add.u32", "xor.b32", "max.u32",
                                                          "min.s32"};
    unsigned kind = random_below(&writer->random, COUNTER_KINDS);
    emit(writer, "and.b32 %%t0, $y, %d; mad.wide.u32 %%w0, %%t0, 4, %%output;", COUNTERS - 1);
    emit(writer, "<red.global.%1$s|atom.global.%1$s %%t0,|red.%1$s> [%%w0+%2$zu], $y;",
         operations[kind], offsetof(struct output, counters[kind]));
}
