/* Tracks which bytes have been written, for --check=init. Reading an unwritten byte is common and
 * harmless, as when a whole tile is loaded and only part of it used. So such a load only taints its
 * result, and taint.c reports it if the value comes to matter. */
#include "engine/check/checker.h"

void region_begin_unwritten(struct region *region)
{
    region->written = 0;
    region->init_shadow_bytes = region->size;
    region->init_shadow = shadow_allocate(region->size);
}

static inline bool all_written(const uint8_t *init_shadow, size_t size)
{
    uint64_t word;
    size_t i = 0;
    for (; i + sizeof word <= size; i += sizeof word)
        if (memcpy(&word, init_shadow + i, sizeof word), word != UINT64_MAX)
            return false;
    uint32_t half;
    if (size - i == sizeof half)
        return memcpy(&half, init_shadow + i, sizeof half), half == UINT32_MAX;
    for (; i < size; i++)
        if (init_shadow[i] != MARK_WRITTEN)
            return false;
    return true;
}

void region_extend_written(struct region *region)
{
    enum { CHUNK_BYTES = 64 };
    size_t written = region->written, size = region->size;
    if (!region->init_shadow || written >= size)
        return;
    while (written < size &&
           all_written(region->init_shadow + written, MIN(size - written, CHUNK_BYTES)))
        written += MIN(size - written, CHUNK_BYTES);
    if (written > region->written)
        region->written = written;
}

void region_mark_written(struct region *region, size_t offset, size_t size)
{
    if (!region->init_shadow || offset + size <= region->written)
        return;
    /* The marks of global memory that is wholly written are never looked at again. */
    if (region->space == REGION_GLOBAL && offset <= region->written &&
        offset + size == region->size)
        region->written = region->size;
    else
        memset(region->init_shadow + offset, MARK_WRITTEN, size);
}

void region_copy_marks(struct region *to, size_t to_offset, struct region *from, size_t from_offset,
                       size_t size)
{
    region_extend_written(from);
    if (from_offset + size <= from->written)
        region_mark_written(to, to_offset, size);
    else if (to->written < to->size)
        for (size_t i = 0; i < size; i++)
            to->init_shadow[to_offset + i] |= from->init_shadow[from_offset + i];
}

bool region_any_written(const struct region *region, size_t offset, size_t size)
{
    return offset < region->written || memchr(region->init_shadow + offset, MARK_WRITTEN, size);
}

/* An element with any byte written counts as written, since the rest may be padding. */
static void taint_elements(struct warp_access *access, const uint8_t *init_shadow, unsigned lane)
{
    struct checker *checker = access->checker;
    const struct ir_insn *insn = access->step->insn;
    unsigned size = access->size / access->element_count;
    for (unsigned i = 0; i < access->element_count; i++, init_shadow += size) {
        if (memchr(init_shadow, MARK_WRITTEN, size))
            continue;
        struct access_origin origin = {access->step, thread_of(access->warp, lane),
                                       access->addresses[lane]};
        struct taint taint = {1U << lane,
                              *init_shadow ? *init_shadow : taint_add_origin(checker, origin)};
        /* Taints are not followed into calls or through an atomic's arithmetic, so those report at
         * once. */
        bool updates = insn->op == OP_ATOMIC && insn->access.atomic != ATOMIC_EXCHANGE;
        if (updates || (access->warp->frame.depth && insn->op == OP_LOAD))
            taint_use(checker, taint);
        else if (taint.origin)
            access->taints[i] = (struct taint){access->taints[i].lanes | taint.lanes, taint.origin};
    }
}

void init_load(struct warp_access *access, struct region *region, uint32_t lanes)
{
    EACH_BIT (lane, lanes) {
        const uint8_t *init_shadow =
            region->init_shadow + (access->addresses[lane] - region->start);
        if (UNLIKELY(!all_written(init_shadow, access->size)))
            taint_elements(access, init_shadow, lane);
    }
}

static void store_taint(const struct warp_access *access, struct region *region, unsigned element,
                        struct taint taint)
{
    if (region->space == REGION_GLOBAL) {
        taint_use(access->checker, taint);
        return;
    }
    if (region->space == REGION_PRIVATE)
        return;
    if (!region->init_shadow) {
        region->init_shadow_bytes = MAX(region->init_shadow_bytes, region->size);
        region->init_shadow = memset(shadow_allocate(region->init_shadow_bytes), MARK_WRITTEN,
                                     region->init_shadow_bytes);
    }
    region->written = 0;
    unsigned size = access->size / access->element_count;
    EACH_BIT (lane, taint.lanes)
        memset(region->init_shadow + (access->addresses[lane] - region->start) + element * size,
               taint.origin, size);
}

void init_store(struct warp_access *access, struct region *region, uint32_t lanes)
{
    if (region->written < region->size) {
        uint8_t *init_shadow = region->init_shadow;
        uint64_t start = region->start;
        if (access->size == sizeof(uint32_t))
            EACH_BIT (lane, lanes)
                memset(init_shadow + (access->addresses[lane] - start), MARK_WRITTEN,
                       sizeof(uint32_t));
        else
            EACH_BIT (lane, lanes)
                memset(init_shadow + (access->addresses[lane] - start), MARK_WRITTEN, access->size);
    }
    for (unsigned i = 0; access->step->insn->op != OP_ATOMIC && i < access->element_count; i++)
        if (access->taints[i].lanes & lanes)
            store_taint(access, region, i,
                        (struct taint){access->taints[i].lanes & lanes, access->taints[i].origin});
}

/* Reports tainted arguments of printf(). They are in local memory, each takes at least a word, and
 * printf() returns their number. */
const struct step *hook_printf(struct warp *warp, const struct step *step)
{
    struct checker *checker = checker_of(warp);
    const struct step *next = checked_step_at(warp, step)->run(warp, step);
    if (!checker->origin_count)
        return next;
    taint_propagate(warp, step);
    EACH_BIT (lane, warp->active) {
        int32_t count = (int32_t)lane_get(operand_row(warp, step, 0), false, lane);
        uint64_t address = lane_get(operand_row(warp, step, 2), true, lane);
        for (; count > 0; count--, address += sizeof(uint32_t)) {
            const struct region *region =
                region_find(checker, thread_of(warp, lane), address, &(enum finding_kind){0});
            if (region && region->space == REGION_LOCAL && region->init_shadow &&
                region->init_shadow[address - region->start] != MARK_WRITTEN)
                taint_use(checker, (struct taint){1, region->init_shadow[address - region->start]});
        }
    }
    return next;
}
