/* Lowers cp.async.bulk.tensor, with its forms that reduce and prefetch. Like the other asynchronous
 * copies, these finish before the next instruction. */
#include "engine/ir/tensor_copy.h"

#include "engine/ptx/lower/address.h"
#include "engine/ptx/lower/async.h"
#include "engine/ptx/lower/cluster.h"

enum { RESULTS = TENSOR_COPY_MAP };

struct tensor_operands {
    union tensor_copy_immediate form;
    ir_value values[TENSOR_COPY_OPERANDS];
    ir_value pair_barrier; /* with .cta_group::2, the mbarrier that the instruction names */
};

/* Reads an operand such as [map, {x, y}]. */
static void read_tensor(struct statement *s, unsigned index, struct tensor_operands *copy)
{
    const struct ptx_operand *operand = &s->operands[index];
    if (operand->kind != OPERAND_ADDRESS || operand->count != 2)
        reject(s, operand, "needs a tensor map and coordinates here");
    struct ptx_operand map = *operand;
    map.count = 1;
    copy->values[TENSOR_COPY_MAP] = generic_operand(s, &map, IN_NONE);
    read_vector(s, &operand->items[1], TYPE_S32,
                copy->form.lists_rows ? MAX_TENSOR_RANK : copy->form.rank,
                copy->values + TENSOR_COPY_COORDINATES);
}

static void read_offsets(struct statement *s, unsigned index, struct tensor_operands *copy)
{
    if (copy->form.is_im2col)
        read_vector(s, &s->operands[index], TYPE_U16, copy->form.rank - 2U,
                    copy->values + TENSOR_COPY_OFFSETS);
}

static void require_operands_and_policy(struct statement *s, unsigned count)
{
    require_operands(s, count + (take(s, "L2::cache_hint") && s->operand_count > count));
}

static const ir_value *emit_tensor_copy(struct ir_builder *b, const struct tensor_operands *copy,
                                        ir_value shared)
{
    struct ir_insn insn = ir_make(b->fn, OP_TENSOR_COPY, RESULTS, TENSOR_COPY_OPERANDS - RESULTS);
    insn.imm = copy->form.imm;
    insn.access.must_be_global = true;
    for (unsigned i = 0; i < RESULTS; i++)
        insn.dst[i] = ir_register(b->fn, CLASS_32);
    for (unsigned i = RESULTS; i < TENSOR_COPY_OPERANDS; i++)
        insn.src[i - RESULTS] = i == TENSOR_COPY_SHARED ? shared : copy->values[i] ?: ir_word(b, 0);
    return ir_append(b, insn)->dst;
}

/* SHARED_WINDOW_BYTES if the address is in the odd block of a pair, or else 0. */
static ir_value offset_in_pair(struct ir_builder *b, ir_value generic)
{
    return ir_emit_with(b, OP_AND, offset_in_cluster(b, generic), SHARED_WINDOW_BYTES);
}

static void load_into(struct statement *s, const void *operands, ir_value to, ir_value barrier)
{
    const struct tensor_operands *copy = operands;
    /* Whichever block of a pair gets the data, the same one of the two is signalled. */
    if (copy->pair_barrier) {
        barrier = EMIT(s->b, OP_SUB, barrier, offset_in_pair(s->b, barrier));
        barrier = EMIT(s->b, OP_ADD, barrier, offset_in_pair(s->b, copy->pair_barrier));
    }
    const ir_value *results = emit_tensor_copy(s->b, copy, to);
    note_async(s, ASYNC_BULK_LOAD, to, results[TENSOR_COPY_EXTENT], barrier);
    complete_bytes(s->b, barrier, results[TENSOR_COPY_BYTES]);
}

static void load(struct statement *s, struct tensor_operands *copy, enum ptx_space space)
{
    require_next_of(s, "global");
    require_one_of(s, COMPLETES_BYTES);
    bool multicasts = space == IN_CLUSTER && take(s, "multicast::cluster");
    require_operands_and_policy(s, 3 + copy->form.is_im2col + multicasts);
    read_tensor(s, 1, copy);
    read_offsets(s, 3, copy);
    ir_value to = generic_operand(s, &s->operands[0], space);
    bool is_for_pair = take_one_of(s, "cta_group::1 cta_group::2") == 1;
    ir_value barrier = generic_operand(s, &s->operands[2], is_for_pair ? IN_CLUSTER : space);
    copy->pair_barrier = is_for_pair && multicasts ? barrier : 0;
    if (multicasts)
        multicast(s, load_into, copy, to, barrier, source(s, 3 + copy->form.is_im2col, TYPE_B16));
    else
        load_into(s, copy, to, barrier);
}

static void store(struct statement *s, struct tensor_operands *copy)
{
    require_next_of(s, "shared::cta");
    require_one_of(s, "bulk_group");
    require_operands_and_policy(s, 2);
    copy->form.stores = true;
    copy->form.reduces = take(s, "reduce");
    if (copy->form.reduces)
        copy->form.reduction = (uint8_t)require_one_of(s, "add min max inc dec and or xor");
    read_tensor(s, 0, copy);
    ir_value from = generic_operand(s, &s->operands[1], IN_SHARED);
    note_async(s, ASYNC_BULK_SCATTER, 0, emit_tensor_copy(s->b, copy, from)[TENSOR_COPY_EXTENT],
               from);
}

void lower_tensor_copy(struct statement *s)
{
    enum { TO_GLOBAL, TO_BLOCK, TO_CLUSTER };
    enum { IM2COL, FOUR_ROWS };
    refuse_modifiers(s, "im2col::w im2col::w::128");
    require_one_of(s, "bulk");
    require_type(s, 0, T(NONE));
    bool prefetches = take(s, "prefetch");
    int to = require_next_of(s, prefetches ? "global" : "global shared::cta shared::cluster");
    bool stores = to == TO_GLOBAL && !prefetches;

    struct tensor_operands copy = {.form.imm = 0};
    copy.form.rank = (uint8_t)(1 + require_one_of(s, "1d 2d 3d 4d 5d"));
    int mode =
        take_one_of(s, stores ? "im2col_no_offs tile::scatter4 tile" : "im2col tile::gather4 tile");
    copy.form.is_im2col = mode == IM2COL;
    copy.form.lists_rows = mode == FOUR_ROWS;
    if (copy.form.lists_rows && copy.form.rank != 2)
        reject_invalid(s, NULL, "gather4 and scatter4 need 2 dimensions");
    if (copy.form.is_im2col && copy.form.rank < 3)
        reject_invalid(s, NULL, "im2col needs at least 3 dimensions");
    if (prefetches) {
        require_one_of(s, "L2");
        require_operands_and_policy(s, 1 + copy.form.is_im2col);
        read_tensor(s, 0, &copy);
        read_offsets(s, 1, &copy);
    } else if (stores) {
        store(s, &copy);
    } else {
        load(s, &copy, to == TO_BLOCK ? IN_SHARED : IN_CLUSTER);
    }
}
