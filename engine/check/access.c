/* The checker's hooks for instructions that touch memory. Each finds the region of every lane's
 * address, which checks the bounds, and passes the access on to the race and initialisation
 * checks. */
#include "engine/check/checker.h"
#include "engine/check/tracking.h"
#include "engine/interp/tensor_copy.h"
#include "engine/ir/matrix.h"

unsigned access_size(const struct ir_insn *insn)
{
    return ir_has(insn, OP_MEMORY)      ? insn->access.size * ir_element_count(insn)
           : insn->op == OP_MBARRIER    ? sizeof(uint64_t)
           : insn->op == OP_TENSOR_COPY ? TENSOR_PIECE_BYTES
           : insn->op == OP_COPY        ? (unsigned)insn->imm
                                        : TILE_LINE_BYTES;
}

/* Reports a bad access. An access near an allocation then goes ahead, as it would on a GPU. An
 * access that a GPU would refuse faults, so that it cannot reach the host's memory. */
static void report_bad_access(const struct warp_access *access, unsigned lane,
                              enum finding_kind kind)
{
    struct checker *checker = access->checker;
    if (!(checker->checks & CHECK_MEMORY))
        return;
    struct access_origin origin = {access->step, thread_of(access->warp, lane),
                                   access->addresses[lane]};
    if (!report_is_repeat(checker, access->step, kind))
        report_access(checker, kind, origin, access->size, access->mode, "", NULL);
    if (kind == FINDING_HOST_POINTER || kind == FINDING_WILD_POINTER ||
        kind == FINDING_NO_PEER_ACCESS)
        warp_fault(access->warp, access->step, lane, FAULT_ILLEGAL_ADDRESS, origin.address);
}

static void visit(struct warp_access *access, struct region *region, uint32_t lanes)
{
    const struct checker *checker = access->checker;
    bool is_remote = region->space == REGION_SHARED &&
                     (region < checker->regions.items || region > &VEC_LAST(&checker->regions));
    if (is_remote) {
        /* This is another block's shared memory. Taint origins and clocks are private to each
         * block, so all that can be recorded is that the bytes are written. */
        if (access->mode & ACCESS_WRITES)
            EACH_BIT (lane, lanes)
                region_mark_written(region, access->addresses[lane] - region->start, access->size);
        return;
    }
    /* The device heap passes memory from one kernel to another under its own lock, so it is not
     * tracked. */
    if (checker->launch->tracker && region->space == REGION_GLOBAL && !region->on_heap)
        tracking_note(access, lanes);
    if (region->race_shadow)
        (region->space == REGION_SHARED ? race_in_shared : race_in_global)(access, region, lanes);
    if (region->written < region->size &&
        (!(access->mode & ACCESS_WRITES) || access->step->insn->op == OP_ATOMIC))
        init_load(access, region, lanes);
    if (access->mode & ACCESS_WRITES && (region->written < region->size || checker->origin_count))
        init_store(access, region, lanes);
}

void check_access(struct warp_access *access, uint32_t lanes)
{
    struct warp *warp = access->warp;
    struct checked_step *checked = checked_step_at(warp, access->step);
    __auto_type lanes_in = access->checker->kernel_checks->fast_paths->lanes_in;
    uint32_t inside = lanes_in(warp, checked->region, access->addresses, access->size);
    for (;;) {
        if (lanes & inside)
            visit(access, checked->region, lanes & inside);
        if (!(lanes &= ~inside))
            return;

        unsigned lane = __builtin_ctz(lanes);
        enum finding_kind why;
        struct region *region =
            region_find(access->checker, thread_of(warp, lane), access->addresses[lane], &why);
        inside = region ? lanes_in(warp, region, access->addresses, access->size) : 0;
        checked->region = region ? region : checked->region;
        if (!(inside >> lane & 1)) {
            report_bad_access(access, lane, region ? FINDING_OUT_OF_BOUNDS : why);
            lanes &= lanes - 1;
        }
    }
}

void begin_access(struct warp_access *access, struct warp *warp, const struct step *step)
{
    access->checker = checker_of(warp);
    access->warp = warp;
    access->step = step;
    access->mode = mode_of(step->insn);
    access->size = access_size(step->insn);
    access->element_count = 1;
    memset(access->taints, 0, sizeof access->taints);
}

