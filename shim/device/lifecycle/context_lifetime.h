/* Creates, retains and destroys contexts. Ending a context destroys what it owns, and ending a
 * device's last context resets the device. */
#pragma once

#include "shim/device/context.h"

/* Creating a context pushes it, and destroying a context pops it if it is current. */
enum status context_create(struct device *device, unsigned flags, void **handle);
enum status context_destroy(const void *handle);

/* A device's primary context is reset when its last holder releases it. */
void *context_retain_primary(struct device *device);
enum status context_release_primary(struct device *device);
void context_reset_primary(struct device *device);

/* A green context retains the primary context, and is that context with fewer multiprocessors. It
 * owns nothing, but the streams made in it are useless once it is destroyed. */
enum status context_create_green(struct device *device, struct partition partition, void **handle);
enum status context_destroy_green(const void *handle);
