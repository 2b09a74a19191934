/* cuFFT's entry points that create and destroy plans, change their settings, and give the
 * version. */
#include "shim/libs/cufft/plan.h"

#include <stdlib.h>

#include "base/run/verdict.h"
#include "base/threads/lock.h"
#include "shim/device/device.h"
#include "shim/device/enter.h"
#include "shim/libs/framework/versions.h"

/* What libcufft.so.11 reports: the version that came with CUDA 12.9. */
enum { CUDA_12_CUFFT_SONAME = 11, CUDA_12_CUFFT_VERSION = 11401 };

static const struct handle_type plan_type = {"cufftHandle", sizeof(struct fft_plan), free};

/* Covers the contents of every plan, so that a plan is never copied while another thread stores or
 * destroys it. */
static struct mutex lock = MUTEX(LOCK_FACE_STATE);

static struct fft_plan *find(cufftHandle handle)
{
    return typed_handle_find(&plan_type, typed_handle_of_number(handle));
}

bool plan_get(cufftHandle handle, struct fft_plan *plan)
{
    if (devices_lost_in_fork())
        return false;
    HOLD(&lock);
    const struct fft_plan *found = find(handle);
    if (found)
        *plan = *found;
    return found;
}

cufftResult plan_put(const struct fft_plan *plan)
{
    HOLD(&lock);
    struct fft_plan *found = find(plan->handle);
    REQUIRE_OR(CUFFT_INVALID_PLAN, found);
    *found = *plan;
    return CUFFT_SUCCESS;
}

cufftResult fft_cufftCreate(cufftHandle *handle)
{
    struct device *device;
    void *typed;
    REQUIRE(handle);
    REQUIRE_OR(CUFFT_INTERNAL_ERROR, device_enter(&device) == STATUS_OK);
    TRY(typed_handle_create(&face_codes, &plan_type, NULL, &typed));
    struct fft_plan *plan = typed_handle_find(&plan_type, typed);
    HOLD(&lock);
    plan->handle = typed_handle_assign_number(typed);
    if (!plan->handle) {
        typed_handle_destroy(&plan_type, typed);
        return CUFFT_ALLOC_FAILED;
    }
    *handle = plan->handle;
    return CUFFT_SUCCESS;
}

cufftResult fft_cufftDestroy(cufftHandle handle)
{
    if (handle == CUFFT_PLAN_NULL || devices_lost_in_fork())
        return CUFFT_SUCCESS;
    HOLD(&lock);
    REQUIRE_OR(CUFFT_INVALID_PLAN,
               typed_handle_destroy(&plan_type, typed_handle_of_number(handle)));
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
                                struct fft_plan *plan)
{
    REQUIRE_OR(CUFFT_INVALID_PLAN, plan_get(handle, plan) && plan_is_made(plan));
    const struct fft_transform *transform = &plan->transform;
    enum element in, out;
    if (elements_of_type(type, &in, &out))
        REQUIRE(transform->in.type == in && transform->out.type == out);
    if (!transform_is_real(transform))
        REQUIRE(direction == CUFFT_FORWARD || direction == CUFFT_INVERSE);
    for (unsigned i = 0; plan->needs_work_areas && plan->work_size && i < MAX(plan->gpu_count, 1);
         i++)
        REQUIRE_OR(CUFFT_NO_WORKSPACE, plan->work_areas[i]);
    return CUFFT_SUCCESS;
}

/* Settings. */

cufftResult fft_cufftSetStream(cufftHandle handle, cudaStream_t stream)
{
    struct fft_plan plan;
    REQUIRE_OR(CUFFT_INVALID_PLAN, plan_get(handle, &plan));
    plan.stream = stream;
    return plan_put(&plan);
}

cufftResult fft_cufftXtSetGPUs(cufftHandle handle, int count, int *ordinals)
{
    struct fft_plan plan;
    REQUIRE_OR(CUFFT_INVALID_PLAN, plan_get(handle, &plan) && !plan_is_made(&plan));
    REQUIRE(count >= 2 && count <= MAX_GPUS && ordinals);
    for (int i = 0; i < count; i++) {
        REQUIRE_OR(CUFFT_INVALID_DEVICE, ordinals[i] >= 0 && ordinals[i] < devices_count());
        plan.gpus[i] = ordinals[i];
    }
    plan.gpu_count = (unsigned)count;
    return plan_put(&plan);
}

static bool is_property(cufftProperty property)
{
    return property > 0 && (int)property < PROPERTY_COUNT;
}

cufftResult fft_cufftSetPlanPropertyInt64(cufftHandle handle, cufftProperty property,
                                          long long value)
{
    struct fft_plan plan;
    REQUIRE_OR(CUFFT_INVALID_PLAN, plan_get(handle, &plan));
    REQUIRE(is_property(property));
    REQUIRE_OR(NVIDIA_REFUSES_TOO(CUFFT_NOT_SUPPORTED), !plan_is_made(&plan));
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
    struct fft_plan plan;
    REQUIRE_OR(CUFFT_INVALID_PLAN, plan_get(handle, &plan));
    REQUIRE(is_property(property) && value);
    *value = plan.properties[property];
    return CUFFT_SUCCESS;
}

cufftResult fft_cufftSetAutoAllocation(cufftHandle handle, int automatic)
{
    struct fft_plan plan;
    REQUIRE_OR(CUFFT_INVALID_PLAN, plan_get(handle, &plan));
    plan.may_not_allocate = !automatic;
    return plan_put(&plan);
}

cufftResult fft_cufftSetWorkArea(cufftHandle handle, void *area)
{
    struct fft_plan plan;
    REQUIRE_OR(CUFFT_INVALID_PLAN, plan_get(handle, &plan));
    plan.work_areas[0] = area;
    return plan_put(&plan);
}

cufftResult fft_cufftXtSetWorkArea(cufftHandle handle, void **areas)
{
    struct fft_plan plan;
    REQUIRE_OR(CUFFT_INVALID_PLAN, plan_get(handle, &plan));
    REQUIRE(areas);
    memcpy(plan.work_areas, areas, MAX(plan.gpu_count, 1) * sizeof *areas);
    return plan_put(&plan);
}

cufftResult fft_cufftXtSetWorkAreaPolicy(cufftHandle handle, cufftXtWorkAreaPolicy policy,
                                         size_t *limit)
{
    struct fft_plan plan;
    REQUIRE_OR(CUFFT_INVALID_PLAN, plan_get(handle, &plan));
    REQUIRE(policy <= CUFFT_WORKAREA_PERFORMANCE);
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
    REQUIRE(value);
    REQUIRE_OR(CUFFT_INVALID_TYPE, type <= PATCH_LEVEL);
    *value = version_part(version_of_library(own_version), 1000, type);
    return CUFFT_SUCCESS;
}
