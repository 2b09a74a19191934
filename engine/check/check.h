/* The interface between the device and the kernel checker of --check. The device knows the
 * allocations, and describes each as a region. The checker reports what it finds as findings. */
#pragma once

#include <stdatomic.h>

#include "base/names.h"
#include "engine/check/footprint.h"
#include "engine/engine.h"

enum finding_kind {
    FINDING_OUT_OF_BOUNDS,
    FINDING_MISALIGNED,
    FINDING_USE_AFTER_FREE,
    FINDING_HOST_POINTER,
    FINDING_WILD_POINTER,
    FINDING_NO_PEER_ACCESS,
    FINDING_BAD_FREE,
    FINDING_BAD_COPY,
    FINDING_HOST_ACCESS,
    FINDING_SHARED_RACE,
    FINDING_GLOBAL_RACE,
    FINDING_NEVER_WRITTEN,
    FINDING_DIVERGENT_BARRIER,
    FINDING_WRONG_MASK,
    FINDING_DEADLOCK,
    FINDING_LEAK,
    FINDING_STREAM_RACE,
    FINDING_HOST_RACE,
    FINDING_INVALID_USE,
    FINDING_TENSOR_RACE,
    FINDING_MISSING_WAIT,
    FINDING_MISSING_FENCE,
    FINDING_KINDS,
};

/* Regions. */

enum region_space { REGION_GLOBAL, REGION_SHARED, REGION_LOCAL, REGION_PRIVATE };

/* A range of bytes that a kernel may access, with the checker's shadow memory for it. */
struct region {
    uintptr_t start;
    size_t size;     /* 0 once it is freed */
    uint32_t stride; /* from one thread's copy to the next, in local memory */
    enum region_space space;
    const char *name; /* of a variable, or NULL */
    bool on_heap;

    size_t written;       /* this many bytes from the start are known to have been written */
    uint8_t *init_shadow; /* a mark for each byte; NULL if all have been written */
    union shadow_cell *race_shadow; /* for each word; NULL without --check=race */
    struct read_log *reads;         /* shared loads not yet entered in `race_shadow` */
    size_t init_shadow_bytes, race_shadow_bytes;
    uint32_t era; /* the high half of the epochs in `race_shadow`, plus 1 */
};

/* These functions are for global memory. `region` starts zeroed but for its bounds. */
void region_begin_unwritten(struct region *region);
void region_free_shadows(struct region *region);

void region_mark_written(struct region *region, size_t offset, size_t size);
/* Follows a copy. Bytes that have not been written at the source leave the target's marks as they
 * are. */
void region_copy_marks(struct region *to, size_t to_offset, struct region *from, size_t from_offset,
                       size_t size);
bool region_any_written(const struct region *region, size_t offset, size_t size);

/* Returns words such as "8 bytes past the end of", "... before" or "... into", for the caller to
 * free. */
char *describe_offset(int64_t offset, size_t size);

/* Scores how far a stray address is from a region: the region with the least score is the likeliest
 * to have been meant. Running off the end is much the commoner mistake, so distances before the
 * start weigh more. */
uint64_t stray_distance(int64_t offset, size_t size);

/* Findings. */

enum { MAX_SOURCE_LINES = 12 };

struct source_line {
    struct slice file;
    uint32_t line;
};

/* A thread at an instruction. */
struct code_place {
    struct extent block, thread;
    /* The instruction's source line, then the lines that it was inlined at. Without line
     * information, the only line is the PTX's. There are no lines if the instruction is not
     * known. */
    struct source_line lines[MAX_SOURCE_LINES];
    unsigned line_count;
};

/* A bug that the checker found in a kernel. Its message reads "ACTION LOCATION REMARK". */
struct kernel_finding {
    enum finding_kind kind;
    const char *action;
    const char *location; /* NULL for the device to describe `address` */
    const char *remark;
    uint64_t address;
    struct code_place place;

    const char *other_action; /* of a second thread that is involved, or NULL */
    struct code_place other;
};

/* Launches. */

/* The device's callbacks for collecting a launch's footprint. Any of the launch's threads may call
 * them. */
struct tracker {
    /* Returns the device's identifier for a place's source lines, which lasts as long as the
     * process. */
    const struct access_site *(*name_site)(struct tracker *tracker, const struct code_place *place);
    /* Called before a write that other work or the host may be waiting for, at least once for each
     * page. `is_fenced` says that the kernel has a fence or a release somewhere. */
    void (*may_signal)(struct tracker *tracker, uintptr_t address, enum access_use use,
                       bool is_fenced);
    /* Takes a part of the footprint, and leaves it empty. */
    void (*collect)(struct tracker *tracker, struct footprint *part);
};

struct checked_launch {
    /* Returns the region that holds an address, which stays valid until the launch ends. If there
     * is none, `why` gets the kind of error. */
    struct region *(*find_region)(struct checked_launch *launch, uint64_t address,
                                  enum finding_kind *why);
    /* Reports a finding, and returns the counter to which its repeats are added. */
    atomic_uint_fast64_t *(*report)(struct checked_launch *launch,
                                    const struct kernel_finding *finding);

    struct tracker *tracker; /* receives the launch's footprint; may be NULL */

    uint64_t first_epoch; /* set by checked_launch_begin() */
};

/* Each launch of a program that has checks needs its own checked_launch, prepared by this
 * function. */
void checked_launch_begin(struct checked_launch *launch);
