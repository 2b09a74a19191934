/* Lowers cp.async, the bulk copies and clusterlaunchcontrol. Every copy finishes before the next
 * instruction, so there is never anything to wait for. Only the race check is told what a GPU would
 * still be doing. */
#include "engine/ptx/lower/address.h"
#include "engine/ptx/lower/async.h"
#include "engine/ptx/lower/cluster.h"

enum { BULK_UNIT = 16 };

/* The addresses are generic. */
struct copy_operands {
    ir_value to, from, size;
};

void note_async(struct statement *s, enum ir_async event, ir_value address, ir_value amount,
                ir_value other)
{
    struct ir_builder *b = s->b;
    if (!checks_races(s))
        return;
    EMIT(b, OP_ASYNC, address ?: ir_long(b, 0), amount ?: ir_word(b, 0), other ?: ir_long(b, 0));
    ir_last(b)->imm = event;
}

static void emit_copy(struct ir_builder *b, struct copy_operands copy, ir_value source_size,
                      unsigned alignment)
{
    EMIT(b, OP_COPY, copy.to, copy.from, copy.size, source_size);
    ir_last(b)->imm = alignment;
}

static void copy_small(struct statement *s)
{
    struct ir_builder *b = s->b;
    require_type(s, 0, T(NONE));
    require_one_of(s, "ca cg");
    require_one_of(s, "shared shared::cta");
    require_one_of(s, "global");
    ignore(s, "L2::64B L2::128B L2::256B");
    unsigned with_policy = take(s, "L2::cache_hint") && s->operand_count > 3 &&
                           (s->operand_count == 5 || operand_bits(&s->operands[3]) == 64);
    bool limited = s->operand_count > 3 + with_policy;
    require_operands(s, 3 + limited + with_policy);
    uint32_t size = require_constant(s, 2, 17);
    if (size != 4 && size != 8 && size != 16)
        reject(s, &s->operands[2], "copies 4, 8 or 16 bytes");

    struct copy_operands copy = {generic_operand(s, &s->operands[0], IN_SHARED),
                                 generic_operand(s, &s->operands[1], IN_GLOBAL), ir_word(b, size)};
    ir_value source_size = copy.size;
    if (limited && operand_bits(&s->operands[3]) == 1)
        source_size = ir_select(b, source(s, 3, TYPE_PRED), ir_word(b, 0), copy.size);
    else if (limited)
        source_size = source(s, 3, TYPE_U32);
    emit_copy(b, copy, source_size, size);
    note_async(s, ASYNC_COPY, copy.to, copy.size, 0);
}

/* A loop over the offsets below a limit. */
struct copy_loop {
    ir_value offset;
    uint32_t head, after;
};

static struct copy_loop begin_loop(struct ir_builder *b, ir_value limit)
{
    struct copy_loop loop = {ir_register(b->fn, CLASS_32), ir_add_block(b->fn),
                             ir_add_block(b->fn)};
    uint32_t body = ir_add_block(b->fn);
    ir_move(b, loop.offset, ir_word(b, 0));
    ir_jump(b, loop.head);
    b->block = loop.head;
    ir_branch(b, EMIT(b, OP_LT_U, loop.offset, limit), body, loop.after);
    b->block = body;
    return loop;
}

static void end_loop(struct ir_builder *b, struct copy_loop loop, unsigned step)
{
    ir_move(b, loop.offset, ir_emit_with(b, OP_ADD, loop.offset, step));
    ir_jump(b, loop.head);
    b->block = loop.after;
}

/* Skips the code that follows, up to the returned block, unless bit `bit` of `mask` is set. */
static uint32_t begin_if_bit(struct ir_builder *b, ir_value mask, ir_value bit)
{
    uint32_t body = ir_add_block(b->fn), after = ir_add_block(b->fn);
    ir_value set = ir_emit_with(b, OP_AND, EMIT(b, OP_SHR_U, mask, bit), 1);
    ir_branch(b, ir_emit_with(b, OP_NE, set, 0), body, after);
    b->block = body;
    return after;
}

static void end_if(struct ir_builder *b, uint32_t after)
{
    ir_jump(b, after);
    b->block = after;
}

