/* Finds data races: conflicting accesses of which neither happens before the other. Each access is
 * compared with the earlier ones in its word's shadow cells, and then stored there. vector_clocks.c
 * orders the threads of a block, and epoch.c orders blocks. Volatile accesses count as atomic, as
 * they do in PTX. */
#include "engine/address_space.h"
#include "engine/check/checker.h"

enum { WORD = sizeof(uint32_t), MAX_NOTED_READS = 8192 };

void race_signal(struct warp *warp, bool beyond_block, bool with_fence)
{
    struct checker *checker = checker_of(warp);
    if (checker->order)
        order_release(checker, warp->index, &checker->order->in_memory);
    if (!beyond_block && !warp->block->cluster)
        return;
    if (with_fence)
        epoch_fence(checker);
    epoch_release(checker);
}

void race_hear(struct warp *warp, bool beyond_block)
{
    struct checker *checker = checker_of(warp);
    if (checker->order)
        order_acquire(checker, warp->index, &checker->order->in_memory);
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
void race_find_peeks(const struct code *code, struct post *posts)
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
                posts[load - 1 - steps].peeks = true;
    }
}

static inline bool conflict(union access_record a, union access_record b)
{
    return (a.mode | b.mode) & ACCESS_WRITES && !(a.mode & b.mode & ACCESS_IS_ATOMIC) &&
           a.bytes & b.bytes;
}

static uint64_t stored_element(const struct access *access, unsigned lane, unsigned index)
{
    unsigned size = access->step->insn->access.size;
    uint64_t value = lane_get(operand_row(access->warp, access->step, 1 + index), size == 8, lane);
    return value & UINT64_MAX >> (64 - 8 * size);
}

/* Whether a store writes the value that is already there. Threads often store the same value, as to
 * a flag, and then their order does not matter. Callers do not excuse the first store after a load
 * in this way, since it can only agree with the load by the luck of the data. */
static bool changes_nothing(const struct access *access, unsigned lane, int rival_lane)
{
    const struct ir_insn *insn = access->step->insn;
    for (unsigned i = 0; insn->op == OP_STORE && i < access->element_count; i++) {
        uint64_t present = 0;
        if (rival_lane >= 0)
            present = stored_element(access, (unsigned)rival_lane, i);
        else
            memcpy(&present, (char *)backing_of(access->addresses[lane]) + i * insn->access.size,
                   insn->access.size);
        if (stored_element(access, lane, i) != present)
            return false;
    }
    return insn->op == OP_STORE;
}

/* Returns NULL if the code has more steps than a cell can number. */
static const struct step *step_of(const struct checker *checker, union access_record record)
{
    const step_list *steps = &checker->block->code->steps;
    return steps->count <= UINT16_MAX ? &steps->items[record.step] : NULL;
}

static void report_race(const struct access *access, unsigned lane, enum finding_kind kind,
                        union access_record earlier, uint64_t block, const char *remark)
{
    struct checker *checker = access->checker;
    if (report_is_repeat(checker, access->step, kind))
        return;
    const struct step *step = step_of(checker, earlier);
    bool is_copy = earlier.time == IN_FLIGHT || (step && step->insn->op == OP_ASYNC);
    unsigned mode = step && step->insn->op != OP_COPY ? mode_of(step->insn) : earlier.mode;
    struct other_party other = {is_copy ? "asynchronous copy" : name_of_mode(mode), step, block,
                                earlier.thread};
    struct origin culprit = {access->step, thread_of(access->warp, lane), access->addresses[lane]};
    report_access(checker, kind, culprit, access->size, access->mode, remark, &other);
}

static inline union access_record record_of(const struct access *access, uint32_t time)
{
    return (union access_record){.time = time,
                                 .step = (uint16_t)step_number(access->checker, access->step),
                                 .thread = thread_of(access->warp, 0),
                                 .mode = access->mode};
}

/* Which shadow memory holds a word's cells. */
enum history { OF_SHARED, OF_GLOBAL, OF_BLOCK_IN_GLOBAL };

