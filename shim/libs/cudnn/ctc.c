/* cuDNN's descriptor and entry points for the connectionist temporal classification (CTC) loss.
 * compute/ctc.c does the arithmetic. */
#include "shim/libs/cudnn/compute/ctc.h"

#include "base/alloc.h"
#include "shim/libs/cudnn/descriptors.h"

struct ctc_descriptor {
    cudnnDataType_t compute_type;
    cudnnLossNormalizationMode_t normalization;
    cudnnCTCGradMode_t impossible;
    int max_labels;
};

static const struct handle_type ctc_descriptor_type = {"ctc_descriptor",
                                                       sizeof(struct ctc_descriptor), free};
CREATE_AND_DESTROY(CTCLoss, &ctc_descriptor_type)

cudnnStatus_t dnn_cudnnSetCTCLossDescriptor_v9(cudnnCTCLossDescriptor_t descriptor,
                                               cudnnDataType_t type,
                                               cudnnLossNormalizationMode_t normalization,
                                               cudnnCTCGradMode_t impossible, int max_labels)
{
    struct ctc_descriptor *d = typed_handle_find(&ctc_descriptor_type, descriptor);
    if (!d)
        return not_live("descriptor", &ctc_descriptor_type);
    REQUIRE_OR(CUDNN_LACKS, type == CUDNN_DATA_FLOAT || type == CUDNN_DATA_DOUBLE);
    *d = (struct ctc_descriptor){type, normalization, impossible, max_labels};
    return CUDNN_STATUS_SUCCESS;
}

/* The older calls name the same two choices by another enumeration. */
cudnnStatus_t dnn_cudnnSetCTCLossDescriptor_v8(cudnnCTCLossDescriptor_t descriptor,
                                               cudnnDataType_t type,
                                               cudnnLossNormalizationMode_t normalization,
                                               cudnnNanPropagation_t impossible, int max_labels)
{
    return dnn_cudnnSetCTCLossDescriptor_v9(descriptor, type, normalization,
                                            (cudnnCTCGradMode_t)impossible, max_labels);
}

cudnnStatus_t dnn_cudnnSetCTCLossDescriptorEx(cudnnCTCLossDescriptor_t descriptor,
                                              cudnnDataType_t type,
                                              cudnnLossNormalizationMode_t normalization,
                                              cudnnNanPropagation_t impossible)
{
    return dnn_cudnnSetCTCLossDescriptor_v8(descriptor, type, normalization, impossible, 0);
}

cudnnStatus_t dnn_cudnnSetCTCLossDescriptor(cudnnCTCLossDescriptor_t descriptor,
                                            cudnnDataType_t type)
{
    return dnn_cudnnSetCTCLossDescriptorEx(descriptor, type, CUDNN_LOSS_NORMALIZATION_NONE,
                                           CUDNN_NOT_PROPAGATE_NAN);
}

