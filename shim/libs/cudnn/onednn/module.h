/* libaccel-onednn.so, the only code that links oneDNN. It is loaded at the first convolution. */
#pragma once

#include "shim/libs/cudnn/compute/convolution.h"

#define ONEDNN_SYMBOL "accel_onednn"

enum { ONEDNN_RANK = 2 + MAX_WINDOW_RANK };

/* A cross-correlation of packed tensors. Problems are compared as bytes, so there is no padding,
 * and what is unused is zero. */
struct onednn_problem {
    enum role result;
    enum element type; /* float or bf16 */
    int64_t groups;
    struct window window;
    int64_t dims[ROLE_COUNT][ONEDNN_RANK], strides[ROLE_COUNT][ONEDNN_RANK];
};

/* As parallel_team(). */
typedef bool team_runner(size_t count, void (*run)(const void *context, size_t index),
                         const void *context);

struct onednn {
    /* oneDNN has no threads but those of `runner`. */
    void (*start)(unsigned threads, team_runner *runner);
    /* Whether the processor computes in it. Emulation is slower than widening. */
    bool (*has_bf16)(void);
    /* False if oneDNN has no fast code for the problem, no memory or no threads. */
    bool (*convolve)(const struct onednn_problem *problem, void *const data[ROLE_COUNT]);
};

extern EXPORT const struct onednn accel_onednn;
