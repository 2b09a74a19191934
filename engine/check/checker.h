/* Inside the checks. A checker goes with the state that a block runs in, so one thread has it. */
#pragma once

#include "base/run/options.h"
#include "engine/check/check.h"
#include "engine/interp/events.h"
#include "engine/interp/handlers.h"

/* Marks. Any other value is the number of an origin, from which what the byte holds has come. */
enum { MARK_UNWRITTEN = 0, MARK_WRITTEN = 0xff, MAX_ORIGINS = 254 };

enum { ACCESS_WRITES = 1, ACCESS_IS_ATOMIC = 2 };

enum { WHOLE_WORD = 0xf };

/* The time of an asynchronous copy's access, until it has been waited for. */
#define IN_FLIGHT UINT32_MAX

/* An access to a word. */
union access_record {
    struct {
        uint32_t time; /* by the block's clock, or in the history of global memory an epoch */
        uint16_t step;
        uint16_t thread : 10, bytes : 4, mode : 2;
    };
    uint64_t bits;
};

/* In shared memory each word has these records, and in global memory one. */
enum { LAST_WRITE, FIRST_READ, LAST_READ, SHARED_RECORDS };

/* A warp's load from a shared variable that has not been written since the last barrier. */
struct noted_read {
    uint32_t offsets[WARP_SIZE];
    const struct step *step;
    uint32_t time, warp, lanes;
};

struct read_log {
    uint32_t last_write; /* its time */
    uint32_t in_flight;  /* asynchronous copies */
    uint32_t count, capacity;
    struct noted_read *items;
};

/* A warp's load from a global region that its block has not written. */
struct noted_load {
    uint64_t addresses[WARP_SIZE];
    int64_t offset; /* to add to each */
    const struct region *region;
    const struct step *step;
    uint32_t time, warp, lanes;
};

enum { LINE_WORDS = 16 };

/* Aligned words of global memory, with the records that shared memory has. */
struct recent_line {
    union access_record records[LINE_WORDS][SHARED_RECORDS];
};

/* recent.c says what this is. */
struct recent {
    struct line_slot *slots; /* a hash table */
    struct recent_line *lines;
    uint32_t slot_count, line_count, cleared_lines;
    struct noted_load *loads;
    uint32_t load_count, load_capacity;
    VEC(const struct region *) written; /* by any block that this checker has watched */
};

/* From quick.c. */
struct short_cuts {
    /* The lanes whose `size` bytes lie in the region. */
    uint32_t (*lanes_in)(const struct warp *warp, const struct region *region,
                         const uint64_t *addresses, unsigned size);
    handler *bound[SPACE_LOCAL + 1]; /* for when only bounds are checked */
    handler *load_shared, *load_global;
};

extern const struct short_cuts portable_short_cuts, avx2_short_cuts, avx512_short_cuts;

/* A kernel's checks. */
struct watch {
    struct subscriber subscriber;
    const struct kernel *kernel;
    unsigned checks;
    struct post *posts;     /* as each checker's begin */
    struct ir_span *locals; /* in the entry's frame, none over another */
    size_t local_count;
    bool makes_calls;
    const struct short_cuts *short_cuts;
    const struct tracked_kernel *tracked; /* NULL unless streams are checked */
};

/* Where a checker stands watch: one for each step. */
struct post {
    handler *run;
    struct region *region;         /* that it last accessed */
    atomic_uint_fast64_t *repeats; /* of the last finding here */
    row_ref addresses;
    uint8_t size;
    bool peeks;   /* it is a load that only prepares for an atomic */
    uint8_t kind; /* of the last finding */
};

/* Where a value that means nothing came into a register. */
struct origin {
    const struct step *step;
    uint32_t thread;
    uint64_t address; /* or the lane that a shuffle read */
};

/* The lanes of a row that hold such values. */
struct taint {
    uint32_t lanes;
    uint8_t origin;
};

/* For each warp, a time before which all its accesses are known to have happened. */
struct warp_clock {
    uint32_t of[MAX_WARPS];
};

