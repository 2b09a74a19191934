/* Emits coalesced loads and stores, for affine addresses that lie close together. The warp is cut
 * into pieces of lanes. Each piece either has a single address, or covers a short segment of memory
 * that one masked vector access can move. */
#include "arch/host.h"
#include "engine/jit/llvm/access.h"

enum {
    MIN_PIECE_LANES = 4, /* four lanes share a line of a tensor core's tile */
    MAX_PIECES = WARP_SIZE / MIN_PIECE_LANES,
    MAX_SPREAD = 4, /* elements in a segment, for each that is wanted */
    MAX_SEGMENT = 4 * WARP_SIZE,
    SMALLEST_REGISTER = 16, /* bytes */
    NO_LANE = MAX_SEGMENT,
};

struct piece {
    unsigned first_lane;
    int64_t start;   /* the lowest offset */
    unsigned length; /* in elements; 0 if all lanes have one address */
    bool overlaps;   /* some lanes share an address */
    /* For each element of the segment; or NO_LANE. */
    unsigned lane_at[MAX_SEGMENT], element_at[MAX_SEGMENT];
};

static unsigned operand_address(const struct jit_access *a, const struct piece *piece,
                                unsigned lane, unsigned element)
{
    return (unsigned)((a->form->offsets[piece->first_lane + lane] - piece->start) / a->size) +
           element;
}

/* Works out a piece's segment. False if its addresses are too far apart, or cannot be masked. */
static bool find_segment(const struct jit_access *a, unsigned first_lane, struct piece *piece)
{
    struct offset_range span = affine_offset_range(a->form, first_lane, a->piece_lanes);
    uint64_t distance = (uint64_t)span.high - (uint64_t)span.low;
    *piece = (struct piece){.first_lane = first_lane, .start = span.low};
    if (!distance)
        return !a->stores || a->piece_lanes == WARP_SIZE;
    if (distance / a->size + a->count >
        MIN(MAX_SPREAD * a->piece_lanes * a->count, (unsigned)MAX_SEGMENT))
        return false;

    /* Use whole vector registers only: when LLVM 19 widens a masked access, it can enable the added
     * lanes. */
    piece->length = MAX(a->piece_lanes, SMALLEST_REGISTER / a->size);
    while (piece->length < distance / a->size + a->count)
        piece->length *= 2;
    for (unsigned place = 0; place < piece->length; place++)
        piece->lane_at[place] = NO_LANE;
    for (unsigned lane = 0; lane < a->piece_lanes; lane++) {
        for (unsigned element = 0; element < a->count; element++) {
            unsigned place = operand_address(a, piece, lane, element);
            piece->overlaps |= piece->lane_at[place] != NO_LANE;
            piece->lane_at[place] = lane;
            piece->element_at[place] = element;
        }
    }
    return !piece->overlaps || (!a->stores && all_active(a->e));
}

static bool cut_into_pieces(struct jit_access *a, struct piece *pieces)
{
    for (a->piece_lanes = affine_group_lanes(a->form); a->piece_lanes >= MIN_PIECE_LANES;
         a->piece_lanes /= 2) {
        bool fits = true;
        for (unsigned i = 0; fits && i < WARP_SIZE / a->piece_lanes; i++)
            fits = find_segment(a, i * a->piece_lanes, &pieces[i]);
        if (fits)
            return true;
    }
    return false;
}

/* How far an access's address has moved since this warp last made it, in the previous thread block
 * or round. */
static LLVMValueRef recent_stride(struct emitter *e, LLVMValueRef address)
{
    size_t slot = e->prefetch_count++ % PREFETCH_HISTORY_SLOTS;
    LLVMValueRef history =
        element_at(e, LLVMArrayType2(e->i64, PREFETCH_HISTORY_SLOTS), e->jit_state, e->warp);
    int64_t offset =
        (int64_t)(offsetof(struct jit_state, last_addresses) + slot * sizeof(uint64_t));
    LLVMValueRef now = LLVMBuildPtrToInt(e->b, address, e->i64, ""),
                 before = load_at(e, e->i64, history, offset);
    store_at(e, now, history, offset);
    return LLVMBuildSub(e->b, now, before, "");
}

/* Prefetches in software, because the host's prefetchers lose track among the many short sequences
 * that a block's rows and a grid's strides make. */
