/* Collects a launch's footprint, which the device compares with those of other work. */
#pragma once

#include "engine/check/check.h"
#include "engine/check/footprint.h"

/* The device's half. Any of a launch's threads may call it. */
struct tracker {
    /* Gives a name for the place's lines, which lasts as long as the process. */
    const struct access_site *(*name_site)(struct tracker *tracker, const struct code_place *place);
    /* Comes before a write that other work or the host may be waiting for. It is called at least
     * once for each page. `is_fenced` says that the kernel has a fence or a release somewhere. */
    void (*may_signal)(struct tracker *tracker, uintptr_t address, enum access_use use,
                       bool is_fenced);
    /* Takes a part of the footprint, and leaves it empty. */
    void (*collect)(struct tracker *tracker, struct footprint *part);
};

struct access;
struct checker;
struct watch;

/* For the rest of the checks. */
void tracking_prepare(struct watch *watch);
void tracking_note(const struct access *access, uint32_t lanes);
void tracking_finish(struct checker *checker);
