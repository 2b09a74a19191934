/* The state of an algorithm, from one origin on. A generator whose options change starts another,
 * so that work which a stream or a graph still holds keeps its own. */
#pragma once

#include "shim/device/status.h"
#include "shim/libs/curand/algorithm.h"

/* The state itself is made by the first request. */
struct sequence *sequence_create(const struct algorithm *algorithm, const struct origin *origin);
void sequence_release(struct sequence *sequence);

/* LAW_POISSON needs only its mean. */
void sequence_run_on_host(struct sequence *sequence, const struct request *request);
enum status sequence_submit(struct sequence *sequence, const struct request *request,
                            const void *stream, const char *name);
