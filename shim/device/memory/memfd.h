/* Backs device memory with memfds, so that other processes can map it. Pages start out private and
 * move into a memfd only when exported, because on most hosts only private memory gets huge
 * pages. */
#pragma once

#include "shim/device/location.h"

bool memfd_resize(int fd, size_t size);

/* A label, stored in the memfd, tells an importer what kind of memory it holds and on which GPU.
 * The values are magic numbers. */
enum memfd_kind { MEMFD_OF_POOL = 0x6c6f6f70, MEMFD_OF_PHYSICAL = 0x6d6d7661 };

/* Creates a memfd that ends with its label, at `offset`. Returns -1 on failure. `location` is
 * valid. */
int memfd_create_labelled(enum memfd_kind kind, size_t offset, struct location location);
/* Checks the label's kind, and gives its location as this process numbers its devices. */
enum status memfd_read_label(int fd, enum memfd_kind kind, size_t offset,
                             struct location *location);

/* Returns the descriptor of a memfd that holds one whole mapping of the storage, or -1. The
 * contents and the address stay as they were. The first call for a mapping waits for running
 * work. */
int memfd_share(uintptr_t start, size_t size);
/* Closes the memfd of the mapping that began at `start`, if it had one. */
void memfd_unshare(uintptr_t start);

bool memfd_prevent_page_moves(void);
void memfd_allow_page_moves(const bool *is_blocked);

/* Until the end of the scope, keeps memfd_share() from moving pages, so that no write to them is
 * lost. */
#define PREVENT_PAGE_MOVES                                                        \
    UNUSED __attribute__((cleanup(memfd_allow_page_moves))) const bool blocked_ = \
        memfd_prevent_page_moves()
