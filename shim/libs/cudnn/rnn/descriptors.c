/* cuDNN's descriptors of recurrent networks and of their data, and the queries about the weight
 * space. */
#include "shim/libs/cudnn/rnn/descriptors.h"

#include <math.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "shim/libs/cudnn/descriptors.h"

/* These limits keep every size that is derived from a network far from overflowing. */
enum { MAX_WIDTH = 1 << 24, MAX_LAYERS = 1 << 10 };

struct rnn_descriptor {
    struct rnn_network network;
    cudnnDropoutDescriptor_t dropout;
    /* Kept for the program to read back. */
    cudnnRNNAlgo_t algorithm;
    cudnnDataType_t compute_type;
    cudnnMathType_t math_type;
    uint32_t flags;

    struct clipping {
        cudnnRNNClipMode_t mode;
        cudnnNanPropagation_t nan;
        double lowest, highest;
    } clipping;
};

static const struct handle_type rnn_descriptor_type = {"rnn_descriptor",
                                                       sizeof(struct rnn_descriptor), free};
CREATE_AND_DESTROY(RNN, &rnn_descriptor_type)

static bool is_16_bit(cudnnDataType_t type)
{
    return type == CUDNN_DATA_HALF || type == CUDNN_DATA_BFLOAT16;
}

