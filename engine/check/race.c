/* Finds data races: conflicting accesses of which neither happens before the other. Each access is
 * compared with the earlier ones in its word's shadow cells, and then stored there. vector_clocks.c
 * orders the threads of a block, and epoch.c orders blocks. Volatile accesses count as atomic, as
 * they do in PTX. */
#include "engine/address_space.h"
#include "engine/check/checker.h"

enum { WORD = sizeof(uint32_t), MAX_DEFERRED_LOADS = 8192 };

void race_release(struct warp *warp, bool beyond_block, bool with_fence)
{
    struct checker *checker = checker_of(warp);
    if (checker->order)
        clocks_release(checker, warp->index, &checker->order->in_memory);
    if (!beyond_block && !warp->block->cluster)
        return;
    if (with_fence)
        epoch_fence(checker);
    epoch_release(checker);
}

void race_acquire(struct warp *warp, bool beyond_block)
{
    struct checker *checker = checker_of(warp);
    if (checker->order)
        clocks_acquire(checker, warp->index, &checker->order->in_memory);
    if (beyond_block || warp->block->cluster)
        epoch_acquire(checker);
}

static bool has_same_address(const struct step *load, const struct step *atomic)
{
    /* Rows are compared, because equal constants are different IR values but share a row. */
    row_ref row = load->operands[load->insn->dst_count];
    return load->imm == atomic->imm && row == atomic->operands[atomic->insn->dst_count] &&
           (row % BANK_COUNT == BANK_INVARIANT || load->insn->src[0] == atomic->insn->src[0]);
}

/* Marks the plain loads that come shortly before an atomic on the same address. A compare-and-swap
 * loop begins with such a load, and code often reads a maximum before it tries to raise it. A stale
 * value harms neither, so they count as atomic. */
void race_find_loads_before_atomics(const struct interp_code *code,
                                    struct checked_step *checked_steps)
{
    enum { FARTHEST = 256 };
    const struct step *steps = code->steps.items;
    for (size_t at = 0; at < code->steps.count; at++) {
        const struct ir_insn *insn = steps[at].insn;
        if (insn->op != OP_ATOMIC || insn->access.atomic == ATOMIC_ADD ||
            insn->access.atomic == ATOMIC_ADD_FLOAT)
            continue;
        const struct step *load = &steps[at], *first = load - MIN(at, (size_t)FARTHEST);
        for (; load > first && !ir_has(load[-1].insn, OP_BARRIER_KIND); load--)
            if (load[-1].insn->op == OP_LOAD && has_same_address(load - 1, &steps[at]))
                checked_steps[load - 1 - steps].precedes_atomic = true;
    }
}

static inline bool conflict(union shadow_cell a, union shadow_cell b)
{
    return (a.mode | b.mode) & ACCESS_WRITES && !(a.mode & b.mode & ACCESS_IS_ATOMIC) &&
           a.bytes & b.bytes;
}

static uint64_t stored_element(const struct warp_access *access, unsigned lane, unsigned index)
{
    unsigned size = access->step->insn->access.size;
    uint64_t value = lane_get(operand_row(access->warp, access->step, 1 + index), size == 8, lane);
    return value & UINT64_MAX >> (64 - 8 * size);
}

/* Whether a store writes the value that is already there. Threads often store the same value, as to
 * a flag, and then their order does not matter. Callers do not excuse the first store after a load
 * in this way, since it can only agree with the load by the luck of the data. */
static bool changes_nothing(const struct warp_access *access, unsigned lane, int other_lane)
{
    const struct ir_insn *insn = access->step->insn;
    if (insn->op == OP_TENSOR_COPY && access->mode == ACCESS_WRITES && access->stored)
        return memcmp(backing_of(access->addresses[lane]), access->stored, access->size) == 0;
    for (unsigned i = 0; insn->op == OP_STORE && i < access->element_count; i++) {
        uint64_t present = 0;
        if (other_lane >= 0)
            present = stored_element(access, (unsigned)other_lane, i);
        else
            memcpy(&present, (char *)backing_of(access->addresses[lane]) + i * insn->access.size,
                   insn->access.size);
        if (stored_element(access, lane, i) != present)
            return false;
    }
    return insn->op == OP_STORE;
}

static void report_race(const struct warp_access *access, unsigned lane, enum finding_kind kind,
                        union shadow_cell earlier, uint64_t block, const char *remark)
{
    struct checker *checker = access->checker;
    if (report_is_repeat(checker, access->step, kind))
        return;
    const struct step *step = step_of_cell(checker, earlier);
    bool is_copy = earlier.time == IN_FLIGHT || (step && step->insn->op == OP_ASYNC);
    bool reads_and_writes = step && (step->insn->op == OP_COPY || step->insn->op == OP_TENSOR_COPY);
    unsigned mode = step && !reads_and_writes ? mode_of(step->insn) : earlier.mode;
    struct other_thread other = {is_copy ? "asynchronous copy" : name_of_mode(mode), step, block,
                                 earlier.thread};
    struct access_origin origin = {access->step, thread_of(access->warp, lane),
                                   access->addresses[lane]};
    report_access(checker, kind, origin, access->size, access->mode, remark, &other);
}

