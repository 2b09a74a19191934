/* Grows an exportable pool's memfd by a range for each chunk, and punches the range out when the
 * chunk is released. */
#include "shim/device/memory/pool_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/file.h"
#include "shim/device/memory/imported.h"
#include "shim/device/memory/memfd.h"
#include "shim/device/memory/storage.h"

/* The file's first granule holds only its label. */
static enum status adopt(struct pool_file *file, int fd)
{
    struct stat status;
    REQUIRE_VALID(fstat(fd, &status) == 0);
    *file = (struct pool_file){fcntl(fd, F_DUPFD_CLOEXEC, 0), status.st_ino, STORAGE_GRANULE};
    return file->fd < 0 ? STATUS_OUT_OF_MEMORY : STATUS_OK;
}

enum status pool_file_create(struct pool_file *file, struct location location)
{
    SCOPED_FD fd = memfd_create_labelled(MEMFD_OF_POOL, 0, location);
    return fd < 0 ? STATUS_OUT_OF_MEMORY : adopt(file, fd);
}

enum status pool_file_import(struct pool_file *file, int fd, struct location *location)
{
    TRY(memfd_read_label(fd, MEMFD_OF_POOL, 0, location));
    return adopt(file, fd);
}

void pool_file_close(const struct pool_file *file)
{
    if (file->fd >= 0)
        close(file->fd);
}

static uintptr_t map(const struct pool_file *file, uint64_t offset, size_t size)
{
    uintptr_t start = storage_take_addresses(size);
    if (start && mmap((void *)start, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file->fd,
                      (off_t)offset) == MAP_FAILED) {
        storage_give_addresses(start, size);
        return 0;
    }
    return start;
}

/* Offsets are never reused, so exported data cannot come to describe another chunk's bytes. */
uintptr_t pool_file_add_chunk(struct pool_file *file, size_t size, uint64_t *offset)
{
    if (!memfd_resize(file->fd, file->size + size))
        return 0;
    *offset = file->size;
    file->size += size;
    return map(file, *offset, size);
}

void pool_file_drop_chunk(const struct pool_file *file, uintptr_t start, size_t size,
                          uint64_t offset)
{
    fallocate(file->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)offset, (off_t)size);
    storage_give_addresses(start, size);
}

enum status pool_file_open(const struct pool_file *file, const struct pool_export_data *exported,
                           struct allocation *mapping)
{
    struct stat status;
    REQUIRE_VALID(exported->inode == file->inode && fstat(file->fd, &status) == 0);
    REQUIRE_VALID(exported->size && exported->offset >= STORAGE_GRANULE &&
                  range_fits(exported->offset, exported->size, (size_t)status.st_size));
    size_t lead = exported->offset % STORAGE_GRANULE;
    uintptr_t start = map(file, exported->offset - lead, lead + exported->size);
    if (!start)
        return STATUS_OUT_OF_MEMORY;
    mapping->start = (void *)(start + lead);
    mapping->size = exported->size;
    mapping->start = imported_mapping_adopt(mapping);
    return STATUS_OK;
}
