/* TensorIterator shares these loops among PyTorch's threads. */
#include "dropout.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/TensorIterator.h>

namespace bridge
{

/* Any number of the sequence SplitMix64, so that a mask does not depend on how threads share it. */
static uint64_t split_mix(uint64_t seed, uint64_t index)
{
    uint64_t bits = seed + index * 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

void draw_mask(const Tensor &mask, double kept, const at::Generator &generator)
{
    uint64_t seed = generator.get<at::CPUGeneratorImpl>()->random64();
    auto limit = static_cast<uint64_t>(std::ldexp(std::clamp(kept, 0.0, 1.0), 63));
    auto start = static_cast<char *>(mask.data_ptr());
    at::TensorIterator::borrowing_nullary_op(mask).for_each(
        [=](char **data, const int64_t *strides, int64_t count) {
            int64_t first = data[0] - start, stride = strides[0];
            for (int64_t i = first; count--; i += stride)
                start[i] = split_mix(seed, i) >> 1 < limit;
        });
}

template <class Real> static void scale_masked_as(at::TensorIterator &operands, Real scale)
{
    operands.for_each([scale](char **data, const int64_t *strides, int64_t count) {
        const Real factors[] = {0, scale};
        for (int64_t i = 0; i < count; i++)
            *reinterpret_cast<Real *>(data[0] + i * strides[0]) =
                *reinterpret_cast<Real *>(data[1] + i * strides[1]) *
                factors[data[2][i * strides[2]] != 0];
    });
}

Tensor scale_masked(const Tensor &input, const Tensor &mask, double scale)
{
    TORCH_CHECK_NOT_IMPLEMENTED(input.is_floating_point() && input.itemsize() >= sizeof(float),
                                "\"masked_scale\" not implemented for '", input.scalar_type(), "'");
    TORCH_CHECK(mask.itemsize() == 1, "Mask should be Bool Scalar Type");
    at::TensorIterator operands =
        at::TensorIteratorConfig()
            .check_all_same_dtype(false)
            .declare_static_dtype_and_device(input.scalar_type(), c10::kCPU)
            .add_owned_output(Tensor())
            .add_const_input(input)
            .add_const_input(mask)
            .build();
    if (input.scalar_type() == c10::kFloat)
        scale_masked_as<float>(operands, scale);
    else
        scale_masked_as<double>(operands, scale);
    return operands.output();
}

} // namespace bridge
