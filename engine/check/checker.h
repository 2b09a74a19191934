/* The internals of the kernel checker of --check.
 *
 * The checker runs in the interpreter. It replaces the handlers of the steps that interest it by
 * hooks, which check the operation and then call the original handler. Each access is matched to a
 * region, which checks its bounds. A region has two kinds of shadow memory: a mark for each byte,
 * which says whether it has been written, and cells for each word, which remember the latest
 * accesses so that races can be found.
 *
 * Each struct thread_block has its own struct checker, so only one host thread uses a checker. */
#pragma once

#include "base/run/options.h"
#include "engine/check/check.h"
#include "engine/interp/events.h"
#include "engine/interp/handlers.h"
#include "engine/ptx/module.h"

/* The marks in `init_shadow`. Any other mark is the number of a taint origin: the byte was written,
 * but with a tainted value. */
enum { MARK_UNWRITTEN = 0, MARK_WRITTEN = 0xff, MAX_ORIGINS = 254 };

enum { ACCESS_WRITES = 1, ACCESS_IS_ATOMIC = 2 };

enum { WHOLE_WORD = 0xf };

/* The time of an asynchronous copy's access, until it has been waited for. */
#define IN_FLIGHT UINT32_MAX

/* One access to a 32-bit word, as the shadow memory for races remembers it. */
union shadow_cell {
    struct {
        uint32_t time; /* by the block's clock, or in the shadow of global memory an epoch */
        uint16_t step;
        uint16_t thread : 10, bytes : 4, mode : 2;
    };
    uint64_t bits;
};

/* For races within a block, each word has these three cells. For races between blocks it has
 * one. */
enum { LAST_WRITE, FIRST_READ, LAST_READ, CELLS_PER_WORD };

/* A deferred load: a warp's load from a shared variable that has not been written since the last
 * barrier. It is entered in the shadow memory only if a write follows. */
struct deferred_shared_load {
    uint32_t offsets[WARP_SIZE];
    const struct step *step;
    uint32_t time, warp, lanes;
};

struct read_log {
    uint32_t last_write; /* the time of the last write */
    uint32_t in_flight;  /* how many asynchronous copies */
    uint32_t count, capacity;
    struct deferred_shared_load *items;
};

/* A deferred load from a global region that the block has not written. */
struct deferred_global_load {
    uint64_t addresses[WARP_SIZE];
    int64_t offset; /* to add to each */
    const struct region *region;
    const struct step *step;
    uint32_t time, warp, lanes;
};

enum { LINE_WORDS = 16 };

/* The cells of LINE_WORDS aligned words of global memory, for races within a block. */
struct block_shadow_line {
    union shadow_cell cells[LINE_WORDS][CELLS_PER_WORD];
};

/* A block's accesses to global memory since its last barrier. See block_shadow.c. */
struct block_shadow {
    struct line_slot *slots; /* a hash table */
    struct block_shadow_line *lines;
    uint32_t slot_count, line_count, cleared_lines;
    struct deferred_global_load *loads;
    uint32_t load_count, load_capacity;
    VEC(const struct region *) written; /* by any block that this checker has run */
};

/* The vectorised fast paths of fast_paths.c, for one SIMD instruction set. */
struct fast_paths {
    /* Returns the lanes whose `size` bytes lie in the region. */
    uint32_t (*lanes_in)(const struct warp *warp, const struct region *region,
                         const uint64_t *addresses, unsigned size);
    handler *check_bounds[SPACE_LOCAL + 1]; /* for when only bounds are checked */
    handler *load_shared, *load_global;
};

#define DECLARE_FAST_PATHS(enumerator, set) extern const struct fast_paths set##_fast_paths;
EACH_SIMD_SET(DECLARE_FAST_PATHS)
#undef DECLARE_FAST_PATHS

/* What all the checkers of one kernel share. */
struct kernel_checks {
    struct subscriber subscriber;
    const struct ptx_module *module;
    uint32_t param_bytes;
    unsigned checks;
    struct checked_step *checked_steps; /* the initial value of each checker's */
    struct ir_span *locals;             /* the entry function's variables, with overlaps merged */
    size_t local_count;
    bool makes_calls, reads_through_proxy;
    const struct fast_paths *fast_paths;
    const struct tracked_kernel *tracked; /* NULL unless streams are checked */
};

