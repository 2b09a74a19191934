/* Emits an access whose addresses have no affine form, for a target without gathers. Addresses that
 * were computed from the thread's index usually follow a pattern all the same, so the code tests
 * for the likeliest one at run time, and leaves any others to the interpreter's handler. */
#include "engine/jit/llvm/access.h"

/* Each lane's address is `origin` plus `scale` times its index. */
struct indexed {
    LLVMValueRef window, origin, indices;
    uint64_t scale;
    bool is_signed;
};

/* Returns the scalar that fills a vector, or NULL. */
static LLVMValueRef splatted(LLVMValueRef vector)
{
    if (LLVMIsAShuffleVectorInst(vector) && LLVMIsAInsertElementInst(LLVMGetOperand(vector, 0)) &&
        LLVMIsPoison(LLVMGetOperand(vector, 1)))
        return LLVMGetOperand(LLVMGetOperand(vector, 0), 1);
    LLVMValueRef first = LLVMIsConstant(vector) ? LLVMGetAggregateElement(vector, 0) : NULL;
    return first && LLVMIsAConstantInt(first) &&
                   vector == constant_of(LLVMTypeOf(vector), LLVMConstIntGetZExtValue(first))
               ? first
               : NULL;
}

/* Moves the last step of the indices' arithmetic into the origin or the scale, if it fits there. */
static bool peel(struct emitter *e, struct indexed *at)
{
    LLVMOpcode opcode = LLVMIsAInstruction(at->indices) ? LLVMGetInstructionOpcode(at->indices) : 0;
    for (unsigned i = 0; i < 2 && (opcode == LLVMAdd || opcode == LLVMMul || opcode == LLVMShl);
         i++) {
        LLVMValueRef scalar = splatted(LLVMGetOperand(at->indices, i));
        if (scalar && opcode == LLVMAdd) {
            scalar = LLVMBuildMul(e->b, scalar, constant_of(e->i64, at->scale), "");
            at->origin = LLVMBuildAdd(e->b, at->origin, scalar, "");
        } else if (scalar && i == 1 && LLVMIsAConstantInt(scalar)) {
            uint64_t constant = LLVMConstIntGetZExtValue(scalar);
            at->scale *= opcode == LLVMShl ? 1ULL << constant % 64 : constant;
        } else {
            continue;
        }
        at->indices = LLVMGetOperand(at->indices, !i);
        return true;
    }
    return false;
}

/* A global address is mostly a pointer plus a 32-bit index. Testing the indices takes half as many
 * vectors, and the addresses themselves are then computed only for the handler. */
static struct indexed find_indices(const struct jit_access *a)
{
    struct emitter *e = a->e;
    struct indexed at = {.origin = constant_of(e->i64, 0), .scale = 1};
    at.indices = access_offsets(a, &at.window);
    while (a->insn->access.space == SPACE_GLOBAL && peel(e, &at))
        ;
    if ((LLVMIsASExtInst(at.indices) || LLVMIsAZExtInst(at.indices)) &&
        LLVMGetElementType(LLVMTypeOf(LLVMGetOperand(at.indices, 0))) == e->i32) {
        at.is_signed = LLVMIsASExtInst(at.indices);
        at.indices = LLVMGetOperand(at.indices, 0);
    }
    return at;
}

static LLVMValueRef address_of_lane(struct emitter *e, const struct indexed *at,
                                    LLVMValueRef indices, unsigned lane)
{
    LLVMValueRef index = LLVMBuildExtractElement(e->b, indices, word(e, lane), "");
    index = LLVMBuildIntCast2(e->b, index, e->i64, at->is_signed, "");
    index = LLVMBuildMul(e->b, index, constant_of(e->i64, at->scale), "");
    return LLVMBuildAdd(e->b, at->origin, index, "");
}

/* Returns a scalar that is zero if the vectors agree in the active lanes. */
static LLVMValueRef differences(struct emitter *e, LLVMValueRef x, LLVMValueRef y)
{
    LLVMValueRef bits = LLVMBuildXor(e->b, x, y, "");
    bits = LLVMBuildSelect(e->b, mask_to_lanes(e, e->mask), bits, LLVMConstNull(LLVMTypeOf(x)), "");
    return call_intrinsic(e, "llvm.vector.reduce.or", TYPES(LLVMTypeOf(x)), VALUES(bits));
}

/* Begins a path that is taken if `objections` is zero and the low bits of `addresses` show them to
 * be aligned. */
static LLVMBasicBlockRef begin_unless(const struct jit_access *a, LLVMValueRef objections,
                                      LLVMValueRef addresses)
{
    struct emitter *e = a->e;
    LLVMValueRef low_bits = LLVMBuildAnd(e->b, addresses, constant_of(e->i64, a->size - 1), "");
    LLVMValueRef fails = LLVMBuildOr(e->b, is_nonzero(e, objections), is_nonzero(e, low_bits), "");
    return access_begin_path(e, LLVMBuildNot(e->b, fails, ""));
}

/* If each run of eight lanes is consecutive, as in a block of any usual width, moves the runs as
 * vectors. */
