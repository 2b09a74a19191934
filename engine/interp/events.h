/* The events that the interpreter reports to a subscriber, which is the checker of --check. They
 * come on the thread that runs the block. To observe an instruction, a subscriber replaces that
 * step's handler, so code without a subscriber pays nothing there. */
#pragma once

#include "engine/interp/code.h"

struct thread_block;

struct subscriber {
    /* A worker has taken or given back the struct thread_block in which it runs a launch's blocks,
     * one after another. */
    void (*acquired)(struct thread_block *block, const struct launch *launch);
    void (*released)(struct thread_block *block);

    void (*started)(struct thread_block *block);
    void (*faulted)(struct thread_block *block);

    /* A warp has arrived at a barrier. All its lanes wait, either at `step` or as parked paths. */
    void (*arrived)(struct warp *warp, const struct step *step, unsigned barrier);
    void (*barrier_opens)(struct thread_block *block, unsigned barrier);

    /* These lanes have all come to a collective, and are still parked there. */
    void (*lanes_met)(struct warp *warp, uint32_t lanes);
    void (*lanes_ended)(struct warp *warp, const struct step *last, uint32_t lanes);
};

#define NOTIFY_CHECKER(block, event, ...)            \
    do {                                             \
        if (UNLIKELY((block)->subscriber))           \
            (block)->subscriber->event(__VA_ARGS__); \
    } while (0)
