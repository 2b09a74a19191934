/* cuDNN's entry points that run a recurrent network. The sequences' lengths come from the
 * descriptors. The program's copy of the lengths on the device must agree, and is not read. */
#include "base/alloc.h"
#include "shim/libs/backend/openblas.h"
#include "shim/libs/cudnn/descriptors.h"
#include "shim/libs/cudnn/rnn/descriptors.h"

static cudnnStatus_t check_input(const struct rnn_network *net, const struct rnn_data_descriptor *x)
{
    REQUIRE(x->batch > 0 && x->type == net->type && x->sequences.width == net->input_size);
    if ((double)reserve_size(net, 1) * (double)x->tokens >= 0x1p60)
        return REFUSAL("a recurrent network whose reserve space is 2^60 bytes or more");
    return CUDNN_STATUS_SUCCESS;
}

static size_t workspace_needed(const struct rnn_network *net, const struct rnn_data_descriptor *x)
{
    return workspace_size_for((double)x->tokens * net->hidden_size);
}

cudnnStatus_t dnn_cudnnGetRNNTempSpaceSizes(cudnnHandle_t handle, cudnnRNNDescriptor_t descriptor,
                                            cudnnForwardMode_t mode,
                                            cudnnRNNDataDescriptor_t x_desc, size_t *workspace_size,
                                            size_t *reserve)
{
    struct rnn_data_descriptor *x = typed_handle_find(&rnn_data_descriptor_type, x_desc);
    if (!x)
        return not_live("x_desc", &rnn_data_descriptor_type);
    struct rnn_network net;
    TRY(check_handle(handle));
    TRY(network_read(descriptor, &net));
    TRY(check_input(&net, x));
    REQUIRE(AT_MOST(mode, CUDNN_FWD_MODE_TRAINING));
    SET_OUTPUT(workspace_size, workspace_needed(&net, x));
    SET_OUTPUT(reserve, mode == CUDNN_FWD_MODE_TRAINING ? reserve_size(&net, x->tokens) : 0);
    return CUDNN_STATUS_SUCCESS;
}

struct rnn_buffer {
    const void *data;
    size_t size;
};

/* If `reserve` is NULL, the call is for inference. The caller frees `*made`, even after a
 * failure. */
static cudnnStatus_t prepare(struct rnn_call **made, cudnnRNNDescriptor_t descriptor,
                             cudnnRNNDataDescriptor_t x_desc, const void *x_data,
                             cudnnRNNDataDescriptor_t y_desc, const void *y_data,
                             struct rnn_buffer weights, const struct rnn_buffer *reserve)
{
    struct rnn_data_descriptor *x = typed_handle_find(&rnn_data_descriptor_type, x_desc);
    if (!x)
        return not_live("x_desc", &rnn_data_descriptor_type);
    struct rnn_data_descriptor *y = typed_handle_find(&rnn_data_descriptor_type, y_desc);
    if (!y)
        return not_live("y_desc", &rnn_data_descriptor_type);
    size_t lengths_size = x->batch * sizeof *x->lengths;
    struct rnn_call *call = *made = xcalloc(1, sizeof *call + lengths_size);
    const struct rnn_network *net = &call->network;
    TRY(network_read(descriptor, &call->network));
    TRY(check_input(net, x));
    REQUIRE(x_data && y_data && y->type == x->type && y->sequences.layout == x->sequences.layout);
    REQUIRE(y->sequences.width == net->directions * net->output_size);
    REQUIRE(y->batch == x->batch && memcmp(y->lengths, x->lengths, lengths_size) == 0);
    REQUIRE(weights.data &&
            weights.size >= weight_space_shape(net).dims[0] * element_size(net->type));
    REQUIRE(!reserve || (reserve->data && reserve->size >= reserve_size(net, x->tokens)));
    REQUIRE_OR(CUDNN_STATUS_SUBLIBRARY_LOADING_FAILED, openblas_load());

    call->x = x->sequences;
    call->y = y->sequences;
    call->x.data = (void *)x_data;
    call->y.data = (void *)y_data;
    call->weights = (void *)weights.data;
    call->training = reserve;
    call->reserve = reserve ? (void *)reserve->data : NULL;
    call->reserve_bytes_given = reserve ? reserve->size : 0;
    call->workspace_needed = workspace_needed(net, x);
    call->batch = x->batch;
    memcpy(call->lengths, x->lengths, lengths_size);
    return CUDNN_STATUS_SUCCESS;
}

static cudnnStatus_t check_states(const struct rnn_call *call, cudnnTensorDescriptor_t descriptor,
                                  int64_t width)
{
    const struct rnn_network *net = &call->network;
    struct tensor given,
        expected = TENSOR_OF(net->type, net->layers * net->directions, call->batch, width);
    TRY(tensor_shape(descriptor, &given));
    REQUIRE(given.type == net->type && given.rank >= 3 && tensor_count_from(&given, 3) == 1);
    for (int axis = 0; axis < 3; axis++)
        REQUIRE(given.dims[axis] == expected.dims[axis] &&
                (given.dims[axis] == 1 || given.strides[axis] == expected.strides[axis]));
    return CUDNN_STATUS_SUCCESS;
}

