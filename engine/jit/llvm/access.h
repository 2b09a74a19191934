/* What the ways of emitting a load or a store share. */
#pragma once

#include "engine/jit/llvm/emitter.h"

struct access {
    struct emitter *e;
    const struct ir_insn *insn;
    const struct form *form; /* of the address */
    bool stores;
    unsigned size, count; /* of the elements */
    LLVMTypeRef element;
    unsigned piece_lanes; /* how many are moved together */
};

/* Where the bytes are, for one address or a vector. Offsets into a window stay as they are. */
LLVMValueRef access_translate(const struct access *a, LLVMValueRef addresses);

/* In code for launches that have a `may_access`, faults unless that agrees. */
void access_check_reach(const struct access *a);

/* Where the bytes of one lane of a pattern are. */
LLVMValueRef access_address(const struct access *a, unsigned lane);

/* Misalignment does the host no harm, so it is only noted, without a branch. */
void access_note_stray(struct emitter *e, LLVMValueRef bits);

/* For the `piece_lanes` lanes of a pattern that begin at `first_lane`. */
void access_note_alignment(const struct access *a, unsigned first_lane);

/* Element `index` as it is in memory. */
LLVMValueRef access_stored_element(const struct access *a, unsigned index);
void access_write_element(const struct access *a, unsigned index, LLVMValueRef value);

/* Each is false if the addresses do not suit it. */
bool move_stretches(struct access *a);
bool move_lane_by_lane(struct access *a);
bool move_scattered(const struct access *a);
bool add_in_shared_memory(const struct access *a);

/* For a vector of global addresses, and for one of offsets into a window. */
LLVMValueRef load_lane_by_lane(const struct access *a, LLVMValueRef addresses);
void add_lane_by_lane(const struct access *a, LLVMValueRef window, LLVMValueRef offsets);

enum { CACHE_LINE = 64 };

static inline void prefetch_bytes(struct emitter *e, LLVMValueRef start, unsigned size)
{
    enum { TO_SECOND_LEVEL = 2 };
    for (unsigned line = 0; line < size; line += CACHE_LINE)
        call_intrinsic(
            e, "llvm.prefetch", TYPES(e->pointer),
            VALUES(byte_offset(e, start, line), word(e, 0), word(e, TO_SECOND_LEVEL), word(e, 1)));
}
