/* Chooses the code for a convolution. Float, half and bf16 go to oneDNN, through packed copies
 * where necessary. Other types, and the problems that oneDNN declines, go to im2col. */
#include "shim/libs/cudnn/convolve.h"

#include "base/threads/thread_pool.h"
#include "shim/device/stream/routine.h"
#include "shim/libs/backend/openblas.h"
#include "shim/libs/backend/parallel.h"
#include "shim/libs/backend/private_library.h"
#include "shim/libs/cudnn/compute/elementwise.h"
#include "shim/libs/cudnn/compute/im2col.h"
#include "shim/libs/cudnn/onednn/module.h"

static const struct onednn *onednn;

static void start_onednn(void)
{
    onednn->start(thread_pool_size(), parallel_team);
}

static struct private_library onednn_library = {
    .user = "cuDNN",
    .needs = "the package libdnnl-dev, and a build of accel-run that found it",
    .file = "$ORIGIN/libaccel-onednn.so",
    .symbol = ONEDNN_SYMBOL,
    .address = &onednn,
    .prepare = start_onednn,
};

static bool all_have_type(const struct convolution *convolution, enum element type)
{
    const struct tensor *tensors = convolution->tensors;
    return tensors[ROLE_X].type == type && tensors[ROLE_W].type == type &&
           tensors[ROLE_Y].type == type;
}

/* Sums of 8-bit products are exact only in double. */
static bool needs_double(const struct convolution *convolution)
{
    enum element type = convolution->tensors[ROLE_W].type;
    return type != ELEMENT_F32 && type != ELEMENT_F16 && type != ELEMENT_BF16;
}

bool convolution_load(const struct convolution *convolution)
{
    openblas_preload(); /* in case oneDNN declines the convolution */
    return needs_double(convolution) ? openblas_load() : private_library_load(&onednn_library);
}

/* oneDNN takes packed tensors of one type, so any other tensor goes through a copy. */
static bool convolve_on_onednn(const struct convolution *convolution, enum element type)
{
    struct blend blend = convolution->blend;
    struct onednn_problem problem = {
        .result = convolution->result,
        .type = type,
        .groups = convolution->groups,
        .window = convolution->window,
    };
    struct tensor staged[ROLE_COUNT];
    void *data[ROLE_COUNT];
    bool copies_result = false;
    for (enum convolution_role role = 0; role < ROLE_COUNT; role++) {
        const struct tensor *tensor = &convolution->tensors[role];
        bool is_result = role == convolution->result;
        bool usable = tensor->type == type && tensor_is_packed(tensor) &&
                      (!is_result || (blend.alpha == 1 && blend.beta == 0));
        staged[role] = tensor_like(type, tensor);
        memcpy(problem.dims[role], staged[role].dims, sizeof problem.dims[role]);
        memcpy(problem.strides[role], staged[role].strides, sizeof problem.strides[role]);
        staged[role] = usable ? tensor_access(tensor, is_result ? ACCESS_WRITE : ACCESS_READ)
                              : tensor_allocate(staged[role]);
        data[role] = staged[role].data;
        if (is_result)
            copies_result = !usable;
        else if (!usable)
            tensor_copy(&staged[role], tensor);
    }
    if (!onednn->convolve(&problem, data))
        return false;
    if (copies_result)
        tensor_map(&convolution->tensors[convolution->result], blend,
                   FORMULA(NULL, &staged[convolution->result]));
    return true;
}

void convolve(const struct convolution *convolution)
{
    struct convolution plain = *convolution;
    for (int axis = 2; plain.flipped && axis < plain.tensors[ROLE_W].rank; axis++)
        plain.tensors[ROLE_W] = tensor_reverse(plain.tensors[ROLE_W], axis);

    if (!needs_double(&plain)) {
        bool in_bf16 = all_have_type(&plain, ELEMENT_BF16) && plain.blend.alpha == 1 &&
                       plain.blend.beta == 0 && onednn->has_bf16();
        if ((in_bf16 && convolve_on_onednn(&plain, ELEMENT_BF16)) ||
            convolve_on_onednn(&plain, ELEMENT_F32))
            return;
    }
    if (!openblas_load())
        routine_fault(STATUS_LAUNCH_FAILED, "oneDNN declines it, and there is no OpenBLAS");
    convolve_by_im2col(&plain);
}