static void try_runs(const struct jit_access *a, const struct indexed *at,
                     struct access_paths *paths)
{
    enum { RUN = 8, RUNS = WARP_SIZE / RUN };
    struct emitter *e = a->e;
    LLVMTypeRef type = LLVMTypeOf(at->indices);
    unsigned first_lanes[WARP_SIZE];
    for (unsigned lane = 0; lane < WARP_SIZE; lane++)
        first_lanes[lane] = lane - lane % RUN;
    LLVMValueRef firsts = shuffle(e, at->indices, NULL, first_lanes, WARP_SIZE);
    if (a->insn->access.space == SPACE_GLOBAL && LLVMGetElementType(type) == e->i32) {
        /* A run in which the index would wrap around must fail the test. */
        uint32_t highest = (at->is_signed ? INT32_MAX : UINT32_MAX) - RUN * a->size;
        firsts = call_intrinsic(e, at->is_signed ? "llvm.smin" : "llvm.umin", TYPES(type),
                                VALUES(firsts, constant_of(type, highest)));
    }
    LLVMValueRef starts[RUNS], all_bits = constant_of(e->i64, 0), pieces[RUNS];
    for (unsigned i = 0; i < RUNS; i++) {
        starts[i] = address_of_lane(e, at, firsts, i * RUN);
        all_bits = LLVMBuildOr(e->b, all_bits, starts[i], "");
    }
    LLVMValueRef expected = LLVMBuildAdd(e->b, firsts, ramp(firsts, RUN, a->size / at->scale), "");
    LLVMBasicBlockRef otherwise = begin_unless(a, differences(e, at->indices, expected),
                                               at->scale == a->size ? at->origin : all_bits);

    LLVMValueRef lanes = mask_to_lanes(e, e->mask);
    LLVMValueRef stored = a->stores ? access_stored_element(a, 0) : NULL;
    for (unsigned i = 0; i < RUNS; i++)
        pieces[i] = masked_access(e, lanes_of(a->element, RUN),
                                  at_offset(e, at->window, access_translate(a, starts[i])),
                                  slice_lanes(e, lanes, i * RUN, RUN),
                                  stored ? slice_lanes(e, stored, i * RUN, RUN) : NULL);
    if (!a->stores)
        a->loaded[0] = join_lanes(e, pieces, RUNS);
    access_end_path(a, paths, otherwise);
}

/* If a full warp's addresses are evenly spaced, steps a scalar pointer through them. */
static void try_stride(const struct jit_access *a, const struct indexed *at,
                       struct access_paths *paths)
{
    struct emitter *e = a->e;
    LLVMValueRef first = LLVMBuildExtractElement(e->b, at->indices, word(e, 0), "");
    LLVMValueRef step =
        LLVMBuildSub(e->b, LLVMBuildExtractElement(e->b, at->indices, word(e, 1), ""), first, "");
    LLVMValueRef expected =
        LLVMBuildMul(e->b, splat(e, step, WARP_SIZE), ramp(at->indices, WARP_SIZE, 1), "");
    expected = LLVMBuildAdd(e->b, expected, splat(e, first, WARP_SIZE), "");

    /* The last lane shows whether an index wraps around, or the warp leaves its zone. */
    LLVMValueRef start = access_translate(a, address_of_lane(e, at, at->indices, 0)),
                 last = access_translate(a, address_of_lane(e, at, at->indices, WARP_SIZE - 1));
    LLVMValueRef stride = LLVMBuildMul(e->b, LLVMBuildSExt(e->b, step, e->i64, ""),
                                       constant_of(e->i64, at->scale), "");
    LLVMValueRef span = LLVMBuildMul(e->b, stride, constant_of(e->i64, WARP_SIZE - 1), "");
    LLVMValueRef objections =
        LLVMBuildOr(e->b, LLVMBuildXor(e->b, LLVMBuildAdd(e->b, start, span, ""), last, ""),
                    LLVMBuildZExt(e->b, differences(e, at->indices, expected), e->i64, ""), "");
    LLVMBasicBlockRef otherwise = begin_unless(a, objections, LLVMBuildOr(e->b, start, stride, ""));
    move_with_stride(a, at_offset(e, at->window, start), stride);
    access_end_path(a, paths, otherwise);
}

static bool has_stride(const struct jit_access *a)
{
    return a->e->plan->values[a->insn->src[0]].has_uniform_stride;
}

bool pattern_needs_full_warp(const struct jit_access *a)
{
    return has_stride(a) || a->size < 4;
}

bool emit_if_patterned(const struct jit_access *a)
{
    struct emitter *e = a->e;
    if (pattern_needs_full_warp(a) && !all_active(e))
        return false;
    struct indexed at = find_indices(a);
    if (!has_stride(a) && (!at.scale || a->size % at.scale))
        return false;
    struct access_paths paths = {.done = new_block(e)};
    (has_stride(a) ? try_stride : try_runs)(a, &at, &paths);
    pass_to_handler(e, a->insn);
    if (!a->stores) {
        LLVMTypeRef row = lanes_of(a->size == 8 ? e->i64 : e->i32, WARP_SIZE);
        a->loaded[0] = LLVMBuildTrunc(e->b, load_at(e, row, workspace_row(e, 0), 0),
                                      lanes_of(a->element, WARP_SIZE), "");
    }
    access_join_paths(a, &paths);
    return true;
}
