/* The handlers for atomics and for volatile vector accesses. Shared memory needs no locked
 * instruction, because one host thread runs the whole block. */
#include <string.h>

#include "arch/atomic.h"
#include "engine/interp/handlers.h"
#include "engine/interp/replay.h"
#include "engine/ir/semantics.h"

static const void *begin_access(struct warp *warp, const struct step *step)
{
    begin_warp_access(warp, step, step->insn->access.space == SPACE_GLOBAL);
    check_alignment(warp, step);
    return operand_row(warp, step, step->insn->dst_count);
}

static char *lane_bytes(const struct thread_block *block, const struct ir_insn *insn,
                        const void *addresses, unsigned lane)
{
    char *bytes = lane_pointer(block, insn, addresses, lane);
    return UNLIKELY(block->replay) ? replay_redirect(block, bytes, access_writes(insn)) : bytes;
}

static uint64_t combine_halves(struct ir_access access, uint64_t old, uint64_t operand)
{
    static const enum ir_op ops[] = {
        [ATOMIC_ADD_FLOAT] = OP_FADD, [ATOMIC_MIN_FLOAT] = OP_FMIN, [ATOMIC_MAX_FLOAT] = OP_FMAX};
    uint64_t wide[] = {old, operand};
    for (int i = 0; i < 2; i++)
        wide[i] = access.is_bfloat ? (U32)wide[i] << 16 : AS(U32, f32_from_f16((U32)wide[i]));
    F32 result = AS(F32, (U32)ir_evaluate(ops[access.atomic], false, wide));
    return access.is_bfloat ? bf16_from_f32(result) : f16_from_f32(result);
}

static F32 flushed(F32 value, bool flushes)
{
    return flushes && __builtin_fabsf(value) < FLT_MIN ? __builtin_copysignf(0, value) : value;
}

/* On a GPU, adding singles in global memory flushes subnormals, and in shared memory does not. */
static uint64_t combine_floats(struct ir_access access, bool is_shared, uint64_t old,
                               uint64_t operand)
{
    if (access.size == 2)
        return combine_halves(access, old, operand);
    if (access.size == 8)
        return AS(U64, quiet_if_nan(AS(F64, old), AS(F64, old) + AS(F64, operand)));
    F32 sum = flushed(AS(F32, (U32)old), !is_shared) + flushed(AS(F32, (U32)operand), !is_shared);
    return sum != sum ? CANONICAL_NAN_32 : AS(U32, flushed(sum, !is_shared));
}

static uint64_t combine(struct ir_access access, bool is_shared, uint64_t old, uint64_t operand,
                        uint64_t replacement)
{
    unsigned spare = 64 - 8 * access.size;
    bool less_signed = (int64_t)(old << spare) < (int64_t)(operand << spare);
    switch (access.atomic) {
    case ATOMIC_ADD: return old + operand;
    case ATOMIC_AND: return old & operand;
    case ATOMIC_OR: return old | operand;
    case ATOMIC_XOR: return old ^ operand;
    case ATOMIC_INC: return old >= operand ? 0 : old + 1;
    case ATOMIC_DEC: return old == 0 || old > operand ? operand : old - 1;
    case ATOMIC_MIN_U: return MIN(old, operand);
    case ATOMIC_MAX_U: return MAX(old, operand);
    case ATOMIC_MIN_S: return less_signed ? old : operand;
    case ATOMIC_MAX_S: return less_signed ? operand : old;
    case ATOMIC_EXCHANGE: return operand;
    case ATOMIC_COMPARE_SWAP: return old << spare == operand << spare ? replacement : old;
    default: return combine_floats(access, is_shared, old, operand);
    }
}

static uint64_t load_sized(const void *address, unsigned size)
{
    switch (size) {
    case 1: return __atomic_load_n((const uint8_t *)address, __ATOMIC_ACQUIRE);
    case 2: return __atomic_load_n((const uint16_t *)address, __ATOMIC_ACQUIRE);
    case 4: return __atomic_load_n((const uint32_t *)address, __ATOMIC_ACQUIRE);
    default: return __atomic_load_n((const uint64_t *)address, __ATOMIC_ACQUIRE);
    }
}

static void store_sized(void *address, unsigned size, uint64_t value)
{
    switch (size) {
    case 1: __atomic_store_n((uint8_t *)address, (uint8_t)value, __ATOMIC_RELEASE); break;
    case 2: __atomic_store_n((uint16_t *)address, (uint16_t)value, __ATOMIC_RELEASE); break;
    case 4: __atomic_store_n((uint32_t *)address, (uint32_t)value, __ATOMIC_RELEASE); break;
    default: __atomic_store_n((uint64_t *)address, value, __ATOMIC_RELEASE); break;
    }
}

static bool replace_sized(void *address, unsigned size, uint64_t expected, uint64_t value)
{
    switch (size) {
    case 2: return __sync_bool_compare_and_swap((uint16_t *)address, expected, value);
    case 4: return __sync_bool_compare_and_swap((uint32_t *)address, expected, value);
    default: return __sync_bool_compare_and_swap((uint64_t *)address, expected, value);
    }
}