static void prefetch(const struct jit_access *a, const struct piece *piece, LLVMValueRef start,
                     LLVMValueRef stride)
{
    enum { STRIDES_AHEAD = 4 };
    struct emitter *e = a->e;
    LLVMValueRef distance = LLVMBuildMul(e->b, stride, constant_of(e->i64, STRIDES_AHEAD), "");
    prefetch_bytes(e, at_offset(e, start, distance), piece->length * a->size);
}

/* Which elements of the segment belong to active lanes. */
static LLVMValueRef segment_mask(const struct jit_access *a, const struct piece *piece)
{
    unsigned picks[MAX_SEGMENT];
    for (unsigned place = 0; place < piece->length; place++)
        picks[place] = piece->lane_at[place] == NO_LANE ? WARP_SIZE
                                                        : piece->first_lane + piece->lane_at[place];
    return spread_mask(a->e, a->e->mask, picks, piece->length, a->element);
}

static void load_piece(const struct jit_access *a, const struct piece *piece, LLVMValueRef start,
                       LLVMValueRef *elements)
{
    struct emitter *e = a->e;
    if (!piece->length) {
        if (a->piece_lanes < WARP_SIZE && !all_active(e))
            start = LLVMBuildSelect(e->b, any_active(e, piece->first_lane, a->piece_lanes), start,
                                    e->jit_state, "");
        for (unsigned i = 0; i < a->count; i++) {
            elements[i] = load_at(e, a->element, start, (int64_t)i * a->size);
            if (!affine_is_uniform(a->form))
                elements[i] = splat(e, elements[i], a->piece_lanes);
        }
        return;
    }
    LLVMTypeRef type = LLVMVectorType(a->element, piece->length);
    LLVMValueRef segment = masked_access(e, type, start, segment_mask(a, piece), NULL);
    for (unsigned i = 0; i < a->count; i++) {
        unsigned picks[WARP_SIZE];
        for (unsigned lane = 0; lane < a->piece_lanes; lane++)
            picks[lane] = operand_address(a, piece, lane, i);
        elements[i] = shuffle(e, segment, NULL, picks, a->piece_lanes);
    }
}

/* As in the interpreter, the last lane's value is the one that stays. */
static void store_to_one_address(const struct jit_access *a, LLVMValueRef address)
{
    struct emitter *e = a->e;
    LLVMValueRef zeros =
        call_intrinsic(e, "llvm.ctlz", TYPES(e->i32), VALUES(e->mask, constant_of(e->i1, 1)));
    LLVMValueRef last = LLVMBuildSub(e->b, word(e, WARP_SIZE - 1), zeros, "");
    for (unsigned i = 0; i < a->count; i++) {
        ir_value source = a->insn->src[1 + i];
        LLVMValueRef value = affine_is_uniform(plan_form(e->plan, source))
                                 ? read_lane(e, source, 0)
                                 : LLVMBuildExtractElement(e->b, read_vector(e, source), last, "");
        store_at(e, LLVMBuildTrunc(e->b, value, a->element, ""), address, (int64_t)i * a->size);
    }
}

/* Only one host thread uses a window, so it may write back the bytes that no lane stores. A segment
 * that lies in one page with an active lane's address cannot fault by that. */
static void store_by_blending(const struct jit_access *a, const struct piece *piece,
                              LLVMValueRef start, LLVMValueRef segment)
{
    struct emitter *e = a->e;
    LLVMTypeRef type = LLVMTypeOf(segment);
    LLVMValueRef in_page = LLVMBuildAnd(e->b, LLVMBuildPtrToInt(e->b, start, e->i32, ""),
                                        word(e, HOST_PAGE_BYTES - 1), "");
    LLVMValueRef may_fault = LLVMBuildICmp(e->b, LLVMIntUGT, in_page,
                                           word(e, HOST_PAGE_BYTES - piece->length * a->size), "");
    if (a->piece_lanes < WARP_SIZE) {
        LLVMValueRef is_used = any_active(e, piece->first_lane, a->piece_lanes);
        may_fault = LLVMBuildAnd(e->b, may_fault, is_used, "");
        start = LLVMBuildSelect(e->b, is_used, start, workspace_row(e, 0), "");
    }
    LLVMBasicBlockRef masked = new_block(e), done = new_block(e);
    branch_rarely(e, may_fault, masked);
    LLVMValueRef old = load_at(e, type, start, 0);
    LLVMSetVolatile(old, true); /* or LLVM could turn the blend back into a masked store */
    store_at(e, LLVMBuildSelect(e->b, segment_mask(a, piece), segment, old, ""), start, 0);
    LLVMBuildBr(e->b, done);
    LLVMPositionBuilderAtEnd(e->b, masked);
    masked_access(e, type, start, segment_mask(a, piece), segment);
    LLVMBuildBr(e->b, done);
    LLVMPositionBuilderAtEnd(e->b, done);
}

