/* Peer-to-peer access between devices, and what the connections to a peer and to the host can do.
 * Operations and attributes are numbered as in CUDA. */
#pragma once

#include "shim/device/device.h"

enum status device_enable_peer(struct device *device, const struct device *peer);
enum status device_disable_peer(struct device *device, const struct device *peer);

enum status p2p_can_access(int ordinal, int peer_ordinal, int *exists);
enum status p2p_attribute(int ordinal, int peer_ordinal, unsigned attribute, int *value);

/* Both fill in a mask of capabilities for each atomic operation. */
enum status p2p_peer_atomics(int ordinal, int peer_ordinal, const unsigned *operations,
                             unsigned count, unsigned *capabilities);
enum status p2p_host_atomics(int ordinal, const unsigned *operations, unsigned count,
                             unsigned *capabilities);

enum status p2p_flush_remote_writes(unsigned target, unsigned scope);
