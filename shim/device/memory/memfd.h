/* Moves pages of device memory into a file that other processes can map. They start out private,
 * because only private memory gets huge pages on most hosts. */
#pragma once

#include "shim/device/location.h"

bool sharing_resize_file(int fd, size_t size);

/* A label in a file in memory tells an importer whose memory it has been given. */
enum file_kind { FILE_OF_POOL = 0x6c6f6f70, FILE_OF_PHYSICAL = 0x6d6d7661 };

/* A file that ends in its label, at `offset`, or -1. The location is valid. */
int sharing_create_labelled(enum file_kind kind, size_t offset, struct location location);
/* Gives the location as this process numbers its devices. */
enum status sharing_read_label(int fd, enum file_kind kind, size_t offset,
                               struct location *location);

/* The descriptor of a file that holds a whole mapping of the storage, or -1. The contents and the
 * address stay as they were. The first call for a mapping waits for running work. */
int sharing_begin(uintptr_t start, size_t size);
/* Closes the file, if the mapping that began here had one. */
void sharing_end(uintptr_t start);

bool sharing_pin(void);
void sharing_unpin(const bool *pinned);

/* Keeps pages from moving until the end of the scope, so that no write to them is lost. */
#define PIN_PAGES UNUSED __attribute__((cleanup(sharing_unpin))) const bool pinned_ = sharing_pin()
