/* The emulated GPUs as this process sees them: `struct device`, the table of devices, each thread's
 * current device, and faults. Everything under shim/device is thread-safe unless its header says
 * otherwise. */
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

struct device {
    int ordinal;
    int gpu; /* the index in the machine, as nvidia-smi shows it */
    _Atomic size_t limits[LIMIT_COUNT];
    _Atomic size_t granted_stack_bytes; /* the most local memory that a thread has been given */
    _Atomic uint32_t peers;             /* a bit for each device whose memory this one may use */

    _Atomic uint64_t busy_nanoseconds; /* spent on kernels */

    /* Preferences that change nothing on a CPU, kept for the program to read back. */
    _Atomic unsigned flags, cache_config;

    /* A kernel's fault is hidden until the program synchronises, and sticky from then on. */
    _Atomic enum status fault;
    _Atomic bool fault_seen;

    /* The state of each part of the device. The module named beside it defines and guards it, and
     * lifecycle/startup.c has it created. It lasts as long as the process. */
    struct device_contexts *contexts;         /* context.h */
    struct device_memory *memory;             /* memory/memory.c */
    struct device_pools *pools;               /* memory/pool.c */
    struct device_graph_memory *graph_memory; /* memory/graph_memory.c */
    struct device_streams *streams;           /* stream/stream.h */
    struct device_queues *queues;             /* stream/scheduler.c */
    struct device_heap *heap;                 /* memory_api/heap.c */
    struct device_captures *captures;         /* graph/capture.c */
    struct device_order *order;               /* check/stream_order.c */
};

/* Fills in the visible devices and their number. lifecycle/startup.c, which knows every part of a
 * device, supplies this function when the library is loaded. */
typedef enum status device_factory(struct device devices[MAX_DEVICES], int *count);
void devices_set_factory(device_factory *factory);

/* Counts as using CUDA. The first call creates the devices. It fails if CUDA_VISIBLE_DEVICES hides
 * every GPU, and in the forked child of a process that had used CUDA. The next four functions call
 * it. */
enum status devices_start(void);
enum status device_get(int ordinal, struct device **device);
enum status device_select(int ordinal); /* for the calling thread */
/* Sets the device of the threads that have selected none. */
enum status device_set_default(int ordinal);
enum status device_current(struct device **device);

/* 0 until the devices are started. */
int devices_count(void);
/* `ordinal` is below devices_count(). */
struct device *device_at(int ordinal);
/* NULL if the GPU is hidden from this process, or the devices have not been started. */
struct device *device_of_gpu(int gpu);

/* Whether this is the forked child of a process that had used CUDA. Threads that the child lacks
 * may have held our locks, so it must take none, not even to clean up. */
bool devices_lost_in_fork(void);
void devices_mark_lost_in_fork(void);

/* Records the first fault since the last reset. The device drops its work from then on. */
void device_raise_fault(struct device *device, enum status fault);
/* The device's fault, once a synchronising call has reported it, or else STATUS_OK. */
enum status device_sticky_error(const struct device *device);
/* The sticky error of the calling thread's device, without starting CUDA. */
enum status device_current_sticky_error(void);
/* Notes that the program has read a thread's last error, which may be some device's fault. */
void devices_note_error_read(enum status error);