struct cursor {
    union access_record *history;
    uint64_t first_word;
    uint64_t line_number;
    struct recent_line *line;
};

/* Returns a word's cells, or NULL if there is no room for them. */
static inline __attribute__((always_inline)) union access_record *
records_of(const struct access *access, enum history history, struct cursor *cursor, uint64_t word)
{
    if (history != OF_BLOCK_IN_GLOBAL)
        return cursor->history +
               (word - cursor->first_word) * (history == OF_SHARED ? SHARED_RECORDS : 1);
    if (word / LINE_WORDS != cursor->line_number) {
        cursor->line_number = word / LINE_WORDS;
        cursor->line = recent_find_line(access->checker, cursor->line_number);
    }
    return cursor->line ? cursor->line->records[word % LINE_WORDS] : NULL;
}

/* Calls `visit` for each word of each lane. */
static inline __attribute__((always_inline)) void
each_word(const struct access *access, const struct region *region, uint32_t lanes,
          union access_record model, enum history history,
          void (*visit)(const struct access *, unsigned, union access_record *, union access_record,
                        uint32_t),
          uint32_t since)
{
    const uint64_t one_thread = (union access_record){.thread = 1}.bits;
    const uint64_t one_byte = (union access_record){.bytes = 1}.bits;
    struct cursor cursor = {.history = region->history, .first_word = region->start / WORD};
    unsigned size = access->size;
    EACH_BIT (lane, lanes) {
        uint64_t address = access->addresses[lane], bits = model.bits + lane * one_thread;
        uint64_t word = address / WORD;
        union access_record *records;
        if (size == WORD && address % WORD == 0) {
            records = records_of(access, history, &cursor, word);
            if (history != OF_BLOCK_IN_GLOBAL || records)
                visit(access, lane, records,
                      (union access_record){.bits = bits + WHOLE_WORD * one_byte}, since);
            continue;
        }
        for (uint64_t bytes = ((1ULL << size) - 1) << address % WORD; bytes; bytes >>= WORD) {
            records = records_of(access, history, &cursor, word++);
            if (history != OF_BLOCK_IN_GLOBAL || records)
                visit(access, lane, records,
                      (union access_record){.bits = bits + (bytes & WHOLE_WORD) * one_byte}, since);
        }
    }
}

/* Races within a block, in shared or global memory. */

void race_report_in_block(const struct access *access, unsigned lane, enum finding_kind kind,
                          union access_record earlier)
{
    report_race(access, lane, kind, earlier, access->checker->grid.block,
                earlier.time == IN_FLIGHT ? ", before the wait for an asynchronous copy"
                : earlier.thread / WARP_SIZE == access->warp->index
                    ? ", with no __syncwarp() since another lane's access"
                    : ", with no barrier since another thread's access");
}

/* Reports a race if two accesses conflict and are unordered. Returns false if they are stores of
 * the same value. */
static bool compare_in_block(const struct access *access, unsigned lane,
                             union access_record earlier, union access_record later,
                             bool follows_store)
{
    const struct checker *checker = access->checker;
    if (!conflict(earlier, later) || order_precedes(checker->order, earlier, later.thread))
        return true;
    /* An earlier lane of this same store has not written memory yet, so its register is
     * compared. */
    unsigned rival = earlier.thread - thread_of(access->warp, 0);
    bool is_pending = earlier.step == later.step && rival < lane &&
                      access->warp->active >> rival & 1 &&
                      access->addresses[rival] == access->addresses[lane];
    if (follows_store && changes_nothing(access, lane, is_pending ? (int)rival : -1))
        return false;
    bool in_shared = post_at(access->warp, access->step)->region->space == REGION_SHARED;
    race_report_in_block(access, lane, in_shared ? FINDING_SHARED_RACE : FINDING_GLOBAL_RACE,
                         earlier);
    return true;
}

/* Whether program order and the last barrier leave the two unordered. */
static inline bool is_rival(union access_record earlier, union access_record now, uint32_t since)
{
    return earlier.time >= since && (earlier.thread != now.thread || earlier.time == IN_FLIGHT);
}