/* Which of a block's accesses have happened before which. */
struct block_order {
    uint32_t now, last_barrier;
    struct warp_clock known[MAX_WARPS];
    struct warp_clock at_barrier[BARRIER_COUNT], in_memory; /* what has been released */
    uint32_t lanes_known[][WARP_SIZE]; /* by thread, for the rest of its warp */
};

/* What a block knows of the others, and they of it. epoch.c says what these are. */
struct grid_order {
    uint64_t block; /* in the grid */
    uint32_t open, last, fenced;
    uint64_t acquired;
};

struct arrival {
    const struct step *step;
    uint32_t thread;
};

struct checker {
    const struct watch *watch;
    struct checked_launch *launch;
    struct block *block;
    unsigned checks;
    VEC(struct region) regions; /* in shared and local memory, and the parameters */

    struct origin *origins; /* from 1 */
    unsigned origin_count;
    struct taint *taints; /* by warp and row */
    size_t rows_per_warp;

    struct block_order *order; /* NULL unless races are looked for */
    struct grid_order grid;
    struct recent recent;
    struct copies *copies; /* NULL until there has been one */
    struct tracked_blocks *tracked;

    struct arrival first_arrivals[BARRIER_COUNT];
    uint32_t *last_steps;         /* of each thread that has ended */
    uint32_t warps_with_new_ends; /* since a barrier last opened */
    uint32_t harmless_skip[2];    /* the last pair of steps to be found so */

    struct post posts[];
};

enum { MAX_ELEMENTS = 4 };

/* One instruction's access, for the lanes of a warp. */
struct access {
    struct checker *checker;
    struct warp *warp;
    const struct step *step;
    unsigned mode, size;
    unsigned element_count;
    struct taint taints[MAX_ELEMENTS]; /* of what is loaded, or is to be stored */
    uint64_t addresses[WARP_SIZE];
};

static inline struct checker *checker_of(const struct warp *warp)
{
    return warp->block->subscription;
}

static inline uint32_t step_number(const struct checker *checker, const struct step *step)
{
    return (uint32_t)(step - checker->block->code->steps.items);
}

static inline struct post *post_at(const struct warp *warp, const struct step *step)
{
    return &checker_of(warp)->posts[step - warp->steps];
}

static inline uint32_t thread_of(const struct warp *warp, unsigned lane)
{
    return warp->index * WARP_SIZE + lane;
}

static inline uint32_t warp_count(const struct block *block)
{
    return (block->thread_count + WARP_SIZE - 1) / WARP_SIZE;
}

/* region.c */
void regions_create(struct checker *checker);
void regions_start_block(struct checker *checker);
void regions_destroy(struct checker *checker);
struct region *region_find(struct checker *checker, uint32_t thread, uint64_t address,
                           enum finding_kind *why);
/* For the caller to free. NULL for an address that the device knows better. */
char *region_describe(const struct checker *checker, uint32_t thread, uint64_t address);
void *shadow_allocate(size_t size);
/* Brings `written` up to date. */
void region_settle(struct region *region);

/* access.c */
handler watch_access, watch_copy, watch_tiles, watch_mbarrier, watch_external, watch_free;
unsigned access_size(const struct ir_insn *insn);

/* init.c: both are for lanes whose addresses lie in the region. */
void init_load(struct access *access, struct region *region, uint32_t lanes);
void init_store(struct access *access, struct region *region, uint32_t lanes);
handler watch_printf;

/* taint.c. Operands count from the first result. */
uint8_t taint_add_origin(struct checker *checker, struct origin origin);
struct taint taint_get(const struct warp *warp, const struct step *step, unsigned operand);
void taint_set(struct warp *warp, const struct step *step, unsigned operand, uint32_t lanes,
               struct taint taint);
/* The value matters now, so where it came from is reported. */
void taint_use(struct checker *checker, struct taint taint);
bool taint_may_steer(const struct checker *checker, struct taint taint);
/* Carries taints from the active lanes' sources to their results. */
void taint_follow(struct warp *warp, const struct step *step);
void taint_start_block(struct checker *checker);

