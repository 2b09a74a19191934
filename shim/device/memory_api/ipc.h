/* CUDA's interprocess communication: device memory and events that other processes can open. */
#pragma once

#include "shim/device/device.h"

/* An IPC handle is this many plain bytes, which the program passes on as it likes. */
enum { IPC_HANDLE_BYTES = 64 };

/* The IPC handle is for the whole allocation that contains `pointer`. */
enum status ipc_export_memory(const void *pointer, void *ipc_handle);
/* Opening an IPC handle again gives the same address, and needs another close. */
enum status ipc_open_memory(struct device *device, const void *ipc_handle, unsigned flags,
                            void **pointer);
enum status ipc_close_memory(struct device *device, void *pointer);
/* Closes what was opened on the device. */
void ipc_reset(const struct device *device);

enum status ipc_export_event(const void *handle, void *ipc_handle);
enum status ipc_open_event(struct device *device, const void *ipc_handle, void **handle);