static inline void read_in_block(const struct access *access, unsigned lane,
                                 union access_record *records, union access_record now,
                                 uint32_t since)
{
    if (UNLIKELY(records[LAST_WRITE].time >= since))
        compare_in_block(access, lane, records[LAST_WRITE], now, true);
    records[is_rival(records[FIRST_READ], now, since) ? LAST_READ : FIRST_READ] = now;
}

static inline void write_in_block(const struct access *access, unsigned lane,
                                  union access_record *records, union access_record now,
                                  uint32_t since)
{
    union access_record last = records[LAST_WRITE];
    bool both_atomic = last.mode & now.mode & ACCESS_IS_ATOMIC;
    bool stands =
        last.time < since || both_atomic || compare_in_block(access, lane, last, now, true);
    for (unsigned i = FIRST_READ; i <= LAST_READ; i++)
        if (is_rival(records[i], now, since))
            compare_in_block(access, lane, records[i], now, last.time >= since);
    /* A word to which several threads stored the same value is safe to read, but not to change. */
    if (!stands)
        now.mode &= ~ACCESS_WRITES;
    if (last.time >= since && last.thread == now.thread && last.time == now.time &&
        last.mode == now.mode)
        now.bytes |= last.bytes;
    /* Keep the plain store in a cell: other threads' atomics race with it, though not with this
     * atomic. */
    if (last.time >= since && last.mode == ACCESS_WRITES && now.mode & ACCESS_IS_ATOMIC)
        records[FIRST_READ] = last;
    records[LAST_WRITE] = now;
}

/* The fast path for a counter, which sees one atomic after another and nothing else. */
static inline void update_in_block(const struct access *access, unsigned lane,
                                   union access_record *records, union access_record now,
                                   uint32_t since)
{
    if (LIKELY(records[LAST_WRITE].mode & ACCESS_IS_ATOMIC && now.bytes == WHOLE_WORD &&
               MAX(records[FIRST_READ].time, records[LAST_READ].time) < since))
        records[LAST_WRITE] = now;
    else
        write_in_block(access, lane, records, now, since);
}

static inline __attribute__((always_inline)) void enter_in_block(const struct access *access,
                                                                 const struct region *region,
                                                                 uint32_t lanes, uint32_t time,
                                                                 enum history history)
{
    union access_record model = record_of(access, time);
    uint32_t since = access->checker->order->last_barrier;
    if (access->mode == (ACCESS_WRITES | ACCESS_IS_ATOMIC))
        each_word(access, region, lanes, model, history, update_in_block, since);
    else if (access->mode & ACCESS_WRITES)
        each_word(access, region, lanes, model, history, write_in_block, since);
    else
        each_word(access, region, lanes, model, history, read_in_block, since);
}

/* Fills in all but the addresses of a deferred load. */
static void recall_load(struct access *access, struct checker *checker, const struct step *step,
                        uint32_t warp)
{
    access->checker = checker;
    access->warp = &checker->block->warps[warp];
    access->step = step;
    access->mode = 0;
    access->size = access_size(step->insn);
}

/* Shared memory. */

static void enter_noted_reads(struct checker *checker, struct region *region)
{
    struct read_log *log = region->reads;
    for (const struct noted_read *read = log->items; log->count; log->count--, read++) {
        struct access access;
        recall_load(&access, checker, read->step, read->warp);
        for (unsigned lane = 0; lane < WARP_SIZE; lane++)
            access.addresses[lane] = (uintptr_t)lane_address(checker->block, SPACE_SHARED,
                                                             read->offsets, lane, read->step->imm);
        each_word(&access, region, read->lanes, record_of(&access, read->time), OF_SHARED,
                  read_in_block, checker->order->last_barrier);
    }
}

void race_pass_barrier(struct checker *checker)
{
    order_pass_barrier(checker);
    recent_pass_barrier(checker);
    VEC_EACH (region, &checker->regions)
        if (region->reads)
            region->reads->count = 0;
}

