/* Reserves the address space with mmap(), divides it into zones, and hands out the zones' slots. */
#include "engine/address_space.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/threads/lock.h"
#include "base/vec.h"

#define PREFERRED_HALF ((uint64_t)8 << 40)
#define SMALLEST_HALF ((uint64_t)64 << 30)

/* Used when nothing can be reserved. Linux maps downwards from near 128 TiB and loads programs at
 * 85 TiB, so it never uses these addresses. */
#define UNFREQUENTED_START ((uint64_t)32 << 40)

enum { PARTS = 64 };

/* Each half is divided into PARTS equal parts. The first and the last are margins: compiled code
 * tests only one lane's address when it knows the other lanes' offsets, and that lane may be
 * inactive and a little outside its zone. */
static const struct {
    unsigned first_part, end_part;
    uint64_t slot_bytes;
} zones[ZONE_COUNT] = {
    [ZONE_GLOBAL] = {1, 16},
    [ZONE_PARAMS] = {16, 17, PARAMS_SLOT_BYTES},
    /* Offsets into a shared window may be taken as negative, and the window may start a little
     * after the middle of its slot. */
    [ZONE_SHARED] = {17, 25, (uint64_t)32 << 20},
    /* A signed offset of 32 bits cannot leave the slot, so a rank that does not exist faults. */
    [ZONE_CLUSTER] = {25, 37, (uint64_t)4 << 30},
    [ZONE_LOCAL] = {37, PARTS - 1, (uint64_t)2 << 30},
};

struct address_space address_space;

static bool holds_addresses;
static struct mutex lock = MUTEX(LOCK_LEAF);
static struct {
    uint64_t made;
    VEC(uint64_t) spare;
} slots[ZONE_COUNT];

/* Maps twice the size that is needed, and keeps the part that is aligned to that size. */
static uint64_t reserve_aligned(uint64_t size)
{
    char *taken = mmap(NULL, 2 * size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (taken == MAP_FAILED)
        return 0;
    uint64_t lead = align_up((uintptr_t)taken, size) - (uintptr_t)taken;
    if (lead)
        munmap(taken, lead);
    munmap(taken + lead + size, size - lead);
    return (uintptr_t)taken + lead;
}

/* Even inaccessible mappings count against `ulimit -v`, and Valgrind allows no large mapping. In
 * those cases we use the addresses without reserving them, and map only the pages in use. */
static void reserve(void)
{
    struct rlimit limit;
    bool is_limited = getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
    uint64_t half = PREFERRED_HALF, start = 0;
    while (!is_limited && half >= SMALLEST_HALF && !(start = reserve_aligned(2 * half)))
        half /= 2;
    holds_addresses = start;
    address_space.start = start ?: UNFREQUENTED_START;
    address_space.half = start ? half : PREFERRED_HALF;
}

void address_space_reserve(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, reserve);
}

struct interval zone_interval(enum zone zone)
{
    uint64_t part = address_space.half / PARTS;
    return (struct interval){address_space.start + (PARTS + zones[zone].first_part) * part,
                             (zones[zone].end_part - zones[zone].first_part) * part};
}

static bool map_fresh(uint64_t start, size_t size, int protection)
{
    return mmap((void *)start, size, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) !=
           MAP_FAILED;
}

bool pages_map(uint64_t start, size_t size)
{
    if (map_fresh(start, size, PROT_READ | PROT_WRITE))
        return true;
    pages_unmap(start, size); /* the failure may have left a hole that others could map into */
    return false;
}

bool pages_unmap(uint64_t start, size_t size)
{
    return holds_addresses ? map_fresh(start, size, PROT_NONE) : munmap((void *)start, size) == 0;
}

static uint64_t slot_address(enum zone zone, uint64_t index)
{
    uint64_t bytes = zones[zone].slot_bytes;
    return zone_interval(zone).start + index * bytes + (zone == ZONE_PARAMS ? 0 : bytes / 2);
}

uint64_t slot_unused(enum zone zone)
{
    return slot_address(zone, 0);
}

static uint64_t make_slot(enum zone zone)
{
    uint64_t index = slots[zone].made + 1, address = slot_address(zone, index);
    if (index >= zone_interval(zone).size / zones[zone].slot_bytes ||
        (zone == ZONE_PARAMS && !pages_map(address, PARAMS_SLOT_BYTES)))
        return 0;
    slots[zone].made++;
    return address;
}

uint64_t slot_take(enum zone zone)
{
    address_space_reserve();
    mutex_lock(&lock);
    uint64_t address = slots[zone].spare.count ? VEC_POP(&slots[zone].spare) : make_slot(zone);
    mutex_unlock(&lock);
    return address;
}

void slot_give(enum zone zone, uint64_t address)
{
    uint64_t bytes = zones[zone].slot_bytes;
    if (!address || (zone != ZONE_PARAMS && !pages_unmap(address - bytes / 2, bytes)))
        return;
    mutex_lock(&lock);
    VEC_PUSH(&slots[zone].spare, address);
    mutex_unlock(&lock);
}
