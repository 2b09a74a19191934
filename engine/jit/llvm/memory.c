/* Emits loads, stores and atomics, choosing a strategy from the affine form of the address:
 * coalesced, scalarised, or gather and scatter. */
#include "arch/atomic.h"
#include "engine/jit/llvm/access.h"

/* An offset into a window is taken as signed, because the lane may be inactive and before the
 * window's start. Windows have inaccessible pages on both sides. */
LLVMValueRef access_address(const struct jit_access *a, unsigned lane)
{
    struct emitter *e = a->e;
    LLVMValueRef address = read_lane(e, a->insn->src[0], lane);
    bool is_global = a->insn->access.space == SPACE_GLOBAL;
    bool is_shared = a->insn->access.space == SPACE_SHARED;

    /* A small offset is added last, so that neighbouring accesses share the rest of the work. */
    enum { SMALL_OFFSET = 1 << 20 };
    int64_t offset = is_global ? a->insn->imm : (int32_t)a->insn->imm;
    if (offset < -SMALL_OFFSET || offset > SMALL_OFFSET) {
        address =
            LLVMBuildAdd(e->b, address, constant_of(LLVMTypeOf(address), (uint64_t)offset), "");
        offset = 0;
    }
    if (is_global)
        return byte_offset(e, LLVMBuildIntToPtr(e->b, access_translate(a, address), e->pointer, ""),
                           offset);
    LLVMValueRef spare = constant_of(
        e->i64, 64 - (unsigned)__builtin_ctz(is_shared ? SHARED_WINDOW_BYTES : LOCAL_WINDOW_BYTES));
    address = LLVMBuildAShr(
        e->b, LLVMBuildShl(e->b, LLVMBuildZExt(e->b, address, e->i64, ""), spare, ""), spare, "");
    LLVMValueRef window = load_special(e, is_shared ? SPECIAL_SHARED_WINDOW : SPECIAL_LOCAL_WINDOW);
    return byte_offset(
        e, LLVMBuildIntToPtr(e->b, LLVMBuildAdd(e->b, window, address, ""), e->pointer, ""),
        offset);
}

LLVMValueRef access_offsets(const struct jit_access *a, LLVMValueRef *base)
{
    struct emitter *e = a->e;
    LLVMValueRef addresses = read_vector(e, a->insn->src[0]);
    enum ir_space space = a->insn->access.space;
    addresses = LLVMBuildAdd(e->b, addresses,
                             constant_of(LLVMTypeOf(addresses), (uint64_t)a->insn->imm), "");
    *base = LLVMConstNull(e->pointer);
    if (space == SPACE_GLOBAL)
        return addresses;
    *base = LLVMBuildIntToPtr(
        e->b, load_special(e, space == SPACE_SHARED ? SPECIAL_SHARED_WINDOW : SPECIAL_LOCAL_WINDOW),
        e->pointer, "");
    uint32_t wrap = (space == SPACE_SHARED ? SHARED_WINDOW_BYTES : LOCAL_WINDOW_BYTES) - 1;
    return LLVMBuildAnd(e->b, addresses, constant_of(LLVMTypeOf(addresses), wrap), "");
}

void access_note_misaligned(struct emitter *e, LLVMValueRef bits)
{
    store_at(e, LLVMBuildOr(e->b, load_at(e, e->i32, e->misaligned_bits, 0), bits, ""),
             e->misaligned_bits, 0);
}

void access_note_alignment(const struct jit_access *a, unsigned first_lane)
{
    struct emitter *e = a->e;
    uint32_t low_bits = a->size * a->count - 1,
             unknown_bits = UINT32_MAX << MIN(a->form->alignment, 8);
    if (!((((uint32_t)a->form->offsets[first_lane] + (uint32_t)a->insn->imm) | unknown_bits) &
          low_bits))
        return;
    LLVMValueRef address =
        LLVMBuildIntCast2(e->b, read_lane(e, a->insn->src[0], first_lane), e->i32, false, "");
    address = LLVMBuildAdd(e->b, address, word(e, (uint32_t)a->insn->imm & low_bits), "");
    LLVMValueRef misaligned = LLVMBuildAnd(e->b, address, word(e, low_bits), "");
    if (a->form->groups > 1)
        misaligned = LLVMBuildSelect(e->b, any_active(e, first_lane, a->piece_lanes), misaligned,
                                     word(e, 0), "");
    access_note_misaligned(e, misaligned);
}

LLVMValueRef access_stored_element(const struct jit_access *a, unsigned index)
{
    return LLVMBuildTrunc(a->e->b, read_vector(a->e, a->insn->src[1 + index]),
                          lanes_of(a->element, WARP_SIZE), "");
}

LLVMBasicBlockRef access_begin_path(struct emitter *e, LLVMValueRef condition)
{
    LLVMBasicBlockRef path = new_block(e), otherwise = new_block(e);
    LLVMBuildCondBr(e->b, condition, path, otherwise);
    LLVMPositionBuilderAtEnd(e->b, path);
    return otherwise;
}

void access_end_path(const struct jit_access *a, struct access_paths *paths, LLVMBasicBlockRef next)
{
    for (unsigned i = 0; i < a->insn->dst_count; i++)
        paths->loaded[i][paths->count] = a->loaded[i];
    paths->ends[paths->count++] = LLVMGetInsertBlock(a->e->b);
    LLVMBuildBr(a->e->b, paths->done);
    LLVMPositionBuilderAtEnd(a->e->b, next);
}