static inline union shadow_cell make_cell(const struct warp_access *access, uint32_t time)
{
    return (union shadow_cell){.time = time,
                               .step = (uint16_t)step_number(access->checker, access->step),
                               .thread = thread_of(access->warp, 0),
                               .mode = access->mode};
}

/* Which shadow memory holds a word's cells. */
enum shadow_kind { SHADOW_SHARED, SHADOW_GLOBAL, SHADOW_BLOCK_GLOBAL };

struct cursor {
    union shadow_cell *race_shadow;
    uint64_t first_word;
    uint64_t line_number;
    struct block_shadow_line *line;
};

/* Returns a word's cells, or NULL if there is no room for them. */
static inline __attribute__((always_inline)) union shadow_cell *
cells_of(const struct warp_access *access, enum shadow_kind kind, struct cursor *cursor,
         uint64_t word)
{
    if (kind != SHADOW_BLOCK_GLOBAL)
        return cursor->race_shadow +
               (word - cursor->first_word) * (kind == SHADOW_SHARED ? CELLS_PER_WORD : 1);
    if (word / LINE_WORDS != cursor->line_number) {
        cursor->line_number = word / LINE_WORDS;
        cursor->line = block_shadow_find_line(access->checker, cursor->line_number);
    }
    return cursor->line ? cursor->line->cells[word % LINE_WORDS] : NULL;
}

/* Calls `visit` for each word of each lane. */
static inline __attribute__((always_inline)) void
each_word(const struct warp_access *access, const struct region *region, uint32_t lanes,
          union shadow_cell model, enum shadow_kind kind,
          void (*visit)(const struct warp_access *, unsigned, union shadow_cell *,
                        union shadow_cell, uint32_t),
          uint32_t since)
{
    const uint64_t one_thread = (union shadow_cell){.thread = 1}.bits;
    const uint64_t one_byte = (union shadow_cell){.bytes = 1}.bits;
    struct cursor cursor = {.race_shadow = region->race_shadow, .first_word = region->start / WORD};
    unsigned size = access->size;
    EACH_BIT (lane, lanes) {
        uint64_t address = access->addresses[lane], bits = model.bits + lane * one_thread;
        uint64_t word = address / WORD;
        union shadow_cell *cells;
        if (size == WORD && address % WORD == 0) {
            cells = cells_of(access, kind, &cursor, word);
            if (kind != SHADOW_BLOCK_GLOBAL || cells)
                visit(access, lane, cells,
                      (union shadow_cell){.bits = bits + WHOLE_WORD * one_byte}, since);
            continue;
        }
        for (uint64_t bytes = ((1ULL << size) - 1) << address % WORD; bytes; bytes >>= WORD) {
            cells = cells_of(access, kind, &cursor, word++);
            if (kind != SHADOW_BLOCK_GLOBAL || cells)
                visit(access, lane, cells,
                      (union shadow_cell){.bits = bits + (bytes & WHOLE_WORD) * one_byte}, since);
        }
    }
}

/* Races within a block, in shared or global memory. */

void race_report_in_block(const struct warp_access *access, unsigned lane, enum finding_kind kind,
                          union shadow_cell earlier)
{
    report_race(access, lane, kind, earlier, access->checker->grid.block,
                earlier.time == IN_FLIGHT ? ", before the wait for an asynchronous copy"
                : earlier.thread / WARP_SIZE == access->warp->index
                    ? ", with no __syncwarp() since another lane's access"
                    : ", with no barrier since another thread's access");
}

/* Reports a race if two accesses conflict and are unordered. Returns false if they are stores of
 * the same value. */
static bool compare_in_block(const struct warp_access *access, unsigned lane,
                             union shadow_cell earlier, union shadow_cell later, bool follows_store)
{
    const struct checker *checker = access->checker;
    if (!conflict(earlier, later) || clocks_precedes(checker->order, earlier, later.thread))
        return true;
    /* An earlier lane of this same store has not written memory yet, so its register is
     * compared. */
    unsigned other = earlier.thread - thread_of(access->warp, 0);
    bool is_pending = earlier.step == later.step && other < lane &&
                      access->warp->active >> other & 1 &&
                      access->addresses[other] == access->addresses[lane];
    if (follows_store && changes_nothing(access, lane, is_pending ? (int)other : -1))
        return false;
    bool in_shared = checked_step_at(access->warp, access->step)->region->space == REGION_SHARED;
    race_report_in_block(access, lane, in_shared ? FINDING_SHARED_RACE : FINDING_GLOBAL_RACE,
                         earlier);
    return true;
}

