/* The CPU allocator that stands in front of PyTorch's, and takes device memory on request. */
#include "allocator.h"

#include <ATen/Parallel.h>
#include <c10/core/CPUAllocator.h>
#include <c10/util/ScopeExit.h>

#include "common/core.h"

namespace bridge
{

namespace
{

/* Most smaller allocations are scalars that never reach the program. The others are copied. */
constexpr size_t SMALLEST_ON_DEVICE = 256;

c10::Allocator *host_allocator;
thread_local bool allocates_on_device, stays_on_host;

c10::Allocator *cuda_allocator()
{
    return c10::GetAllocator(c10::kCUDA);
}

/* The CUDA allocator makes CUDA calls, which may wait for other threads that use device memory. */
[[nodiscard]] auto close_memory_for_scope()
{
    bool is_open = allocates_on_device;
    if (is_open)
        core->close_memory();
    return c10::make_scope_exit([is_open] {
        if (is_open)
            core->open_memory();
    });
}

/* oneDNN frees through Allocator::raw_deleter(), so one function must serve both kinds. */
void free_host_or_device(void *memory)
{
    if (void *device_address = core->device_address(memory)) {
        auto closed = close_memory_for_scope();
        cuda_allocator()->raw_deallocate(device_address);
    } else {
        host_allocator->raw_deallocate(memory);
    }
}

struct SwitchingAllocator final : c10::Allocator {
    c10::DataPtr allocate(size_t size) override
    {
        if (!allocates_on_device || stays_on_host || size < SMALLEST_ON_DEVICE ||
            at::in_parallel_region())
            return host_allocator->allocate(size);
        auto closed = close_memory_for_scope();
        void *memory = core->host_address(tensor_allocator()->raw_allocate(size));
        return {memory, memory, free_host_or_device, c10::Device(c10::kCPU)};
    }

    c10::DeleterFnPtr raw_deleter() const override
    {
        return free_host_or_device;
    }

    void copy_data(void *to, const void *from, size_t size) const override
    {
        default_copy_data(to, from, size);
    }
};

/* For --check. It leaves a gap after each tensor, so that an overrun is not in the next one. */
struct PaddingAllocator final : c10::Allocator {
    c10::DataPtr allocate(size_t size) override
    {
        constexpr size_t least_padding = 16, most_padding = 64 << 10;
        padding_of_new_block = size ? std::clamp(size / 8, least_padding, most_padding) : 0;
        auto reset = c10::make_scope_exit([] { padding_of_new_block = 0; });
        return cuda_allocator()->allocate(size + padding_of_new_block);
    }

    c10::DeleterFnPtr raw_deleter() const override
    {
        return cuda_allocator()->raw_deleter();
    }

    void copy_data(void *to, const void *from, size_t size) const override
    {
        cuda_allocator()->copy_data(to, from, size);
    }
};

/* Storages point at these for as long as the process lives. */
auto &switching_allocator = *new SwitchingAllocator;
auto &padding_allocator = *new PaddingAllocator;

} // namespace

void install_cpu_allocator()
{
    host_allocator = c10::GetCPUAllocator();
    c10::SetCPUAllocator(&switching_allocator);
}

void uninstall_cpu_allocator()
{
    c10::SetCPUAllocator(host_allocator);
}

AllocateOnDevice::AllocateOnDevice()
{
    core->open_memory();
    allocates_on_device = true;
}

AllocateOnDevice::~AllocateOnDevice()
{
    allocates_on_device = false;
    core->close_memory();
}

AllocateOnHost::AllocateOnHost() : was_on_host(std::exchange(stays_on_host, true))
{
}

AllocateOnHost::~AllocateOnHost()
{
    stays_on_host = was_on_host;
}

bool is_on_device(const c10::DataPtr &memory)
{
    return memory.get_deleter() == free_host_or_device;
}

c10::DataPtr move_to_device(c10::DataPtr memory, c10::Device device)
{
    void *address = core->device_address(memory.release_context());
    return {address, address, cuda_allocator()->raw_deleter(), device};
}

c10::Allocator *tensor_allocator()
{
    return core->is_checking ? &padding_allocator : cuda_allocator();
}

} // namespace bridge
