/* Maps mirrors read-only at first, so that only those that the host has written need copying
 * back. */
#include "shim/device/check/host_mirror.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "arch/host.h"
#include "base/alloc.h"
#include "base/threads/lock.h"
#include "engine/address_space.h"
#include "shim/device/memory/ranges.h"
#include "shim/device/memory/storage.h"

struct mirror {
    struct range page;
    bool is_written;
};

/* Per process, like the address space. */
static struct mirror_table {
    struct mutex lock;
    struct ranges mirrors;
    atomic_bool has_mirrors;
} table = {.lock = MUTEX(LOCK_LEAF)};

/* The page is filled elsewhere and then moved into place, so that no other thread sees it half
 * made. */
static struct range *add_mirror(uintptr_t start)
{
    void *page =
        mmap(NULL, HOST_PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED)
        return NULL;
    memcpy(page, backing_of(start), HOST_PAGE_BYTES);
    if (mprotect(page, HOST_PAGE_BYTES, PROT_READ) != 0 ||
        mremap(page, HOST_PAGE_BYTES, HOST_PAGE_BYTES, MREMAP_MAYMOVE | MREMAP_FIXED, start) ==
            MAP_FAILED) {
        munmap(page, HOST_PAGE_BYTES);
        return NULL;
    }
    struct mirror *mirror = xcalloc(1, sizeof *mirror);
    mirror->page = (struct range){.start = start, .size = HOST_PAGE_BYTES};
    ranges_insert(&table.mirrors, &mirror->page);
    table.has_mirrors = true;
    return &mirror->page;
}

bool host_mirror_add(uintptr_t address, bool is_writable)
{
    HOLD(&table.lock);
    struct range *page =
        ranges_find(&table.mirrors, address) ?: add_mirror(address - address % HOST_PAGE_BYTES);
    if (!page || !is_writable)
        return page;
    CONTAINER_OF(page, struct mirror, page)->is_written = true;
    return mprotect((void *)page->start, HOST_PAGE_BYTES, PROT_READ | PROT_WRITE) == 0;
}

void host_mirrors_end(void)
{
    if (!table.has_mirrors)
        return;
    HOLD(&table.lock);
    table.has_mirrors = false;
    while (table.mirrors.root) {
        struct mirror *mirror = CONTAINER_OF(table.mirrors.root, struct mirror, page);
        if (mirror->is_written)
            memcpy(backing_of(mirror->page.start), (void *)mirror->page.start, HOST_PAGE_BYTES);
        pages_unmap(mirror->page.start, HOST_PAGE_BYTES);
        ranges_remove(&table.mirrors, &mirror->page);
        free(mirror);
    }
}
