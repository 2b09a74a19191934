/* The handlers for loads and stores. Each half of the warp is examined by
 * itself, since blocks 16 threads wide are common: a half's addresses are often consecutive, or all
 * the same. Inactive lanes touch nothing. */
#include <string.h>

#include "arch/host.h"
#include "engine/interp/simd/rows.h"

enum { QUAD = 4, HALF = WARP_SIZE / 2, HALF_LANES = (1 << HALF) - 1 };

/* GCC would unroll such a short loop first, and then not vectorise it. */
#define EACH_IN_HALF(i) INDEPENDENT _Pragma("GCC unroll 1") for (size_t i = 0; (i) < HALF; (i)++)

/* The members are all compile-time constants where the functions below are inlined. */
struct access_kind {
    bool stores, in_window, is_signed;
    unsigned size, count;
};

struct half_warp {
    const void *addresses;
    char *base;
    uint32_t offset, wrap;                  /* for a shared or local access */
    struct address_translation translation; /* for any other */
    void *rows[4];
};

INLINED char *address_at(struct access_kind kind, const struct half_warp *h, size_t i)
{
    if (kind.in_window)
        return h->base + ((((const uint32_t *)h->addresses)[i] + h->offset) & h->wrap);
    return address_translate(h->translation,
                             (uintptr_t)h->base + ((const uint64_t *)h->addresses)[i]);
}

