/* Moves pages of device memory into a file that other processes can map. They start out private,
 * because only private memory gets huge pages on most hosts. */
#pragma once

#include "shim/device/location.h"

bool memfd_resize(int fd, size_t size);

/* A label in a file in memory tells an importer whose memory it has been given. */
enum memfd_kind { MEMFD_OF_POOL = 0x6c6f6f70, MEMFD_OF_PHYSICAL = 0x6d6d7661 };

/* A file that ends in its label, at `offset`, or -1. The location is valid. */
int memfd_create_labelled(enum memfd_kind kind, size_t offset, struct location location);
/* Gives the location as this process numbers its devices. */
enum status memfd_read_label(int fd, enum memfd_kind kind, size_t offset,
                             struct location *location);

/* The descriptor of a file that holds a whole mapping of the storage, or -1. The contents and the
 * address stay as they were. The first call for a mapping waits for running work. */
int memfd_share(uintptr_t start, size_t size);
/* Closes the file, if the mapping that began here had one. */
void memfd_unshare(uintptr_t start);

bool memfd_block_remapping(void);
void memfd_allow_remapping(const bool *is_blocked);

/* Keeps pages from moving until the end of the scope, so that no write to them is lost. */
#define BLOCK_REMAPPING                                                          \
    UNUSED __attribute__((cleanup(memfd_allow_remapping))) const bool blocked_ = \
        memfd_block_remapping()
