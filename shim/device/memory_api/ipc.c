/* An IPC handle names a memfd of the exporting process, which the importer opens through /proc. So
 * there is no name in any file system, and nothing is left behind when the processes are killed. */
#include "shim/device/memory_api/ipc.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "arch/host.h"
#include "base/file.h"
#include "base/text.h"
#include "base/threads/lock.h"
#include "base/vec.h"
#include "shim/device/checks.h"
#include "shim/device/memory/memfd.h"
#include "shim/device/memory/memory.h"
#include "shim/device/memory/observer.h"
#include "shim/device/memory/storage.h"
#include "shim/device/stream/capture_rules.h"
#include "shim/device/stream/device_sync.h"
#include "shim/device/stream/event.h"

enum { LAZY_PEER_ACCESS = 1 };

enum ipc_handle_kind { IPC_MEMORY = 0x6d656d61, IPC_EVENT = 0x74766561 };

/* The struct has no padding, so equal handles have equal bytes. */
struct ipc_handle {
    uint32_t kind;
    int32_t pid, fd, gpu;
    uint64_t inode;        /* tells the file from a later one with the same descriptor */
    uint64_t offset, size; /* of the allocation in the file */
    uint64_t id;           /* tells the allocation or event from all others of its process */
    uint64_t unused[2];
};

_Static_assert(sizeof(struct ipc_handle) == IPC_HANDLE_BYTES, "CUDA fixes the size");

struct import {
    struct ipc_handle ipc_handle;
    const struct device *device;
    uintptr_t file_start;
    size_t file_size, opens;
};

/* Per process, since an import may be closed from any device. */
static struct import_table {
    struct mutex lock;
    VEC(struct import *) imports;
} table = {.lock = MUTEX(LOCK_SUBALLOCATOR)};

enum status ipc_export_memory(const void *pointer, void *bytes)
{
    struct allocation allocation;
    if (!bytes || memory_locate(pointer, 1, &allocation) != PLACE_ALLOCATED ||
        allocation.kind != MEMORY_DEVICE || allocation.owner != OWNER_PROGRAM)
        return STATUS_INVALID_VALUE;

    /* As on a GPU, exporting a small allocation exports the rest of its granule too. */
    uintptr_t start = (uintptr_t)allocation.start, offset = start % STORAGE_GRANULE;
    size_t size = MAX(align_up(allocation.size, STORAGE_GRANULE),
                      align_up(offset + allocation.size, HOST_PAGE_BYTES));
    NOTIFY(memory_observer, exported, &allocation);
    int fd = memfd_share((uintptr_t)backing_of(start - offset), size);
    struct stat file;
    if (fd < 0 || fstat(fd, &file) != 0)
        return STATUS_MAP_FAILED;
    struct ipc_handle ipc_handle = {
        .kind = IPC_MEMORY,
        .pid = getpid(),
        .fd = fd,
        .gpu = allocation.device->gpu,
        .inode = file.st_ino,
        .offset = offset,
        .size = allocation.size,
        .id = allocation.id,
    };
    memcpy(bytes, &ipc_handle, sizeof ipc_handle);
    return STATUS_OK;
}

static enum status read_ipc_handle(const void *bytes, enum ipc_handle_kind kind,
                                   struct ipc_handle *ipc_handle)
{
    memcpy(ipc_handle, bytes, sizeof *ipc_handle);
    if (ipc_handle->kind != kind)
        return STATUS_INVALID_VALUE;
    return ipc_handle->pid == getpid() ? STATUS_INVALID_CONTEXT : STATUS_OK;
}

static bool holds_allocation(const struct stat *file, const struct ipc_handle *ipc_handle)
{
    uint64_t size = (uint64_t)file->st_size;
    return S_ISREG(file->st_mode) && file->st_ino == ipc_handle->inode && ipc_handle->size &&
           ipc_handle->size <= size && ipc_handle->offset <= size - ipc_handle->size;
}