void access_join_paths(const struct jit_access *a, struct access_paths *paths)
{
    access_end_path(a, paths, paths->done);
    for (unsigned i = 0; i < a->insn->dst_count; i++) {
        a->loaded[i] = LLVMBuildPhi(a->e->b, LLVMTypeOf(paths->loaded[i][0]), "");
        LLVMAddIncoming(a->loaded[i], paths->loaded[i], paths->ends, paths->count);
    }
}

static bool is_evenly_spaced(const struct jit_access *a)
{
    for (unsigned lane = 0; lane < WARP_SIZE; lane++)
        if (((uint64_t)a->form->offsets[lane] - (uint64_t)a->form->offsets[0]) %
            ((uint64_t)a->size * a->count))
            return false;
    return !a->form->varying;
}

/* When all lanes add to the same address, sums their amounts and makes one atomic add. */
static bool add_to_one_address(const struct jit_access *a)
{
    struct emitter *e = a->e;
    const struct ir_insn *insn = a->insn;
    if (insn->access.atomic != ATOMIC_ADD || insn->dst_count || !affine_is_uniform(a->form))
        return false;
    LLVMValueRef amount = read_vector(e, insn->src[1]);
    amount = LLVMBuildSelect(e->b, mask_to_lanes(e, e->mask), amount,
                             LLVMConstNull(LLVMTypeOf(amount)), "");
    amount = call_intrinsic(e, "llvm.vector.reduce.add", TYPES(LLVMTypeOf(amount)), VALUES(amount));
    access_check_allowed(a);
    LLVMValueRef address = access_address(a, 0);
    access_note_alignment(a, 0);
    if (insn->access.space == SPACE_SHARED)
        store_at(e, LLVMBuildAdd(e->b, load_at(e, a->element, address, 0), amount, ""), address, 0);
    else
        LLVMBuildAtomicRMW(e->b, LLVMAtomicRMWBinOpAdd, address, amount,
                           LLVMAtomicOrderingSequentiallyConsistent, false);
    return true;
}

/* Where the processor keeps accesses in order, only LLVM has to be stopped from moving a volatile
 * access, and a single-thread fence does that without any instruction. */
static void keep_in_order(const struct jit_access *a)
{
    if (a->insn->access.is_volatile)
        LLVMBuildFence(a->e->b, LLVMAtomicOrderingSequentiallyConsistent,
                       ARCH_HAS_TOTAL_STORE_ORDER, "");
}

static struct jit_access describe(struct emitter *e, const struct ir_insn *insn)
{
    return (struct jit_access){
        .e = e,
        .insn = insn,
        .form = plan_form(e->plan, insn->src[0]),
        .stores = insn->op == OP_STORE,
        .size = insn->access.size,
        .count = ir_element_count(insn),
        .element = LLVMIntTypeInContext(e->context, 8U * insn->access.size),
    };
}

/* Without mask registers a mask has to be unpacked, and a masked store is slow microcode on many
 * processors. With them, only lanes that share addresses need a full warp. A scalarised load
 * needs no loop for one. */
bool access_prefers_full_warp(struct emitter *e, const struct ir_insn *insn)
{
    if (insn->op != OP_LOAD && insn->op != OP_STORE)
        return false;
    struct jit_access a = describe(e, insn);
    if (a.form->varying)
        return scatter_prefers_full_warp(&a);
    if (affine_is_uniform(a.form) || !is_evenly_spaced(&a) ||
        (e->target->has_mask_registers && can_coalesce(&a)))
        return false;
    LLVMValueRef mask = e->mask;
    e->mask = word(e, ALL_LANES);
    bool coalesces = can_coalesce(&a);
    e->mask = mask;
    return coalesces || (!a.stores && a.count == 1 && can_scalarise(&a));
}

static bool move(struct jit_access *a)
{
    if (a->insn->access.is_volatile && a->count > 1)
        return false;
    access_check_allowed(a);
    keep_in_order(a);
    bool done = (is_evenly_spaced(a) && (emit_coalesced(a) || emit_scalarised(a))) ||
                emit_gather_scatter(a);
    keep_in_order(a);
    return done;
}

bool emit_access(struct emitter *e, const struct ir_insn *insn)
{
    if (insn->op != OP_LOAD && insn->op != OP_STORE && insn->op != OP_ATOMIC)
        return false;
    LLVMValueRef loaded[4] = {0};
    struct jit_access a = describe(e, insn);
    a.loaded = loaded;
    /* A register that one path reloaded would not be there on the other paths. */
    for (unsigned i = 0; i < insn->src_count; i++)
        read_register(e, insn->src[i]);
    if (!(insn->op == OP_ATOMIC ? add_to_one_address(&a) || add_in_shared_memory(&a) : move(&a)))
        return false;
    for (unsigned i = 0; i < insn->dst_count; i++) {
        LLVMTypeRef type = lanes_of(a.size == 8 ? e->i64 : e->i32, lane_count(loaded[i]));
        write_plain(e, insn->dst[i],
                    LLVMBuildIntCast2(e->b, loaded[i], type, insn->access.is_signed, ""));
    }
    return true;
}
