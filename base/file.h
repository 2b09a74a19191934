/* Helpers for files: descriptors that close themselves, complete writes, and read-only mappings. */
#pragma once

#include <sys/types.h>
#include <unistd.h>

#include "base/macros.h"

static inline void close_scoped_fd(const int *fd)
{
    if (*fd >= 0)
        close(*fd);
}

/* Declares a descriptor, or -1, that is closed at the end of its scope. */
#define SCOPED_FD __attribute__((cleanup(close_scoped_fd))) const int

bool write_all(int fd, const void *data, size_t size);

/* Creates the directory and those above it, as far as it can. */
void make_directories(const char *path, mode_t mode);

struct mapped_file {
    const unsigned char *data;
    size_t size;
};

/* Maps a file read-only. Returns false, with errno set, unless it is a regular, non-empty file. */
bool file_map(const char *path, struct mapped_file *file);
void file_unmap(struct mapped_file *file);
