/* Lets a CPU kernel allocate its results straight from PyTorch's CUDA allocator, so that they
 * become CUDA tensors without a copy. */
#pragma once

#include <c10/core/Allocator.h>

namespace bridge
{

/* Wraps PyTorch's CPU allocator, and puts it back. */
void install_cpu_allocator();
void uninstall_cpu_allocator();

/* While one exists, this thread may use device memory through its host addresses, and the thread's
 * CPU allocations are such memory. They do not nest. */
class AllocateOnDevice
{
  public:
    AllocateOnDevice();
    ~AllocateOnDevice();
};

/* While one exists, the thread's CPU allocations are host memory again. */
class AllocateOnHost
{
  public:
    AllocateOnHost();
    ~AllocateOnHost();

  private:
    bool was_on_host;
};

/* Whether a CPU allocation is device memory. */
bool is_on_device(const c10::DataPtr &memory);

/* Turns such an allocation into the one that the CUDA allocator gave. */
c10::DataPtr move_to_device(c10::DataPtr memory, c10::Device device);

/* Device memory for a tensor, from the current device and stream. */
c10::Allocator *tensor_allocator();

/* For --check. Reports each block of the caching allocator to the core. */
void watch_caching_allocator();

/* The bytes at the end of the block that this thread is allocating, that no tensor owns. */
inline thread_local size_t padding_of_new_block;

} // namespace bridge
