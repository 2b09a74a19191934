/* For --check=stream: keeps, for each page, the past accesses that later work or the host may yet
 * race with. Not thread-safe. */
#pragma once

#include "base/vec.h"
#include "engine/check/footprint.h"
#include "shim/device/check/race.h"
#include "shim/device/check/stream_order.h"
#include "shim/device/memory/ranges.h"

struct past_access {
    struct activity *activity;
    struct footprint_page *page_use;
};

struct page_history {
    struct range range;
    VEC(struct past_access) accesses; /* oldest first */

    /* host_watch.c's choice for the page, which is cleared whenever the accesses change. */
    struct page_protection {
        bool is_known, is_exempt;
        int protection;
        uint64_t version;
    } cached;
};

/* If an access of this use may be polling a flag, gives the set of the uses that may have written
 * the flag. */
unsigned uses_that_may_signal(enum access_use use);

/* Settles the past work that may have written a flag which these accesses have read. */
void history_settle_signallers(const struct activity *activity,
                               const struct footprint_page *page_uses);
/* Adds an activity's accesses, and takes over their list. Reports each pair of racing sites
 * once. */
void history_add(struct activity *activity, struct footprint_page *page_uses);
/* These add a stream-ordered allocation or free, at a cost that does not grow with its size. */
void history_add_allocation(struct activity *activity, uintptr_t start, size_t size);
void history_add_free(struct activity *activity, uintptr_t start, size_t size);
/* Forgets the accesses to memory that has just been allocated or freed. */
void history_forget(uintptr_t start, size_t size);

/* Of the pages that the host can access, gives the first that ends above an address, or NULL. */
struct page_history *history_on_host_from(uintptr_t address);
/* A number that changes whenever the history of a page that the host can access does. */
uint64_t history_on_host_version(void);