static void read_addresses(struct warp_access *restrict access, enum ir_space space,
                           unsigned operand, int64_t offset)
{
    const struct thread_block *block = access->warp->block;
    const void *row = operand_row(access->warp, access->step, operand);
    /* The cases are separate so that the C compiler vectorises each loop. */
    if (space == SPACE_GLOBAL)
        for (unsigned i = 0; i < WARP_SIZE; i++)
            access->addresses[i] = (uintptr_t)lane_address(block, SPACE_GLOBAL, row, i, offset);
    else if (space == SPACE_SHARED)
        for (unsigned i = 0; i < WARP_SIZE; i++)
            access->addresses[i] = (uintptr_t)lane_address(block, SPACE_SHARED, row, i, offset);
    else
        for (unsigned i = 0; i < WARP_SIZE; i++)
            access->addresses[i] = (uintptr_t)lane_address(block, SPACE_LOCAL, row, i, offset);
    if (!access->checker->origin_count)
        return;
    struct taint taint = taint_get(access->warp, access->step, operand);
    bool loads_shared =
        access->step->insn->op == OP_LOAD && taint.lanes &&
        access->addresses[__builtin_ctz(taint.lanes)] - block->special[SPECIAL_SHARED_WINDOW] <
            SHARED_WINDOW_BYTES;
    if (loads_shared && taint_may_steer(access->checker, taint))
        for (unsigned i = 0; i < MAX_ELEMENTS; i++)
            access->taints[i] = taint;
    else
        taint_use(access->checker, taint);
}

static void take_stored_taints(struct warp_access *access)
{
    const struct ir_insn *insn = access->step->insn;
    for (unsigned i = 1; i < insn->src_count; i++) {
        struct taint taint = taint_get(access->warp, access->step, insn->dst_count + i);
        if (insn->op == OP_STORE)
            access->taints[i - 1] = taint;
        else
            taint_use(access->checker, taint);
    }
}

/* When many lanes read the same initialised word of global memory, only the first and the last are
 * checked. Any thread that writes the word differs from at least one of those two. */
static uint32_t without_repeats(const struct warp_access *access, uint32_t lanes)
{
    const struct region *last = checked_step_at(access->warp, access->step)->region;
    unsigned first = __builtin_ctz(lanes), final = WARP_SIZE - 1 - __builtin_clz(lanes);
    uint64_t address = access->addresses[first];
    if (address != access->addresses[final] || last->space != REGION_GLOBAL ||
        address - last->start >= last->written)
        return lanes;
    struct region one = {.start = address, .size = 1};
    uint32_t same = access->checker->kernel_checks->fast_paths->lanes_in(access->warp, &one,
                                                                         access->addresses, 1);
    return (lanes & ~same) | 1U << first | 1U << final;
}

const struct step *hook_access(struct warp *warp, const struct step *step)
{
    const struct ir_insn *insn = step->insn;
    struct checker *checker = checker_of(warp);
    struct warp_access access;
    begin_access(&access, warp, step);
    access.element_count = ir_element_count(insn);
    if (checked_step_at(warp, step)->precedes_atomic)
        access.mode = ACCESS_IS_ATOMIC;
    read_addresses(&access, insn->access.space, insn->dst_count, step->imm);
    if (checker->origin_count)
        take_stored_taints(&access);

    uint32_t lanes = warp->active;
    if (insn->op == OP_LOAD && insn->access.space == SPACE_GLOBAL)
        lanes = without_repeats(&access, lanes);
    check_access(&access, lanes);

    for (unsigned i = 0; checker->origin_count && i < insn->dst_count; i++)
        taint_set(warp, step, i, warp->active, access.taints[i]);
    handler *run = checked_step_at(warp, step)->run;
    if (!(checker->checks & CHECK_RACE) || !access.mode)
        return run(warp, step);

    bool beyond_block = insn->access.space == SPACE_GLOBAL;
    if (access.mode == (ACCESS_WRITES | ACCESS_IS_ATOMIC))
        race_release(warp, beyond_block, insn->access.releases);
    const struct step *next = run(warp, step);
    epoch_set_storing(checker, false);
    if (insn->dst_count)
        race_acquire(warp, beyond_block);
    return next;
}

/* Checks one piece of each lane's copy. A piece is as large as the copy's alignment, unless the
 * source ends within it. */
static void check_piece(struct warp_access *access, uint32_t lanes, uint32_t offset)
{
    const struct step *step = access->step;
    const uint32_t *source_sizes = operand_row(access->warp, step, 3);
    const unsigned size = access_size(step->insn);
    uint32_t whole = 0;
    access->mode = 0;
    access->taints[0] = (struct taint){0};
    read_addresses(access, SPACE_GLOBAL, 1, offset);
    EACH_BIT (lane, lanes) {
        access->size = source_sizes[lane] - MIN(offset, source_sizes[lane]);
        if (access->size >= size)
            whole |= 1U << lane;
        else if (access->size)
            check_access(access, 1U << lane);
    }
    access->size = size;
    check_access(access, whole);

    access->mode = ACCESS_WRITES;
    read_addresses(access, SPACE_GLOBAL, 0, offset);
    check_access(access, lanes);
}

