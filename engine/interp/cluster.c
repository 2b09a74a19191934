/* Runs the blocks of a cluster in turn, with their shared windows side by side, and implements the
 * cluster barrier. */
#include "engine/interp/cluster.h"

#include "engine/interp/handlers.h"

struct cluster {
    struct extent shape;
    unsigned size;
    struct thread_block *blocks[MAX_CLUSTER_BLOCKS]; /* by rank */
    uint64_t slot; /* in the address space, for the blocks' shared memory */
};

/* Adds a block, and moves its shared window to its place beside the other blocks'. */
static bool add_block(struct cluster *cluster, struct thread_block *block,
                      struct fault_guard *guard)
{
    size_t rank = cluster->size++;
    cluster->blocks[rank] = block;
    block->cluster = cluster;
    block->guard = guard;
    return shared_move(block, cluster->slot + rank * SHARED_WINDOW_BYTES);
}

struct thread_block *cluster_acquire(const struct interp_code *code,
                                     const struct program_callbacks *callbacks,
                                     const struct launch *launch, uint32_t param_bytes,
                                     struct fault_guard *guard)
{
    uint64_t slot = slot_take(ZONE_CLUSTER);
    if (!slot)
        return NULL;
    struct cluster *cluster = xcalloc(1, sizeof *cluster);
    *cluster = (struct cluster){launch->cluster, .slot = slot};
    while (cluster->size < extent_volume(cluster->shape)) {
        struct thread_block *block = block_acquire(code, callbacks, launch, param_bytes);
        if (!block || !add_block(cluster, block, guard)) {
            cluster_release(cluster);
            return NULL;
        }
    }
    return cluster->blocks[0];
}

void cluster_release(struct cluster *cluster)
{
    for (unsigned rank = 0; rank < cluster->size; rank++) {
        struct thread_block *block = cluster->blocks[rank];
        block->cluster = NULL;
        block_release(block);
    }
    slot_give(ZONE_CLUSTER, cluster->slot);
    free(cluster);
}

void cluster_start(struct cluster *cluster, struct extent index, uint64_t number)
{
    struct extent shape = cluster->shape;
    for (unsigned rank = 0; rank < cluster->size; rank++) {
        struct thread_block *block = cluster->blocks[rank];
        struct extent place = extent_position(shape, rank);
        block_assign(block,
                     (struct extent){index.x * shape.x + place.x, index.y * shape.y + place.y,
                                     index.z * shape.z + place.z},
                     (uint32_t)((number * cluster->size + rank) % block->special[SPECIAL_NSMID]));
        block_start(block);
    }
}

bool cluster_run(struct cluster *cluster, struct thread_block **running)
{
    bool finished = true, has_signalled = false;
    for (unsigned rank = 0; rank < cluster->size; rank++) {
        struct thread_block *block = *running = cluster->blocks[rank];
        block->has_signalled = false;
        finished &= block_run(block);
        has_signalled |= block->has_signalled;
    }
    cluster->blocks[0]->has_signalled = has_signalled;
    return finished;
}

bool cluster_pair_of(const struct thread_block *block, struct thread_block *pair[static 2])
{
    const struct cluster *cluster = block->cluster;
    if (!cluster || cluster->size % 2)
        return false;
    unsigned rank = 0;
    while (cluster->blocks[rank] != block)
        rank++;
    pair[0] = cluster->blocks[rank & ~1U];
    pair[1] = cluster->blocks[rank | 1];
    return true;
}

struct thread_block *next_listed_block(const struct thread_block *block)
{
    const struct cluster *cluster = block->cluster;
    for (unsigned rank = 1; cluster && rank < cluster->size; rank++)
        if (cluster->blocks[rank - 1] == block)
            return cluster->blocks[rank];
    return (cluster ? cluster->blocks[0] : block)->next;
}

const struct thread_block *cluster_block_at(const struct thread_block *block, uint64_t address)
{
    const struct cluster *cluster = block->cluster;
    if (!cluster)
        return NULL;
    uint64_t rank =
        (address - cluster->blocks[0]->special[SPECIAL_SHARED_WINDOW]) / SHARED_WINDOW_BYTES;
    return rank < cluster->size ? cluster->blocks[rank] : NULL;
}

/* No thread gets more than one arrival ahead of another, so each counts its own in two bits. */
const struct step *run_cluster_arrive(struct warp *warp, const struct step *step)
{
    uint32_t *count = warp->block->cluster_arrivals[warp->index];
    count[1] ^= count[0] & warp->active;
    count[0] ^= warp->active;
    warp->block->has_signalled = true;
    return step + 1;
}

/* Whether a thread that has not exited is one arrival short of `count`. */
static bool is_behind(const struct thread_block *block, unsigned count)
{
    unsigned one_less = count - 1;
    EACH_BIT (index, block->live) {
        const uint32_t *bits = block->cluster_arrivals[index];
        uint32_t live = block->started >> index & 1 ? block->warps[index].live : ALL_LANES;
        if (live & (one_less & 1 ? bits[0] : ~bits[0]) & (one_less & 2 ? bits[1] : ~bits[1]))
            return true;
    }
    return false;
}

const struct step *run_cluster_test(struct warp *warp, const struct step *step)
{
    const struct cluster *cluster = warp->block->cluster;
    const uint32_t *bits = warp->block->cluster_arrivals[warp->index];
    for (unsigned count = 0; count < 4; count++) {
        uint32_t lanes =
            warp->active & (count & 1 ? bits[0] : ~bits[0]) & (count & 2 ? bits[1] : ~bits[1]);
        bool waits = !lanes || is_behind(warp->block, count);
        for (unsigned rank = 0; cluster && rank < cluster->size && !waits; rank++)
            waits = is_behind(cluster->blocks[rank], count);
        EACH_BIT (lane, lanes)
            lane_set(operand_row(warp, step, 0), false, lane, waits ? 0 : UINT32_MAX);
    }
    return step + 1;
}
