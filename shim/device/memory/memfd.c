/* Creates and labels memfds, and moves a mapping into one by copying its pages and mapping the file
 * over them. */
#include "shim/device/memory/memfd.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/run/verdict.h"
#include "base/threads/lock.h"
#include "shim/device/memory/ranges.h"

enum { CHUNK_BYTES = 64 << 10 };

struct shared_mapping {
    struct range range;
    int fd;
};

/* Per process, like the address space. */
static struct shared_mappings {
    /* Running work holds this for reading. Readers go first, since running work may wait for work
     * that has yet to start. */
    struct rwlock remapping;
    struct mutex lock;
    struct ranges mappings;
} shared = {.remapping = RWLOCK_READERS_FIRST(LOCK_REMAPPING), .lock = MUTEX(LOCK_LEAF)};

bool memfd_prevent_page_moves(void)
{
    return rwlock_read(&shared.remapping);
}

void memfd_allow_page_moves(const bool *is_blocked)
{
    if (*is_blocked)
        rwlock_unlock(&shared.remapping);
}

bool memfd_resize(int fd, size_t size)
{
    struct rlimit limit; /* exceeding it would raise SIGXFSZ */
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 && size <= limit.rlim_cur &&
           ftruncate(fd, (off_t)size) == 0;
}

static int create_file(size_t size)
{
    int fd = memfd_create("accel-run", MFD_CLOEXEC);
    if (fd < 0 || memfd_resize(fd, size))
        return fd;
    close(fd);
    return -1;
}

struct label {
    enum memfd_kind kind;
    int32_t gpu; /* or HOST_ID */
};

int memfd_create_labelled(enum memfd_kind kind, size_t offset, struct location location)
{
    struct label label = {kind, HOST_ID};
    struct device *device;
    if (location.type == LOCATION_DEVICE && device_get(location.id, &device) == STATUS_OK)
        label.gpu = device->gpu;
    int fd = create_file(offset + sizeof label);
    if (fd < 0 || pwrite(fd, &label, sizeof label, (off_t)offset) == sizeof label)
        return fd;
    close(fd);
    return -1;
}

enum status memfd_read_label(int fd, enum memfd_kind kind, size_t offset, struct location *location)
{
    struct label label;
    REQUIRE_VALID(pread(fd, &label, sizeof label, (off_t)offset) == sizeof label &&
                  label.kind == kind);
    const struct device *device = device_of_gpu(label.gpu);
    *location = device ? location_of_id(device->ordinal) : (struct location){LOCATION_NUMA_NODE, 0};
    return device || label.gpu == HOST_ID ? STATUS_OK : NVIDIA_REFUSES_TOO(STATUS_NOT_SUPPORTED);
}

/* Zeros are left as holes, so that memory which was never touched still costs nothing. */
static bool copy_to_file(int fd, const char *bytes, size_t size)
{
    for (size_t offset = 0; offset < size; offset += CHUNK_BYTES) {
        const char *chunk = bytes + offset;
        size_t length = MIN(size - offset, (size_t)CHUNK_BYTES);
        bool zeros = !chunk[0] && memcmp(chunk, chunk + 1, length - 1) == 0;
        if (!zeros && pwrite(fd, chunk, length, (off_t)offset) != (ssize_t)length)
            return false;
    }
    return true;
}

static struct shared_mapping *mapping_at(uintptr_t start)
{
    struct range *range = ranges_find(&shared.mappings, start);
    return range ? CONTAINER_OF(range, struct shared_mapping, range) : NULL;
}

static int file_of(uintptr_t start)
{
    HOLD(&shared.lock);
    const struct shared_mapping *mapping = mapping_at(start);
    return mapping ? mapping->fd : -1;
}

static int move_to_file(uintptr_t start, size_t size)
{
    void *bytes = (void *)start;
    int fd = create_file(size);
    if (fd < 0)
        return -1;
    if (!copy_to_file(fd, bytes, size) ||
        mmap(bytes, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd, 0) == MAP_FAILED) {
        close(fd);
        return -1;
    }
    struct shared_mapping *mapping = xcalloc(1, sizeof *mapping);
    *mapping = (struct shared_mapping){{.start = start, .size = size}, fd};
    HOLD(&shared.lock);
    ranges_insert(&shared.mappings, &mapping->range);
    return fd;
}

int memfd_share(uintptr_t start, size_t size)
{
    int fd = file_of(start);
    if (fd >= 0)
        return fd;
    rwlock_write(&shared.remapping);
    fd = file_of(start); /* another thread may have been first */
    if (fd < 0)
        fd = move_to_file(start, size);
    rwlock_unlock(&shared.remapping);
    return fd;
}

void memfd_unshare(uintptr_t start)
{
    HOLD(&shared.lock);
    struct shared_mapping *mapping = mapping_at(start);
    if (!mapping)
        return;
    close(mapping->fd);
    ranges_remove(&shared.mappings, &mapping->range);
    free(mapping);
}