cudnnStatus_t dnn_cudnnGetCTCLossDescriptor_v9(cudnnCTCLossDescriptor_t descriptor,
                                               cudnnDataType_t *type,
                                               cudnnLossNormalizationMode_t *normalization,
                                               cudnnCTCGradMode_t *impossible, int *max_labels)
{
    struct ctc_descriptor *d = typed_handle_find(&ctc_descriptor_type, descriptor);
    if (!d)
        return not_live("descriptor", &ctc_descriptor_type);
    SET_OUTPUT(type, d->compute_type);
    SET_OUTPUT(normalization, d->normalization);
    SET_OUTPUT(impossible, d->impossible);
    SET_OUTPUT(max_labels, d->max_labels);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t dnn_cudnnGetCTCLossDescriptor_v8(cudnnCTCLossDescriptor_t descriptor,
                                               cudnnDataType_t *type,
                                               cudnnLossNormalizationMode_t *normalization,
                                               cudnnNanPropagation_t *impossible, int *max_labels)
{
    cudnnCTCGradMode_t mode;
    TRY(dnn_cudnnGetCTCLossDescriptor_v9(descriptor, type, normalization, &mode, max_labels));
    SET_OUTPUT(impossible, (cudnnNanPropagation_t)mode);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t dnn_cudnnGetCTCLossDescriptorEx(cudnnCTCLossDescriptor_t descriptor,
                                              cudnnDataType_t *type,
                                              cudnnLossNormalizationMode_t *normalization,
                                              cudnnNanPropagation_t *impossible)
{
    return dnn_cudnnGetCTCLossDescriptor_v8(descriptor, type, normalization, impossible, NULL);
}

cudnnStatus_t dnn_cudnnGetCTCLossDescriptor(cudnnCTCLossDescriptor_t descriptor,
                                            cudnnDataType_t *type)
{
    return dnn_cudnnGetCTCLossDescriptorEx(descriptor, type, NULL, NULL);
}

static size_t workspace_needed(const struct tensor *inputs)
{
    return workspace_size_for((double)tensor_count(inputs));
}

cudnnStatus_t dnn_cudnnGetCTCLossWorkspaceSize_v8(cudnnHandle_t handle,
                                                  cudnnCTCLossAlgo_t algorithm,
                                                  cudnnCTCLossDescriptor_t descriptor,
                                                  cudnnTensorDescriptor_t inputs_desc,
                                                  UNUSED cudnnTensorDescriptor_t gradients_desc,
                                                  size_t *size)
{
    struct ctc_descriptor *d = typed_handle_find(&ctc_descriptor_type, descriptor);
    if (!d)
        return not_live("descriptor", &ctc_descriptor_type);
    struct tensor inputs;
    TRY(check_handle(handle));
    TRY(tensor_shape(inputs_desc, &inputs));
    REQUIRE(AT_MOST(algorithm, CUDNN_CTC_LOSS_ALGO_NON_DETERMINISTIC) && inputs.rank == 3 && size);
    *size = workspace_needed(&inputs);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t dnn_cudnnGetCTCLossWorkspaceSize(
    cudnnHandle_t handle, cudnnTensorDescriptor_t inputs, cudnnTensorDescriptor_t gradients,
    UNUSED const int *labels, UNUSED const int *label_lengths, UNUSED const int *input_lengths,
    cudnnCTCLossAlgo_t algorithm, cudnnCTCLossDescriptor_t descriptor, size_t *size)
{
    return dnn_cudnnGetCTCLossWorkspaceSize_v8(handle, algorithm, descriptor, inputs, gradients,
                                               size);
}

static cudnnStatus_t prepare(struct ctc *ctc, cudnnCTCLossAlgo_t algorithm,
                             cudnnCTCLossDescriptor_t descriptor,
                             cudnnTensorDescriptor_t inputs_desc, const void *inputs, void *costs,
                             cudnnTensorDescriptor_t gradients_desc, void *gradients)
{
    struct ctc_descriptor *d = typed_handle_find(&ctc_descriptor_type, descriptor);
    if (!d)
        return not_live("descriptor", &ctc_descriptor_type);
    REQUIRE(AT_MOST(algorithm, CUDNN_CTC_LOSS_ALGO_NON_DETERMINISTIC));
    REQUIRE(AT_MOST(d->normalization, CUDNN_LOSS_NORMALIZATION_SOFTMAX));
    REQUIRE(AT_MOST(d->impossible, CUDNN_CTC_SKIP_OOB_GRADIENTS) && d->max_labels >= 0);
    REQUIRE(ctc->label_lengths && ctc->input_lengths && costs);
    TRY(tensor_bind(&ctc->inputs, inputs_desc, inputs));
    REQUIRE(ctc->inputs.rank == 3);
    if (gradients)
        TRY(tensor_bind_like(&ctc->gradients, &ctc->inputs, gradients_desc, gradients));
    ctc->costs = tensor_on_device(TENSOR_OF(ctc->inputs.type, ctc->inputs.dims[1]), costs);
    ctc->takes_softmax = d->normalization == CUDNN_LOSS_NORMALIZATION_SOFTMAX;
    ctc->keeps_impossible = d->impossible == CUDNN_CTC_SKIP_OOB_GRADIENTS;
    return CUDNN_STATUS_SUCCESS;
}

/* Returns the number of labels in the batch, or -1 if a length is out of range. */
static int64_t count_labels(const struct ctc *ctc)
{
    int64_t count = 0;
    for (int64_t i = 0; i < ctc->inputs.dims[1]; i++) {
        if (ctc->label_lengths[i] < 0 || !AT_MOST(ctc->input_lengths[i], ctc->inputs.dims[0]))
            return -1;
        count += ctc->label_lengths[i];
    }
    return count;
}

static bool are_classes(const struct ctc *ctc, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        if (!ctc->labels || !AT_MOST(ctc->labels[i], ctc->inputs.dims[2] - 1))
            return false;
    return true;
}

static void run_with_device_labels(const void *arguments)
{
    struct ctc ctc = *(const struct ctc *)arguments;
    ctc.label_lengths = routine_reads(ctc.label_lengths, ctc.inputs.dims[1] * sizeof(int32_t));
    ctc.input_lengths = routine_reads(ctc.input_lengths, ctc.inputs.dims[1] * sizeof(int32_t));
    int64_t count = count_labels(&ctc);
    ctc.labels = routine_reads(ctc.labels, MAX(count, 0) * sizeof(int32_t));
    if (count < 0 || !are_classes(&ctc, count))
        routine_fault(STATUS_ILLEGAL_ADDRESS, "a length or a label is out of range");
    ctc_loss(&ctc);
}

cudnnStatus_t dnn_cudnnCTCLoss_v8(cudnnHandle_t handle, cudnnCTCLossAlgo_t algorithm,
                                  cudnnCTCLossDescriptor_t descriptor,
                                  cudnnTensorDescriptor_t inputs_desc, const void *inputs,
                                  const int labels[], const int label_lengths[],
                                  const int input_lengths[], void *costs,
                                  cudnnTensorDescriptor_t gradients_desc, void *gradients,
                                  size_t workspace_size, void *workspace)
{
    struct ctc work = {
        .labels = labels, .label_lengths = label_lengths, .input_lengths = input_lengths};
    TRY(prepare(&work, algorithm, descriptor, inputs_desc, inputs, costs, gradients_desc,
                gradients));
    struct libcall call = begin_call("cudnnCTCLoss_v8", handle);
    use_workspace(&call, workspace_at(workspace, workspace_size, workspace_needed(&work.inputs)));
    return libcall_submit(&call, run_with_device_labels, &work, sizeof work);
}

struct ctc_with_labels {
    struct ctc ctc;
    int32_t lists[]; /* the label lengths, the input lengths, the labels */
};

static void run_with_copied_labels(const void *arguments)
{
    const struct ctc_with_labels *work = arguments;
    struct ctc ctc = work->ctc;
    ctc.label_lengths = work->lists;
    ctc.input_lengths = ctc.label_lengths + ctc.inputs.dims[1];
    ctc.labels = ctc.input_lengths + ctc.inputs.dims[1];
    ctc_loss(&ctc);
}

cudnnStatus_t dnn_cudnnCTCLoss(cudnnHandle_t handle, cudnnTensorDescriptor_t inputs_desc,
                               const void *inputs, const int labels[], const int label_lengths[],
                               const int input_lengths[], void *costs,
                               cudnnTensorDescriptor_t gradients_desc, void *gradients,
                               cudnnCTCLossAlgo_t algorithm, cudnnCTCLossDescriptor_t descriptor,
                               void *workspace, size_t workspace_size)
{
    struct ctc ctc = {
        .labels = labels, .label_lengths = label_lengths, .input_lengths = input_lengths};
    TRY(prepare(&ctc, algorithm, descriptor, inputs_desc, inputs, costs, gradients_desc,
                gradients));
    int64_t samples = ctc.inputs.dims[1], count = count_labels(&ctc);
    REQUIRE(count >= 0 && count <= INT32_MAX && are_classes(&ctc, count));

    size_t size = sizeof(struct ctc_with_labels) + (2 * samples + count) * sizeof(int32_t);
    FREED struct ctc_with_labels *work = xcalloc(1, size);
    work->ctc = ctc;
    memcpy(work->lists, label_lengths, samples * sizeof(int32_t));
    memcpy(work->lists + samples, input_lengths, samples * sizeof(int32_t));
    if (count)
        memcpy(work->lists + 2 * samples, labels, count * sizeof(int32_t));
    struct libcall call = begin_call("cudnnCTCLoss", handle);
    use_workspace(&call, workspace_at(workspace, workspace_size, workspace_needed(&ctc.inputs)));
    return libcall_submit(&call, run_with_copied_labels, work, size);
}
