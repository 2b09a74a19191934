/* Detects a grid whose threads all spin on memory that will never change. Now and then, each worker
 * with spinning blocks hashes the values that they read. The grid is deadlocked when no worker's
 * hash changes, and the device says that nothing outside the grid can write. */
#pragma once

#include <pthread.h>

#include "engine/interp/block.h"

struct stall {
    pthread_mutex_t lock;
    unsigned workers, unchanged; /* how many have seen no change in this round */
    _Atomic uint64_t round;
    uint64_t since; /* the time of the last change */
    bool moves;     /* some block's registers change, so its loop may yet end */
    unsigned hopeless_rounds;
};

/* One worker's latest sample of its waiting blocks. */
struct pulse {
    uint64_t inputs, state; /* hashes of the values read, and of the registers */
    uint64_t next_time, counted_round;
};

/* Gives each of a worker's waiting blocks a turn, and returns the list of those that still wait. */
typedef struct block *turn_taker(void *worker);

/* `change` is 1 when a worker joins the grid, and -1 when it leaves. */
void stall_count_worker(struct stall *stall, int change);

/* Called by a worker that has no more blocks to start. True if the grid can never finish. */
bool stall_is_final(struct stall *stall, struct pulse *pulse, const struct launch *launch,
                    struct block *waiting, turn_taker *take_turns, void *worker);