static void store_each_lane(const struct jit_access *a, const struct piece *piece,
                            LLVMValueRef start, LLVMValueRef values)
{
    struct emitter *e = a->e;
    for (unsigned lane = 0; lane < a->piece_lanes; lane++)
        store_at(e, LLVMBuildExtractElement(e->b, values, word(e, piece->first_lane + lane), ""),
                 start, (int64_t)operand_address(a, piece, lane, 0) * a->size);
}

/* Without mask registers, a masked store is slow microcode on many processors. */
static void store_piece(const struct jit_access *a, const struct piece *piece, LLVMValueRef start)
{
    struct emitter *e = a->e;
    LLVMValueRef elements[4];
    for (unsigned i = 0; i < a->count; i++)
        elements[i] = access_stored_element(a, i);
    bool has_gaps = piece->length > a->piece_lanes * a->count,
         avoids_mask = !e->target->has_mask_registers && (has_gaps || !all_active(e)),
         is_in_window = a->insn->access.space != SPACE_GLOBAL;
    if (avoids_mask && !is_in_window && all_active(e) && a->count == 1) {
        store_each_lane(a, piece, start, elements[0]);
        return;
    }
    unsigned picks[MAX_SEGMENT];
    for (unsigned place = 0; place < piece->length; place++) {
        unsigned lane = piece->lane_at[place];
        picks[place] = lane == NO_LANE
                           ? piece->first_lane
                           : piece->element_at[place] * WARP_SIZE + piece->first_lane + lane;
    }
    LLVMValueRef segment =
        shuffle(e, join_lanes(e, elements, a->count), NULL, picks, piece->length);
    if (avoids_mask && is_in_window)
        store_by_blending(a, piece, start, segment);
    else
        masked_access(e, LLVMTypeOf(segment), start, segment_mask(a, piece), segment);
}

static void move_pieces(const struct jit_access *a, const struct piece *pieces)
{
    struct emitter *e = a->e;
    const struct ir_insn *insn = a->insn;
    unsigned piece_count = WARP_SIZE / a->piece_lanes;
    bool is_near_last =
        e->last_address == insn->src[0] && llabs(insn->imm - e->last_offset) < CACHE_LINE;
    if (!is_near_last)
        e->last_offset = insn->imm;
    e->last_address = insn->src[0];

    LLVMValueRef loaded[4][MAX_PIECES], stride = NULL;
    for (unsigned i = 0; i < piece_count; i++) {
        const struct piece *piece = &pieces[i];
        LLVMValueRef start = byte_offset(e, access_address(a, piece->first_lane),
                                         piece->start - a->form->offsets[piece->first_lane]);
        LLVMValueRef elements[4] = {0};
        access_note_alignment(a, piece->first_lane);
        if (insn->access.space == SPACE_GLOBAL && !is_near_last && piece->length &&
            piece_count < MAX_PIECES) {
            stride = stride ?: recent_stride(e, start);
            prefetch(a, piece, start, stride);
        }
        if (!a->stores)
            load_piece(a, piece, start, elements);
        else if (piece->length)
            store_piece(a, piece, start);
        else
            store_to_one_address(a, start);
        for (unsigned k = 0; k < insn->dst_count; k++)
            loaded[k][i] = elements[k];
    }
    for (unsigned k = 0; k < insn->dst_count; k++)
        a->loaded[k] = join_lanes(e, loaded[k], piece_count);
}

static bool find_pieces(struct jit_access *a, struct piece *pieces)
{
    if (!cut_into_pieces(a, pieces))
        return false;
    bool is_dense =
        all_active(a->e) && pieces[0].length == a->piece_lanes * a->count && !pieces[0].overlaps;
    return a->e->target->has_narrow_masked_accesses || a->size >= 4 || !pieces[0].length ||
           is_dense;
}

bool can_coalesce(struct jit_access *a)
{
    struct piece pieces[MAX_PIECES];
    return find_pieces(a, pieces);
}

bool emit_coalesced(struct jit_access *a)
{
    struct piece pieces[MAX_PIECES];
    if (!find_pieces(a, pieces))
        return false;
    move_pieces(a, pieces);
    return true;
}
