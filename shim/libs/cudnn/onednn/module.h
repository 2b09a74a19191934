/* The interface of libaccel-onednn.so, the only code that links oneDNN. cuDNN's face loads it at
 * the first convolution. */
#pragma once

#include "shim/libs/cudnn/compute/convolution.h"

#define ONEDNN_SYMBOL "accel_onednn"

enum { ONEDNN_RANK = 2 + MAX_WINDOW_RANK };

/* A cross-correlation of packed tensors. The cache compares problems as bytes, so this struct has
 * no padding, and its unused fields must be zero. */
struct onednn_problem {
    enum convolution_role result;
    enum element type; /* float or bf16 */
    int64_t groups;
    struct window window;
    int64_t dims[ROLE_COUNT][ONEDNN_RANK], strides[ROLE_COUNT][ONEDNN_RANK];
};

/* The type of parallel_team(), which the module cannot link to. */
typedef bool team_runner(size_t count, void (*run)(const void *context, size_t index),
                         const void *context);

struct onednn {
    /* oneDNN has no threads but those of `runner`. */
    void (*start)(unsigned threads, team_runner *runner);
    /* Whether the processor has bf16 arithmetic. Emulating it is slower than widening to float. */
    bool (*has_bf16)(void);
    /* Returns false if oneDNN has no fast code for the problem, no memory or no threads. */
    bool (*convolve)(const struct onednn_problem *problem, void *const data[ROLE_COUNT]);
};

extern EXPORT const struct onednn accel_onednn;
