/* The handlers for asynchronous copies, which finish at once, and for the mbarriers that track
 * them. */
#include <inttypes.h>
#include <stdio.h>

#include "engine/interp/handlers.h"
#include "engine/ir/mbarrier.h"

enum { COMMONEST = 16 }; /* bytes in a lane's copy */

/* Does the first lanes for as long as they copy a whole, aligned unit. Returns the others. */
static uint32_t copy_whole_units(struct warp *warp, const struct step *step)
{
    const uint64_t *targets = operand_row(warp, step, 0), *sources = operand_row(warp, step, 1);
    const uint32_t *sizes = operand_row(warp, step, 2), *source_sizes = operand_row(warp, step, 3);
    const struct address_translation by =
        address_translation_for(&warp->block->address_map, spaces_accepted_by(step->insn));
    uint32_t lanes = warp->active;
    warp->accessing = step;
    for (; lanes; lanes &= lanes - 1) {
        unsigned lane = __builtin_ctz(lanes);
        if (sizes[lane] != COMMONEST || source_sizes[lane] < COMMONEST ||
            (targets[lane] | sources[lane]) % COMMONEST)
            break;
        warp->accessing_lane = lane;
        __atomic_signal_fence(__ATOMIC_SEQ_CST);
        memmove(address_translate(by, targets[lane]), address_translate(by, sources[lane]),
                COMMONEST);
    }
    return lanes;
}

const struct step *run_copy(struct warp *warp, const struct step *step)
{
    char *const *targets = operand_row(warp, step, 0), *const *sources = operand_row(warp, step, 1);
    const uint32_t *sizes = operand_row(warp, step, 2), *source_sizes = operand_row(warp, step, 3);
    const unsigned alignment = (unsigned)step->insn->imm;
    bool is_checked = warp->block->address_map.may_access;
    EACH_BIT (lane, is_checked ? warp->active : copy_whole_units(warp, step)) {
        uint32_t size = sizes[lane], copied = MIN(source_sizes[lane], size);
        char *to = translate_lane_pointer(warp, step, lane, targets[lane], alignment);
        const char *from =
            copied ? translate_lane_pointer(warp, step, lane, sources[lane], alignment) : to;
        if (size & (alignment - 1))
            warp_fault(warp, step, lane, FAULT_ILLEGAL_INSTRUCTION, 0);
        memmove(to, from, copied);
        memset(to + copied, 0, size - copied);
    }
    return step + 1;
}

/* No lock is needed: one host thread runs all the blocks that can reach the barrier.
 *
 * A warp that completes a phase yields. Copies and products take no time here, so it could
 * otherwise complete the next phase too before the warps that wait have seen this one. */
const struct step *run_mbarrier(struct warp *warp, const struct step *step)
{
    uint64_t *states = operand_row(warp, step, 0);
    void *const *addresses = operand_row(warp, step, 1);
    const uint32_t *arrivals = operand_row(warp, step, 2), *drops = operand_row(warp, step, 3),
                   *bytes = operand_row(warp, step, 4);
    const struct step *next = step + 1;
    EACH_BIT (lane, warp->active) {
        union mbarrier *barrier =
            translate_lane_pointer(warp, step, lane, addresses[lane], sizeof *barrier);
        union mbarrier state = *barrier;
        states[lane] = state.bits;
        state.bytes += bytes[lane];
        state.expected -= drops[lane];
        state.pending -= arrivals[lane];
        if (!state.pending && !state.bytes) {
            next = NULL;
            state.phase ^= 1;
            state.pending = state.expected;
        }
        *barrier = state;
    }
    warp->block->has_signalled = true;
    warp->yielded_at = next ? NULL : step + 1;
    return next;
}

const struct step *describe_mbarrier_wait(const struct warp *warp,
                                          char text[static MBARRIER_TEXT_BYTES])
{
    uint64_t offset = (uintptr_t)warp->last_polled - warp->block->special[SPECIAL_SHARED_WINDOW];
    bool spins = warp->block->started & warp->block->runnable & 1U << warp->index;
    if (!spins || !warp->accessing || !warp->accessing->insn->access.tests_mbarrier ||
        offset >= SHARED_WINDOW_BYTES)
        return NULL;
    union mbarrier state = *(const union mbarrier *)warp->last_polled;
    int bytes = (int32_t)((uint32_t)state.bytes << (32 - MBARRIER_BYTES_BITS)) >>
                (32 - MBARRIER_BYTES_BITS);
    int length = snprintf(text, MBARRIER_TEXT_BYTES,
                          "waiting at the mbarrier at shared address 0x%" PRIx64
                          ", whose phase of parity %u has had %d of %u arrivals",
                          offset, (unsigned)state.phase, (int)state.expected - (int)state.pending,
                          (unsigned)state.expected);
    if (bytes)
        snprintf(text + length, MBARRIER_TEXT_BYTES - (size_t)length,
                 " and %d bytes %s than it expects", abs(bytes), bytes > 0 ? "fewer" : "more");
    return warp->accessing;
}
