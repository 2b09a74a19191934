/* curandCreatePoissonDistribution, which builds in device memory the table that curand_discrete()
 * reads in a kernel. */
#include "shim/libs/curand/entry.h"

#include <curand_discrete.h>
#include <math.h>

#include "arch/fpmode.h"
#include "shim/device/enter.h"
#include "shim/device/memory/memory.h"
#include "shim/device/memory_api/allocate.h"
#include "shim/face/require.h"
#include "shim/libs/curand/poisson.h"
#include "shim/libs/framework/libcall.h"

/* The whole distribution, in one allocation. The aliases follow the limits. */
struct block {
    struct curandDiscreteDistribution_st distribution;
    struct curandDistributionM2Shift_st columns;
    struct curandHistogramM2_st histogram;
    double limits[];
};

struct upload {
    struct block *block;
    size_t size, columns;
    double mean, deviation;
    struct poisson_table table;
};

static void write_block(const void *arguments)
{
    const struct upload *upload = arguments;
    const struct poisson_table *table = &upload->table;

    /* Kernels follow the pointers in the block, so those are made from the program's address. */
    struct block *block = routine_writes(upload->block, upload->size), *seen = upload->block;
    unsigned *aliases = (unsigned *)(block->limits + upload->columns);
    *block = (struct block){
        .distribution = {.M2 = &seen->columns,
                         .stddev = upload->deviation,
                         .mean = upload->mean,
                         .method = upload->columns ? CURAND_M2 : CURAND_DISCRETE_GAUSS},
        .columns = {.histogram = &seen->histogram, .shift = table->first, .length = table->count},
        .histogram = {.V = seen->limits, .K = (unsigned *)(seen->limits + upload->columns)},
    };
    for (size_t i = 0; i < upload->columns; i++) {
        block->limits[i] = table->limits[i];
        aliases[i] = table->aliases[i];
    }
}

static curandStatus_t upload_to(struct device *device, struct upload upload,
                                curandDiscreteDistribution_t *result)
{
    upload.columns = upload.table.count ? upload.table.count + 1 : 0;
    upload.size = sizeof(struct block) + upload.columns * (sizeof(double) + sizeof(unsigned));
    struct allocation allocation = {.size = upload.size, .kind = MEMORY_DEVICE, .device = device};
    REQUIRE_OR(CURAND_STATUS_ALLOCATION_FAILED, !memory_allocate(&allocation));
    upload.block = allocation.start;
    struct libcall call = libcall_begin(&face_codes, "curandCreatePoissonDistribution");
    call.waits = true;
    if (libcall_submit(&call, write_block, &upload, sizeof upload)) {
        memory_free(allocation.start, KIND_BIT(MEMORY_DEVICE));
        return CURAND_STATUS_PREEXISTING_FAILURE;
    }
    *result = allocation.start;
    return CURAND_STATUS_SUCCESS;
}

curandStatus_t rand_curandCreatePoissonDistribution(double mean,
                                                    curandDiscreteDistribution_t *result)
{
    struct device *device;
    REQUIRE_OR(CURAND_STATUS_NOT_INITIALIZED, result);
    REQUIRE(poisson_has_mean(mean));
    REQUIRE_OR(CURAND_STATUS_PREEXISTING_FAILURE, !device_current_sticky_error());
    REQUIRE_OR(CURAND_STATUS_INITIALIZATION_FAILED, !device_enter(&device));

    unsigned host_mode = fpmode_enter();
    struct upload upload = {.mean = mean, .deviation = sqrt(mean)};
    if (mean < POISSON_NORMAL_MEAN)
        upload.table = poisson_histogram(mean);
    fpmode_leave(host_mode);
    curandStatus_t status = upload_to(device, upload, result);
    poisson_free(&upload.table);
    return status;
}

curandStatus_t rand_curandDestroyDistribution(curandDiscreteDistribution_t distribution)
{
    REQUIRE_OR(CURAND_STATUS_NOT_INITIALIZED, distribution && !devices_start());
    memory_wait_for_use(distribution);
    REQUIRE_OR(CURAND_STATUS_NOT_INITIALIZED, !memory_free(distribution, KIND_BIT(MEMORY_DEVICE)));
    return CURAND_STATUS_SUCCESS;
}
