/* Creates the regions of a block's shared memory, local memory and parameters, finds the region
 * that holds any address, and describes addresses for reports. */
#include <inttypes.h>
#include <sys/mman.h>

#include "arch/host.h"
#include "base/demangle.h"
#include "base/text.h"
#include "base/threads/lock.h"
#include "engine/check/checker.h"
#include "engine/interp/cluster.h"

/* Shadow memory. */

/* calloc() maps a large shadow afresh, so its pages cost nothing until they are touched. */
void *shadow_allocate(size_t size)
{
    char *shadow = xcalloc(size, 1);
    if (size > 2 * HOST_HUGE_PAGE_BYTES)
        madvise((void *)align_up((uintptr_t)shadow, HOST_PAGE_BYTES), size - HOST_PAGE_BYTES,
                MADV_HUGEPAGE);
    return shadow;
}

void region_free_shadows(struct region *region)
{
    free(region->init_shadow);
    free(region->race_shadow);
    free(region->reads ? region->reads->items : NULL);
    free(region->reads);
}

static size_t words_in(const struct region *region)
{
    return region->size / sizeof(uint32_t) + 2; /* neither end need be aligned */
}

static void prepare_global(const struct checker *checker, struct region *region)
{
    static struct mutex lock = MUTEX(LOCK_LEAF);
    if (checker->checks & CHECK_INIT)
        region_extend_written(region);
    if (!(checker->checks & CHECK_RACE))
        return;
    /* A cell holds only the low 32 bits of its epoch, so the shadow is cleared when the high bits
     * change. */
    uint32_t era = (uint32_t)(checker->launch->first_epoch >> 32) + 1;
    if (__atomic_load_n(&region->era, __ATOMIC_ACQUIRE) == era)
        return;
    mutex_lock(&lock);
    if (!region->race_shadow) {
        region->race_shadow_bytes = words_in(region) * sizeof *region->race_shadow;
        region->race_shadow = shadow_allocate(region->race_shadow_bytes);
    } else if (region->era != era) {
        memset(region->race_shadow, 0, region->race_shadow_bytes);
    }
    __atomic_store_n(&region->era, era, __ATOMIC_RELEASE);
    mutex_unlock(&lock);
}

/* A block's own regions. */

static struct region *add_region(struct checker *checker, enum region_space space, uint64_t start,
                                 size_t size, const char *name)
{
    return VEC_PUSH(&checker->regions,
                    (struct region){start, size, .space = space, .name = name, .written = size});
}

static void add_shared(struct checker *checker, uint64_t offset, size_t size, const char *name)
{
    uint64_t window = checker->block->special[SPECIAL_SHARED_WINDOW];
    struct region *region = add_region(checker, REGION_SHARED, window + offset, size, name);
    if (checker->checks & CHECK_INIT)
        region_begin_unwritten(region);
    if (checker->checks & CHECK_RACE && size) {
        region->race_shadow_bytes = words_in(region) * CELLS_PER_WORD * sizeof *region->race_shadow;
        region->race_shadow = shadow_allocate(region->race_shadow_bytes);
        region->reads = xcalloc(1, sizeof *region->reads);
    }
}

static void add_local(struct checker *checker, uint64_t offset, size_t size, uint64_t stride)
{
    uint64_t window = checker->block->special[SPECIAL_LOCAL_WINDOW];
    struct region *region = add_region(checker, REGION_LOCAL, window + offset, size, NULL);
    region->stride = (uint32_t)stride;
    region->init_shadow_bytes = stride * checker->block->thread_count;
}

void regions_create(struct checker *checker)
{
    const uint64_t *special = checker->block->special;
    const struct kernel_checks *kernel_checks = checker->kernel_checks;
    const struct ir_kernel *ir = checker->block->code->ir;
    VEC_EACH (variable, &ir->shared_variables)
        add_shared(checker, variable->offset, variable->size, variable->name);
    if (special[SPECIAL_DYNAMIC_SHARED_SIZE] || ir->uses_dynamic_shared || !ir->shared_bytes)
        add_shared(checker, ir->dynamic_shared_offset, special[SPECIAL_DYNAMIC_SHARED_SIZE], NULL);
    if (ir->uses_reserved_shared)
        add_region(checker, REGION_PRIVATE, special[SPECIAL_SHARED_WINDOW] + MAX_SHARED_BYTES,
                   RESERVED_SHARED_BYTES, NULL);

    uint64_t stack = special[SPECIAL_STACK_SIZE], frame = ir->functions.items[0]->frame_bytes;
    for (size_t i = 0; i < kernel_checks->local_count; i++)
        add_local(checker, kernel_checks->locals[i].offset, kernel_checks->locals[i].size, stack);
    if (kernel_checks->makes_calls)
        add_local(checker, frame, stack - frame, stack);
    if (ir->uses_alloca)
        add_local(checker, special[SPECIAL_ALLOCA_START], special[SPECIAL_ALLOCA_SIZE],
                  special[SPECIAL_ALLOCA_SIZE]);

    /* The size is rounded up, because nvcc's loads may go past the end of a small structure. */
    add_region(checker, REGION_PRIVATE, special[SPECIAL_PARAMS],
               align_up(checker->kernel_checks->param_bytes, PARAM_PADDING), NULL);
}

