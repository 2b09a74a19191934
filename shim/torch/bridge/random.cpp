/* Each random operator gets a CPU generator of its own, seeded with a hash of the CUDA generator's
 * seed and offset. So seeding, saving and restoring the CUDA generator work, and the CPU's default
 * generator is left alone. */
#include "random.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/cuda/CUDAGeneratorImpl.h>
#include <c10/util/hash.h>

namespace bridge
{

constexpr uint64_t OFFSET_STEP = 4; /* the least that PyTorch allows */

std::optional<RandomState> take_random_state(const Operator &op, const Values &arguments,
                                             c10::Device device)
{
    const char *rate = op.own_kernel ? op.own_kernel->random_unless_zero : nullptr;
    if (!op.generator_index && !(rate && Arguments{op.schema(), arguments}[rate].toDouble() != 0))
        return std::nullopt;

    std::optional<at::Generator> given;
    if (op.generator_index)
        given = arguments[*op.generator_index].toOptional<at::Generator>();
    auto generator = at::get_generator_or_default<at::CUDAGeneratorImpl>(
        given, at::cuda::detail::getDefaultCUDAGenerator(device.index()));
    std::lock_guard lock(generator->mutex_);
    return generator->philox_cuda_state(OFFSET_STEP);
}

c10::SmallVector<torch_range, 2> ranges_of(const RandomState &state)
{
    if (!state.captured_)
        return {};
    return {{state.seed_.ptr, sizeof(int64_t), false}, {state.offset_.ptr, sizeof(int64_t), false}};
}

at::Generator make_cpu_generator(const RandomState &state)
{
    auto read = [&](RandomState::Payload field) {
        return state.captured_ ? *static_cast<uint64_t *>(core->host_address(field.ptr))
                               : field.val;
    };
    uint64_t offset = read(state.offset_) + state.offset_intragraph_;
    /* The CPU's generator keeps only 32 bits of its seed. Multiplying by an odd number permutes
     * those, so no two of a seed's first 2^32 draws get the same numbers. */
    uint64_t hash = c10::twang_mix64(read(state.seed_));
    uint32_t odd_factor = (hash >> 32) | 1;
    return at::detail::createCPUGenerator(uint32_t(hash + offset / OFFSET_STEP * odd_factor));
}

} // namespace bridge
