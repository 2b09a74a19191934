/* The handle table: an array of slots that grows by chunks, which is read without a lock. */
#include "shim/device/handle.h"

#include <stdatomic.h>

#include "base/threads/lock.h"
#include "base/vec.h"

/* From the top, a handle's bits are its kind, generation, slot and zeros. The kind puts a handle
 * above every user address. The zeros make it look aligned, because PyTorch keeps tags in the low
 * bits of stream handles. */
enum {
    SLOT_SHIFT = 4,
    GENERATION_SHIFT = 28,
    KIND_SHIFT = 52,
    FIELD_LIMIT = 1 << 24, /* of both the slot and the generation */
    CHUNK_SLOTS = 1 << 12,
};

struct slot {
    _Atomic uintptr_t handle; /* 0 while free */
    void *_Atomic object;
    uint32_t generation;
};

/* Per process, since a handle says nothing of the device that its object is on. */
static struct handle_table {
    /* Chunks never move or go away, which is what lets readers do without the lock. */
    struct slot *_Atomic chunks[FIELD_LIMIT / CHUNK_SLOTS];
    struct mutex lock;
    uint32_t slot_count;
    VEC(uint32_t) free_slots;
} table = {.lock = MUTEX(LOCK_LEAF)};

static struct slot *slot_at(uint32_t index)
{
    struct slot *chunk = table.chunks[index / CHUNK_SLOTS];
    return chunk ? &chunk[index % CHUNK_SLOTS] : NULL;
}

static uint32_t index_of(uintptr_t handle)
{
    return (handle >> SLOT_SHIFT) % FIELD_LIMIT;
}

void *handle_create(enum handle_kind kind, void *object)
{
    HOLD(&table.lock);
    if (!table.free_slots.count && table.slot_count == FIELD_LIMIT)
        return NULL;
    uint32_t index = table.free_slots.count ? VEC_POP(&table.free_slots) : table.slot_count++;
    if (!slot_at(index))
        table.chunks[index / CHUNK_SLOTS] = xcalloc(CHUNK_SLOTS, sizeof(struct slot));

    struct slot *slot = slot_at(index);
    slot->generation = (slot->generation + 1) % FIELD_LIMIT;
    uintptr_t handle = (uintptr_t)kind << KIND_SHIFT |
                       (uintptr_t)slot->generation << GENERATION_SHIFT |
                       (uintptr_t)index << SLOT_SHIFT;
    atomic_store_explicit(&slot->object, object, memory_order_relaxed);
    atomic_store_explicit(&slot->handle, handle, memory_order_release);
    return (void *)handle;
}

void *handle_lookup(enum handle_kind kind, const void *handle)
{
    uintptr_t bits = (uintptr_t)handle;
    if (bits >> KIND_SHIFT != kind)
        return NULL;
    struct slot *slot = slot_at(index_of(bits));
    return slot && slot->handle == bits ? slot->object : NULL;
}

static void vacate(uint32_t index)
{
    slot_at(index)->handle = 0;
    VEC_PUSH(&table.free_slots, index);
}

void *handle_revoke(enum handle_kind kind, const void *handle)
{
    HOLD(&table.lock);
    void *object = handle_lookup(kind, handle);
    if (object)
        vacate(index_of((uintptr_t)handle));
    return object;
}

size_t handle_count(enum handle_kind kind)
{
    HOLD(&table.lock);
    size_t count = 0;
    for (uint32_t index = 0; index < table.slot_count; index++)
        count += slot_at(index)->handle >> KIND_SHIFT == kind;
    return count;
}

typedef VEC(void *) object_list;

static object_list revoke_matching(enum handle_kind kind, handle_filter *matches, const void *key)
{
    object_list revoked = {0};
    HOLD(&table.lock);
    for (uint32_t index = 0; index < table.slot_count; index++) {
        struct slot *slot = slot_at(index);
        if (slot->handle >> KIND_SHIFT == kind && matches(slot->object, key)) {
            vacate(index);
            VEC_PUSH(&revoked, slot->object);
        }
    }
    return revoked;
}

void handle_revoke_all(enum handle_kind kind, handle_filter *matches, const void *key,
                       void (*destroy)(void *object))
{
    object_list revoked = revoke_matching(kind, matches, key);
    VEC_EACH (object, &revoked)
        destroy(*object);
    VEC_FREE(&revoked);
}
