/* The part of the random kernel generator that writes barriers and warp collectives. Each thread
 * has a mailbox in shared memory, which other threads touch only between two barriers. */
#include "tests/unit/engine/differential/writer.h"

static void write_barrier(struct writer *writer)
{
    static const char *const barriers[] = {
        "bar.sync 0;",
        "bar.sync 0;",
        "barrier.sync <0|1|15>;",
        "bar.red.popc.u32 $U, 0, <|!>$p; ^",
        "bar.red.<and|or>.pred $P, 0, $p;",
    };
    EMIT_ONE(writer, barriers);
}

void write_block_exchange(struct writer *writer, UNUSED struct scope scope)
{
    static const char *const partners[] = {
        "add.u32 %t0, %thread, $n;",
        "xor.b32 %t0, %thread, $n;",
        "mov.u32 %t0, $x;",
        "mul.lo.u32 %t0, <%thread|%x|%y>, $n;",
    };
    emit(writer, "<||@$p >st.shared.u32 [%%mailbox], $x;");
    write_barrier(writer);
    EMIT_ONE(writer, partners);
    emit(writer, "rem.u32 %%t0, %%t0, %u; mov.u32 %%t1, mailboxes; mad.lo.u32 %%t0, %%t0, 4, %%t1;",
         writer->block_threads);
    if (uses(writer, FEATURE_ATOMICS) && random_one_in(&writer->random, 2)) {
        emit(writer, "red.shared.<add.u32|xor.b32|max.s32> [%%t0], $y;");
        write_barrier(writer);
    }
    emit(writer, "ld.shared.u32 $R, [%%t0]; ^");
    write_barrier(writer);
}

/* The counts of these barriers include every thread, so no thread may have exited. */
void write_named_exchange(struct writer *writer, UNUSED struct scope scope)
{
    enum { PAIR = 2 * WARP_SIZE, FIRST_FOR_PAIRS = 2, FOR_PRODUCERS = 14 };
    unsigned threads = writer->block_threads, name = fresh_name(writer);
    emit(writer, "st.shared.u32 [%%mailbox], $x;");
    if (threads % PAIR || threads / PAIR > FOR_PRODUCERS - FIRST_FOR_PAIRS) {
        emit(writer, "barrier.sync 1;");
    } else if (random_one_in(&writer->random, 2)) {
        emit(writer,
             "div.u32 %%t2, %%thread, %1$d; add.u32 %%t2, %%t2, %2$d; "
             "<bar.sync %%t2, %1$d|bar.red.popc.u32 $R, %%t2, %1$d, $p>; "
             "xor.b32 %%t0, %%thread, <32|63>; mov.u32 %%t1, mailboxes; "
             "mad.lo.u32 %%t0, %%t0, 4, %%t1; ld.shared.u32 $R, [%%t0]; bar.sync %%t2, %1$d; ^",
             PAIR, FIRST_FOR_PAIRS);
    } else {
        emit(writer,
             "setp.lt.u32 %%q%1$u, %%thread, %2$u; @%%q%1$u bar.arrive %3$d, %4$u; "
             "@!%%q%1$u bar.sync %3$d, %4$u; @!%%q%1$u ld.shared.u32 $R, [%%mailbox+-%5$u]; "
             "bar.sync 0; ^",
             name, threads / 2, FOR_PRODUCERS, threads, 4 * (threads / 2));
    }
}

/* Each thread spins until another has raised its flag to the number of this exchange. */
void write_polled_exchange(struct writer *writer, UNUSED struct scope scope)
{
    unsigned threads = writer->block_threads, name = fresh_name(writer);
    emit(
        writer,
        "st.shared.u32 [%%mailbox], $x; membar.cta; ld.volatile.shared.u32 %%t2, [%%mailbox+%1$u]; "
        "add.u32 %%t2, %%t2, 1; st.volatile.shared.u32 [%%mailbox+%1$u], %%t2; "
        "add.u32 %%t0, %%thread, <1|32|$n>; rem.u32 %%t0, %%t0, %2$u; mov.u32 %%t1, mailboxes; "
        "mad.lo.u32 %%t0, %%t0, 4, %%t1;\nL%3$u: ld.volatile.shared.u32 %%t1, [%%t0+%1$u]; "
        "setp.ne.u32 %%c, %%t1, %%t2; @%%c bra L%3$u; "
        "membar.cta; ld.shared.u32 $R, [%%t0]; barrier.sync 0; ^",
        4 * threads, threads, name);
}