static cudnnStatus_t bind_states(struct rnn_call *call, cudnnTensorDescriptor_t hidden_desc,
                                 const void *first_hidden, const void *last_hidden,
                                 cudnnTensorDescriptor_t cell_desc, const void *first_cell,
                                 const void *last_cell)
{
    if (first_hidden || last_hidden) {
        TRY(check_states(call, hidden_desc, call->network.output_size));
        call->first_hidden = (void *)first_hidden;
        call->last_hidden = (void *)last_hidden;
    }
    if (call->network.cell == CUDNN_LSTM && (first_cell || last_cell)) {
        TRY(check_states(call, cell_desc, call->network.hidden_size));
        call->first_cell = (void *)first_cell;
        call->last_cell = (void *)last_cell;
    }
    return CUDNN_STATUS_SUCCESS;
}

static cudnnStatus_t submit_call(cudnnHandle_t handle, const char *name, void (*run)(const void *),
                                 const struct rnn_call *call, void *workspace,
                                 size_t workspace_size)
{
    size_t size = sizeof *call + call->batch * sizeof *call->lengths;
    struct libcall libcall = begin_call(name, handle);
    use_workspace(&libcall, workspace_at(workspace, workspace_size, call->workspace_needed));
    return libcall_submit(&libcall, run, call, size);
}

cudnnStatus_t dnn_cudnnRNNForward(cudnnHandle_t handle, cudnnRNNDescriptor_t descriptor,
                                  cudnnForwardMode_t mode, UNUSED const int32_t lengths[],
                                  cudnnRNNDataDescriptor_t x_desc, const void *x,
                                  cudnnRNNDataDescriptor_t y_desc, void *y,
                                  cudnnTensorDescriptor_t h_desc, const void *hx, void *hy,
                                  cudnnTensorDescriptor_t c_desc, const void *cx, void *cy,
                                  size_t weights_size, const void *weights, size_t workspace_size,
                                  void *workspace, size_t reserve_bytes, void *reserve)
{
    FREED struct rnn_call *call = NULL;
    REQUIRE(AT_MOST(mode, CUDNN_FWD_MODE_TRAINING));
    TRY(prepare(&call, descriptor, x_desc, x, y_desc, y, (struct rnn_buffer){weights, weights_size},
                mode == CUDNN_FWD_MODE_TRAINING ? &(struct rnn_buffer){reserve, reserve_bytes}
                                                : NULL));
    TRY(bind_states(call, h_desc, hx, hy, c_desc, cx, cy));
    return submit_call(handle, "cudnnRNNForward", rnn_forward, call, workspace, workspace_size);
}

cudnnStatus_t dnn_cudnnRNNBackwardData_v8(
    cudnnHandle_t handle, cudnnRNNDescriptor_t descriptor, UNUSED const int32_t lengths[],
    cudnnRNNDataDescriptor_t y_desc, UNUSED const void *y, const void *dy,
    cudnnRNNDataDescriptor_t x_desc, void *dx, cudnnTensorDescriptor_t h_desc,
    UNUSED const void *hx, const void *dhy, void *dhx, cudnnTensorDescriptor_t c_desc,
    UNUSED const void *cx, const void *dcy, void *dcx, size_t weights_size, const void *weights,
    size_t workspace_size, void *workspace, size_t reserve_bytes, void *reserve)
{
    FREED struct rnn_call *call = NULL;
    TRY(prepare(&call, descriptor, x_desc, dx, y_desc, dy,
                (struct rnn_buffer){weights, weights_size},
                &(struct rnn_buffer){reserve, reserve_bytes}));
    TRY(bind_states(call, h_desc, dhx, dhy, c_desc, dcx, dcy));
    call->x.padding = 0;
    return submit_call(handle, "cudnnRNNBackwardData_v8", rnn_backward_data, call, workspace,
                       workspace_size);
}

cudnnStatus_t dnn_cudnnRNNBackwardWeights_v8(cudnnHandle_t handle, cudnnRNNDescriptor_t descriptor,
                                             cudnnWgradMode_t mode, UNUSED const int32_t lengths[],
                                             cudnnRNNDataDescriptor_t x_desc, const void *x,
                                             UNUSED cudnnTensorDescriptor_t h_desc,
                                             UNUSED const void *hx, cudnnRNNDataDescriptor_t y_desc,
                                             const void *y, size_t weights_size, void *dweights,
                                             size_t workspace_size, void *workspace,
                                             size_t reserve_bytes, void *reserve)
{
    FREED struct rnn_call *call = NULL;
    REQUIRE(AT_MOST(mode, CUDNN_WGRAD_MODE_SET));
    TRY(prepare(&call, descriptor, x_desc, x, y_desc, y,
                (struct rnn_buffer){dweights, weights_size},
                &(struct rnn_buffer){reserve, reserve_bytes}));
    call->adds_gradients = mode == CUDNN_WGRAD_MODE_ADD;
    return submit_call(handle, "cudnnRNNBackwardWeights_v8", rnn_backward_weights, call, workspace,
                       workspace_size);
}
