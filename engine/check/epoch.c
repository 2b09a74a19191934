/* Happens-before between thread blocks, of which there can be far too many for vector clocks.
 *
 * A block's run is cut into epochs at each fence and each signal (an atomic or a volatile store).
 * Epochs are numbered by one global counter, which also serves as the clock. An epoch happens
 * before another block's access if its own block signalled after it, and the other block then did
 * an atomic or a volatile load, at any addresses. The epoch's writes also need a fence before the
 * signal. */
#include <pthread.h>

#include "engine/check/checker.h"

/* Older epochs are forgotten, and race with nothing. */
enum { REMEMBERED_EPOCHS = 1 << 20 };

struct epoch {
    _Atomic uint32_t number;
    uint32_t previous; /* the same block's previous epoch, or 0 */
    uint64_t launch;   /* the launch's first epoch */
    uint64_t block;
    _Atomic uint64_t signalled, published; /* times of signals without and with a fence, or 0 */
    atomic_bool storing;                   /* a store is in the shadow memory, but not yet done */
};

static struct epoch *epochs;
static _Atomic uint64_t clock_of_epochs;

static void allocate_epochs(void)
{
    if (options()->checks & CHECK_RACE)
        epochs = xcalloc(REMEMBERED_EPOCHS, sizeof *epochs);
}

void checked_launch_begin(struct checked_launch *launch)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, allocate_epochs);
    launch->first_epoch = ++clock_of_epochs;
}

static struct epoch *epoch_numbered(uint32_t number)
{
    struct epoch *epoch = &epochs[number % REMEMBERED_EPOCHS];
    return number && epoch->number == number ? epoch : NULL;
}

void epoch_start_block(struct checker *checker)
{
    const uint64_t *index = &checker->block->special[SPECIAL_CTAID_X];
    const uint64_t *size = &checker->block->special[SPECIAL_NCTAID_X];
    checker->grid =
        (struct grid_order){.block = (index[2] * size[1] + index[1]) * size[0] + index[0]};
}

uint32_t epoch_open(struct checker *checker)
{
    struct grid_order *grid = &checker->grid;
    if (grid->open)
        return grid->open;
    while (!grid->open)
        grid->open = (uint32_t)++clock_of_epochs;
    struct epoch *epoch = &epochs[grid->open % REMEMBERED_EPOCHS];
    atomic_store_explicit(&epoch->number, 0, memory_order_release);
    epoch->previous = grid->last;
    epoch->launch = checker->launch->first_epoch;
    epoch->block = grid->block;
    atomic_store_explicit(&epoch->signalled, 0, memory_order_release);
    atomic_store_explicit(&epoch->published, 0, memory_order_release);
    atomic_store_explicit(&epoch->storing, false, memory_order_release);
    atomic_store_explicit(&epoch->number, grid->open, memory_order_release);
    return grid->last = grid->open;
}

void epoch_fence(struct checker *checker)
{
    checker->grid.fenced = checker->grid.last;
    checker->grid.open = 0;
}

void epoch_release(struct checker *checker)
{
    struct grid_order *grid = &checker->grid;
    uint64_t now = clock_of_epochs;
    struct epoch *epoch;
    for (uint32_t at = grid->last; (epoch = epoch_numbered(at)) && !epoch->signalled;
         at = epoch->previous)
        atomic_store_explicit(&epoch->signalled, now, memory_order_release);
    for (uint32_t at = grid->fenced; (epoch = epoch_numbered(at)) && !epoch->published;
         at = epoch->previous)
        atomic_store_explicit(&epoch->published, now, memory_order_release);
    grid->open = 0;
}

/* The clock advances, so that a later signal does not seem to have been acquired. */
void epoch_acquire(struct checker *checker)
{
    checker->grid.acquired = clock_of_epochs++;
}

void epoch_set_storing(const struct checker *checker, bool storing)
{
    if (checker->grid.last)
        atomic_store_explicit(&epochs[checker->grid.last % REMEMBERED_EPOCHS].storing, storing,
                              memory_order_release);
}

bool epoch_is_storing(uint32_t number)
{
    const struct epoch *epoch = epoch_numbered(number);
    return epoch && epoch->storing;
}

enum precedence epoch_precedence(const struct checker *checker, uint32_t number, uint64_t *block)
{
    const struct epoch *epoch = epoch_numbered(number);
    if (!epoch || epoch->launch != checker->launch->first_epoch)
        return PRECEDES;
    if ((*block = epoch->block) == checker->grid.block)
        return OWN_BLOCK;
    uint64_t signalled = epoch->signalled, published = epoch->published;
    if (epoch->number != number || (published && published <= checker->grid.acquired))
        return PRECEDES;
    return signalled && signalled <= checker->grid.acquired ? PRECEDES_UNFENCED : CONCURRENT;
}
