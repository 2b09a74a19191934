/* Every pair of distinct devices can be peers, with native atomics, since all their memory is the
 * host's. */
#include "shim/device/memory_api/p2p.h"

#include <stdatomic.h>

#include "shim/device/checks.h"
#include "shim/device/stream/observer.h"

enum {
    P2P_PERFORMANCE_RANK = 1,
    P2P_ACCESS,
    P2P_ALL_ATOMICS,
    P2P_ARRAY_ACCESS,
    P2P_ONLY_SOME_ATOMICS,
};

enum {
    ATOMIC_ADD,
    ATOMIC_MIN,
    ATOMIC_MAX,
    ATOMIC_INCREMENT,
    ATOMIC_DECREMENT,
    ATOMIC_AND,
    ATOMIC_OR,
    ATOMIC_XOR,
    ATOMIC_EXCHANGE,
    ATOMIC_COMPARE_AND_SWAP,
    ATOMIC_FLOAT_ADD,
    ATOMIC_FLOAT_MIN,
    ATOMIC_FLOAT_MAX,
    ATOMIC_OPERATIONS,
};

enum { SIGNED = 1, UNSIGNED = 2, REDUCTION = 4, BITS_32 = 8, BITS_64 = 16 };

static bool device_can_access_peer(const struct device *device, const struct device *peer)
{
    return device != peer;
}

enum status device_enable_peer(struct device *device, const struct device *peer)
{
    if (!device_can_access_peer(device, peer))
        return STATUS_INVALID_DEVICE;
    NOTIFY(order_observer, host_follows_device,
           peer); /* on a GPU, mapping the peer's memory may wait for the peer */
    uint32_t bit = 1u << peer->ordinal;
    return atomic_fetch_or(&device->peers, bit) & bit ? STATUS_PEER_ALREADY_ENABLED : STATUS_OK;
}

enum status device_disable_peer(struct device *device, const struct device *peer)
{
    uint32_t bit = 1u << peer->ordinal;
    return atomic_fetch_and(&device->peers, ~bit) & bit ? STATUS_OK : STATUS_PEER_NOT_ENABLED;
}

enum status p2p_can_access(int ordinal, int peer_ordinal, int *exists)
{
    struct device *device, *peer;
    if (!exists)
        return STATUS_INVALID_VALUE;
    TRY(device_get(ordinal, &device));
    TRY(device_get(peer_ordinal, &peer));
    *exists = device_can_access_peer(device, peer);
    return STATUS_OK;
}

static enum status check_pair(int ordinal, int peer_ordinal)
{
    int exists;
    TRY(p2p_can_access(ordinal, peer_ordinal, &exists));
    return exists ? STATUS_OK : STATUS_INVALID_DEVICE;
}

enum status p2p_attribute(int ordinal, int peer_ordinal, unsigned attribute, int *value)
{
    TRY(check_pair(ordinal, peer_ordinal));
    if (!value || attribute < P2P_PERFORMANCE_RANK || attribute > P2P_ONLY_SOME_ATOMICS)
        return STATUS_INVALID_VALUE;
    *value =
        attribute == P2P_ACCESS || attribute == P2P_ALL_ATOMICS || attribute == P2P_ARRAY_ACCESS;
    return STATUS_OK;
}

/* The capabilities of an operation: the forms that PTX has of it for scalars of 32 and 64 bits. */
static unsigned forms_of(unsigned operation)
{
    switch (operation) {
    case ATOMIC_INCREMENT:
    case ATOMIC_DECREMENT: return UNSIGNED | REDUCTION | BITS_32;
    case ATOMIC_EXCHANGE:
    case ATOMIC_COMPARE_AND_SWAP: return SIGNED | UNSIGNED | BITS_32 | BITS_64;
    case ATOMIC_FLOAT_ADD: return SIGNED | REDUCTION | BITS_32 | BITS_64;
    case ATOMIC_FLOAT_MIN:
    case ATOMIC_FLOAT_MAX: return 0;
    default: return SIGNED | UNSIGNED | REDUCTION | BITS_32 | BITS_64;
    }
}

static enum status describe_atomics(bool native, const unsigned *operations, unsigned count,
                                    unsigned *capabilities)
{
    if (!operations || !count || !capabilities)
        return STATUS_INVALID_VALUE;
    for (unsigned i = 0; i < count; i++) {
        if (operations[i] >= ATOMIC_OPERATIONS)
            return STATUS_INVALID_VALUE;
        capabilities[i] = native ? forms_of(operations[i]) : 0;
    }
    return STATUS_OK;
}

enum status p2p_peer_atomics(int ordinal, int peer_ordinal, const unsigned *operations,
                             unsigned count, unsigned *capabilities)
{
    TRY(check_pair(ordinal, peer_ordinal));
    return describe_atomics(true, operations, count, capabilities);
}

/* The device's attributes promise no native atomics with the host, as for a card on PCI Express. */
enum status p2p_host_atomics(int ordinal, const unsigned *operations, unsigned count,
                             unsigned *capabilities)
{
    struct device *device;
    TRY(device_get(ordinal, &device));
    return describe_atomics(false, operations, count, capabilities);
}

/* Whatever writes to a device writes to the host's memory, so a memory fence is all that a flush
 * takes. */
enum status p2p_flush_remote_writes(unsigned target, unsigned scope)
{
    enum { CURRENT_DEVICE = 0, TO_OWNER = 100, TO_ALL_DEVICES = 200 };
    REQUIRE_VALID(target == CURRENT_DEVICE && (scope == TO_OWNER || scope == TO_ALL_DEVICES));
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    return STATUS_OK;
}
