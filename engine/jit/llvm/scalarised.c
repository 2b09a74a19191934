/* Emits scalarised memory accesses, which handle one lane at a time. Addresses and values pass
 * through the rows of the jit_state. */
#include "engine/jit/llvm/access.h"

struct lane_loop {
    const struct jit_access *a;
    LLVMValueRef start;
    /* Each lane's distance from `start` is in an array, or else is a multiple of `step`. */
    LLVMValueRef offsets;
    LLVMTypeRef offset_type;
    LLVMValueRef step;
    void (*act)(const struct lane_loop *loop, LLVMValueRef address, LLVMValueRef lane);
    LLVMValueRef amount; /* to add, if it is the same for all lanes */
};

static struct lane_loop loop_over_pattern(const struct jit_access *a)
{
    struct emitter *e = a->e;
    const int64_t *pattern = a->form->offsets;
    int64_t step = pattern[1] - pattern[0];
    struct lane_loop loop = {
        .a = a, .start = access_address(a, 0), .step = constant_of(e->i64, (uint64_t)step)};
    LLVMValueRef offsets[WARP_SIZE];
    bool is_even = true;
    for (unsigned lane = 0; lane < WARP_SIZE; lane++) {
        offsets[lane] = constant_of(e->i64, (uint64_t)(pattern[lane] - pattern[0]));
        is_even &= pattern[lane] - pattern[0] == lane * step;
    }
    if (is_even)
        return loop;
    LLVMValueRef table = LLVMConstArray2(e->i64, offsets, WARP_SIZE);
    loop.offset_type = e->i64;
    loop.offsets = LLVMAddGlobal(e->module, LLVMTypeOf(table), "offsets");
    LLVMSetInitializer(loop.offsets, table);
    LLVMSetGlobalConstant(loop.offsets, true);
    LLVMSetLinkage(loop.offsets, LLVMPrivateLinkage);
    return loop;
}

static struct lane_loop loop_over_offsets(const struct jit_access *a, LLVMValueRef base,
                                          LLVMValueRef offsets)
{
    LLVMValueRef row = workspace_row(a->e, a->count); /* the rows before it hold the elements */
    store_at(a->e, offsets, row, 0);
    return (struct lane_loop){.a = a,
                              .start = base,
                              .offsets = row,
                              .offset_type = LLVMGetElementType(LLVMTypeOf(offsets))};
}

static LLVMValueRef address_in_loop(const struct lane_loop *loop, LLVMValueRef lane)
{
    struct emitter *e = loop->a->e;
    if (!loop->offsets)
        return at_offset(e, loop->start, LLVMBuildMul(e->b, lane, loop->step, ""));
    if (LLVMIsAGlobalVariable(loop->offsets) && LLVMIsAConstantInt(lane))
        return at_offset(e, loop->start,
                         LLVMGetAggregateElement(LLVMGetInitializer(loop->offsets),
                                                 (unsigned)LLVMConstIntGetZExtValue(lane)));
    LLVMTypeRef type = loop->offset_type;
    LLVMValueRef offset = load_at(e, type, element_at(e, type, loop->offsets, lane), 0);
    LLVMSetVolatile(offset, true); /* or LLVM would pick it out of the vector, which is slower */
    return at_offset(e, loop->start, LLVMBuildZExt(e->b, offset, e->i64, ""));
}

/* Begins a loop, and returns its induction variable. */
static LLVMValueRef open_loop(struct emitter *e, LLVMValueRef initial)
{
    LLVMBasicBlockRef before = LLVMGetInsertBlock(e->b), body = new_block(e);
    LLVMBuildBr(e->b, body);
    LLVMPositionBuilderAtEnd(e->b, body);
    LLVMValueRef counter = LLVMBuildPhi(e->b, LLVMTypeOf(initial), "");
    LLVMAddIncoming(counter, &initial, &before, 1);
    return counter;
}

