/* A ticket names a descriptor of the exporting process, which the importer opens through /proc. So
 * there is no name in any file system, and nothing is left behind when the processes are killed. */
#include "shim/device/memory_api/ipc.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"
#include "base/threads/lock.h"
#include "base/vec.h"
#include "shim/device/check/checker.h"
#include "shim/device/graph/capture.h"
#include "shim/device/memory/memfd.h"
#include "shim/device/memory/memory.h"
#include "shim/device/memory/storage.h"
#include "shim/device/stream/event.h"

enum { LAZY_PEER_ACCESS = 1 };

enum ticket_kind { TICKET_MEMORY = 0x6d656d61, TICKET_EVENT = 0x74766561 };

/* It has no padding, so equal tickets are equal bytes. */
struct ticket {
    uint32_t kind;
    int32_t pid, fd, gpu;
    uint64_t inode;        /* tells the file from a later one with its descriptor */
    uint64_t offset, size; /* of the allocation in the file */
    uint64_t id;           /* tells the allocation or event from all others of its process */
    uint64_t unused[2];
};

_Static_assert(sizeof(struct ticket) == IPC_TICKET_BYTES, "CUDA fixes the size");

struct import {
    struct ticket ticket;
    const struct device *device;
    uintptr_t file_start;
    size_t file_size, opens;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static VEC(struct import *) imports;

enum status ipc_export_memory(const void *pointer, void *bytes)
{
    struct allocation allocation;
    if (!bytes || memory_locate(pointer, 1, &allocation) != PLACE_ALLOCATED ||
        allocation.kind != MEMORY_DEVICE || allocation.owner != OWNER_PROGRAM)
        return STATUS_INVALID_VALUE;

    /* As on a GPU, a small block takes the rest of its granule along. */
    uintptr_t start = (uintptr_t)allocation.start, offset = start % STORAGE_GRANULE;
    size_t size = MAX(align_up(allocation.size, STORAGE_GRANULE),
                      align_up(offset + allocation.size, STORAGE_PAGE));
    NOTIFY(memory_observer, exported, &allocation);
    int fd = sharing_begin((uintptr_t)backing_of(start - offset), size);
    struct stat file;
    if (fd < 0 || fstat(fd, &file) != 0)
        return STATUS_MAP_FAILED;
    struct ticket ticket = {
        .kind = TICKET_MEMORY,
        .pid = getpid(),
        .fd = fd,
        .gpu = allocation.device->gpu,
        .inode = file.st_ino,
        .offset = offset,
        .size = allocation.size,
        .id = allocation.id,
    };
    memcpy(bytes, &ticket, sizeof ticket);
    return STATUS_OK;
}

static enum status read_ticket(const void *bytes, enum ticket_kind kind, struct ticket *ticket)
{
    memcpy(ticket, bytes, sizeof *ticket);
    if (ticket->kind != kind)
        return STATUS_INVALID_VALUE;
    return ticket->pid == getpid() ? STATUS_INVALID_CONTEXT : STATUS_OK;
}

static bool holds_allocation(const struct stat *file, const struct ticket *ticket)
{
    uint64_t size = (uint64_t)file->st_size;
    return S_ISREG(file->st_mode) && file->st_ino == ticket->inode && ticket->size &&
           ticket->size <= size && ticket->offset <= size - ticket->size;
}

static enum status map_file(struct import *import)
{
    /* Look before opening, since opening what has taken the descriptor since might block. */
    SCOPED_TEXT path = text_format("/proc/%d/fd/%d", import->ticket.pid, import->ticket.fd);
    struct stat file;
    if (stat(path, &file) != 0)
        return errno == ENOENT ? STATUS_INVALID_HANDLE : STATUS_MAP_FAILED;
    if (!holds_allocation(&file, &import->ticket))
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
    return (void *)closed_to_host(import->file_start + import->ticket.offset);
}

static enum status find_or_import(const struct ticket *ticket, struct device *device,
                                  struct import **found)
{
    VEC_EACH (import, &imports) {
        *found = *import;
        if ((*import)->device == device && memcmp(&(*import)->ticket, ticket, sizeof *ticket) == 0)
            return STATUS_OK;
    }
    struct import import = {.ticket = *ticket, .device = device};
    TRY(map_file(&import));
    memory_record(&(struct allocation){
        .start = address_of(&import),
        .size = ticket->size,
        .owner = OWNER_VIEW,
        .device = device_of_gpu(ticket->gpu) ?: device,
    });
    *found = *VEC_PUSH(&imports, (struct import *)xcalloc(1, sizeof import));
    **found = import;
    return STATUS_OK;
}

enum status ipc_open_memory(struct device *device, const void *bytes, unsigned flags,
                            void **pointer)
{
    struct ticket ticket;
    struct import *import;
    if (!pointer || flags & ~(unsigned)LAZY_PEER_ACCESS)
        return STATUS_INVALID_VALUE;
    TRY(read_ticket(bytes, TICKET_MEMORY, &ticket));
    HOLD(&lock);
    TRY(find_or_import(&ticket, device, &import));
    import->opens++;
    *pointer = address_of(import);
    return STATUS_OK;
}

static void remove_import(struct import *import)
{
    memory_release(address_of(import));
    storage_give_addresses(import->file_start, import->file_size);
    VEC_REMOVE(&imports, import);
    free(import);
}

enum status ipc_close_memory(struct device *device, void *pointer)
{
    TRY(capture_forbid_unsafe_call());
    TRY(device_synchronize(device));
    HOLD(&lock);
    VEC_EACH (import, &imports) {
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
    HOLD(&lock);
    for (size_t i = imports.count; i-- > 0;)
        if (imports.items[i]->device == device)
            remove_import(imports.items[i]);
}

enum status ipc_export_event(const void *handle, void *bytes)
{
    if (!bytes)
        return STATUS_INVALID_VALUE;
    TRY(event_check_exportable(handle));
    struct ticket ticket = {.kind = TICKET_EVENT, .pid = getpid(), .id = (uintptr_t)handle};
    memcpy(bytes, &ticket, sizeof ticket);
    return STATUS_OK;
}

/* Recording an exportable event waits for it, so no process can ever find one pending, and the two
 * ends need share no state. */
enum status ipc_open_event(struct device *device, const void *bytes, void **handle)
{
    struct ticket ticket;
    if (!handle)
        return STATUS_INVALID_VALUE;
    TRY(read_ticket(bytes, TICKET_EVENT, &ticket));
    return event_create(device, false, handle);
}
