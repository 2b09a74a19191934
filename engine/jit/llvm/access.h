/* A load, store or atomic that is being emitted as LLVM IR, and the strategies for emitting it.
 * memory.c chooses among them. */
#pragma once

#include "engine/jit/llvm/emitter.h"

struct jit_access {
    struct emitter *e;
    const struct ir_insn *insn;
    const struct affine_form *form; /* of the address */
    bool stores;
    unsigned size, count; /* of the elements */
    LLVMTypeRef element;
    unsigned piece_lanes; /* how many lanes are moved together */
    LLVMValueRef *loaded; /* a strategy leaves each element here, at its width in memory */
};

/* The alternative code paths of one access, and what each of them loaded. */
struct access_paths {
    LLVMBasicBlockRef ends[3], done;
    LLVMValueRef loaded[4][3];
    unsigned count;
};

/* Begins a path that is taken if the condition holds. Returns the block for the other case. */
LLVMBasicBlockRef access_begin_path(struct emitter *e, LLVMValueRef condition);

/* Ends a path, and goes on to emit `next`. */
void access_end_path(const struct jit_access *a, struct access_paths *paths,
                     LLVMBasicBlockRef next);

/* Ends the last path, and merges what all of them loaded. */
void access_join_paths(const struct jit_access *a, struct access_paths *paths);

/* Translates a global address, or a vector of them, into host addresses. Offsets into a shared or
 * local window are returned as they are. */
LLVMValueRef access_translate(const struct jit_access *a, LLVMValueRef addresses);

/* If the launch has a `may_access`, emits a check that faults unless the access is allowed. */
void access_check_allowed(const struct jit_access *a);

/* Returns a pointer to the bytes that one lane accesses. The address must not be varying. */
LLVMValueRef access_address(const struct jit_access *a, unsigned lane);

/* Records misalignment if `bits` is not zero. A misaligned access does the host no harm, so it is
 * recorded without a branch, and reported when the block ends. */
void access_note_misaligned(struct emitter *e, LLVMValueRef bits);

/* Checks the alignment of the `piece_lanes` lanes that begin at `first_lane`. */
void access_note_alignment(const struct jit_access *a, unsigned first_lane);

/* Returns element `index` of the value to store, at its width in memory. */
LLVMValueRef access_stored_element(const struct jit_access *a, unsigned index);

/* Returns every lane's address as an offset from `base`, which is set to a window or to null. */
LLVMValueRef access_offsets(const struct jit_access *a, LLVMValueRef *base);

/* These emit nothing. */
bool can_coalesce(struct jit_access *a);
bool can_scalarise(const struct jit_access *a);
bool scatter_prefers_full_warp(const struct jit_access *a);
bool pattern_needs_full_warp(const struct jit_access *a);

/* The strategies. Each returns false if the addresses do not suit it. */
bool emit_coalesced(struct jit_access *a);
bool emit_scalarised(struct jit_access *a);
bool emit_gather_scatter(const struct jit_access *a);
bool emit_if_patterned(const struct jit_access *a);
bool add_in_shared_memory(const struct jit_access *a);

/* Scalarised accesses: a full warp's at addresses `stride` bytes apart, a load from a vector of
 * global addresses, and an atomic add at a vector of offsets into a window. */
void move_with_stride(const struct jit_access *a, LLVMValueRef start, LLVMValueRef stride);
LLVMValueRef load_lane_by_lane(const struct jit_access *a, LLVMValueRef addresses);
void add_lane_by_lane(const struct jit_access *a, LLVMValueRef window, LLVMValueRef offsets);

static inline void prefetch_bytes(struct emitter *e, LLVMValueRef start, unsigned size)
{
    enum { TO_SECOND_LEVEL = 2 };
    for (unsigned line = 0; line < size; line += CACHE_LINE)
        call_intrinsic(
            e, "llvm.prefetch", TYPES(e->pointer),
            VALUES(byte_offset(e, start, line), word(e, 0), word(e, TO_SECOND_LEVEL), word(e, 1)));
}