/* Whether program order and the last barrier leave the two unordered. */
static inline bool may_be_concurrent(union shadow_cell earlier, union shadow_cell now,
                                     uint32_t since)
{
    return earlier.time >= since && (earlier.thread != now.thread || earlier.time == IN_FLIGHT);
}

static inline void read_in_block(const struct warp_access *access, unsigned lane,
                                 union shadow_cell *cells, union shadow_cell now, uint32_t since)
{
    if (UNLIKELY(cells[LAST_WRITE].time >= since))
        compare_in_block(access, lane, cells[LAST_WRITE], now, true);
    cells[may_be_concurrent(cells[FIRST_READ], now, since) ? LAST_READ : FIRST_READ] = now;
}

static inline void write_in_block(const struct warp_access *access, unsigned lane,
                                  union shadow_cell *cells, union shadow_cell now, uint32_t since)
{
    union shadow_cell last = cells[LAST_WRITE];
    bool both_atomic = last.mode & now.mode & ACCESS_IS_ATOMIC;
    bool stands =
        last.time < since || both_atomic || compare_in_block(access, lane, last, now, true);
    for (unsigned i = FIRST_READ; i <= LAST_READ; i++)
        if (may_be_concurrent(cells[i], now, since))
            compare_in_block(access, lane, cells[i], now, last.time >= since);
    /* A word to which several threads stored the same value is safe to read, but not to change. */
    if (!stands)
        now.mode &= ~ACCESS_WRITES;
    if (last.time >= since && last.thread == now.thread && last.time == now.time &&
        last.mode == now.mode)
        now.bytes |= last.bytes;
    /* Keep the plain store in a cell: other threads' atomics race with it, though not with this
     * atomic. */
    if (last.time >= since && last.mode == ACCESS_WRITES && now.mode & ACCESS_IS_ATOMIC)
        cells[FIRST_READ] = last;
    cells[LAST_WRITE] = now;
}

/* The fast path for a counter, which sees one atomic after another and nothing else. */
static inline void update_in_block(const struct warp_access *access, unsigned lane,
                                   union shadow_cell *cells, union shadow_cell now, uint32_t since)
{
    if (LIKELY(cells[LAST_WRITE].mode & ACCESS_IS_ATOMIC && now.bytes == WHOLE_WORD &&
               MAX(cells[FIRST_READ].time, cells[LAST_READ].time) < since))
        cells[LAST_WRITE] = now;
    else
        write_in_block(access, lane, cells, now, since);
}

static inline __attribute__((always_inline)) void enter_in_block(const struct warp_access *access,
                                                                 const struct region *region,
                                                                 uint32_t lanes, uint32_t time,
                                                                 enum shadow_kind kind)
{
    union shadow_cell model = make_cell(access, time);
    uint32_t since = access->checker->order->last_barrier;
    if (access->mode == (ACCESS_WRITES | ACCESS_IS_ATOMIC))
        each_word(access, region, lanes, model, kind, update_in_block, since);
    else if (access->mode & ACCESS_WRITES)
        each_word(access, region, lanes, model, kind, write_in_block, since);
    else
        each_word(access, region, lanes, model, kind, read_in_block, since);
}

/* Fills in all but the addresses of a deferred load. */
static void begin_deferred_load(struct warp_access *access, struct checker *checker,
                                const struct step *step, uint32_t warp)
{
    access->checker = checker;
    access->warp = &checker->block->warps[warp];
    access->step = step;
    access->mode = 0;
    access->size = access_size(step->insn);
}

/* Shared memory. */

static void enter_deferred_shared_loads(struct checker *checker, struct region *region)
{
    struct read_log *log = region->reads;
    for (const struct deferred_shared_load *read = log->items; log->count; log->count--, read++) {
        struct warp_access access;
        begin_deferred_load(&access, checker, read->step, read->warp);
        for (unsigned lane = 0; lane < WARP_SIZE; lane++)
            access.addresses[lane] = (uintptr_t)lane_address(checker->block, SPACE_SHARED,
                                                             read->offsets, lane, read->step->imm);
        each_word(&access, region, read->lanes, make_cell(&access, read->time), SHADOW_SHARED,
                  read_in_block, checker->order->last_barrier);
    }
}

void race_pass_barrier(struct checker *checker)
{
    clocks_pass_barrier(checker);
    block_shadow_pass_barrier(checker);
    VEC_EACH (region, &checker->regions)
        if (region->reads)
            region->reads->count = 0;
}

