/* Text that is written through stdio but takes nothing from the heap once the stream is open, so
 * that a signal handler can write it. */
#pragma once

#include <stdio.h>

#include "base/macros.h"

struct sheet {
    FILE *file;
    char *text;
    size_t length, capacity;
    bool is_cut_short; /* for want of memory */
};

/* It is never closed, and is for one thread at a time. */
void sheet_open(struct sheet *sheet);
void sheet_clear(struct sheet *sheet);
