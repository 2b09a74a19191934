/* Detects a grid whose threads all spin on memory that will never change. Now and then, each worker
 * with spinning blocks hashes the values that they read. The grid is deadlocked when no worker's
 * hash changes, and the device says that nothing outside the grid can write. */
#pragma once

#include "base/threads/lock.h"
#include "engine/interp/block.h"

struct deadlock_detector {
    struct mutex lock;
    unsigned workers, unchanged; /* how many have seen no change in this round */
    _Atomic uint64_t round;
    uint64_t since;        /* the time of the last change */
    bool registers_change; /* some block's registers change, so its loop may yet end */
    unsigned stuck_rounds;
};

/* One worker's latest sample of its waiting blocks. */
struct spin_sample {
    uint64_t inputs, state; /* hashes of the values read, and of the registers */
    uint64_t next_time, counted_round;
};

/* Gives each of a worker's waiting blocks a turn, and returns the list of those that still wait. */
typedef struct thread_block *turn_taker(void *worker);

/* `change` is 1 when a worker joins the grid, and -1 when it leaves. */
void deadlock_count_worker(struct deadlock_detector *detector, int change);

/* Called by a worker that has no more blocks to start. True if the grid can never finish. */
bool deadlock_is_certain(struct deadlock_detector *detector, struct spin_sample *sample,
                         const struct launch *launch, struct thread_block *waiting,
                         turn_taker *take_turns, void *worker);