/* What a checker keeps for each step of the code. */
struct checked_step {
    handler *run;                  /* the handler that the hook replaced */
    handler *hook;                 /* what hook_beside_wgmma() replaced in turn */
    struct region *region;         /* the region that the step last accessed */
    atomic_uint_fast64_t *repeats; /* the counter of the step's last finding */
    row_ref addresses;
    uint8_t size;
    bool precedes_atomic;  /* a load that only prepares for an atomic */
    bool is_part_of_wgmma; /* it was lowered from one, perhaps to convert its halves */
    uint8_t kind;          /* of the step's last finding */
};

/* A thread's access at a step. As a taint's origin, it is where an undefined value entered a
 * register. */
struct access_origin {
    const struct step *step;
    uint32_t thread;
    uint64_t address; /* or the lane that a shuffle read */
};

/* The lanes of a row that hold undefined values, and the number of their origin. */
struct taint {
    uint32_t lanes;
    uint8_t origin;
};

/* A vector clock: for each warp, a time before which all its accesses are known to have
 * happened. */
struct warp_vector_clock {
    uint32_t of[MAX_WARPS];
};

/* The happens-before relation within a block. See vector_clocks.c. */
struct block_order {
    uint32_t now, last_barrier;
    struct warp_vector_clock known[MAX_WARPS];
    struct warp_vector_clock at_barrier[BARRIER_COUNT],
        in_memory;                     /* what has been released to each */
    uint32_t lanes_known[][WARP_SIZE]; /* by thread, a clock for the other lanes of its warp */
};

/* A block's part of the happens-before relation between blocks. See epoch.c. */
struct grid_order {
    uint64_t block; /* its linear index in the grid */
    uint32_t open, last, fenced;
    uint64_t acquired;
};

struct barrier_arrival {
    const struct step *step;
    uint32_t thread;
};

struct checker {
    const struct kernel_checks *kernel_checks;
    struct checked_launch *launch;
    struct thread_block *block;
    unsigned checks;
    VEC(struct region) regions; /* in shared and local memory, and the parameters */

    struct access_origin *origins; /* numbered from 1 */
    unsigned origin_count;
    struct taint *taints; /* by warp and row */

    struct block_order *order; /* NULL unless races are looked for */
    struct grid_order grid;
    struct block_shadow block_shadow;
    struct async_copies *copies;   /* NULL until the first asynchronous copy */
    struct warpgroups *warpgroups; /* NULL until the block's first wgmma */
    struct tmem_shadow *tmem;      /* NULL until the block uses tensor memory */
    struct async_proxy
        *proxy; /* NULL unless something reads through it, and races are looked for */
    struct tracked_blocks *tracked;

    struct barrier_arrival first_arrivals[BARRIER_COUNT];
    uint32_t *last_steps;         /* the last step of each thread that has exited */
    uint32_t warps_with_new_ends; /* since a barrier last opened */
    uint32_t harmless_skip[2];    /* caches the last pair that has_skipped() cleared */

    struct checked_step checked_steps[];
};

enum { MAX_ELEMENTS = 4 };

/* One instruction's access, for the lanes of a warp. */
struct warp_access {
    struct checker *checker;
    struct warp *warp;
    const struct step *step;
    unsigned mode, size;
    unsigned element_count;
    struct taint taints[MAX_ELEMENTS]; /* of what is loaded, or is to be stored */
    uint64_t addresses[WARP_SIZE];
    const void *stored; /* only for a tensor copy: the bytes that a plain store writes, or NULL */
};

static inline struct checker *checker_of(const struct warp *warp)
{
    return warp->block->subscription;
}

static inline uint32_t step_number(const struct checker *checker, const struct step *step)
{
    return (uint32_t)(step - checker->block->code->steps.items);
}

static inline struct checked_step *checked_step_at(const struct warp *warp, const struct step *step)
{
    return &checker_of(warp)->checked_steps[step - warp->steps];
}

static inline uint32_t thread_of(const struct warp *warp, unsigned lane)
{
    return warp->index * WARP_SIZE + lane;
}

static inline uint32_t warp_count(const struct thread_block *block)
{
    return (block->thread_count + WARP_SIZE - 1) / WARP_SIZE;
}

