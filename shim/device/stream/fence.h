/* A fence names a point in the queued work that can be waited for. queue.h has the operations. */
#pragma once

#include "base/macros.h"

struct device;

/* Each queued command gets a sequence number, higher than all before it. A fence is reached when
 * the commands up to its own number are done, both in one stream and in all of a device's streams
 * of some kinds. It holds no references, so it may outlive the stream. A zeroed fence is always
 * reached. */
struct fence {
    uint64_t seqno;
    uint64_t stream;             /* the id of the one stream, or 0 */
    const struct device *device; /* NULL for all devices */
    unsigned kinds;              /* a set of `enum stream_kind`; 0 for none */
};

/* Commands that name the same sequence run in the order of their submission, even if they are in
 * different streams. A zeroed sequence is empty. */
struct command_sequence {
    struct fence last; /* read it with fence_of_sequence() */
};