static void close_loop(struct emitter *e, LLVMValueRef counter, LLVMValueRef next, uint64_t end,
                       LLVMBasicBlockRef done)
{
    LLVMBasicBlockRef body = LLVMGetInsertBlock(e->b);
    LLVMAddIncoming(counter, &next, &body, 1);
    LLVMBuildCondBr(e->b,
                    LLVMBuildICmp(e->b, LLVMIntNE, next, constant_of(LLVMTypeOf(next), end), ""),
                    body, done);
}

static LLVMValueRef lane_after(struct emitter *e, LLVMValueRef lane, unsigned distance)
{
    return LLVMBuildNUWAdd(e->b, lane, constant_of(e->i64, distance), "");
}

/* A batch's addresses are all read before any is used. They were stored just before, which trains
 * the processor to delay such a read until it knows the address of every earlier store. */
static void visit_all_lanes(const struct lane_loop *loop, LLVMBasicBlockRef done)
{
    enum { BATCH = 8 };
    struct emitter *e = loop->a->e;
    unsigned batch = BATCH / loop->a->count;
    LLVMValueRef first = open_loop(e, constant_of(e->i64, 0)), addresses[BATCH];
    for (unsigned i = 0; i < batch; i++)
        addresses[i] = address_in_loop(loop, lane_after(e, first, i));
    for (unsigned i = 0; i < batch; i++)
        loop->act(loop, addresses[i], lane_after(e, first, i));
    close_loop(e, first, lane_after(e, first, batch), WARP_SIZE, done);
}

static void visit_some_lanes(const struct lane_loop *loop, LLVMBasicBlockRef done)
{
    struct emitter *e = loop->a->e;
    LLVMValueRef left = open_loop(e, e->mask),
                 lane = LLVMBuildZExt(e->b, first_lane_of(e, left), e->i64, "");
    loop->act(loop, address_in_loop(loop, lane), lane);
    close_loop(e, left, LLVMBuildAnd(e->b, left, LLVMBuildSub(e->b, left, word(e, 1), ""), ""), 0,
               done);
}

/* `often_full` says that a test for a full warp pays for its second loop. */
static void for_active_lanes(const struct lane_loop *loop, bool often_full)
{
    const struct jit_access *a = loop->a;
    struct emitter *e = a->e;
    LLVMBasicBlockRef done = new_block(e);
    if (often_full && !all_active(e)) {
        LLVMBasicBlockRef full = new_block(e), partial = new_block(e);
        LLVMBuildCondBr(e->b, warp_is_full(e), full, partial);
        LLVMPositionBuilderAtEnd(e->b, full);
        visit_all_lanes(loop, done);
        LLVMPositionBuilderAtEnd(e->b, partial);
    }
    (all_active(e) ? visit_all_lanes : visit_some_lanes)(loop, done);
    LLVMPositionBuilderAtEnd(e->b, done);
    for (unsigned i = 0; i < a->insn->dst_count; i++)
        a->loaded[i] = load_at(e, lanes_of(a->element, WARP_SIZE), workspace_row(e, i), 0);
}

/* Loads for every lane, straight into registers. */
static LLVMValueRef gather(const struct lane_loop *loop)
{
    enum { REGISTER_BYTES = 16 };
    struct emitter *e = loop->a->e;
    unsigned width = REGISTER_BYTES / loop->a->size;
    LLVMTypeRef element = loop->a->element, type = lanes_of(element, width);
    LLVMValueRef pieces[WARP_SIZE];
    for (unsigned i = 0; i < WARP_SIZE; i++) {
        LLVMValueRef loaded = load_at(e, element, address_in_loop(loop, constant_of(e->i64, i)), 0),
                     piece = i % width ? pieces[i / width] : LLVMGetPoison(type);
        pieces[i / width] = LLVMBuildInsertElement(e->b, piece, loaded, word(e, i % width), "");
    }
    return join_lanes(e, pieces, WARP_SIZE / width);
}

