/* A stdio stream that collects text in memory from mmap(). Unlike open_memstream(), it takes
 * nothing from the heap once it is open, so a signal handler can write to it. */
#pragma once

#include <stdio.h>

#include "base/macros.h"

struct mmap_stream {
    FILE *file;
    char *text;
    size_t length, capacity;
    bool is_cut_short; /* text was lost because memory ran out */
};

/* The stream is never closed, and only one thread may use it at a time. */
void mmap_stream_open(struct mmap_stream *stream);
void mmap_stream_clear(struct mmap_stream *stream);
