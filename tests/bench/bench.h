/* The interface between the benchmark's harness (main.c), its workloads, and its three backends:
 * CUDA, OpenCL and OpenMP. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { MAX_BUFFERS = 5, MAX_SIZES = 2 };

struct buffer {
    size_t words;                           /* of 4 bytes; 0 ends the list */
    void (*fill)(void *data, size_t words); /* NULL for an output */
};

/* The kernel takes the buffers and then the sizes, in order. */
struct workload {
    const char *name;
    bool memory_bound;
    unsigned grid[2], block[2];
    struct buffer buffers[MAX_BUFFERS + 1];
    int sizes[MAX_SIZES + 1]; /* 0 ends the list */

    /* The OpenMP version of the kernel, which is also the reference for the other backends'
     * results. */
    void (*plain)(void *const *buffers, const int *sizes);
    float tolerance; /* for float outputs, relative to the largest; 0 compares bits */
    float outliers;  /* the share of outputs that may differ */
};

extern const struct workload workloads[];
extern const size_t workload_count;

/* A backend. Each function ends the process if it fails. */
/* Loads a workload with its buffers, in place of the previous one. */
void backend_load(const struct workload *workload);
void backend_write(int buffer, const void *data, size_t bytes);
void backend_read(int buffer, void *data, size_t bytes);
void backend_run(void); /* returns when the kernel has finished */

#ifdef __cplusplus
}
#endif
