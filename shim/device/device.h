/* The virtual devices, which every face shares. Everything in shim/device is thread-safe unless
 * its header says otherwise. */
#pragma once

#include "base/run/options.h"
#include "shim/device/status.h"

/* Numbered as in CUDA. */
enum limit {
    LIMIT_STACK_BYTES,
    LIMIT_PRINTF_BYTES,
    LIMIT_HEAP_BYTES,
    LIMIT_SYNC_DEPTH,
    LIMIT_PENDING_LAUNCHES,
    LIMIT_L2_FETCH_BYTES,
    LIMIT_PERSISTING_L2_BYTES,
    LIMIT_COUNT,
};

/* Other parts keep their own state for each device, by ordinal. */
struct device {
    int ordinal;
    int gpu; /* its index in the machine */
    _Atomic size_t limits[LIMIT_COUNT];
    _Atomic size_t granted_stack_bytes; /* the most local memory that a thread has been given */
    _Atomic uint32_t peers;             /* a bit for each device whose memory this one may use */

    _Atomic uint64_t busy_nanoseconds; /* spent on kernels */

    /* Preferences that change nothing on a CPU, kept for the program to read back. */
    _Atomic unsigned flags, cache_config;

    /* A kernel's fault is hidden until the program synchronises, and sticky from then on. */
    _Atomic enum status fault;
    _Atomic bool fault_seen;
};

/* Counts as using CUDA, and the first call reads CUDA_VISIBLE_DEVICES. It fails if that hides every
 * GPU, and in the child of a process that had used CUDA. So do the calls that follow it here. */
enum status devices_start(void);
enum status device_get(int ordinal, struct device **device);
enum status device_select(int ordinal); /* for this thread */
/* Makes this the device of the threads that select none. */
enum status device_set_default(int ordinal);
enum status device_current(struct device **device);
/* The current device, for a runtime call that needs a context and that a sticky error must fail. */
enum status device_enter(struct device **device);

/* 0 until they are started. */
int devices_count(void);
/* NULL if the GPU is hidden from this process, or the devices have not been started. */
struct device *device_of_gpu(int gpu);

/* Whether this is such a child. Its locks may be held by threads that it lacks, so it must take
 * none, not even to clean up. */
bool devices_lost_in_fork(void);

/* Records the first fault since the last reset. Work is dropped from here on. */
void device_raise_fault(struct device *device, enum status fault);
/* The fault, once a synchronising call has reported it. */
enum status device_sticky_error(const struct device *device);
/* The same for this thread's device, without starting CUDA. */
enum status device_current_sticky_error(void);
/* The program has read a thread's last error, which may be some device's fault. */
void devices_note_error_read(enum status error);

/* Prints the device's output and reports its fault, as every synchronising call ends by doing. */
enum status device_report(struct device *device);
/* The same after waiting for all its work. */
enum status device_synchronize(struct device *device);

/* Destroys the device's memory, streams, events and loaded code, and forgets its fault. */
void device_reset(struct device *device);

enum status device_limit(const struct device *device, enum limit limit, size_t *value);
enum status device_set_limit(struct device *device, enum limit limit, size_t value);

/* A GPU sets local memory aside for as many threads as it can run at once, however few there are,
 * and keeps it. So only growth can fail. The bytes are not taken from what the program can have. */
enum status device_check_stack(const struct device *device, size_t bytes);

bool device_can_access_peer(const struct device *device, const struct device *peer);
enum status device_enable_peer(struct device *device, const struct device *peer);
enum status device_disable_peer(struct device *device, const struct device *peer);