const struct step *hook_copy(struct warp *warp, const struct step *step)
{
    struct warp_access access;
    begin_access(&access, warp, step);
    const uint32_t *sizes = operand_row(warp, step, 2);
    uint32_t lanes = warp->active;
    for (uint32_t offset = 0; lanes; offset += access_size(step->insn)) {
        EACH_BIT (lane, lanes)
            if (offset >= MIN(sizes[lane], (uint32_t)SHARED_WINDOW_BYTES))
                lanes &= ~(1U << lane);
        if (lanes)
            check_piece(&access, lanes, offset);
    }
    const struct step *next = checked_step_at(warp, step)->run(warp, step);
    epoch_set_storing(access.checker, false);
    return next;
}

const struct step *hook_tiles(struct warp *warp, const struct step *step)
{
    const struct ir_insn *insn = step->insn;
    unsigned tiles = insn->dst_count ? insn->dst_count : insn->src_count - 2U;
    struct warp_access access;
    begin_access(&access, warp, step);
    read_addresses(&access, SPACE_SHARED, insn->dst_count + 1, insn->imm);
    check_access(&access, ALL_LANES >> (WARP_SIZE - tiles * TILE_LINES));

    /* Four lanes share each line that is loaded. */
    for (unsigned tile = 0; access.checker->origin_count && tile < insn->dst_count; tile++) {
        struct taint taint = {.origin = access.taints[0].origin};
        EACH_BIT (line, access.taints[0].lanes >> tile * TILE_LINES & 0xff)
            taint.lanes |= 0xfU << 4 * line;
        taint_set(warp, step, tile, warp->active, taint);
    }
    clocks_sync_lanes(access.checker, warp, warp->active);
    return checked_step_at(warp, step)->run(warp, step);
}

const struct step *hook_mbarrier(struct warp *warp, const struct step *step)
{
    struct warp_access access;
    begin_access(&access, warp, step);
    read_addresses(&access, SPACE_GLOBAL, 1, 0);
    check_access(&access, warp->active);
    if (access.checker->origin_count)
        taint_propagate(warp, step);
    uint64_t last = 0;
    EACH_BIT (lane, access.checker->checks & CHECK_RACE ? warp->active : 0)
        if (access.addresses[lane] != last)
            copies_release_to_mbarrier(warp, last = access.addresses[lane]);
    return checked_step_at(warp, step)->run(warp, step);
}

/* An external function that returns a value stores it through its first argument, so those bytes
 * are marked as written. */
const struct step *hook_external(struct warp *warp, const struct step *step)
{
    const struct ir_insn *insn = step->insn;
    struct checker *checker = checker_of(warp);
    if (checker->origin_count)
        taint_propagate(warp, step);
    EACH_BIT (lane, insn->src_count >= 2 && checker->checks & CHECK_INIT ? warp->active : 0) {
        uint64_t address = lane_get(listed_row(warp, step, insn->dst_count), false, lane) |
                           lane_get(listed_row(warp, step, insn->dst_count + 1), false, lane) << 32;
        struct region *region =
            region_find(checker, thread_of(warp, lane), address, &(enum finding_kind){0});
        if (region && region->space != REGION_LOCAL)
            region_mark_written(region, address - region->start,
                                MIN(sizeof(void *), region->start + region->size - address));
    }
    return checked_step_at(warp, step)->run(warp, step);
}

const struct step *hook_free(struct warp *warp, const struct step *step)
{
    struct checker *checker = checker_of(warp);
    const uint64_t *pointers = operand_row(warp, step, 0);
    EACH_BIT (lane, warp->active) {
        struct access_origin pointer = {step, thread_of(warp, lane), pointers[lane]};
        const struct region *region =
            region_find(checker, pointer.thread, pointer.address, &(enum finding_kind){0});
        bool is_block = region && region->on_heap && region->start == pointer.address;
        EACH_BIT (earlier, warp->active & ((1U << lane) - 1))
            is_block &= pointers[earlier] != pointer.address;
        if (pointer.address && !is_block && !report_is_repeat(checker, step, FINDING_BAD_FREE))
            report_access(checker, FINDING_BAD_FREE, pointer, 0, 0, "", NULL);
    }
    return checked_step_at(warp, step)->run(warp, step);
}
