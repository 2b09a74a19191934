/* The memfd behind a pool that other processes can import. Its descriptor is the shareable handle,
 * and each chunk of the pool is a range of the file. The caller holds the pools' lock. */
#pragma once

#include "shim/device/location.h"
#include "shim/device/memory/memory.h"

struct pool_file {
    int fd; /* -1 for a pool that has none */
    uint64_t inode, size;
};

enum status pool_file_create(struct pool_file *file, struct location location);
/* Duplicates the descriptor, and gives the location of the exporter's pool as this process numbers
 * its devices. */
enum status pool_file_import(struct pool_file *file, int fd, struct location *location);
void pool_file_close(const struct pool_file *file);

/* Grows the file by whole granules, and maps them. Returns 0 if the host has no room. */
uintptr_t pool_file_add_chunk(struct pool_file *file, size_t size, uint64_t *offset);
void pool_file_drop_chunk(const struct pool_file *file, uintptr_t start, size_t size,
                          uint64_t offset);

/* Describes one allocation to another process. It has the size of CUDA's
 * cudaMemPoolPtrExportData. */
struct __attribute__((may_alias, packed)) pool_export_data {
    uint64_t inode, offset, size, unused[5];
};

/* Maps an allocation that the exporter made, as a mapping that the program frees. */
enum status pool_file_open(const struct pool_file *file, const struct pool_export_data *exported,
                           struct allocation *mapping);
