/* Runs an attention graph in tiles, so that the matrix of scores never exists as a whole. A tile is
 * a range of the queries of one head of one batch member, with all of that member's keys. Every
 * step runs on each tile in turn, and never sees what lies beyond the sequence lengths. */
#pragma once

#include "shim/libs/cudnn/graph/program.h"

/* Prepares a program whose steps are in order. Returns NULL, or words that complete "a graph that"
 * and say why it cannot run in tiles, in which case the program is no longer fit to run. */
const char *plan_tiles(struct opgraph_program *program);

/* For a running routine, on its own copy of the program. */
void run_tiles(struct opgraph_program *program);
