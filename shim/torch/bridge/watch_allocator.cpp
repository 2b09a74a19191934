/* Tells --check of the blocks that PyTorch's caching allocator cuts its segments into. This is the
 * only file that needs CUDA's headers, which come with the Triton that PyTorch's wheels require. */
#include "allocator.h"
#include "common/core.h"

#if __has_include(<cuda_runtime_api.h>) && __has_include(<crt/host_defines.h>)
#include <c10/cuda/CUDACachingAllocator.h>

namespace bridge
{

using c10::cuda::CUDACachingAllocator::TraceEntry;

static void report_to_core(const TraceEntry &entry)
{
    auto start = reinterpret_cast<const void *>(entry.addr_);
    if (entry.action_ == TraceEntry::SEGMENT_ALLOC)
        core->segment_allocated(start);
    else if (entry.action_ == TraceEntry::ALLOC)
        core->block_allocated(start, entry.size_ - padding_of_new_block);
    else if (entry.action_ == TraceEntry::FREE_COMPLETED)
        core->block_freed(start);
}

void watch_caching_allocator()
{
    /* The other back ends take each block from CUDA, where --check sees it anyway. */
    if (c10::cuda::CUDACachingAllocator::name() == "native")
        c10::cuda::CUDACachingAllocator::attachAllocatorTraceTracker(report_to_core);
}

} // namespace bridge

#else

void bridge::watch_caching_allocator()
{
    TORCH_WARN("accel-run: --check cannot see inside PyTorch's allocator without CUDA's headers; "
               "install the triton package, or set PYTORCH_NO_CUDA_MEMORY_CACHING=1");
}

#endif
