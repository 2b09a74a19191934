/* cuFFT's plans. A plan owns no memory, so a call works on a copy and stores it back if it
 * succeeds. */
#pragma once

#include "shim/face/require.h"
#include "shim/libs/cufft/entry.h"
#include "shim/libs/cufft/transform.h"
#include "shim/libs/framework/libcall.h"

enum { MAX_GPUS = 16, PROPERTY_COUNT = NVFFT_PLAN_PROPERTY_INT64_MAX_NUM_HOST_THREADS + 1 };

struct fft_plan {
    cufftHandle handle;
    struct fft_transform transform; /* of rank 0 until the plan is made */
    cudaStream_t stream;
    int gpus[MAX_GPUS];
    unsigned gpu_count; /* 0 unless cufftXtSetGPUs was called */

    /* A plan that was made with automatic allocation off needs work areas from the program. */
    bool may_not_allocate, needs_work_areas;
    size_t work_size; /* on each GPU */
    void *work_areas[MAX_GPUS];

    /* Tuning that changes nothing here, kept for the program to read back. */
    long long properties[PROPERTY_COUNT];
};

bool plan_get(cufftHandle handle, struct fft_plan *plan);
cufftResult plan_put(const struct fft_plan *plan);

static inline bool plan_is_made(const struct fft_plan *plan)
{
    return plan->transform.rank;
}

/* Gives the element types of a transform's two sides. Returns false if cuFFT has no such type. */
bool elements_of_type(cufftType type, enum element *in, enum element *out);

/* The program's work area on one of the plan's GPUs, if it has given one. */
static inline struct workspace plan_work_area(const struct fft_plan *plan, unsigned gpu)
{
    return (struct workspace){plan->work_areas[gpu],
                              .needed = plan->work_areas[gpu] ? plan->work_size : 0};
}

/* Copies a plan, and checks that it has been made, is of this type, and has its work areas. */
cufftResult plan_get_to_execute(cufftHandle handle, cufftType type, int direction,
                                struct fft_plan *plan);
