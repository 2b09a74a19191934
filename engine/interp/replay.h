/* Running a block a second time, to see where it faults, without repeating anything that the
 * program could notice. What it writes outside its shared and local memory goes to private copies,
 * which its own later reads see. */
#pragma once

#include "engine/interp/block.h"

/* Runs the block from its start. True if it ends in a fault, which its guard or `fault` has. */
bool block_replay(struct block *block);

/* In place of step->run, while the block has a `replay`. */
handler replay_step;

/* Where a replay's access to `bytes` goes. It must not cross a multiple of 64 bytes. This raises a
 * signal if the real access would have. */
char *replay_redirect(const struct block *block, char *bytes, bool writes);