void regions_start_block(struct checker *checker)
{
    VEC_EACH (region, &checker->regions) {
        if (!region->init_shadow)
            continue;
        bool is_forgotten = region->space == REGION_SHARED && checker->checks & CHECK_INIT;
        if (is_forgotten || region->written != region->size)
            memset(region->init_shadow, is_forgotten ? MARK_UNWRITTEN : MARK_WRITTEN,
                   region->init_shadow_bytes);
        region->written = is_forgotten ? 0 : region->size;
    }
}

void regions_destroy(struct checker *checker)
{
    VEC_EACH (region, &checker->regions)
        region_free_shadows(region);
    VEC_FREE(&checker->regions);
}

/* Addresses. */

/* Where an address lies, if that is in or near a block's own memory. */
struct neighbourhood {
    const struct checker *owner;
    enum region_space space;
    uint64_t address; /* as it was before it wrapped in its window */
};

static bool is_near(uint64_t *address, uint64_t window, uint64_t size)
{
    if (*address - window + size / 2 >= size + size / 2)
        return false;
    if ((int64_t)(*address - window) >= (int64_t)size / 2)
        *address -= size;
    return true;
}

static struct neighbourhood neighbourhood_of(const struct checker *checker, uint64_t address)
{
    const uint64_t *special = checker->block->special;
    const struct thread_block *peer = cluster_block_at(checker->block, address);
    if (peer && peer != checker->block)
        return (struct neighbourhood){peer->subscription, REGION_SHARED, address};
    if (is_near(&address, special[SPECIAL_SHARED_WINDOW], SHARED_WINDOW_BYTES))
        return (struct neighbourhood){checker, REGION_SHARED, address};
    if (is_near(&address, special[SPECIAL_LOCAL_WINDOW], LOCAL_WINDOW_BYTES))
        return (struct neighbourhood){checker, REGION_LOCAL, address};
    if (address - special[SPECIAL_PARAMS] < checker->block->params.size)
        return (struct neighbourhood){checker, REGION_PRIVATE, address};
    return (struct neighbourhood){NULL, REGION_GLOBAL, address};
}

static int64_t offset_in(const struct region *region, uint32_t thread, uint64_t address)
{
    return (int64_t)(address - region->start - (uint64_t)thread * region->stride);
}

struct region *region_find(struct checker *checker, uint32_t thread, uint64_t address,
                           enum finding_kind *why)
{
    *why = FINDING_OUT_OF_BOUNDS;
    const struct checker *owner = neighbourhood_of(checker, address).owner;
    if (!owner) {
        struct region *region = checker->launch->find_region(checker->launch, address, why);
        if (region && region->space == REGION_GLOBAL)
            prepare_global(checker, region);
        return region;
    }
    VEC_EACH (region, &owner->regions)
        if ((uint64_t)offset_in(region, thread, address) < region->size)
            return region;
    return NULL;
}

char *describe_offset(int64_t offset, size_t size)
{
    bool is_past = offset >= 0 && (uint64_t)offset >= size;
    uint64_t bytes = offset < 0 ? -(uint64_t)offset : (uint64_t)offset - (is_past ? size : 0);
    return text_format("%" PRIu64 " byte%s %s", bytes, bytes == 1 ? "" : "s",
                       offset < 0 ? "before"
                       : is_past  ? "past the end of"
                                  : "into");
}

uint64_t stray_distance(int64_t offset, size_t size)
{
    enum { BEFORE_START_WEIGHT = 8 };
    return offset < 0                ? BEFORE_START_WEIGHT * -(uint64_t)offset
           : (uint64_t)offset < size ? 0
                                     : (uint64_t)offset - size + 1;
}

char *region_describe(const struct checker *checker, uint32_t thread, uint64_t address)
{
    struct neighbourhood near = neighbourhood_of(checker, address);
    if (!near.owner)
        return NULL;
    const struct region *best = NULL;
    uint64_t least = UINT64_MAX;
    VEC_EACH (region, &near.owner->regions) {
        uint64_t gap = stray_distance(offset_in(region, thread, near.address), region->size);
        if (region->space == near.space && gap < least) {
            best = region;
            least = gap;
        }
    }
    if (!best)
        return xstrdup("in local memory, of which the thread has none");

    SCOPED_TEXT offset = describe_offset(offset_in(best, thread, near.address), best->size);
    if (!best->name)
        return text_format("%s %zu bytes of %s", offset, best->size,
                           near.space == REGION_SHARED  ? "dynamic shared memory"
                           : near.space == REGION_LOCAL ? "the thread's local variables"
                                                        : "parameters");
    SCOPED_TEXT name = demangle(best->name);
    const char *scope = strrchr(name, ':');
    return text_format("%s the %zu-byte shared variable '%s'", offset, best->size,
                       scope ? scope + 1 : name);
}