void atomic_update(struct ir_access access, void *element, uint64_t operand)
{
    uint64_t old;
    do
        old = load_sized(element, access.size);
    while (!replace_sized(element, access.size, old,
                          combine(access, access.keeps_subnormals, old, operand, 0)));
}

/* Starting at the first of `lanes`, the consecutive lanes that have the same address. */
static uint32_t run_of_lanes(const void *addresses, bool wide, uint32_t lanes)
{
    uint32_t run = 0;
    EACH_BIT (lane, lanes) {
        if (lane_get(addresses, wide, lane) != lane_get(addresses, wide, __builtin_ctz(lanes)))
            break;
        run |= 1U << lane;
    }
    return run;
}

ARCH_16_BYTE_ATOMICS __attribute__((noinline)) static void
swap_pair(struct warp *warp, const struct step *step, unsigned lane, unsigned __int128 *address)
{
    const struct ir_insn *insn = step->insn;
    unsigned __int128 values[2] = {0, 0}, old = 0, seen;
    for (unsigned i = 1; i < insn->src_count; i++)
        values[(i - 1) / 2] |=
            (unsigned __int128)lane_get(operand_row(warp, step, 2 + i), true, lane)
            << 64 * ((i - 1) % 2);
    if (insn->access.atomic == ATOMIC_COMPARE_SWAP)
        old = __sync_val_compare_and_swap(address, values[0], values[1]);
    else
        while ((seen = __sync_val_compare_and_swap(address, old, values[0])) != old)
            old = seen;
    for (unsigned i = 0; i < 2; i++)
        lane_set(operand_row(warp, step, i), true, lane, (uint64_t)(old >> 64 * i));
}

const struct step *run_atomic(struct warp *warp, const struct step *step)
{
    const struct ir_insn *insn = step->insn;
    const struct ir_access access = insn->access;
    const void *addresses = begin_access(warp, step);
    const void *operands = operand_row(warp, step, insn->dst_count + 1);
    const void *replacements = operand_row(warp, step, insn->dst_count + insn->src_count - 1);
    bool wide = access.size == 8;

    for (uint32_t rest = warp->active, lanes; rest; rest &= ~lanes) {
        char *address = lane_bytes(warp->block, insn, addresses, __builtin_ctz(rest));
        bool is_shared =
            (uintptr_t)address - warp->block->special[SPECIAL_SHARED_WINDOW] < SHARED_WINDOW_BYTES;
        lanes = run_of_lanes(addresses, access.space == SPACE_GLOBAL, rest);
        if (insn->dst_count == 2) {
            EACH_BIT (lane, lanes)
                swap_pair(warp, step, lane, (unsigned __int128 *)address);
            continue;
        }
        /* All the lanes of the run take effect in one compare-and-swap. */
        uint64_t first, value;
        do {
            value = first = load_sized(address, access.size);
            EACH_BIT (lane, lanes) {
                if (insn->dst_count)
                    lane_set(operand_row(warp, step, 0), wide, lane, value);
                value = combine(access, is_shared, value, lane_get(operands, wide, lane),
                                lane_get(replacements, wide, lane));
                value &= UINT64_MAX >> (64 - 8 * access.size);
            }
        } while (!is_shared && !replace_sized(address, access.size, first, value));
        if (is_shared)
            store_sized(address, access.size, value);
    }
    return step + 1;
}

/* Copies up to 16 aligned bytes atomically, and more than that in atomic units of 16. */
static void copy_whole(void *to, const void *from, unsigned size)
{
    if (size < 16)
        store_sized(to, size, load_sized(from, size));
    else
        arch_copy_16_byte_units(to, from, size / 16);
}

/* Moves each lane's elements as one unit. This is for a volatile vector, in which CUB publishes a
 * flag together with its value, and for every access of a replay. */
const struct step *run_whole_access(struct warp *warp, const struct step *step)
{
    const struct ir_insn *insn = step->insn;
    const void *addresses = begin_access(warp, step);
    size_t size = insn->access.size, count = ir_element_count(insn);
    EACH_BIT (lane, warp->active) {
        char *address = lane_bytes(warp->block, insn, addresses, lane);
        _Alignas(16) char bytes[32];
        if (insn->op == OP_LOAD)
            copy_whole(bytes, address, (unsigned)(size * count));
        for (unsigned i = 0; i < count; i++) {
            void *row = operand_row(warp, step, i + (insn->op == OP_STORE));
            uint64_t value = insn->op == OP_STORE ? lane_get(row, size == 8, lane) : 0;
            if (insn->op == OP_STORE) {
                memcpy(bytes + i * size, &value, size);
            } else {
                memcpy(&value, bytes + i * size, size);
                lane_set(row, size == 8, lane, extend_element(value, insn->access));
            }
        }
        if (insn->op == OP_STORE)
            copy_whole(address, bytes, (unsigned)(size * count));
    }
    return step + 1;
}