static void copy_lane(const struct lane_loop *loop, LLVMValueRef address, LLVMValueRef lane)
{
    const struct jit_access *a = loop->a;
    struct emitter *e = a->e;
    for (unsigned i = 0; i < a->count; i++) {
        LLVMValueRef in_memory = byte_offset(e, address, (int64_t)i * a->size);
        LLVMValueRef in_row = element_at(e, a->element, workspace_row(e, i), lane);
        store_at(e, load_at(e, a->element, a->stores ? in_row : in_memory, 0),
                 a->stores ? in_memory : in_row, 0);
    }
}

static void copy_active_lanes(const struct lane_loop *loop)
{
    const struct jit_access *a = loop->a;
    for (unsigned i = 0; i < a->count && a->stores; i++)
        store_at(a->e, access_stored_element(a, i), workspace_row(a->e, i), 0);
    for_active_lanes(loop, false);
}

bool can_scalarise(const struct jit_access *a)
{
    enum { NEAR = 1 << 20 };
    struct offset_range span = affine_offset_range(a->form, 0, WARP_SIZE);
    return a->form->groups <= 1 && (uint64_t)span.high - (uint64_t)span.low <= NEAR;
}

bool emit_scalarised(struct jit_access *a)
{
    struct emitter *e = a->e;
    if (!can_scalarise(a))
        return false;
    a->piece_lanes = WARP_SIZE;
    access_note_alignment(a, 0);
    struct lane_loop loop = loop_over_pattern(a);
    if (!a->stores && a->count == 1 && all_active(e)) {
        a->loaded[0] = gather(&loop);
        return true;
    }
    loop.act = copy_lane;
    copy_active_lanes(&loop);
    return true;
}

void move_with_stride(const struct jit_access *a, LLVMValueRef start, LLVMValueRef stride)
{
    struct emitter *e = a->e;
    struct lane_loop loop = {.a = a, .start = start, .step = stride};
    if (!a->stores) {
        a->loaded[0] = gather(&loop);
        return;
    }
    LLVMValueRef stored = access_stored_element(a, 0);
    for (unsigned lane = 0; lane < WARP_SIZE; lane++)
        store_at(e, LLVMBuildExtractElement(e->b, stored, word(e, lane), ""),
                 address_in_loop(&loop, constant_of(e->i64, lane)), 0);
}

/* Loads from 64-bit addresses without a gather: it would take four gather instructions, which on
 * many processors are slow microcode. Inactive lanes read the jit_state, which costs less than the
 * mispredicted end of a loop that skips them. */
LLVMValueRef load_lane_by_lane(const struct jit_access *a, LLVMValueRef addresses)
{
    struct emitter *e = a->e;
    LLVMValueRef harmless = splat(e, LLVMBuildPtrToInt(e->b, e->jit_state, e->i64, ""), WARP_SIZE);
    addresses = LLVMBuildSelect(e->b, mask_to_lanes(e, e->mask), addresses, harmless, "");
    struct lane_loop loop = loop_over_offsets(a, LLVMConstNull(e->pointer), addresses);
    return gather(&loop);
}

static void add_for_lane(const struct lane_loop *loop, LLVMValueRef address, LLVMValueRef lane)
{
    const struct jit_access *a = loop->a;
    struct emitter *e = a->e;
    LLVMValueRef in_row = element_at(e, a->element, workspace_row(e, 0), lane),
                 old = load_at(e, a->element, address, 0),
                 amount = loop->amount ?: load_at(e, a->element, in_row, 0);
    store_at(e, LLVMBuildAdd(e->b, old, amount, ""), address, 0);
    if (a->insn->dst_count)
        store_at(e, old, in_row, 0);
}

void add_lane_by_lane(const struct jit_access *a, LLVMValueRef window, LLVMValueRef offsets)
{
    struct emitter *e = a->e;
    struct lane_loop loop = loop_over_offsets(a, window, offsets);
    if (affine_is_uniform(plan_form(e->plan, a->insn->src[1])))
        loop.amount = read_lane(e, a->insn->src[1], 0);
    else
        store_at(e, access_stored_element(a, 0), workspace_row(e, 0), 0);
    loop.act = add_for_lane;
    for_active_lanes(&loop, true);
}
