#include "shim/libs/cufft/plan.h"

#include <limits.h>

#include "base/run/verdict.h"
#include "base/threads/lock.h"
#include "base/vec.h"
#include "shim/device/device.h"
#include "shim/device/enter.h"
#include "shim/libs/framework/versions.h"

/* A handle is only an int, too small for those of shim/device. They count up, so that a stale one
 * is never taken for a new plan, and the table stays sorted. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static VEC(struct plan) plans;
static cufftHandle last_handle;

static int by_handle(const void *handle, const void *plan)
{
    cufftHandle left = *(const cufftHandle *)handle, right = ((const struct plan *)plan)->handle;
    return (left > right) - (left < right);
}

static struct plan *find(cufftHandle handle)
{
    return plans.count ? bsearch(&handle, plans.items, plans.count, sizeof *plans.items, by_handle)
                       : NULL;
}

bool plan_get(cufftHandle handle, struct plan *plan)
{
    if (devices_lost_in_fork())
        return false;
    HOLD(&lock);
    const struct plan *found = find(handle);
    if (found)
        *plan = *found;
    return found;
}

cufftResult plan_put(const struct plan *plan)
{
    HOLD(&lock);
    struct plan *found = find(plan->handle);
    REQUIRE(found, CUFFT_INVALID_PLAN);
    *found = *plan;
    return CUFFT_SUCCESS;
}

cufftResult fft_cufftCreate(cufftHandle *handle)
{
    struct device *device;
    REQUIRE(handle, CUFFT_INVALID_VALUE);
    REQUIRE(device_enter(&device) == STATUS_OK, CUFFT_INTERNAL_ERROR);
    HOLD(&lock);
    REQUIRE(last_handle < INT_MAX, CUFFT_ALLOC_FAILED);
    *handle = VEC_PUSH(&plans, (struct plan){.handle = ++last_handle})->handle;
    return CUFFT_SUCCESS;
}

cufftResult fft_cufftDestroy(cufftHandle handle)
{
    if (handle == CUFFT_PLAN_NULL || devices_lost_in_fork())
        return CUFFT_SUCCESS;
    HOLD(&lock);
    struct plan *found = find(handle);
    REQUIRE(found, CUFFT_INVALID_PLAN);
    memmove(found, found + 1, (size_t)(&VEC_LAST(&plans) - found) * sizeof *found);
    plans.count--;
    return CUFFT_SUCCESS;
}

bool elements_of_type(cufftType type, enum element *in, enum element *out)
{
    static const struct {
        cufftType type;
        enum element in, out;
    } types[] = {
        {CUFFT_C2C, ELEMENT_C, ELEMENT_C}, {CUFFT_Z2Z, ELEMENT_Z, ELEMENT_Z},
        {CUFFT_R2C, ELEMENT_S, ELEMENT_C}, {CUFFT_D2Z, ELEMENT_D, ELEMENT_Z},
        {CUFFT_C2R, ELEMENT_C, ELEMENT_S}, {CUFFT_Z2D, ELEMENT_Z, ELEMENT_D},
    };
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (types[i].type == type) {
            *in = types[i].in;
            *out = types[i].out;
            return true;
        }
    }
    return false;
}

cufftResult plan_get_to_execute(cufftHandle handle, cufftType type, int direction,
                                struct plan *plan)
{
    REQUIRE(plan_get(handle, plan) && plan_is_made(plan), CUFFT_INVALID_PLAN);
    const struct transform *transform = &plan->transform;
    enum element in, out;
    if (elements_of_type(type, &in, &out))
        REQUIRE(transform->in.type == in && transform->out.type == out, CUFFT_INVALID_VALUE);
    if (!transform_is_real(transform))
        REQUIRE(direction == CUFFT_FORWARD || direction == CUFFT_INVERSE, CUFFT_INVALID_VALUE);
    for (unsigned i = 0; plan->needs_work_areas && plan->work_size && i < MAX(plan->gpu_count, 1);
         i++)
        REQUIRE(plan->work_areas[i], CUFFT_NO_WORKSPACE);
    return CUFFT_SUCCESS;
}

/* Settings. */

cufftResult fft_cufftSetStream(cufftHandle handle, cudaStream_t stream)
{
    struct plan plan;
    REQUIRE(plan_get(handle, &plan), CUFFT_INVALID_PLAN);
    plan.stream = stream;
    return plan_put(&plan);
}

