/* Emits gathers and scatters, for addresses that have no affine form. Where it pays, the code first
 * tests at run time whether the addresses are consecutive or close together. */
#include "engine/jit/llvm/access.h"

static LLVMValueRef active_and_nonzero(struct emitter *e, LLVMValueRef vector)
{
    return LLVMBuildAnd(e->b, lanes_to_mask(e, is_nonzero(e, vector)), e->mask, "");
}

static void note_misaligned_offsets(const struct jit_access *a, LLVMValueRef offsets)
{
    LLVMValueRef low_bits =
        LLVMBuildAnd(a->e->b, offsets, constant_of(LLVMTypeOf(offsets), a->size - 1), "");
    access_note_misaligned(a->e, active_and_nonzero(a->e, low_bits));
}

bool add_in_shared_memory(const struct jit_access *a)
{
    if (a->insn->access.atomic != ATOMIC_ADD || a->insn->access.space != SPACE_SHARED)
        return false;
    LLVMValueRef window, offsets = access_offsets(a, &window);
    note_misaligned_offsets(a, offsets);
    add_lane_by_lane(a, window, offsets);
    return true;
}

static LLVMValueRef move_masked(const struct jit_access *a, LLVMValueRef pointer,
                                LLVMValueRef stored)
{
    return masked_access(a->e, lanes_of(a->element, WARP_SIZE), pointer,
                         mask_to_lanes(a->e, a->e->mask), stored);
}

/* Begins a path that is taken unless an active lane has bits set in `objections`. */
static LLVMBasicBlockRef begin_unless(struct emitter *e, LLVMValueRef objections)
{
    return access_begin_path(
        e, LLVMBuildNot(e->b, is_nonzero(e, active_and_nonzero(e, objections)), ""));
}

static LLVMValueRef with_constant(struct emitter *e, LLVMOpcode opcode, LLVMValueRef value,
                                  uint64_t constant)
{
    return LLVMBuildBinOp(e->b, opcode, value, constant_of(LLVMTypeOf(value), constant), "");
}

static void try_consecutive(const struct jit_access *a, struct access_paths *paths,
                            LLVMValueRef base, LLVMValueRef offsets, LLVMValueRef stored)
{
    struct emitter *e = a->e;
    LLVMValueRef starts = LLVMBuildSub(e->b, offsets, ramp(offsets, WARP_SIZE, a->size), "");
    /* Any lane will do to guess the start. The first is the cheapest, and is seldom inactive. */
    LLVMValueRef start = LLVMBuildExtractElement(e->b, starts, word(e, 0), "");
    LLVMBasicBlockRef otherwise =
        begin_unless(e, LLVMBuildXor(e->b, starts, splat(e, start, WARP_SIZE), ""));
    a->loaded[0] = move_masked(a, at_offset(e, base, access_translate(a, start)), stored);
    access_end_path(a, paths, otherwise);
}

/* Extracts each lane's element from the aligned word that holds it. */
static LLVMValueRef from_words(const struct jit_access *a, LLVMValueRef words, LLVMValueRef offsets)
{
    struct emitter *e = a->e;
    if (a->size >= 4)
        return words;
    LLVMValueRef low =
        with_constant(e, LLVMAnd, LLVMBuildTrunc(e->b, offsets, LLVMTypeOf(words), ""), 3);
    return LLVMBuildTrunc(e->b, LLVMBuildLShr(e->b, words, with_constant(e, LLVMShl, low, 3), ""),
                          lanes_of(a->element, WARP_SIZE), "");
}

/* Lanes that read the fields of neighbouring structures stay within a few 128-byte slabs of memory,
 * and permuting those is several times as fast as a gather. A slab is aligned, so it lies in one
 * page, and it is read only if a lane needs it. */
static void try_nearby(const struct jit_access *a, struct access_paths *paths, LLVMValueRef base,
                       LLVMValueRef offsets)
{
    enum { SLAB = WARP_SIZE * 4, SLABS = 4 };
    struct emitter *e = a->e;
    LLVMTypeRef type = lanes_of(e->i32, WARP_SIZE);
    LLVMValueRef start =
        with_constant(e, LLVMAnd, LLVMBuildExtractElement(e->b, offsets, word(e, 0), ""), -SLAB);
    LLVMValueRef distances = LLVMBuildSub(e->b, offsets, splat(e, start, WARP_SIZE), "");
    LLVMBasicBlockRef otherwise =
        begin_unless(e, with_constant(e, LLVMAnd, distances, -SLAB * SLABS));

    distances = LLVMBuildTrunc(e->b, distances, type, "");
    LLVMValueRef indices = with_constant(e, LLVMLShr, distances, 2), words = LLVMConstNull(type);
    start = access_translate(a, start);
    LLVMValueRef slabs = with_constant(e, LLVMAnd, distances, -SLAB);
    for (int64_t slab = 0; slab < SLAB * SLABS; slab += SLAB) {
        LLVMValueRef in_slab = LLVMBuildICmp(e->b, LLVMIntEQ, slabs, constant_of(type, slab), "");
        LLVMValueRef wanted =
            is_nonzero(e, LLVMBuildAnd(e->b, lanes_to_mask(e, in_slab), e->mask, ""));
        LLVMValueRef from = LLVMBuildSelect(
            e->b, wanted, byte_offset(e, at_offset(e, base, start), slab), e->jit_state, "");
        words = LLVMBuildSelect(
            e->b, in_slab, target_permute_lanes(e, load_at(e, type, from, 0), indices), words, "");
    }
    a->loaded[0] = from_words(a, words, distances);
    access_end_path(a, paths, otherwise);
}