static inline union shadow_cell cell_of(const struct checker *checker, const struct step *step,
                                        uint32_t thread, uint32_t time)
{
    return (union shadow_cell){.time = time,
                               .step = (uint16_t)step_number(checker, step),
                               .thread = thread,
                               .bytes = WHOLE_WORD};
}

/* Returns NULL if the code has more steps than a cell can number. */
static inline const struct step *step_of_cell(const struct checker *checker, union shadow_cell cell)
{
    const step_list *steps = &checker->block->code->steps;
    return steps->count <= UINT16_MAX ? &steps->items[cell.step] : NULL;
}

/* region.c */
void regions_create(struct checker *checker);
void regions_start_block(struct checker *checker);
void regions_destroy(struct checker *checker);
struct region *region_find(struct checker *checker, uint32_t thread, uint64_t address,
                           enum finding_kind *why);
/* Describes where an address lies, for the caller to free. NULL for global memory, which the device
 * describes. */
char *region_describe(const struct checker *checker, uint32_t thread, uint64_t address);
void *shadow_allocate(size_t size);
/* Extends `written` over the bytes after it that have been written since. */
void region_extend_written(struct region *region);

/* access.c */
handler hook_access, hook_copy, hook_tiles, hook_mbarrier, hook_external, hook_free;
unsigned access_size(const struct ir_insn *insn);
/* For the hooks in other files, which fill in the addresses between these two calls. */
void begin_access(struct warp_access *access, struct warp *warp, const struct step *step);
void check_access(struct warp_access *access, uint32_t lanes);

/* tensor_copies.c */
handler hook_tensor_copy;

/* wgmma.c */
handler hook_wgmma;
handler hook_beside_wgmma; /* for every other step of a kernel that has one */
void wgmma_follow_event(struct warp *warp, enum ir_async event, uint32_t spared);
void warpgroups_free(struct checker *checker);

/* tensor_memory.c */
handler hook_tmem_transfer, hook_tmem_work;
uint64_t tmem_work_issued(const struct checker *checker);
/* Completes a warp's stores, or its products and copies, among the first `issued` of the block. */
void tmem_complete(struct checker *checker, unsigned warp, enum ir_async event, uint64_t issued);
void tmem_shadow_free(struct checker *checker);

/* async_proxy.c */
struct shared_matrix;
void proxy_start_block(struct checker *checker);
void proxy_free(struct checker *checker);
void proxy_fence(struct checker *checker);
void proxy_note_write(const struct warp_access *access, uint32_t lanes);
void proxy_check_fenced(struct checker *checker, struct access_origin read, uint32_t size);
/* Checks a read of a whole matrix. Padding need not have been written, so the result is a taint
 * only if nothing has. */
struct taint proxy_check_matrix(struct warp *warp, const struct step *step,
                                const struct shared_matrix *matrix);
/* Between these two calls, the tensor cores may read the matrix at any time. */
void proxy_begin_reading(struct checker *checker, const struct step *step, uint32_t thread,
                         const struct shared_matrix *matrix);
void proxy_end_reading(struct warp *warp, const struct step *step,
                       const struct shared_matrix *matrix);

/* uninitialised.c. Both functions take lanes whose addresses lie in the region. */
void init_load(struct warp_access *access, struct region *region, uint32_t lanes);
void init_store(struct warp_access *access, struct region *region, uint32_t lanes);
handler hook_printf;

/* taint.c. Operands are numbered from the first result. */
size_t tracked_row_count(const struct checker *checker); /* of each warp */
/* An operand's number among the tracked rows of all the warps, or -1. */
ptrdiff_t tracked_row(const struct warp *warp, const struct step *step, unsigned operand);
uint8_t taint_add_origin(struct checker *checker, struct access_origin origin);
struct taint taint_get(const struct warp *warp, const struct step *step, unsigned operand);
void taint_set(struct warp *warp, const struct step *step, unsigned operand, uint32_t lanes,
               struct taint taint);
/* Reports the origin of a tainted value that is about to affect the program. */
void taint_use(struct checker *checker, struct taint taint);
bool taint_may_steer(const struct checker *checker, struct taint taint);
/* Propagates taints from the active lanes' sources to their results. */
void taint_propagate(struct warp *warp, const struct step *step);
void taint_start_block(struct checker *checker);

