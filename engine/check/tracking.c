/* Adds each global access of a kernel to its checker's footprint, and hands the footprint to the
 * device at the end. */
#include "engine/check/tracking.h"

struct tracked_kernel {
    bool is_fenced;
    const struct access_site *_Atomic *sites; /* by step, once it has run */
};

/* One checker's share of a launch. */
struct tracked_blocks {
    struct footprint footprint;
    struct footprint_page *last_entries[]; /* by step */
};

void tracking_prepare(struct kernel_checks *kernel_checks, struct interp_code *code)
{
    struct tracked_kernel *kernel = ARENA_NEW(&code->arena, struct tracked_kernel, 1);
    kernel->sites = ARENA_NEW(&code->arena, const struct access_site *_Atomic, code->steps.count);
    VEC_EACH (step, &code->steps)
        kernel->is_fenced |= step->insn->op == OP_FENCE ||
                             (ir_has(step->insn, OP_MEMORY) && step->insn->access.releases);
    kernel_checks->tracked = kernel;
}

static enum access_use use_of(const struct warp_access *access, bool is_fenced)
{
    const struct ir_insn *insn = access->step->insn;
    if (insn->op == OP_ATOMIC)
        return insn->dst_count                                       ? USE_EXCHANGE
               : is_fenced || insn->access.atomic == ATOMIC_EXCHANGE ? USE_VOLATILE_WRITE
                                                                     : USE_REDUCE;
    if (access->mode & ACCESS_IS_ATOMIC)
        return access->mode & ACCESS_WRITES ? USE_VOLATILE_WRITE : USE_VOLATILE_READ;
    return access->mode & ACCESS_WRITES ? USE_WRITE : USE_READ;
}

static struct footprint_page *find_entry(const struct warp_access *access, uintptr_t address,
                                         enum access_use use)
{
    struct checker *checker = access->checker;
    struct tracker *tracker = checker->launch->tracker;
    const struct tracked_kernel *kernel = checker->kernel_checks->tracked;
    const struct access_site *_Atomic *site = &kernel->sites[step_number(checker, access->step)];
    if (!*site) {
        struct code_place place = report_place(checker, access->step, 0, 0);
        *site = tracker->name_site(tracker, &place);
    }
    struct footprint *footprint = &checker->tracked->footprint;
    size_t count = footprint->count;
    struct footprint_page *entry =
        footprint_page_for(footprint, address - address % FOOTPRINT_PAGE_BYTES, use, *site);
    if (footprint->count != count && access->mode & ACCESS_WRITES &&
        (use != USE_WRITE || kernel->is_fenced))
        tracker->may_signal(tracker, address, use, kernel->is_fenced);
    return entry;
}

void tracking_note(const struct warp_access *access, uint32_t lanes)
{
    struct checker *checker = access->checker;
    if (!checker->tracked)
        checker->tracked =
            xcalloc(1, sizeof *checker->tracked +
                           checker->block->code->steps.count * sizeof(struct footprint_page *));
    enum access_use use = use_of(access, checker->kernel_checks->tracked->is_fenced);
    struct footprint_page **last =
        &checker->tracked->last_entries[step_number(checker, access->step)];
    EACH_BIT (lane, lanes) {
        uintptr_t address = access->addresses[lane];
        for (size_t left = access->size, some; left; address += some, left -= some) {
            size_t offset = address % FOOTPRINT_PAGE_BYTES;
            if (!*last || (*last)->page != address - offset || (*last)->use != use)
                *last = find_entry(access, address, use);
            some = MIN(left, FOOTPRINT_PAGE_BYTES - offset);
            page_bits_set((*last)->bytes, offset, some);
        }
    }
}

void tracking_finish(struct checker *checker)
{
    struct tracker *tracker = checker->launch->tracker;
    if (checker->tracked)
        tracker->collect(tracker, &checker->tracked->footprint);
    free(checker->tracked);
}