void race_in_shared(const struct access *access, struct region *region, uint32_t lanes)
{
    const struct block_order *order = access->checker->order;
    struct read_log *log = region->reads;
    if (access->mode & ACCESS_WRITES) {
        enter_noted_reads(access->checker, region);
        log->last_write = order->now;
    } else if (log->count == log->capacity && log->capacity < MAX_NOTED_READS) {
        log->capacity = 2 * log->capacity + 16;
        log->items = xreallocarray(log->items, log->capacity, sizeof *log->items);
    }
    enter_in_block(access, region, lanes, order->now, OF_SHARED);
}

/* Global memory, within a block. */

static void enter_noted_loads(struct checker *checker, const struct region *region)
{
    const struct recent *recent = &checker->recent;
    for (uint32_t i = 0; i < recent->load_count; i++) {
        const struct noted_load *load = &recent->loads[i];
        if (load->region != region)
            continue;
        struct access access;
        recall_load(&access, checker, load->step, load->warp);
        for (unsigned lane = 0; lane < WARP_SIZE; lane++)
            access.addresses[lane] = load->addresses[lane] + (uint64_t)load->offset;
        each_word(&access, region, load->lanes, record_of(&access, load->time), OF_BLOCK_IN_GLOBAL,
                  read_in_block, checker->order->last_barrier);
    }
}

static void race_with_own_block(const struct access *access, const struct region *region,
                                uint32_t lanes)
{
    struct checker *checker = access->checker;
    if (!access->mode && access->size == access_size(access->step->insn) &&
        recent_note_load(access->warp, access->step, region, lanes, access->addresses, 0))
        return;
    if (access->mode & ACCESS_WRITES && recent_first_write(checker, region))
        enter_noted_loads(checker, region);
    if (checker->copies)
        copies_check_global(access, lanes);
    enter_in_block(access, region, lanes, checker->order->now, OF_BLOCK_IN_GLOBAL);
}

/* Global memory, between blocks. A word's one cell holds the last write in this launch, or else the
 * first read. Other host threads change it meanwhile, which at worst hides a race. */

/* Reports a race if there is one, and returns the access that the cell should keep. */
static union access_record compare_in_global(const struct access *access, unsigned lane,
                                             union access_record earlier, union access_record now)
{
    uint64_t block;
    enum precedence precedence = epoch_precedence(access->checker, earlier.time, &block);
    /* Keep the plain store: other blocks' atomics race with it, though not with this atomic. */
    if (precedence == OWN_BLOCK && earlier.mode == ACCESS_WRITES && now.mode != ACCESS_WRITES)
        return earlier;
    bool races = precedence == CONCURRENT ||
                 (precedence == PRECEDES_UNFENCED && earlier.mode == ACCESS_WRITES);
    const struct step *step = races ? step_of(access->checker, earlier) : NULL;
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

static inline void access_global(const struct access *access, unsigned lane,
                                 union access_record *record, union access_record now,
                                 uint32_t first_epoch)
{
    union access_record earlier = {.bits = __atomic_load_n(&record->bits, __ATOMIC_RELAXED)};
    if (earlier.time >= first_epoch) {
        if (earlier.time == now.time && (earlier.mode == now.mode || now.mode == ACCESS_WRITES))
            now.bytes |= earlier.mode == now.mode ? earlier.bytes : 0;
        else if (conflict(earlier, now))
            now = compare_in_global(access, lane, earlier, now);
        else if (!(now.mode & ACCESS_WRITES))
            return;
    }
    if (now.bits != earlier.bits)
        __atomic_store_n(&record->bits, now.bits, __ATOMIC_RELAXED);
}

void race_in_global(const struct access *access, struct region *region, uint32_t lanes)
{
    struct checker *checker = access->checker;
    /* The device heap passes memory from one thread to another under its own lock. */
    if (!region->on_heap)
        race_with_own_block(access, region, lanes);
    union access_record model = record_of(access, epoch_open(checker));
    if (access->mode == ACCESS_WRITES)
        epoch_set_storing(checker, true);
    each_word(access, region, lanes, model, OF_GLOBAL, access_global,
              (uint32_t)checker->launch->first_epoch);
}