/* vector_clocks.c */
void clocks_create(struct checker *checker);
void clocks_pass_barrier(struct checker *checker);
void clocks_release(struct checker *checker, unsigned warp, struct warp_vector_clock *to);
void clocks_acquire(struct checker *checker, unsigned warp, const struct warp_vector_clock *from);
void clocks_sync_lanes(struct checker *checker, const struct warp *warp, uint32_t lanes);
bool clocks_precedes(const struct block_order *order, union shadow_cell earlier, uint32_t thread);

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
void race_in_shared(const struct warp_access *access, struct region *region, uint32_t lanes);
void race_in_global(const struct warp_access *access, struct region *region, uint32_t lanes);
void race_find_loads_before_atomics(const struct interp_code *code,
                                    struct checked_step *checked_steps);
void race_pass_barrier(struct checker *checker);
/* Reports a race. `earlier` is by another thread of the block, or is a copy in flight. */
void race_report_in_block(const struct warp_access *access, unsigned lane, enum finding_kind kind,
                          union shadow_cell earlier);
/* Called before and after an access by which threads may synchronise with each other. */
void race_release(struct warp *warp, bool beyond_block, bool with_fence);
void race_acquire(struct warp *warp, bool beyond_block);

/* block_shadow.c */
/* Returns the cells of a line of global memory, valid until the next call. NULL if there is no
 * room. */
struct block_shadow_line *block_shadow_find_line(struct checker *checker, uint64_t line);
/* Notes a write to the region. If it is the first, the caller must enter the region's deferred
 * loads in the shadow memory. */
bool block_shadow_first_write(struct checker *checker, const struct region *region);
/* Defers a load. If this returns false, the caller must enter the load in the shadow memory now. */
bool block_shadow_defer_load(struct warp *warp, const struct step *step,
                             const struct region *region, uint32_t lanes, const uint64_t *addresses,
                             int64_t offset);
void block_shadow_pass_barrier(struct checker *checker);
void block_shadow_free(struct checker *checker);

/* async_copies.c */
handler hook_async;
/* Orders what the warp has done before the waits at an mbarrier. */
void copies_release_to_mbarrier(struct warp *warp, uint64_t barrier);
void copies_check_global(const struct warp_access *access, uint32_t lanes);
void copies_complete_all(struct checker *checker);
void copies_free(struct checker *checker);

/* sync.c */
handler hook_collective;
void sync_arrived(struct warp *warp, const struct step *step, unsigned barrier);
void sync_barrier_opens(struct thread_block *block, unsigned barrier);
void sync_lanes_met(struct warp *warp, uint32_t lanes);
void sync_lanes_ended(struct warp *warp, const struct step *last, uint32_t lanes);

/* report.c */

/* The other thread that is involved in a finding. `step` may be NULL. */
struct other_thread {
    const char *action;
    const struct step *step;
    uint64_t block;
    uint32_t thread;
};

struct code_place report_place(const struct checker *checker, const struct step *step,
                               uint64_t block, uint32_t thread);
/* If the step's last finding was of this kind, counts a repeat and returns true. Otherwise the
 * caller must report the finding. */
bool report_is_repeat(struct checker *checker, const struct step *step, enum finding_kind kind);
void report_access(struct checker *checker, enum finding_kind kind, struct access_origin access,
                   unsigned size, unsigned mode, const char *remark,
                   const struct other_thread *other);
void report_plain(struct checker *checker, enum finding_kind kind, const struct step *step,
                  uint32_t thread, const struct other_thread *other, const char *format, ...)
    PRINTF_LIKE(6);
void report_fault(struct thread_block *block);
const char *name_of_mode(unsigned mode);

static inline unsigned mode_of(const struct ir_insn *insn)
{
    if (insn->op == OP_ATOMIC || insn->op == OP_MBARRIER)
        return ACCESS_WRITES | ACCESS_IS_ATOMIC;
    return (insn->op == OP_STORE || insn->op == OP_STORE_TILES ? ACCESS_WRITES : 0) |
           (insn->access.is_volatile ? ACCESS_IS_ATOMIC : 0);
}
