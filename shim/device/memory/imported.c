#include "shim/device/memory/imported.h"

#include "shim/device/memory/storage.h"

static void unmap(struct lender *lender UNUSED, const struct allocation *view)
{
    size_t lead = (uintptr_t)view->start % STORAGE_GRANULE;
    storage_give_addresses((uintptr_t)view->start - lead, lead + view->size);
}

void *view_lend(const struct allocation *view)
{
    static struct lender lender = {.take_back = unmap};
    struct allocation lent = *view;
    lent.start = (void *)memory_address(view->kind, (uintptr_t)view->start);
    lent.owner = OWNER_VIEW;
    lent.lender = &lender;
    memory_record(&lent);
    return lent.start;
}
