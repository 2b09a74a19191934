/* For each page, the accesses that later work or the host may yet race with. Not thread-safe. */
#pragma once

#include "base/vec.h"
#include "engine/check/footprint.h"
#include "shim/device/check/stream_order.h"
#include "shim/device/memory/ranges.h"

#define USE_BIT(use) (1U << (use))

struct past_access {
    struct activity *activity;
    struct footprint_page *page_use;
};

struct page_history {
    struct range range;
    VEC(struct past_access) accesses; /* oldest first */

    /* For host_watch.c, and cleared whenever the accesses change. */
    struct page_protection {
        bool is_known, is_exempt;
        int protection;
        uint64_t version;
    } cached;
};

/* One side of a race. */
struct racing_access {
    const struct activity *activity; /* NULL for the host */
    const struct access_site *site;
    enum access_use use;
};

struct stream_race {
    struct racing_access later, earlier; /* as they were submitted */
    uintptr_t address;
};

bool use_writes(enum access_use use);
/* The set of uses whose writes this one may be waiting for. */
unsigned uses_that_may_signal(enum access_use use);

/* Settles the work whose signals may have been read by the footprint pages in this list. */
void history_settle_signallers(const struct activity *activity,
                               const struct footprint_page *page_uses);
/* Takes the list. Reports each pair of places that race once. */
void history_add(struct activity *activity, struct footprint_page *page_uses);
/* The same for a stream-ordered allocation or free, at a cost that does not grow with its size. */
void history_add_allocation(struct activity *activity, uintptr_t start, size_t size);
void history_add_free(struct activity *activity, uintptr_t start, size_t size);
/* For memory that is allocated or freed. */
void history_forget(uintptr_t start, size_t size);

/* Of the pages that the host can reach, the first that ends above an address, or NULL. */
struct page_history *history_on_host_from(uintptr_t address);
/* Counts the changes to those pages. */
uint64_t history_on_host_version(void);
