/* Collects a launch's footprint for --check=stream. The device compares it with the footprints of
 * other work. */
#pragma once

#include "engine/check/check.h"
#include "engine/check/footprint.h"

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

struct access;
struct checker;
struct watch;

void tracking_prepare(struct watch *watch);
void tracking_note(const struct access *access, uint32_t lanes);
void tracking_finish(struct checker *checker);