/* `op` is a STORE or an ATOMIC. */
static void move_element(struct ir_builder *b, struct copy_operands copy, ir_value offset,
                         enum ir_op op, struct ir_access access)
{
    offset = EMIT(b, OP_ZEXT, offset);
    struct ptx_address from = {SPACE_GLOBAL, EMIT(b, OP_ADD, copy.from, offset), .offset = 0};
    struct ptx_address to = {SPACE_GLOBAL, EMIT(b, OP_ADD, copy.to, offset), .offset = 0};
    struct ir_insn load =
        make_access(b, OP_LOAD, from, (struct ir_access){.size = access.size}, 1, 0);
    struct ir_insn put = make_access(b, op, to, access, 0, 1);
    put.src[1] = ir_append(b, load)->dst[0];
    ir_append(b, put);
}

static void reduce_bulk(struct statement *s, struct copy_operands copy)
{
    struct ir_access access = take_atomic(s);
    struct copy_loop loop = begin_loop(s->b, copy.size);
    move_element(s->b, copy, loop.offset, OP_ATOMIC, access);
    end_loop(s->b, loop, access.size);
}

static void copy_masked(struct ir_builder *b, struct copy_operands copy, ir_value mask)
{
    struct copy_loop loop = begin_loop(b, copy.size);
    uint32_t after = begin_if_bit(b, mask, ir_emit_with(b, OP_REM_U, loop.offset, BULK_UNIT));
    move_element(b, copy, loop.offset, OP_STORE, (struct ir_access){.size = 1});
    end_if(b, after);
    end_loop(b, loop, 1);
}

static void copy_to_block(struct statement *s, const void *operands, ir_value to, ir_value barrier)
{
    struct copy_operands copy = *(const struct copy_operands *)operands;
    copy.to = to;
    emit_copy(s->b, copy, copy.size, BULK_UNIT);
    note_async(s, ASYNC_BULK_LOAD, copy.to, copy.size, barrier);
    complete_bytes(s->b, barrier, copy.size);
}

void multicast(struct statement *s, copy_emitter *emit, const void *copy, ir_value to,
               ir_value barrier, ir_value mask)
{
    struct ir_builder *b = s->b;
    struct copy_loop ranks = begin_loop(b, cluster_size(b));
    uint32_t after = begin_if_bit(b, mask, ranks.offset);
    to = generic_in_block(b, to, ranks.offset);
    emit(s, copy, to, generic_in_block(b, barrier, ranks.offset));
    end_if(b, after);
    end_loop(b, ranks, 1);
}

static void copy_bulk(struct statement *s)
{
    static const enum ptx_space spaces[] = {IN_GLOBAL, IN_SHARED, IN_CLUSTER};
    enum ptx_space to = spaces[require_next_of(s, "global shared::cta shared::cluster")];
    enum ptx_space from = spaces[require_next_of(s, "global shared::cta")];
    bool signals = to != IN_GLOBAL, reduces = take(s, "reduce");
    require_one_of(s, signals ? COMPLETES_BYTES : "bulk_group");
    ignore(s, "cta cluster gpu sys");
    bool multicasts = signals && !reduces && take(s, "multicast::cluster");
    bool masked = !signals && !reduces && take(s, "cp_mask");
    unsigned needed = 3 + signals + multicasts + masked;
    require_operands(s, needed + (take(s, "L2::cache_hint") && s->operand_count > needed));
    require_type(s, 0, reduces ? ~T(NONE) : T(NONE));

    struct copy_operands copy = {generic_operand(s, &s->operands[0], to),
                                 generic_operand(s, &s->operands[1], from), source(s, 2, TYPE_U32)};
    ir_value barrier = signals ? generic_operand(s, &s->operands[3], to) : 0;
    if (multicasts)
        multicast(s, copy_to_block, &copy, copy.to, barrier, source(s, 4, TYPE_B16));
    else if (masked)
        copy_masked(s->b, copy, source(s, s->operand_count - 1, TYPE_B16));
    else if (reduces)
        reduce_bulk(s, copy);
    else
        emit_copy(s->b, copy, copy.size, BULK_UNIT);
    if (!signals) {
        note_async(s,
                   masked    ? ASYNC_BULK_SCATTER
                   : reduces ? ASYNC_BULK_REDUCE
                             : ASYNC_BULK_STORE,
                   copy.to, copy.size, copy.from);
    } else if (!multicasts) {
        note_async(s, ASYNC_BULK_LOAD, copy.to, copy.size, barrier);
        complete_bytes(s->b, barrier, copy.size);
    }
}

/* cp.async.mbarrier.arrive. Without .noinc it both adds an expected arrival and makes it, so the
 * barrier does not change. */
