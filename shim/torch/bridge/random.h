/* Gives CPU kernels random numbers that follow a CUDA generator's seed and offset. */
#pragma once

#include <ATen/cuda/PhiloxCudaState.h>

#include "operator.h"

namespace bridge
{

/* One call's share of a CUDA generator. Under stream capture it points to device memory, which
 * PyTorch updates before each replay of the graph. */
using RandomState = at::PhiloxCudaState;

/* Advances the call's generator, or else the device's default one. Nothing if the call draws no
 * random numbers. */
std::optional<RandomState> take_random_state(const Operator &op, const Values &arguments,
                                             c10::Device device);

/* The device memory that make_cpu_generator() reads. */
c10::SmallVector<torch_range, 2> ranges_of(const RandomState &state);

at::Generator make_cpu_generator(const RandomState &state);

} // namespace bridge
