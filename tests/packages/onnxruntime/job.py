"""Runs a network of convolutions and attention with the CUDA provider alone, and on the CPU."""

import numpy as np
import onnx.parser
import onnxruntime

model = onnx.parser.parse_model("""
<ir_version: 9, opset_import: ["" : 17]>
network (float[2, 3, 16, 16] image, float[8, 3, 3, 3] filters, float[8] bias, float[8] scale,
         float[8, 10] classes) => (float[2, 3] best, int64[2, 3] labels)
    <int64[3] shape = {2, 8, 64}, int64[1] k = {3}>
{
    convolved = Conv <pads = [1, 1, 1, 1]> (image, filters, bias)
    rectified = Relu (convolved)
    pooled = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (rectified)
    channels = Reshape (pooled, shape)
    patches = Transpose <perm = [0, 2, 1]> (channels)
    tokens = LayerNormalization (patches, scale, bias)
    scores = MatMul (tokens, channels)
    weights = Softmax (scores)
    mixed = MatMul (weights, tokens)
    summary = ReduceMean <axes = [1], keepdims = 0> (mixed)
    logits = Gemm (summary, classes)
    best, labels = TopK (logits, k)
}""")
generator = np.random.default_rng(1)
on_cpu = onnxruntime.InferenceSession(model.SerializeToString(), providers=["CPUExecutionProvider"])
inputs = {
    each.name: generator.standard_normal(each.shape, dtype=np.float32) / 2
    for each in on_cpu.get_inputs()
}

options = onnxruntime.SessionOptions()
options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
on_gpu = onnxruntime.InferenceSession(model.SerializeToString(), options, ["CUDAExecutionProvider"])
best, labels = on_gpu.run(None, inputs)
right_best, right_labels = on_cpu.run(None, inputs)
np.testing.assert_allclose(best, right_best, atol=5e-3)  # a GPU multiplies in TF32
np.testing.assert_array_equal(labels, right_labels)