void write_cluster_exchange(struct writer *writer, UNUSED struct scope scope)
{
    static const char barrier[] = "barrier.cluster.arrive; barrier.cluster.wait;";
    emit(
        writer,
        "st.shared.u32 [%%mailbox], $x; %1$s mov.u32 %%t0, %%cluster_ctarank; "
        "xor.b32 %%t0, %%t0, <1|$x>; and.b32 %%t0, %%t0, 1; "
        "mapa.shared::cluster.u32 %%t0, %%mailbox, %%t0; ld.shared::cluster.u32 $R, [%%t0]; %1$s ^",
        barrier);
}

/* Sets %c to whether lane %t0 is active, since reading from an inactive lane is undefined. */
static void write_presence_test(struct writer *writer, struct scope scope)
{
    emit(writer,
         "setp.eq.u32 %%c, 0, 0; vote.sync.ballot.b32 %%t1, %%c, %%k%u; "
         "bfe.u32 %%t1, %%t1, %%t0, 1; setp.ne.u32 %%c, %%t1, 0;",
         scope.members);
}

void write_warp_exchange(struct writer *writer, struct scope scope)
{
    emit(writer, "xor.b32 %%t0, %%lane, $y; and.b32 %%t0, %%t0, 31;");
    write_presence_test(writer, scope);
    emit(writer,
         "st.shared.u32 [%%mailbox], $x; bar.warp.sync %%k%1$u; "
         "sub.s32 %%t0, %%t0, %%lane; mad.lo.s32 %%t0, %%t0, 4, %%mailbox; "
         "@%%c ld.shared.u32 $R, [%%t0]; bar.warp.sync %%k%1$u; ^",
         scope.members);
}

void write_shuffle(struct writer *writer, struct scope scope)
{
    static const struct {
        const char *name, *source_lane;
        unsigned clamp;
    } modes[] = {
        {"up", "sub.u32 %t0, %lane, %t2;", 0},
        {"down", "add.u32 %t0, %lane, %t2;", 31},
        {"bfly", "xor.b32 %t0, %lane, %t2;", 31},
        {"idx", "lop3.b32 %t0, %t3, %lane, %t2, 0xca;", 31},
    };
    struct random *random = &writer->random;
    unsigned mode = random_below(random, COUNT_OF(modes));
    unsigned segment_mask = random_one_in(random, 2) ? 0 : 32 - (2 << random_below(random, 4));
    unsigned in_range = fresh_name(writer);

    emit(writer, "and.b32 %%t2, <1|2|16|$n|$u|$r>, 31; mov.u32 %%t3, %u; %s", segment_mask,
         modes[mode].source_lane);
    emit(writer, "shfl.sync.%s.b32 %%t3|%%q%u, $x, %%t2, %#x, %%k%u;", modes[mode].name, in_range,
         segment_mask << 8 | modes[mode].clamp, scope.members);
    emit(writer, "selp.u32 %%t0, %%t0, %%lane, %%q%u;", in_range);
    write_presence_test(writer, scope);
    emit(writer, "mov.pred $P, %%q%u; selp.u32 $R, %%t3, $y, %%c; ^", in_range);
}

void write_warp_reduction(struct writer *writer, struct scope scope)
{
    static const char *const operations[] = {
        "vote.sync.ballot.b32 $R, <|!>$p",
        "redux.sync.<add|min|max>.<u32|s32> <$R|$U>, $x",
        "redux.sync.<and|or|xor>.b32 $R, $x",
        "and.b32 %t0, $x, <1|3|32>; match.<any|all>.sync.b32 $R, %t0",
        "match.any.sync.b64 $R, $l",
    };
    if (random_one_in(&writer->random, 4))
        emit(writer, "vote.sync.<all|any|uni>.pred $P, <|!>$p, %%k%u;", scope.members);
    else
        emit(writer, "%s, %%k%u; ^", RANDOM_ITEM(&writer->random, operations), scope.members);
}
