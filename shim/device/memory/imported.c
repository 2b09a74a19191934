/* Gives imported mappings a suballocator that unmaps them when they are freed. */
#include "shim/device/memory/imported.h"

#include "shim/device/memory/storage.h"

static void unmap(struct suballocator *suballocator UNUSED, const struct allocation *mapping)
{
    size_t lead = (uintptr_t)mapping->start % STORAGE_GRANULE;
    storage_give_addresses((uintptr_t)mapping->start - lead, lead + mapping->size);
}

void *imported_mapping_adopt(const struct allocation *mapping)
{
    static struct suballocator suballocator = {.release_allocation = unmap};
    struct allocation adopted = *mapping;
    adopted.start = (void *)memory_address(mapping->kind, (uintptr_t)mapping->start);
    adopted.owner = OWNER_MAPPING;
    adopted.suballocator = &suballocator;
    memory_add_existing(&adopted);
    return adopted.start;
}
