/* The file behind a pool that other processes can import. Its descriptor is the shareable handle,
 * and each chunk of the pool is a stretch of it. The caller locks. */
#pragma once

#include "shim/device/location.h"
#include "shim/device/memory/memory.h"

struct pool_file {
    int fd; /* -1 for a pool that has none */
    uint64_t inode, size;
};

enum status pool_file_create(struct pool_file *file, struct location location);
/* Borrows the descriptor, and says where the exporter's pool is among our devices. */
enum status pool_file_import(struct pool_file *file, int fd, struct location *location);
void pool_file_close(const struct pool_file *file);

/* Maps a new stretch of whole granules. 0 if the host has no room. */
uintptr_t pool_file_add_chunk(struct pool_file *file, size_t size, uint64_t *offset);
void pool_file_drop_chunk(const struct pool_file *file, uintptr_t start, size_t size,
                          uint64_t offset);

/* What tells another process of one allocation: as many plain bytes as CUDA has room for. */
struct __attribute__((may_alias, packed)) pool_export_data {
    uint64_t inode, offset, size, unused[5];
};

/* Maps an allocation that the exporter made, as a view that the program frees. */
enum status pool_file_open(const struct pool_file *file, const struct pool_export_data *exported,
                           struct allocation *mapping);
