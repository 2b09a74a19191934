/* The interpreter's instruction handlers, the function that picks one for a step, and helpers for
 * handlers that access memory. Those in simd/ are built once for each SIMD instruction set. */
#pragma once

#include "arch/simd.h"
#include "engine/interp/block.h"

/* Sets `run`, and `inner` where needed, for a step's instruction. */
void choose_handler(struct step *step);

/* Wraps a step's handler in a check of --kernel-timeout. */
void check_timeout_at(struct step *step);

/* Returns a handler for the instruction, or NULL if the instruction belongs to another family. */
typedef handler *handler_source(const struct ir_insn *insn);

#define DECLARE_SOURCES(enumerator, set)                                                        \
    handler_source set##_arithmetic, set##_memory, set##_atomic_add, set##_lanes, set##_matrix, \
        set##_sample, set##_wgmma, set##_tcgen05;
EACH_SIMD_SET(DECLARE_SOURCES)
#undef DECLARE_SOURCES

handler run_jump, run_exit, run_call, run_return, run_barrier, run_collective;
handler run_atomic, run_whole_access;
handler run_copy, run_tensor_copy, run_tmem_manage, run_mbarrier, run_cluster_arrive,
    run_cluster_test;
handler run_texture_level, run_texture_query, run_surface, run_store_texel;
handler run_printf, run_assert, run_malloc, run_free, run_clock, run_sleep, run_external;

/* The value of an OP_PARAM, OP_SYMBOL or OP_SPECIAL that is the same in all lanes. */
uint64_t stable_value(const struct thread_block *block, const struct ir_insn *insn);

/* If the warp is waiting at an mbarrier, returns the step that tests it, and describes what the
 * barrier lacks. Otherwise returns NULL. */
enum { MBARRIER_TEXT_BYTES = 160 };
const struct step *describe_mbarrier_wait(const struct warp *warp,
                                          char text[static MBARRIER_TEXT_BYTES]);

/* Applies an atomic operation to one element of global memory, at its host address. */
void atomic_update(struct ir_access access, void *element, uint64_t operand);

/* Called after a volatile load or an atomic, so that a loop that keeps reading the same value soon
 * yields. */
void note_polled_value(struct warp *warp, const struct step *step);

/* Faults if an active lane's address is not a multiple of the access's size. */
void check_alignment(struct warp *warp, const struct step *step);
handler run_misaligned; /* for when some lane is known to be misaligned */

/* Called by an OP_INDIRECT operation before it uses a pointer for one lane. Checks the alignment,
 * and records the lane in case the access faults. */
static inline void *begin_lane_access(struct warp *warp, const struct step *step, unsigned lane,
                                      void *pointer, size_t alignment)
{
    if (UNLIKELY((uintptr_t)pointer & (alignment - 1)))
        warp_fault(warp, step, lane, FAULT_MISALIGNED_ADDRESS, (uintptr_t)pointer);
    warp->accessing = step;
    warp->accessing_lane = lane;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    return pointer;
}

/* Does begin_lane_access() for a generic address, and returns the host address of its bytes. */
static inline void *translate_lane_pointer(struct warp *warp, const struct step *step,
                                           unsigned lane, void *pointer, size_t alignment)
{
    const struct address_map *map = &warp->block->address_map;
    uint64_t address = (uintptr_t)begin_lane_access(warp, step, lane, pointer, alignment);
    if (UNLIKELY(map->may_access))
        address_check(warp, step, lane, address, false);
    if (step->insn->op == OP_MBARRIER &&
        interval_has(zone_interval(ZONE_GLOBAL), (uintptr_t)backing_of(address)))
        warp_fault(warp, step, lane, FAULT_WRONG_SPACE, address);
    return address_translate(address_translation_for(map, spaces_accepted_by(step->insn)), address);
}

/* Identifies a lane to code that dereferences its pointers but knows nothing of warps. */
struct lane_context {
    struct warp *warp;
    const struct step *step;
    unsigned lane;
};

/* Translates one of the lane's addresses for the host. Null stays null. */
static inline char *translate_or_null(const struct lane_context *lane_context, uint64_t address)
{
    return address ? translate_lane_pointer(lane_context->warp, lane_context->step,
                                            lane_context->lane, (void *)address, 1)
                   : NULL;
}

/* Called by a load, a store or an atomic before it touches memory. */
static inline void begin_warp_access(struct warp *warp, const struct step *step, bool is_global)
{
    if (is_global && UNLIKELY(warp->block->address_map.may_access))
        address_check_step(warp, step);
    warp->accessing = step;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

/* These have handlers of their own, in simd/atomic_add.c. */
static inline bool is_common_atomic_add(const struct ir_insn *insn)
{
    const struct ir_access *access = &insn->access;
    return insn->op == OP_ATOMIC && access->size >= 4 && access->space != SPACE_LOCAL &&
           (access->atomic == ATOMIC_ADD || access->atomic == ATOMIC_ADD_FLOAT);
}

/* Sign-extends or zero-extends the element in the low bytes of `bits`. */
static inline uint64_t extend_element(uint64_t bits, struct ir_access access)
{
    unsigned spare = 64 - 8 * access.size;
    return access.is_signed ? (uint64_t)((int64_t)(bits << spare) >> spare)
                            : bits << spare >> spare;
}
