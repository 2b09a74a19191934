/* The handlers for atomic additions of 32 and 64 bits, which are the commonest atomics by far. */
#include <float.h>

#include "arch/atomic.h"
#include "engine/interp/simd/rows.h"
#include "engine/ir/semantics.h"

/* The members are all compile-time constants where the functions below are inlined. */
struct addition {
    bool is_shared, is_float, wide, returns;
};

/* Fills in every lane's host address, or faults if an active lane's is misaligned. */
INLINED void find_targets(struct warp *warp, const struct step *step, struct addition kind,
                          char **restrict targets)
{
    const void *addresses = operand_row(warp, step, kind.returns);
    uint64_t offset = (uint64_t)step->imm, all_bits = 0;
    begin_warp_access(warp, step, !kind.is_shared);
    if (kind.is_shared) {
        char *window = (char *)warp->block->special[SPECIAL_SHARED_WINDOW];
        EACH_LANE (i)
            targets[i] = window + (((const U32 *)addresses)[i] + (U32)offset) % SHARED_WINDOW_BYTES;
    } else {
        struct address_translation by =
            address_translation_for(&warp->block->address_map, step->accepted);
        EACH_LANE (i)
            targets[i] = address_translate(by, ((const U64 *)addresses)[i] + offset);
    }
    EACH_LANE (i)
        all_bits |= (uintptr_t)targets[i];
    if (all_bits % (kind.wide ? 8 : 4))
        check_alignment(warp, step);
}

INLINED bool is_subnormal(U32 bits)
{
    return (bits << 1) - 1 < (1U << 24) - 1;
}

/* Returns false for a sum that involves a subnormal single or a NaN, which have rules of their
 * own. */
INLINED bool find_sum(struct addition kind, U64 old, U64 amount, U64 *sum)
{
    if (!kind.is_float) {
        *sum = old + amount;
        return true;
    }
    if (kind.wide) {
        F64 value = AS(F64, old) + AS(F64, amount);
        *sum = AS(U64, value);
        return value == value;
    }
    F32 value = AS(F32, (U32)old) + AS(F32, (U32)amount);
    *sum = AS(U32, value);
    return value == value && !(is_subnormal(old) | is_subnormal(amount) | is_subnormal(*sum));
}

/* Returns false, having changed nothing, if the general handler must do it. */
INLINED bool add_for_lane(struct addition kind, char *target, U64 amount, U64 *old)
{
    U64 *longs = (U64 *)target, sum;
    U32 *words = (U32 *)target;
    if (!kind.is_shared && !kind.is_float) {
        *old = kind.wide ? __atomic_fetch_add(longs, amount, __ATOMIC_SEQ_CST)
                         : __atomic_fetch_add(words, (U32)amount, __ATOMIC_SEQ_CST);
        return true;
    }
    do {
        *old = kind.wide ? __atomic_load_n(longs, __ATOMIC_RELAXED)
                         : __atomic_load_n(words, __ATOMIC_RELAXED);
        if (UNLIKELY(!find_sum(kind, *old, amount, &sum)))
            return false;
    } while (!kind.is_shared && !(kind.wide ? __sync_bool_compare_and_swap(longs, *old, sum)
                                            : __sync_bool_compare_and_swap(words, *old, sum)));
    if (kind.is_shared)
        lane_set(target, kind.wide, 0, sum);
    return true;
}

static const struct step *finish_generally(struct warp *warp, const struct step *step,
                                           uint32_t lanes)
{
    uint32_t active = warp->active;
    warp->active = lanes;
    run_atomic(warp, step);
    warp->active = active;
    return step + 1;
}

INLINED const struct step *add(struct warp *warp, const struct step *step, struct addition kind)
{
    _Alignas(64) char *targets[WARP_SIZE];
    find_targets(warp, step, kind, targets);
    const void *amounts = operand_row(warp, step, kind.returns + 1);
    void *results = operand_row(warp, step, 0);
    uint32_t lanes = warp->active;
    if (!kind.is_shared) {
        /* The general handler makes one locked instruction serve neighbours with one address. */
        if (lanes & 1 && lanes & 2 && targets[0] == targets[1])
            return run_atomic(warp, step);
        /* Locked instructions wait for their lines one by one, and other workers often hold them.
         */
        EACH_BIT (i, lanes)
            arch_prefetch_for_writing(targets[i]);
    }
    for (U64 old; lanes; lanes &= lanes - 1) {
        unsigned i = __builtin_ctz(lanes);
        if (!add_for_lane(kind, targets[i], lane_get(amounts, kind.wide, i), &old))
            return finish_generally(warp, step, lanes);
        if (kind.returns)
            lane_set(results, kind.wide, i, old);
    }
    return step + 1;
}

/* KIND(is_shared, is_float, wide, returns) */
#define WITH_SIZES(KIND, is_shared, is_float) \
    KIND(is_shared, is_float, 0, 0)           \
    KIND(is_shared, is_float, 0, 1)           \
    KIND(is_shared, is_float, 1, 0)           \
    KIND(is_shared, is_float, 1, 1)
#define ALL_KINDS(KIND)    \
    WITH_SIZES(KIND, 0, 0) \
    WITH_SIZES(KIND, 0, 1) \
    WITH_SIZES(KIND, 1, 0) \
    WITH_SIZES(KIND, 1, 1)

#define DEFINE(is_shared, is_float, wide, returns)                                              \
    static const struct step *add_##is_shared##is_float##wide##returns(struct warp *warp,       \
                                                                       const struct step *step) \
    {                                                                                           \
        return add(warp, step, (struct addition){is_shared, is_float, wide, returns});          \
    }
ALL_KINDS(DEFINE)

handler *IN_THIS_SET(atomic_add)(const struct ir_insn *insn)
{
    static handler *const handlers[2][2][2][2] = {
#define LIST(is_shared, is_float, wide, returns) \
    [is_shared][is_float][wide][returns] = add_##is_shared##is_float##wide##returns,
        ALL_KINDS(LIST)};
    const struct ir_access *access = &insn->access;
    return is_common_atomic_add(insn)
               ? handlers[access->space == SPACE_SHARED][access->atomic == ATOMIC_ADD_FLOAT]
                         [access->size == 8][insn->dst_count]
               : NULL;
}
