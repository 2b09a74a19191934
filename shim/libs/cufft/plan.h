/* Plans, by their handles. A plan owns nothing, so calls work on copies. */
#pragma once

#include "shim/device/status.h"
#include "shim/libs/cufft/entry.h"
#include "shim/libs/cufft/transform.h"
#include "shim/libs/framework/workspace.h"

#define REQUIRE(condition, result)  \
    do {                            \
        if (UNLIKELY(!(condition))) \
            return result;          \
    } while (0)

enum { MAX_GPUS = 16, PROPERTIES = NVFFT_PLAN_PROPERTY_INT64_MAX_NUM_HOST_THREADS + 1 };

struct plan {
    cufftHandle handle;
    struct transform transform; /* of rank 0 until the plan is made */
    cudaStream_t stream;
    int gpus[MAX_GPUS];
    unsigned gpu_count; /* 0 unless it works on descriptors */

    /* Plans that were not allowed to allocate their own work areas need the program's. */
    bool may_not_allocate, needs_work_areas;
    size_t work_size; /* on each GPU */
    void *work_areas[MAX_GPUS];

    /* Tuning that changes nothing here, kept for the program to read back. */
    long long properties[PROPERTIES];
};

bool plan_get(cufftHandle handle, struct plan *plan);
cufftResult plan_put(const struct plan *plan);

static inline bool plan_is_made(const struct plan *plan)
{
    return plan->transform.rank;
}

/* False if cuFFT has no such type. */
bool elements_of_type(cufftType type, enum element *in, enum element *out);

/* The program's work area on one of the plan's GPUs, if it has given one. */
static inline struct workspace plan_work_area(const struct plan *plan, unsigned gpu)
{
    return (struct workspace){plan->work_areas[gpu],
                              .needed = plan->work_areas[gpu] ? plan->work_size : 0};
}

/* Gets a plan that is made, is of this type, and has its work areas. */
cufftResult plan_get_to_execute(cufftHandle handle, cufftType type, int direction,
                                struct plan *plan);