void race_in_shared(const struct warp_access *access, struct region *region, uint32_t lanes)
{
    const struct block_order *order = access->checker->order;
    struct read_log *log = region->reads;
    if (access->mode & ACCESS_WRITES) {
        if (access->checker->proxy)
            proxy_note_write(access, lanes);
        enter_deferred_shared_loads(access->checker, region);
        log->last_write = order->now;
    } else if (log->count == log->capacity && log->capacity < MAX_DEFERRED_LOADS) {
        log->capacity = 2 * log->capacity + 16;
        log->items = xreallocarray(log->items, log->capacity, sizeof *log->items);
    }
    enter_in_block(access, region, lanes, order->now, SHADOW_SHARED);
}

/* Global memory, within a block. */

static void enter_deferred_global_loads(struct checker *checker, const struct region *region)
{
    const struct block_shadow *block_shadow = &checker->block_shadow;
    for (uint32_t i = 0; i < block_shadow->load_count; i++) {
        const struct deferred_global_load *load = &block_shadow->loads[i];
        if (load->region != region)
            continue;
        struct warp_access access;
        begin_deferred_load(&access, checker, load->step, load->warp);
        for (unsigned lane = 0; lane < WARP_SIZE; lane++)
            access.addresses[lane] = load->addresses[lane] + (uint64_t)load->offset;
        each_word(&access, region, load->lanes, make_cell(&access, load->time), SHADOW_BLOCK_GLOBAL,
                  read_in_block, checker->order->last_barrier);
    }
}

static void race_with_own_block(const struct warp_access *access, const struct region *region,
                                uint32_t lanes)
{
    struct checker *checker = access->checker;
    if (!access->mode && access->size == access_size(access->step->insn) &&
        block_shadow_defer_load(access->warp, access->step, region, lanes, access->addresses, 0))
        return;
    if (access->mode & ACCESS_WRITES && block_shadow_first_write(checker, region))
        enter_deferred_global_loads(checker, region);
    if (checker->copies)
        copies_check_global(access, lanes);
    enter_in_block(access, region, lanes, checker->order->now, SHADOW_BLOCK_GLOBAL);
}

/* Global memory, between blocks. A word's one cell holds the last write in this launch, or else the
 * first read. Other host threads change it meanwhile, which at worst hides a race. */

/* Reports a race if there is one, and returns the access that the cell should keep. */
static union shadow_cell compare_in_global(const struct warp_access *access, unsigned lane,
                                           union shadow_cell earlier, union shadow_cell now)
{
    uint64_t block;
    enum precedence precedence = epoch_precedence(access->checker, earlier.time, &block);
    /* Keep the plain store: other blocks' atomics race with it, though not with this atomic. */
    if (precedence == OWN_BLOCK && earlier.mode == ACCESS_WRITES && now.mode != ACCESS_WRITES)
        return earlier;
    bool races = precedence == CONCURRENT ||
                 (precedence == PRECEDES_UNFENCED && earlier.mode == ACCESS_WRITES);
    const struct step *step = races ? step_of_cell(access->checker, earlier) : NULL;
    bool follows_load = step && step->insn->op == OP_LOAD;
    if (races && !follows_load && access->step->insn->op == OP_STORE &&
        (epoch_is_storing(earlier.time) || changes_nothing(access, lane, -1))) {
        now.mode &= ~ACCESS_WRITES;
        return now;
    }
    if (races)
        report_race(access, lane, FINDING_GLOBAL_RACE, earlier, block,
                    precedence == CONCURRENT
                        ? ", with nothing to order it after another block's access"
                        : ", after another block's store that no __threadfence() has published");
    return now.mode & ACCESS_WRITES ? now : earlier;
}

static inline void access_global(const struct warp_access *access, unsigned lane,
                                 union shadow_cell *cell, union shadow_cell now,
                                 uint32_t first_epoch)
{
    union shadow_cell earlier = {.bits = __atomic_load_n(&cell->bits, __ATOMIC_RELAXED)};
    if (earlier.time >= first_epoch) {
        if (earlier.time == now.time && (earlier.mode == now.mode || now.mode == ACCESS_WRITES))
            now.bytes |= earlier.mode == now.mode ? earlier.bytes : 0;
        else if (conflict(earlier, now))
            now = compare_in_global(access, lane, earlier, now);
        else if (!(now.mode & ACCESS_WRITES))
            return;
    }
    if (now.bits != earlier.bits)
        __atomic_store_n(&cell->bits, now.bits, __ATOMIC_RELAXED);
}

void race_in_global(const struct warp_access *access, struct region *region, uint32_t lanes)
{
    struct checker *checker = access->checker;
    /* The device heap passes memory from one thread to another under its own lock. */
    if (!region->on_heap)
        race_with_own_block(access, region, lanes);
    union shadow_cell model = make_cell(access, epoch_open(checker));
    if (access->mode == ACCESS_WRITES)
        epoch_set_storing(checker, true);
    each_word(access, region, lanes, model, SHADOW_GLOBAL, access_global,
              (uint32_t)checker->launch->first_epoch);
}