cufftResult fft_cufftXtSetGPUs(cufftHandle handle, int count, int *ordinals)
{
    struct plan plan;
    REQUIRE(plan_get(handle, &plan) && !plan_is_made(&plan), CUFFT_INVALID_PLAN);
    REQUIRE(count >= 2 && count <= MAX_GPUS && ordinals, CUFFT_INVALID_VALUE);
    for (int i = 0; i < count; i++) {
        REQUIRE(ordinals[i] >= 0 && ordinals[i] < devices_count(), CUFFT_INVALID_DEVICE);
        plan.gpus[i] = ordinals[i];
    }
    plan.gpu_count = (unsigned)count;
    return plan_put(&plan);
}

static bool is_property(cufftProperty property)
{
    return property > 0 && (int)property < PROPERTIES;
}

cufftResult fft_cufftSetPlanPropertyInt64(cufftHandle handle, cufftProperty property,
                                          long long value)
{
    struct plan plan;
    REQUIRE(plan_get(handle, &plan), CUFFT_INVALID_PLAN);
    REQUIRE(is_property(property), CUFFT_INVALID_VALUE);
    REQUIRE(!plan_is_made(&plan), NVIDIA_REFUSES_TOO(CUFFT_NOT_SUPPORTED));
    plan.properties[property] = value;
    return plan_put(&plan);
}

cufftResult fft_cufftResetPlanProperty(cufftHandle handle, cufftProperty property)
{
    return fft_cufftSetPlanPropertyInt64(handle, property, 0);
}

cufftResult fft_cufftGetPlanPropertyInt64(cufftHandle handle, cufftProperty property,
                                          long long *value)
{
    struct plan plan;
    REQUIRE(plan_get(handle, &plan), CUFFT_INVALID_PLAN);
    REQUIRE(is_property(property) && value, CUFFT_INVALID_VALUE);
    *value = plan.properties[property];
    return CUFFT_SUCCESS;
}

cufftResult fft_cufftSetAutoAllocation(cufftHandle handle, int automatic)
{
    struct plan plan;
    REQUIRE(plan_get(handle, &plan), CUFFT_INVALID_PLAN);
    plan.may_not_allocate = !automatic;
    return plan_put(&plan);
}

cufftResult fft_cufftSetWorkArea(cufftHandle handle, void *area)
{
    struct plan plan;
    REQUIRE(plan_get(handle, &plan), CUFFT_INVALID_PLAN);
    plan.work_areas[0] = area;
    return plan_put(&plan);
}

cufftResult fft_cufftXtSetWorkArea(cufftHandle handle, void **areas)
{
    struct plan plan;
    REQUIRE(plan_get(handle, &plan), CUFFT_INVALID_PLAN);
    REQUIRE(areas, CUFFT_INVALID_VALUE);
    memcpy(plan.work_areas, areas, MAX(plan.gpu_count, 1) * sizeof *areas);
    return plan_put(&plan);
}

cufftResult fft_cufftXtSetWorkAreaPolicy(cufftHandle handle, cufftXtWorkAreaPolicy policy,
                                         size_t *limit)
{
    struct plan plan;
    REQUIRE(plan_get(handle, &plan), CUFFT_INVALID_PLAN);
    REQUIRE(policy <= CUFFT_WORKAREA_PERFORMANCE, CUFFT_INVALID_VALUE);
    if (policy == CUFFT_WORKAREA_MINIMAL)
        plan.work_size = 0;
    else if (policy == CUFFT_WORKAREA_USER && limit)
        plan.work_size = MIN(plan.work_size, *limit);
    return plan_put(&plan);
}

/* The version. */

static int version_of_library(unsigned own_version)
{
    return own_version == CUDA_12_CUFFT_SONAME ? CUDA_12_CUFFT_VERSION : CUFFT_VERSION;
}

cufftResult fft_cufftGetVersion(unsigned own_version, int *version)
{
    if (version)
        *version = version_of_library(own_version);
    return CUFFT_SUCCESS;
}

cufftResult fft_cufftGetProperty(unsigned own_version, libraryPropertyType type, int *value)
{
    REQUIRE(value, CUFFT_INVALID_VALUE);
    REQUIRE(type <= PATCH_LEVEL, CUFFT_INVALID_TYPE);
    *value = version_part(version_of_library(own_version), 1000, type);
    return CUFFT_SUCCESS;
}
