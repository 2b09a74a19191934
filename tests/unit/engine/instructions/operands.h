/* Chooses operand values for the instruction tests, biased towards those that break arithmetic. */
#pragma once

#include "tests/unit/engine/instructions/form.h"
#include "tests/unit/engine/random.h"

enum { EDGE_COUNT = 32 };

/* Values for all the spelling's inputs. As `pair` runs up to EDGE_COUNT squared, the first two
 * inputs meet in every pair of edge values. */
void operands_at_edges(const struct spelling *spelling, unsigned pair, struct random *random,
                       uint64_t *values);
void operands_at_random(const struct spelling *spelling, struct random *random, uint64_t *values);
