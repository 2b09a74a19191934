/* Lowers mapa, getctarank, barrier.cluster and the cluster's special registers, and computes
 * addresses in other blocks' shared memory. */
#include "engine/ptx/lower/cluster.h"

#include "engine/ptx/lower/address.h"

static ir_value cluster_extent(struct ir_builder *b, unsigned axis)
{
    return ir_special(b, SPECIAL_CLUSTER_X + axis);
}

static ir_value place_in_cluster(struct ir_builder *b, unsigned axis)
{
    ir_value block = ir_special(b, SPECIAL_CTAID_X + axis);
    return EMIT(b, OP_REM_U, block, cluster_extent(b, axis));
}

ir_value cluster_size(struct ir_builder *b)
{
    ir_value size = cluster_extent(b, 0);
    for (unsigned axis = 1; axis < 3; axis++)
        size = EMIT(b, OP_MUL, size, cluster_extent(b, axis));
    return size;
}

ir_value cluster_rank(struct ir_builder *b)
{
    ir_value rank = place_in_cluster(b, 2);
    for (unsigned axis = 2; axis-- > 0;) {
        ir_value place = place_in_cluster(b, axis);
        rank = EMIT(b, OP_MAD, rank, cluster_extent(b, axis), place);
    }
    return rank;
}

ir_value read_cluster_triple(struct ir_builder *b, struct slice name, unsigned axis)
{
    bool is_index = slice_is(name, "%clusterid"), is_place = slice_is(name, "%cluster_ctaid");
    bool is_extent = slice_is(name, "%cluster_nctaid");
    if (!is_index && !is_place && !is_extent && !slice_is(name, "%nclusterid"))
        return 0;
    if (axis == 3)
        return ir_word(b, 0);
    if (is_place || is_extent)
        return is_place ? place_in_cluster(b, axis) : cluster_extent(b, axis);
    ir_value blocks = ir_special(b, (is_index ? SPECIAL_CTAID_X : SPECIAL_NCTAID_X) + axis);
    return EMIT(b, OP_DIV_U, blocks, cluster_extent(b, axis));
}

ir_value is_explicit_cluster(struct ir_builder *b)
{
    return ir_emit_with(b, OP_NE, ir_special(b, SPECIAL_EXPLICIT_CLUSTER), 0);
}

static ir_value own_window(struct ptx_function *f)
{
    if (!f->own_window)
        f->own_window =
            ir_emit_with(&f->prologue, OP_MUL, cluster_rank(&f->prologue), SHARED_WINDOW_BYTES);
    return f->own_window;
}

ir_value own_shared_address(struct statement *s, ir_value offset)
{
    return s->f->linker->assumed.addresses_cluster ? EMIT(s->b, OP_ADD, own_window(s->f), offset)
                                                   : offset;
}

ir_value shared_origin(struct statement *s, enum ptx_space space)
{
    struct ptx_linker *linker = s->f->linker;
    ir_value window = ir_special(s->b, SPECIAL_SHARED_WINDOW);
    linker->found.addresses_cluster |= space == IN_CLUSTER;
    return linker->assumed.addresses_cluster
               ? EMIT(s->b, OP_SUB, window, EMIT(s->b, OP_ZEXT, own_window(s->f)))
               : window;
}

ir_value offset_in_cluster(struct ir_builder *b, ir_value generic)
{
    ir_value in_window = EMIT(b, OP_SUB, generic, ir_special(b, SPECIAL_SHARED_WINDOW));
    ir_value rank = cluster_rank(b), window_bytes = ir_word(b, SHARED_WINDOW_BYTES);
    return EMIT(b, OP_MAD_WIDE_U, rank, window_bytes, in_window);
}

ir_value generic_in_block(struct ir_builder *b, ir_value generic, ir_value rank)
{
    ir_value window = ir_special(b, SPECIAL_SHARED_WINDOW);
    ir_value offset =
        ir_emit_with(b, OP_REM_U, EMIT(b, OP_SUB, generic, window), SHARED_WINDOW_BYTES);
    ir_value own = EMIT(b, OP_ADD, window, offset);
    ir_value distance = EMIT(b, OP_SUB, rank, cluster_rank(b));
    return EMIT(b, OP_MAD_WIDE_S, distance, ir_word(b, SHARED_WINDOW_BYTES), own);
}

static ir_value generic_source(struct statement *s)
{
    ir_value address = source(s, 1, s->type);
    s->f->linker->found.addresses_cluster = true;
    return generic_address(s, address, take(s, "shared::cluster") ? IN_CLUSTER : IN_NONE);
}

static void lower_mapa(struct statement *s)
{
    struct ir_builder *b = s->b;
    ir_value address = generic_source(s);
    address = generic_in_block(b, address, source(s, 2, TYPE_U32));
    if (take(s, "shared::cluster"))
        address = EMIT(b, OP_SUB, address, shared_origin(s, IN_CLUSTER));
    result(s, resize(b, address, s->type == TYPE_U64, false), s->type);
}

static void lower_getctarank(struct statement *s)
{
    ir_value offset = offset_in_cluster(s->b, generic_source(s));
    result(s, EMIT(s->b, OP_LOW, ir_emit_with(s->b, OP_DIV_U, offset, SHARED_WINDOW_BYTES)),
           TYPE_U32);
}

/* A wait is lowered to a spin loop, so that the cluster's other blocks get their turns. */
void lower_cluster_barrier(struct statement *s)
{
    struct ir_builder *b = s->b;
    bool waits = require_one_of(s, "arrive wait");
    ignore(s, waits ? "acquire" : "release relaxed");
    require_operands(s, 0);
    s->f->linker->kernel->uses_cluster_barrier = true;
    if (!waits) {
        EMIT(b, OP_CLUSTER_ARRIVE, 0);
        return;
    }
    uint32_t again = ir_add_block(b->fn), sleep = ir_add_block(b->fn), after = ir_add_block(b->fn);
    ir_jump(b, again);
    b->block = again;
    ir_branch(b, EMIT(b, OP_CLUSTER_TEST, 0), after, sleep);
    b->block = sleep;
    EMIT(b, OP_SLEEP, ir_word(b, 0));
    ir_jump(b, again);
    b->block = after;
    EMIT(b, OP_SYNCWARP, ir_word(b, UINT32_MAX));
}

/* clang-format off */
const struct mnemonic cluster_mnemonics[] = {
    {"mapa",       lower_mapa,       T(U32) | T(U64), .operands = 3, .pure = true},
    {"getctarank", lower_getctarank, T(U32) | T(U64), .operands = 2, .pure = true},
    {0},
};
/* clang-format on */