/* order.c */
void order_create(struct checker *checker);
void order_pass_barrier(struct checker *checker);
void order_release(struct checker *checker, unsigned warp, struct warp_clock *to);
void order_acquire(struct checker *checker, unsigned warp, const struct warp_clock *from);
void order_meet(struct checker *checker, const struct warp *warp, uint32_t lanes);
bool order_precedes(const struct block_order *order, union access_record earlier, uint32_t thread);

/* epoch.c */
enum precedence { OWN_BLOCK, PRECEDES, PRECEDES_UNFENCED, CONCURRENT };
uint32_t epoch_open(struct checker *checker);
void epoch_start_block(struct checker *checker);
void epoch_fence(struct checker *checker);
void epoch_release(struct checker *checker);
void epoch_acquire(struct checker *checker);
void epoch_set_storing(const struct checker *checker, bool storing);
bool epoch_is_storing(uint32_t epoch);
enum precedence epoch_precedence(const struct checker *checker, uint32_t epoch, uint64_t *block);

/* race.c */
void race_in_shared(const struct access *access, struct region *region, uint32_t lanes);
void race_in_global(const struct access *access, struct region *region, uint32_t lanes);
void race_find_peeks(const struct code *code, struct post *posts);
void race_pass_barrier(struct checker *checker);
/* `earlier` is by another thread of the block, or is a copy in flight. */
void race_report_in_block(const struct access *access, unsigned lane, enum finding_kind kind,
                          union access_record earlier);
/* Around an access by which threads may signal to each other. */
void race_signal(struct warp *warp, bool beyond_block, bool with_fence);
void race_hear(struct warp *warp, bool beyond_block);

/* recent.c */
/* Valid until the next call. NULL if there is no room. */
struct recent_line *recent_find_line(struct checker *checker, uint64_t line);
/* If true, the caller must enter the region's noted loads. */
bool recent_first_write(struct checker *checker, const struct region *region);
/* If false, the caller must enter the load now. */
bool recent_note_load(struct warp *warp, const struct step *step, const struct region *region,
                      uint32_t lanes, const uint64_t *addresses, int64_t offset);
void recent_pass_barrier(struct checker *checker);
void recent_free(struct checker *checker);

/* copies.c */
handler watch_async;
void copies_check_global(const struct access *access, uint32_t lanes);
void copies_land_all(struct checker *checker);
void copies_free(struct checker *checker);

/* sync.c */
handler watch_collective;
void sync_arrived(struct warp *warp, const struct step *step, unsigned barrier);
void sync_barrier_opens(struct block *block, unsigned barrier);
void sync_lanes_met(struct warp *warp, uint32_t lanes);
void sync_lanes_ended(struct warp *warp, const struct step *last, uint32_t lanes);

/* report.c */

/* Another thread's part in a finding. `step` may be NULL. */
struct other_party {
    const char *action;
    const struct step *step;
    uint64_t block;
    uint32_t thread;
};

struct code_place report_place(const struct checker *checker, const struct step *step,
                               uint64_t block, uint32_t thread);
/* Counts a finding that the step has had already. If it is new, the caller must report it. */
bool report_is_repeat(struct checker *checker, const struct step *step, enum finding_kind kind);
void report_access(struct checker *checker, enum finding_kind kind, struct origin access,
                   unsigned size, unsigned mode, const char *remark,
                   const struct other_party *other);
void report_plain(struct checker *checker, enum finding_kind kind, const struct step *step,
                  uint32_t thread, const struct other_party *other, const char *format, ...)
    PRINTF_LIKE(6);
void report_fault(struct block *block);
const char *name_of_mode(unsigned mode);

static inline unsigned mode_of(const struct ir_insn *insn)
{
    if (insn->op == OP_ATOMIC || insn->op == OP_MBARRIER)
        return ACCESS_WRITES | ACCESS_IS_ATOMIC;
    return (insn->op == OP_STORE || insn->op == OP_STORE_TILES ? ACCESS_WRITES : 0) |
           (insn->access.is_volatile ? ACCESS_IS_ATOMIC : 0);
}
