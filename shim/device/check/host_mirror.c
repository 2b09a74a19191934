#include "shim/device/check/host_mirror.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "base/alloc.h"
#include "base/threads/lock.h"
#include "engine/address_space.h"
#include "shim/device/memory/storage.h"

struct copy {
    struct range page;
    bool is_written;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct ranges copies;
static atomic_bool has_copies;

/* It is filled elsewhere and moved into place, so that no other thread sees it half made. */
static struct range *add_copy(uintptr_t start)
{
    void *page =
        mmap(NULL, STORAGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED)
        return NULL;
    memcpy(page, backing_of(start), STORAGE_PAGE);
    if (mprotect(page, STORAGE_PAGE, PROT_READ) != 0 ||
        mremap(page, STORAGE_PAGE, STORAGE_PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, start) ==
            MAP_FAILED) {
        munmap(page, STORAGE_PAGE);
        return NULL;
    }
    struct copy *copy = xcalloc(1, sizeof *copy);
    copy->page = (struct range){.start = start, .size = STORAGE_PAGE};
    ranges_insert(&copies, &copy->page);
    has_copies = true;
    return &copy->page;
}

bool host_copy_make(uintptr_t address, bool is_writable)
{
    HOLD(&lock);
    struct range *page =
        ranges_find(&copies, address) ?: add_copy(address - address % STORAGE_PAGE);
    if (!page || !is_writable)
        return page;
    CONTAINER_OF(page, struct copy, page)->is_written = true;
    return mprotect((void *)page->start, STORAGE_PAGE, PROT_READ | PROT_WRITE) == 0;
}

void host_copies_end(void)
{
    if (!has_copies)
        return;
    HOLD(&lock);
    has_copies = false;
    while (copies.root) {
        struct copy *copy = CONTAINER_OF(copies.root, struct copy, page);
        if (copy->is_written)
            memcpy(backing_of(copy->page.start), (void *)copy->page.start, STORAGE_PAGE);
        pages_close(copy->page.start, STORAGE_PAGE);
        ranges_remove(&copies, &copy->page);
        free(copy);
    }
}