static void arrive_after_copies(struct statement *s)
{
    require_one_of(s, "arrive");
    require_type(s, 0, T(B64));
    require_operands(s, 1);
    ir_value barrier = generic_operand(s, &s->operands[0], take_space(s)), none = ir_word(s->b, 0);
    note_async(s, ASYNC_ARRIVE, barrier, 0, 0);
    if (take(s, "noinc"))
        EMIT(s->b, OP_MBARRIER, barrier, ir_word(s->b, 1), none, none);
}

static void commit_or_wait(struct statement *s, bool bulk)
{
    bool counts = take(s, "wait_group"), only_reads = take(s, "read");
    require_operands(s, counts);
    if (!counts)
        note_async(s, bulk ? ASYNC_BULK_COMMIT : ASYNC_COMMIT, 0, 0, 0);
    if (counts || take(s, "wait_all"))
        note_async(s,
                   !bulk        ? ASYNC_WAIT
                   : only_reads ? ASYNC_BULK_WAIT_READ
                                : ASYNC_BULK_WAIT,
                   0, counts ? source(s, 0, TYPE_U32) : 0, 0);
}

static void lower_cp(struct statement *s)
{
    require_one_of(s, "async");
    bool bulk = take(s, "bulk");
    if (take(s, "tensor")) {
        lower_tensor_copy(s);
    } else if (take_one_of(s, "commit_group wait_group wait_all") >= 0) {
        commit_or_wait(s, bulk);
    } else if (take(s, "prefetch")) {
        ignore(s, "L2 global L2::cache_hint");
    } else if (take(s, "mbarrier")) {
        arrive_after_copies(s);
    } else if (bulk) {
        copy_bulk(s);
    } else {
        copy_small(s);
    }
}

static void lower_st_bulk(struct statement *s)
{
    require_one_of(s, "bulk");
    ignore(s, "weak");
    require_constant(s, 2, 1);
    ir_value to = generic_operand(s, &s->operands[0], take_space(s));
    ir_value size = source(s, 1, operand_bits(&s->operands[1]) == 64 ? TYPE_U64 : TYPE_U32);
    emit_copy(s->b, (struct copy_operands){to, to, resize(s->b, size, false, false)},
              ir_word(s->b, 0), 8);
}

/* An attempt to take over a cluster that has not started may fail, and here it always does: the
 * response is zeros. */
static void respond(struct statement *s, UNUSED const void *copy, ir_value to, ir_value barrier)
{
    enum { RESPONSE_BYTES = 16 };
    ir_value size = ir_word(s->b, RESPONSE_BYTES);
    emit_copy(s->b, (struct copy_operands){to, to, size}, ir_word(s->b, 0), RESPONSE_BYTES);
    complete_bytes(s->b, barrier, size);
}

static void try_to_cancel(struct statement *s)
{
    require_one_of(s, "async");
    require_one_of(s, COMPLETES_BYTES);
    enum ptx_space space = take_space(s);
    ir_value to = generic_operand(s, &s->operands[0], space);
    ir_value barrier = generic_operand(s, &s->operands[1], space);
    if (take(s, "multicast::cluster::all"))
        multicast(s, respond, NULL, to, barrier, ir_word(s->b, UINT32_MAX));
    else
        respond(s, NULL, to, barrier);
}

static void lower_launch_control(struct statement *s)
{
    if (!require_one_of(s, "try_cancel query_cancel")) {
        try_to_cancel(s);
    } else if (take(s, "is_canceled")) {
        result(s, ir_truth(s->b, false), TYPE_PRED);
    } else {
        ir_value none = ir_word(s->b, 0);
        require_one_of(s,
                       "get_first_ctaid get_first_ctaid::x get_first_ctaid::y get_first_ctaid::z");
        write_vector(s, &s->operands[0], TYPE_B32, take(s, "v4") ? 4 : 1,
                     (ir_value[]){none, none, none, none});
    }
}

#define T_REDUCIBLE (T(B32) | T(B64) | T_INT32 | T_INT64 | T_FLOAT | T(F16) | T(BF16))

/* clang-format off */
const struct mnemonic copy_mnemonics[] = {
    {"cp",                   lower_cp,             T(NONE) | T_REDUCIBLE,      .optional_operands = 6},
    {"st",                   lower_st_bulk,        T(NONE),                    .operands = 3},
    {"clusterlaunchcontrol", lower_launch_control, T(B128) | T(B32) | T(PRED), .operands = 2, .extra_types = 1},
    {0},
};
/* clang-format on */
