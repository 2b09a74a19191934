/* The reference-counted state of a random number algorithm, from one seed and offset on. A
 * generator whose options change starts a new sequence, so that work in a stream or a graph keeps
 * the old one. */
#pragma once

#include "shim/libs/curand/algorithm.h"
#include "shim/libs/framework/libcall.h"

/* The state itself is made by the first request. */
struct rng_sequence *sequence_create(const struct rng_algorithm *algorithm,
                                     const struct rng_origin *origin);
void sequence_release(struct rng_sequence *sequence);

/* A request for DISTRIBUTION_POISSON needs only its mean: the table is made when it runs. */
void sequence_run_on_host(struct rng_sequence *sequence, const struct rng_request *request);
int sequence_submit(struct libcall *call, struct rng_sequence *sequence,
                    const struct rng_request *request);