static enum status map_file(struct import *import)
{
    /* Check the file before opening it. The descriptor may have been reused for something, such as
     * a pipe, whose opening blocks. */
    SCOPED_TEXT path = text_format("/proc/%d/fd/%d", import->ipc_handle.pid, import->ipc_handle.fd);
    struct stat file;
    if (stat(path, &file) != 0)
        return errno == ENOENT ? STATUS_INVALID_HANDLE : STATUS_MAP_FAILED;
    if (!holds_allocation(&file, &import->ipc_handle))
        return STATUS_INVALID_HANDLE;

    SCOPED_FD fd = open(path, O_RDWR | O_CLOEXEC);
    import->file_size = (size_t)file.st_size;
    import->file_start = fd < 0 ? 0 : storage_take_addresses(import->file_size);
    if (!import->file_start)
        return STATUS_MAP_FAILED;
    if (mmap((void *)import->file_start, import->file_size, PROT_READ | PROT_WRITE,
             MAP_SHARED | MAP_FIXED, fd, 0) != MAP_FAILED)
        return STATUS_OK;
    storage_give_addresses(import->file_start, import->file_size);
    return STATUS_MAP_FAILED;
}

static void *address_of(const struct import *import)
{
    return (void *)closed_to_host(import->file_start + import->ipc_handle.offset);
}

static enum status find_or_import(const struct ipc_handle *ipc_handle, struct device *device,
                                  struct import **found)
{
    VEC_EACH (import, &table.imports) {
        *found = *import;
        if ((*import)->device == device &&
            memcmp(&(*import)->ipc_handle, ipc_handle, sizeof *ipc_handle) == 0)
            return STATUS_OK;
    }
    struct import import = {.ipc_handle = *ipc_handle, .device = device};
    TRY(map_file(&import));
    memory_add_existing(&(struct allocation){
        .start = address_of(&import),
        .size = ipc_handle->size,
        .owner = OWNER_MAPPING,
        .device = device_of_gpu(ipc_handle->gpu) ?: device,
    });
    *found = *VEC_PUSH(&table.imports, (struct import *)xcalloc(1, sizeof import));
    **found = import;
    return STATUS_OK;
}

enum status ipc_open_memory(struct device *device, const void *bytes, unsigned flags,
                            void **pointer)
{
    struct ipc_handle ipc_handle;
    struct import *import;
    if (!pointer || flags & ~(unsigned)LAZY_PEER_ACCESS)
        return STATUS_INVALID_VALUE;
    TRY(read_ipc_handle(bytes, IPC_MEMORY, &ipc_handle));
    HOLD(&table.lock);
    TRY(find_or_import(&ipc_handle, device, &import));
    import->opens++;
    *pointer = address_of(import);
    return STATUS_OK;
}

static void remove_import(struct import *import)
{
    memory_free_internal(address_of(import));
    storage_give_addresses(import->file_start, import->file_size);
    VEC_REMOVE(&table.imports, import);
    free(import);
}

enum status ipc_close_memory(struct device *device, void *pointer)
{
    TRY(capture_forbid_unsafe_call());
    TRY(device_synchronize(device));
    HOLD(&table.lock);
    VEC_EACH (import, &table.imports) {
        if (address_of(*import) != pointer)
            continue;
        if (--(*import)->opens == 0)
            remove_import(*import);
        return STATUS_OK;
    }
    return STATUS_INVALID_VALUE;
}

void ipc_reset(const struct device *device)
{
    HOLD(&table.lock);
    for (size_t i = table.imports.count; i-- > 0;)
        if (table.imports.items[i]->device == device)
            remove_import(table.imports.items[i]);
}

enum status ipc_export_event(const void *handle, void *bytes)
{
    if (!bytes)
        return STATUS_INVALID_VALUE;
    TRY(event_check_exportable(handle));
    struct ipc_handle ipc_handle = {.kind = IPC_EVENT, .pid = getpid(), .id = (uintptr_t)handle};
    memcpy(bytes, &ipc_handle, sizeof ipc_handle);
    return STATUS_OK;
}

/* Recording an exportable event waits for its work, so no process can ever find such an event
 * pending, and the two ends need share no state. */
enum status ipc_open_event(struct device *device, const void *bytes, void **handle)
{
    struct ipc_handle ipc_handle;
    if (!handle)
        return STATUS_INVALID_VALUE;
    TRY(read_ipc_handle(bytes, IPC_EVENT, &ipc_handle));
    return event_create(device, false, handle);
}
