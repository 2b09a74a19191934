/* Replays a block on the interpreter to find where it faults, without repeating anything that the
 * program could notice. Writes outside the block's shared and local memory go to private copies,
 * which the block's later reads see. */
#pragma once

#include "engine/interp/block.h"

/* Runs the block from its start. True if it ends in a fault, which is then in its guard or its
 * `fault`. */
bool block_replay(struct thread_block *block);

/* Called in place of step->run, while the block has a `replay`. */
handler replay_step;

/* Returns where a replay's access to `bytes` goes. The access must not cross a multiple of 64
 * bytes. This raises a signal if the real access would have. */
char *replay_redirect(const struct thread_block *block, char *bytes, bool writes);