/* The general gather or scatter. The processor gathers nothing smaller than 32 bits. */
static LLVMValueRef move_anywhere(const struct jit_access *a, LLVMValueRef base,
                                  LLVMValueRef offsets, LLVMValueRef stored)
{
    struct emitter *e = a->e;
    offsets = access_translate(a, offsets);
    if (a->size >= 4)
        return move_masked(a, at_offset(e, base, offsets), stored);
    struct jit_access wider = *a;
    wider.element = e->i32;
    LLVMValueRef aligned = at_offset(e, base, with_constant(e, LLVMAnd, offsets, -4));
    return from_words(a, move_masked(&wider, aligned, NULL), offsets);
}

/* Addresses that were computed, not read from memory, often turn out to be in order, so the fast
 * paths are tried first. */
static void move_computed(const struct jit_access *a, LLVMValueRef base, LLVMValueRef offsets,
                          LLVMValueRef stored)
{
    struct access_paths paths = {.done = new_block(a->e)};
    try_consecutive(a, &paths, base, offsets, stored);
    if (!a->stores && a->size <= 4 && a->insn->access.space == SPACE_GLOBAL)
        try_nearby(a, &paths, base, offsets);
    a->loaded[0] = move_anywhere(a, base, offsets, stored);
    access_join_paths(a, &paths);
}

/* When each lane walks a short row of its own, as in a sparse matrix, the warp covers a range of
 * memory in an order that the host's prefetchers cannot follow. So each step prefetches a slice of
 * the next range. */
static void prefetch_next_rows(const struct jit_access *a, LLVMValueRef addresses)
{
    enum { SLICES = 8, LINES_IN_SLICE = 4, LONGEST_RANGE = 16 << 10 };
    struct emitter *e = a->e;
    LLVMValueRef first = LLVMBuildExtractElement(e->b, addresses, word(e, 0), ""),
                 last = LLVMBuildExtractElement(e->b, addresses, word(e, WARP_SIZE - 1), ""),
                 length = LLVMBuildSub(e->b, last, first, "");
    LLVMValueRef is_short =
        LLVMBuildICmp(e->b, LLVMIntULT, length, constant_of(e->i64, LONGEST_RANGE), "");
    length = LLVMBuildSelect(e->b, is_short, length, constant_of(e->i64, 0), "");
    LLVMValueRef step = LLVMBuildUDiv(e->b, first, constant_of(e->i64, a->size), ""),
                 slice = LLVMBuildURem(e->b, step, constant_of(e->i64, SLICES), ""),
                 distance = LLVMBuildUDiv(e->b, LLVMBuildMul(e->b, slice, length, ""),
                                          constant_of(e->i64, SLICES), "");
    LLVMValueRef start = LLVMBuildAdd(e->b, LLVMBuildAdd(e->b, last, length, ""), distance, "");
    start = access_translate(a, start);
    prefetch_bytes(e, LLVMBuildIntToPtr(e->b, start, e->pointer, ""), LINES_IN_SLICE * CACHE_LINE);
}

static bool has_computed_addresses(const struct jit_access *a)
{
    return a->form->varying && !a->e->plan->values[a->insn->src[0]].comes_from_memory;
}

static bool has_instruction(const struct jit_access *a)
{
    return a->e->target->has_gather_scatter &&
           (a->size >= 4 || (has_computed_addresses(a) && !a->stores));
}

/* A masked store is slow microcode on many processors that lack mask registers. */
bool scatter_prefers_full_warp(const struct jit_access *a)
{
    return a->count == 1 && has_computed_addresses(a) && !has_instruction(a) &&
           (a->stores || pattern_needs_full_warp(a));
}

bool emit_gather_scatter(const struct jit_access *a)
{
    struct emitter *e = a->e;
    bool is_indirect = e->plan->values[a->insn->src[0]].comes_from_memory &&
                       a->insn->access.space == SPACE_GLOBAL,
         by_hand = is_indirect && !a->stores;
    if (a->count > 1)
        return false;
    if (!has_instruction(a) && !by_hand)
        return has_computed_addresses(a) && emit_if_patterned(a);
    LLVMValueRef base, offsets = access_offsets(a, &base),
                       stored = a->stores ? access_stored_element(a, 0) : NULL;
    note_misaligned_offsets(a, offsets);
    if (is_indirect)
        prefetch_next_rows(a, offsets);
    if (by_hand)
        a->loaded[0] = load_lane_by_lane(a, access_translate(a, offsets));
    else if (has_computed_addresses(a))
        move_computed(a, base, offsets, stored);
    else
        a->loaded[0] = move_anywhere(a, base, offsets, stored);
    return true;
}