cudnnStatus_t dnn_cudnnSetRNNDescriptor_v8(
    cudnnRNNDescriptor_t descriptor, cudnnRNNAlgo_t algorithm, cudnnRNNMode_t cell,
    cudnnRNNBiasMode_t biases, cudnnDirectionMode_t direction, cudnnRNNInputMode_t input,
    cudnnDataType_t type, cudnnDataType_t compute_type, cudnnMathType_t math_type,
    int32_t input_size, int32_t hidden_size, int32_t output_size, int32_t layers,
    cudnnDropoutDescriptor_t dropout, uint32_t flags)
{
    struct rnn_descriptor *d = typed_handle_find(&rnn_descriptor_type, descriptor);
    if (!d)
        return not_live("descriptor", &rnn_descriptor_type);
    struct rnn_network net = {
        .cell = cell,
        .biases = biases,
        .layers = layers,
        .directions = direction == CUDNN_BIDIRECTIONAL ? 2 : 1,
        .input_size = input_size,
        .hidden_size = hidden_size,
        .output_size = output_size,
        .skips_input = input == CUDNN_SKIP_INPUT,
    };
    REQUIRE(AT_MOST(algorithm, CUDNN_RNN_ALGO_COUNT - 1) && AT_MOST(cell, CUDNN_GRU));
    REQUIRE(AT_MOST(biases, CUDNN_RNN_SINGLE_REC_BIAS) && AT_MOST(direction, CUDNN_BIDIRECTIONAL));
    REQUIRE(AT_MOST(input, CUDNN_SKIP_INPUT) && AT_MOST(math_type, CUDNN_FMA_MATH));
    REQUIRE(input_size > 0 && layers > 0 && output_size > 0 && hidden_size > 0);
    REQUIRE(AT_MOST(flags, CUDNN_RNN_PADDED_IO_ENABLED));
    REQUIRE_OR(CUDNN_LACKS,
               cell == CUDNN_LSTM ? output_size <= hidden_size : output_size == hidden_size);
    REQUIRE_OR(CUDNN_LACKS, compute_type == type
                                ? AT_MOST(type, CUDNN_DATA_HALF)
                                : compute_type == CUDNN_DATA_FLOAT && is_16_bit(type));
    if (input_size > MAX_WIDTH || hidden_size > MAX_WIDTH || layers > MAX_LAYERS)
        return REFUSAL("a recurrent network wider than %d or deeper than %d", MAX_WIDTH,
                       MAX_LAYERS);
    TRY(element_for(type, &net.type));
    if (dropout)
        TRY(dropout_read(dropout, &net.dropout));
    *d = (struct rnn_descriptor){net,       dropout, algorithm,  compute_type,
                                 math_type, flags,   d->clipping};
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t dnn_cudnnGetRNNDescriptor_v8(
    cudnnRNNDescriptor_t descriptor, cudnnRNNAlgo_t *algorithm, cudnnRNNMode_t *cell,
    cudnnRNNBiasMode_t *biases, cudnnDirectionMode_t *direction, cudnnRNNInputMode_t *input,
    cudnnDataType_t *type, cudnnDataType_t *compute_type, cudnnMathType_t *math_type,
    int32_t *input_size, int32_t *hidden_size, int32_t *output_size, int32_t *layers,
    cudnnDropoutDescriptor_t *dropout, uint32_t *flags)
{
    struct rnn_descriptor *d = typed_handle_find(&rnn_descriptor_type, descriptor);
    if (!d)
        return not_live("descriptor", &rnn_descriptor_type);
    const struct rnn_network *net = &d->network;
    REQUIRE_OR(CUDNN_STATUS_NOT_INITIALIZED, net->layers > 0);
    const int64_t sizes[] = {net->input_size, net->hidden_size, net->output_size, net->layers};
    SET_OUTPUTS(sizes, input_size, hidden_size, output_size, layers);
    SET_OUTPUT(algorithm, d->algorithm);
    SET_OUTPUT(cell, net->cell);
    SET_OUTPUT(biases, net->biases);
    SET_OUTPUT(direction, net->directions == 2 ? CUDNN_BIDIRECTIONAL : CUDNN_UNIDIRECTIONAL);
    SET_OUTPUT(input, net->skips_input ? CUDNN_SKIP_INPUT : CUDNN_LINEAR_INPUT);
    SET_OUTPUT(type, data_type_of(net->type));
    SET_OUTPUT(compute_type, d->compute_type);
    SET_OUTPUT(math_type, d->math_type);
    SET_OUTPUT(dropout, d->dropout);
    SET_OUTPUT(flags, d->flags);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t dnn_cudnnRNNSetClip_v8(cudnnRNNDescriptor_t descriptor, cudnnRNNClipMode_t mode,
                                     cudnnNanPropagation_t nan, double lowest, double highest)
{
    struct rnn_descriptor *d = typed_handle_find(&rnn_descriptor_type, descriptor);
    if (!d)
        return not_live("descriptor", &rnn_descriptor_type);
    REQUIRE(lowest <= highest);
    d->clipping = (struct clipping){mode, nan, lowest, highest};
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t dnn_cudnnRNNSetClip_v9(cudnnRNNDescriptor_t descriptor, cudnnRNNClipMode_t mode,
                                     double lowest, double highest)
{
    return dnn_cudnnRNNSetClip_v8(descriptor, mode, CUDNN_PROPAGATE_NAN, lowest, highest);
}

cudnnStatus_t dnn_cudnnRNNGetClip_v8(cudnnRNNDescriptor_t descriptor, cudnnRNNClipMode_t *mode,
                                     cudnnNanPropagation_t *nan, double *lowest, double *highest)
{
    struct rnn_descriptor *d = typed_handle_find(&rnn_descriptor_type, descriptor);
    if (!d)
        return not_live("descriptor", &rnn_descriptor_type);
    SET_OUTPUT(mode, d->clipping.mode);
    SET_OUTPUT(nan, d->clipping.nan);
    SET_OUTPUT(lowest, d->clipping.lowest);
    SET_OUTPUT(highest, d->clipping.highest);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t dnn_cudnnRNNGetClip_v9(cudnnRNNDescriptor_t descriptor, cudnnRNNClipMode_t *mode,
                                     double *lowest, double *highest)
{
    return dnn_cudnnRNNGetClip_v8(descriptor, mode, NULL, lowest, highest);
}

cudnnStatus_t network_read(cudnnRNNDescriptor_t descriptor, struct rnn_network *net)
{
    struct rnn_descriptor *d = typed_handle_find(&rnn_descriptor_type, descriptor);
    if (!d)
        return not_live("descriptor", &rnn_descriptor_type);
    REQUIRE(d->network.layers > 0 && AT_MOST(d->clipping.mode, CUDNN_RNN_CLIP_MINMAX));
    REQUIRE(!d->network.skips_input || d->network.input_size == d->network.hidden_size);
    bool clips = d->clipping.mode == CUDNN_RNN_CLIP_MINMAX;
    *net = d->network;
    net->lowest = clips ? d->clipping.lowest : -INFINITY;
    net->highest = clips ? d->clipping.highest : INFINITY;
    net->clips_nan = clips && d->clipping.nan == CUDNN_NOT_PROPAGATE_NAN;
    /* If the dropout descriptor has been destroyed, the copy that was taken when it was given is
     * used. */
    if (typed_handle_find(&dropout_type, d->dropout))
        TRY(dropout_read(d->dropout, &net->dropout));
    return CUDNN_STATUS_SUCCESS;
}

/* Every algorithm runs the same code here, which needs no building. */
cudnnStatus_t dnn_cudnnBuildRNNDynamic(cudnnHandle_t handle, cudnnRNNDescriptor_t descriptor,
                                       int batch)
{
    TRY(check_handle(handle));
    REQUIRE(batch > 0);
    return network_read(descriptor, &(struct rnn_network){0});
}

cudnnStatus_t dnn_cudnnGetRNNWeightSpaceSize(cudnnHandle_t handle, cudnnRNNDescriptor_t descriptor,
                                             size_t *size)
{
    struct rnn_network net;
    TRY(check_handle(handle));
    TRY(network_read(descriptor, &net));
    REQUIRE(size);
    *size = weight_space_shape(&net).dims[0] * element_size(net.type);
    return CUDNN_STATUS_SUCCESS;
}

/* Describes matrix number `index` of a stack of matrices with `rows` rows each. An absent matrix
 * has rank 0. */
static cudnnStatus_t describe_part(const struct tensor *stack, int index, int64_t rows,
                                   cudnnTensorDescriptor_t descriptor, void **address)
{
    struct tensor part = {0};
    if (stack->rank)
        part = tensor_slice(
            tensor_at(TENSOR_OF(stack->type, stack->dims[0] / rows, rows, stack->dims[1]),
                      stack->data),
            0, index, 1);
    if (descriptor)
        TRY(tensor_describe(descriptor, &part));
    SET_OUTPUT(address, part.data);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t dnn_cudnnGetRNNWeightParams(cudnnHandle_t handle, cudnnRNNDescriptor_t descriptor,
                                          int32_t pseudo_layer, size_t size, const void *weights,
                                          int32_t id, cudnnTensorDescriptor_t matrix_desc,
                                          void **matrix, cudnnTensorDescriptor_t bias_desc,
                                          void **bias)
{
    struct rnn_network net;
    size_t needed;
    TRY(dnn_cudnnGetRNNWeightSpaceSize(handle, descriptor, &needed));
    TRY(network_read(descriptor, &net));
    int gates = gate_count(&net);
    REQUIRE(AT_MOST(pseudo_layer, net.layers * net.directions - 1));
    REQUIRE(AT_MOST(id, net.cell == CUDNN_LSTM ? 2 * gates : 2 * gates - 1));
    REQUIRE_OR(CUDNN_STATUS_INVALID_VALUE, size >= needed);

    struct tensor space = tensor_at(weight_space_shape(&net), weights);
    struct rnn_weights w = weights_in(&net, &space, pseudo_layer);
    const struct tensor matrices[] = {w.input, w.recurrent, w.projection};
    struct tensor biases[] = {w.input_bias, w.recurrent_bias, {0}};
    struct tensor column = tensor_swap_axes(biases[id / gates], 0, 1);
    TRY(describe_part(&matrices[id / gates], id % gates,
                      id < 2 * gates ? net.hidden_size : net.output_size, matrix_desc, matrix));
    return describe_part(&column, id % gates, net.hidden_size, bias_desc, bias);
}

static void release_data_descriptor(void *descriptor)
{
    free(((struct rnn_data_descriptor *)descriptor)->lengths);
    free(descriptor);
}

const struct handle_type rnn_data_descriptor_type = {
    "rnn_data_descriptor", sizeof(struct rnn_data_descriptor), release_data_descriptor};
CREATE_AND_DESTROY(RNNData, &rnn_data_descriptor_type)

cudnnStatus_t dnn_cudnnSetRNNDataDescriptor(cudnnRNNDataDescriptor_t descriptor,
                                            cudnnDataType_t type, cudnnRNNDataLayout_t layout,
                                            int max_length, int batch, int width,
                                            const int lengths[], void *padding)
{
    struct rnn_data_descriptor *d = typed_handle_find(&rnn_data_descriptor_type, descriptor);
    if (!d)
        return not_live("descriptor", &rnn_data_descriptor_type);
    struct rnn_data_descriptor set = {{NULL, layout, max_length, width, 0}, .batch = batch};
    REQUIRE(name_of_data_type(type));
    REQUIRE_OR(CUDNN_LACKS, AT_MOST(type, CUDNN_DATA_HALF) || is_16_bit(type));
    REQUIRE(AT_MOST(layout, CUDNN_RNN_DATA_LAYOUT_BATCH_MAJOR_UNPACKED));
    REQUIRE(max_length > 0 && batch > 0 && width > 0 && lengths);
    REQUIRE_OR(CUDNN_LACKS, max_length <= UINT16_MAX);
    if ((int64_t)max_length * batch > INT32_MAX)
        return REFUSAL("a recurrent network on 2^31 or more tokens");
    TRY(element_for(type, &set.type));
    for (int i = 0; i < batch; i++) {
        REQUIRE(AT_MOST(lengths[i], max_length));
        if (layout == CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED)
            REQUIRE(i ? lengths[i] > 0 && lengths[i] <= lengths[i - 1] : lengths[0] == max_length);
        set.tokens += lengths[i];
    }
    if (padding)
        set.sequences.padding = __real__ element_get(set.type, padding);
    set.lengths =
        memcpy(xreallocarray(d->lengths, batch, sizeof *lengths), lengths, batch * sizeof *lengths);
    *d = set;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t dnn_cudnnGetRNNDataDescriptor(cudnnRNNDataDescriptor_t descriptor,
                                            cudnnDataType_t *type, cudnnRNNDataLayout_t *layout,
                                            int *max_length, int *batch, int *width, int room,
                                            int lengths[], void *padding)
{
    struct rnn_data_descriptor *d = typed_handle_find(&rnn_data_descriptor_type, descriptor);
    if (!d)
        return not_live("descriptor", &rnn_data_descriptor_type);
    REQUIRE(room == 0 || (room > 0 && lengths));
    const int64_t sizes[] = {d->sequences.max_length, d->batch, d->sequences.width};
    SET_OUTPUTS(sizes, max_length, batch, width);
    SET_OUTPUT(type, data_type_of(d->type));
    SET_OUTPUT(layout, d->sequences.layout);
    for (int i = 0; i < room; i++)
        lengths[i] = i < d->batch ? d->lengths[i] : 0;
    if (padding)
        element_put(d->type, padding, d->sequences.padding);
    return CUDNN_STATUS_SUCCESS;
}