INLINED bool has_stride(struct access_kind kind, const struct half_warp *h, uint32_t stride)
{
    static const _Alignas(64)
        uint32_t word_steps[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    static const _Alignas(64)
        uint64_t long_steps[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    const simd_words *words = h->addresses;
    const simd_longs *longs = h->addresses;
    simd_longs differences = {0};
    for (size_t v = 0; v < (size_t)HALF * (kind.in_window ? 4 : 8) / sizeof differences; v++) {
        if (kind.in_window)
            differences |= (simd_longs)(words[v] ^ (*(const uint32_t *)words +
                                                    ((const simd_words *)word_steps)[v] * stride));
        else
            differences |= longs[v] ^ (*(const uint64_t *)longs +
                                       ((const simd_longs *)long_steps)[v] * stride);
    }
    return simd_is_zero(differences);
}

/* Whether each QUAD lanes have consecutive addresses, as for a line of a tensor core's tile. */
INLINED bool comes_in_quads(struct access_kind kind, const struct half_warp *h)
{
    typedef uint32_t quad_of_words __attribute__((vector_size(QUAD * 4)));
    typedef uint64_t quad_of_longs __attribute__((vector_size(QUAD * 8)));
    const quad_of_words *words = h->addresses;
    const quad_of_longs *longs = h->addresses;
    quad_of_words narrow = {0};
    quad_of_longs wide = {0};
    for (size_t q = 0; q < HALF / QUAD; q++) {
        if (kind.in_window)
            narrow |= words[q] ^ (words[q][0] + (quad_of_words){0, 1, 2, 3} * kind.size);
        else
            wide |= longs[q] ^ (longs[q][0] + (quad_of_longs){0, 1, 2, 3} * kind.size);
    }
    return !(narrow[1] | narrow[2] | narrow[3] | wide[1] | wide[2] | wide[3]);
}

INLINED uint64_t load_element(struct access_kind kind, const char *at)
{
    switch (kind.size) {
    case 1: return kind.is_signed ? (uint32_t) * (const int8_t *)at : *(const uint8_t *)at;
    case 2: return kind.is_signed ? (uint32_t) * (const int16_t *)at : *(const uint16_t *)at;
    case 4: return *(const uint32_t *)at;
    default: return *(const uint64_t *)at;
    }
}

INLINED void store_element(struct access_kind kind, char *at, uint64_t value)
{
    switch (kind.size) {
    case 1: *(uint8_t *)at = (uint8_t)value; break;
    case 2: *(uint16_t *)at = (uint16_t)value; break;
    case 4: *(uint32_t *)at = (uint32_t)value; break;
    default: *(uint64_t *)at = value; break;
    }
}

INLINED void move_lane(struct access_kind kind, const struct half_warp *h, size_t i, char *at)
{
#pragma GCC unroll 4
    for (size_t e = 0; e < kind.count; e++) {
        uint32_t *words = h->rows[e];
        uint64_t *longs = h->rows[e];
        if (kind.stores)
            store_element(kind, at + e * kind.size, kind.size == 8 ? longs[i] : words[i]);
        else if (kind.size == 8)
            longs[i] = load_element(kind, at + e * kind.size);
        else
            words[i] = (uint32_t)load_element(kind, at + e * kind.size);
    }
}

INLINED struct half_warp find_half(const struct warp *warp, const struct step *step,
                                   struct access_kind kind, size_t index)
{
    const char *addresses = operand_row(warp, step, kind.stores ? 0 : kind.count);
    struct half_warp h = {.addresses = addresses + index * HALF * (kind.in_window ? 4 : 8),
                          .base = (char *)step->imm};
    if (kind.in_window) {
        h.base = (char *)warp->block->special[step->window];
        h.wrap = step->window == SPECIAL_SHARED_WINDOW ? SHARED_WINDOW_BYTES - 1
                                                       : LOCAL_WINDOW_BYTES - 1;
        h.offset = (uint32_t)step->imm;
    } else {
        h.translation = address_translation_for(&warp->block->address_map, step->accepted);
    }
#pragma GCC unroll 4
    for (unsigned e = 0; e < kind.count; e++)
        h.rows[e] = (char *)operand_row(warp, step, kind.stores + e) +
                    index * HALF * (kind.size == 8 ? 8 : 4);
    return h;
}

/* Returns false, with nothing loaded, unless each quad is aligned as a whole. */
INLINED bool load_quads(struct access_kind kind, struct half_warp h)
{
    const size_t bytes = (size_t)QUAD * kind.size;
    const char *starts[HALF / QUAD];
    uintptr_t all_bits = 0;
    for (size_t q = 0; q < COUNT_OF(starts); q++) {
        starts[q] = address_at(kind, &h, QUAD * q);
        all_bits |= (uintptr_t)starts[q];
    }
    if (all_bits % bytes)
        return false;
    for (size_t q = 0; q < COUNT_OF(starts); q++)
        memcpy((char *)h.rows[0] + q * bytes, starts[q], bytes);
    return true;
}

/* Moves a half warp whose lanes are all active. False if its addresses follow no pattern. */
INLINED bool move_regular(struct access_kind kind, struct half_warp h)
{
    const size_t bytes = (size_t)kind.size * kind.count;
    char *first = address_at(kind, &h, 0);
    if ((uintptr_t)first % bytes)
        return false;
    if (has_stride(kind, &h, (uint32_t)bytes)) {
        EACH_IN_HALF (i)
            move_lane(kind, &h, i, first + i * bytes);
        return true;
    }
    if (kind.stores)
        return false;
    if (!has_stride(kind, &h, 0))
        return kind.count == 1 && kind.size >= 4 && comes_in_quads(kind, &h) && load_quads(kind, h);
    EACH_IN_HALF (i)
        move_lane(kind, &h, i, first);
    return true;
}

/* False if a lane's address is misaligned. */
INLINED bool move_lanes(struct access_kind kind, struct half_warp h, uint32_t lanes)
{
    EACH_BIT (i, lanes) {
        char *at = address_at(kind, &h, i);
        if (UNLIKELY((uintptr_t)at % ((size_t)kind.size * kind.count)))
            return false;
        move_lane(kind, &h, i, at);
    }
    return true;
}

enum { RUN = 8, RUN_BYTES = RUN * sizeof(uint32_t) };
typedef int32_t run_of_ints __attribute__((vector_size(RUN_BYTES)));
typedef uint64_t half_run_of_longs __attribute__((vector_size(RUN_BYTES)));

/* Loads for a run of lanes whose addresses are close together, as when they are consecutive or all
 * the same, by reading RUN_BYTES and permuting them. The bytes that no lane wants are in the same
 * page as some that one does, so reading them cannot fault. False if the addresses are not so. */
INLINED bool load_nearby(struct access_kind kind, const struct half_warp *h, size_t first,
                         uint32_t lanes)
{
    size_t leader = first + __builtin_ctz(lanes);
    const char *at = address_at(kind, h, leader);
    size_t lead = (leader - first) * kind.size;
    lead += ((uintptr_t)at - lead) % sizeof(uint32_t);
    simd_8_words distances, far = {0};
    if (kind.in_window) {
        const uint32_t *addresses = h->addresses;
        distances =
            *(const simd_8_words *)(addresses + first) - (addresses[leader] - (uint32_t)lead);
    } else {
        const uint64_t *addresses = h->addresses;
        const half_run_of_longs *longs = (const half_run_of_longs *)(addresses + first);
        simd_8_words low = (simd_8_words)(longs[0] - (addresses[leader] - lead)),
                     high = (simd_8_words)(longs[1] - (addresses[leader] - lead));
        distances = __builtin_shufflevector(low, high, 0, 2, 4, 6, 8, 10, 12, 14);
        far = __builtin_shufflevector(low, high, 1, 3, 5, 7, 9, 11, 13, 15);
    }
    simd_8_words active =
        (simd_8_words)((lanes & (simd_8_words){1, 2, 4, 8, 16, 32, 64, 128}) != 0);
    half_run_of_longs objections =
        (half_run_of_longs)(((distances & ~(RUN_BYTES - kind.size)) | far) & active);
    at -= lead;
    if (objections[0] | objections[1] | objections[2] | objections[3] ||
        (uintptr_t)at % HOST_PAGE_BYTES > HOST_PAGE_BYTES - RUN_BYTES)
        return false;

    simd_8_words bytes, words, indices = distances / 4,
                               *row = (simd_8_words *)((uint32_t *)h->rows[0] + first);
    memcpy(&bytes, at, sizeof bytes);
    simd_permute_8(&words, &bytes, &indices);
    if (kind.size < 4) {
        unsigned spare = 32 - 8 * kind.size;
        words <<= spare - (distances & (4 - kind.size)) * 8;
        words = kind.is_signed ? (simd_8_words)((run_of_ints)words >> spare) : words >> spare;
    }
    *row = (words & active) | (*row & ~active);
    return true;
}

/* Returns the lanes that are left when a run's addresses are too far apart. */
INLINED uint32_t load_runs(struct access_kind kind, const struct half_warp *h, uint32_t lanes)
{
    while (lanes) {
        unsigned first = __builtin_ctz(lanes) & -RUN;
        uint32_t in_run = lanes >> first & ((1 << RUN) - 1);
        if (!load_nearby(kind, h, first, in_run))
            break;
        lanes ^= in_run << first;
    }
    return lanes;
}

/* Translates a full warp's global addresses with one test, since none of their distances from the
 * start is greater than the OR of them all. False if that test fails, or a lane is misaligned. */
INLINED bool translate_all(struct access_kind kind, const struct half_warp *low, char **places)
{
    const uint64_t *addresses = low->addresses, base = (uintptr_t)low->base;
    uint64_t all_bits = 0;
    EACH_LANE (i) {
        all_bits |= addresses[i] + (base - low->translation.start);
        places[i] = (char *)((addresses[i] + base) | low->translation.inside);
    }
    return all_bits < low->translation.span &&
           (all_bits | low->translation.start) % ((size_t)kind.size * kind.count) == 0;
}

/* For addresses that follow no pattern. Each lane's elements are moved whole, to or from a
 * buffer in which they are consecutive. A load sets the inactive lanes too. */
INLINED bool move_through_buffer(struct access_kind kind, struct half_warp low,
                                 struct half_warp high, uint32_t lanes)
{
    const size_t bytes = (size_t)kind.size * kind.count;
    static const _Alignas(32) char nothing[32];
    _Alignas(64) char buffer[WARP_SIZE * sizeof nothing], *places[WARP_SIZE];
    if (kind.in_window || lanes != ALL_LANES || !translate_all(kind, &low, places)) {
        uintptr_t all_bits = 0;
        EACH_LANE (i) {
            places[i] = lanes & lane_bits[i] ? address_at(kind, &low, i) : (char *)nothing;
            all_bits |= (uintptr_t)places[i];
        }
        if (all_bits % bytes)
            return false;
    }
    if (!kind.stores)
        _Pragma("GCC unroll 8") for (size_t i = 0; i < WARP_SIZE; i++)
            memcpy(buffer + i * bytes, places[i], bytes);
    EACH_IN_HALF (i)
        move_lane(kind, &low, i, buffer + i * bytes);
    EACH_IN_HALF (i)
        move_lane(kind, &high, i, buffer + (HALF + i) * bytes);
    if (kind.stores)
        EACH_BIT (i, lanes)
            memcpy(places[i], buffer + i * bytes, bytes);
    return true;
}

INLINED const struct step *move(struct warp *warp, const struct step *step, struct access_kind kind)
{
    uint32_t lanes = warp->active;
    begin_warp_access(warp, step, !kind.in_window);
    struct half_warp low = find_half(warp, step, kind, 0), high = find_half(warp, step, kind, 1);
    if ((lanes & HALF_LANES) == HALF_LANES && move_regular(kind, low))
        lanes &= ~(uint32_t)HALF_LANES;
    if (lanes == (uint32_t)HALF_LANES << HALF && move_regular(kind, high))
        return step + 1;
    if (!kind.stores && kind.count == 1 && kind.size <= 4)
        lanes = load_runs(kind, &low, lanes);
    bool moves_whole = (kind.count == 1 ? !kind.stores : kind.size >= 4) && lanes == warp->active &&
                       __builtin_popcount(lanes) >= HALF && (kind.stores || !warp->parked_count);
    if (moves_whole)
        return move_through_buffer(kind, low, high, lanes) ? step + 1 : run_misaligned(warp, step);
    return move_lanes(kind, low, lanes) ? step + 1 : run_misaligned(warp, step);
}

/* KIND(name, stores, is_signed, size) */
#define ELEMENT_KINDS(KIND, ...)                 \
    KIND(load_u8, false, false, 1, __VA_ARGS__)  \
    KIND(load_s8, false, true, 1, __VA_ARGS__)   \
    KIND(load_u16, false, false, 2, __VA_ARGS__) \
    KIND(load_s16, false, true, 2, __VA_ARGS__)  \
    KIND(load_32, false, false, 4, __VA_ARGS__)  \
    KIND(load_64, false, false, 8, __VA_ARGS__)  \
    KIND(store_8, true, false, 1, __VA_ARGS__)   \
    KIND(store_16, true, false, 2, __VA_ARGS__)  \
    KIND(store_32, true, false, 4, __VA_ARGS__)  \
    KIND(store_64, true, false, 8, __VA_ARGS__)

/* KIND(..., count, in_window) */
#define ALL_KINDS(KIND)       \
    ELEMENT_KINDS(KIND, 1, 0) \
    ELEMENT_KINDS(KIND, 2, 0) \
    ELEMENT_KINDS(KIND, 4, 0) \
    ELEMENT_KINDS(KIND, 1, 1) \
    ELEMENT_KINDS(KIND, 2, 1) \
    ELEMENT_KINDS(KIND, 4, 1)

#define DEFINE(name, stores, is_signed, size, count, in_window)                                   \
    static const struct step *name##_x##count##_##in_window(struct warp *warp,                    \
                                                            const struct step *step)              \
    {                                                                                             \
        return move(warp, step, (struct access_kind){stores, in_window, is_signed, size, count}); \
    }
ALL_KINDS(DEFINE)

handler *IN_THIS_SET(memory)(const struct ir_insn *insn)
{
    static handler *const handlers[2][2][2][4][3] = {
#define LIST(name, stores, is_signed, size, count, in_window)          \
    [stores][in_window][is_signed][__builtin_ctz(size)][(count) / 2] = \
        name##_x##count##_##in_window,
        ALL_KINDS(LIST)};
    if (insn->op != OP_LOAD && insn->op != OP_STORE)
        return NULL;
    const struct ir_access *access = &insn->access;
    return handlers[insn->op == OP_STORE][access->space != SPACE_GLOBAL][access->is_signed]
                   [__builtin_ctz(access->size)][ir_element_count(insn) / 2];
}
