/* Copies between devices and with the host, which PyTorch does with cudaMemcpyAsync, and the
 * allocation of tensors with a gap after each for --check. */
#include "memory_kernels.h"

#include <ATen/Context.h>
#include <ATen/EmptyTensor.h>
#include <ATen/native/TensorFactories.h>
#include <c10/core/DeviceGuard.h>

#include "allocator.h"
#include "call.h"

namespace bridge
{

Values call_composite(const Operator &op, Values arguments)
{
    /* The CPU has no kernel of its own for such an operator, so its key selects the composite. */
    op.handle.redispatchBoxed(c10::DispatchKeySet(c10::DispatchKey::CPU), &arguments);
    return arguments;
}

static bool is_memcpy(const Tensor &to, const Tensor &from)
{
    return to.dtype() == from.dtype() && to.sizes() == from.sizes() &&
           to.strides() == from.strides() && to.is_non_overlapping_and_dense() &&
           to.is_conj() == from.is_conj() && to.is_neg() == from.is_neg();
}

/* PyTorch would launch a kernel to apply the bits that conjugate or negate a tensor lazily. */
static void copy_resolving_bits(Tensor to, Tensor from)
{
    if (to.is_conj())
        to = to.conj(), from = from.conj();
    if (to.is_neg())
        to = to._neg_view(), from = from._neg_view();
    to.copy_(from.resolve_conj().resolve_neg());
}

/* PyTorch itself stages a copy with the host so that only a memcpy crosses. Between devices it
 * would launch a kernel that reads its peer, so those copies are staged here. */
Values call_copy(const Operator &op, Values arguments)
{
    Tensor to = arguments[0].toTensor(), from = arguments[1].toTensor();
    if (to.device() == from.device())
        return call_operator(op, std::move(arguments));
    if (is_memcpy(to, from))
        return call_composite(op, std::move(arguments));
    if (to.is_conj() || to.is_neg() || from.is_conj() || from.is_neg()) {
        copy_resolving_bits(to, from);
        return {to};
    }
    if (!to.is_cuda() || !from.is_cuda())
        return call_composite(op, std::move(arguments));

    Tensor sent = from.new_empty(to.sizes(), to.dtype()).copy_(from);
    if (is_memcpy(to, sent))
        return {to.copy_(sent)};
    return {to.copy_(to.new_empty(to.sizes()).copy_(sent))};
}

Values call_padded_empty(const Operator &op, Values arguments)
{
    at::globalContext().lazyInitDevice(c10::kCUDA);
    static std::once_flag watching; /* not before now, when the allocator has been initialized */
    std::call_once(watching, watch_caching_allocator);

    Arguments given = {op.schema(), arguments};
    TORCH_CHECK(!given.flag("pin_memory"), "Only dense CPU tensors can be pinned");
    c10::DeviceGuard guard(given["device"].toDevice());
    c10::DispatchKeySet keys(c10::DispatchKey::CUDA);
    ScalarType type = c10::dtype_or_default(given["dtype"].toOptional<ScalarType>());
    Tensor tensor =
        given["stride"].isNone()
            ? at::detail::empty_generic(given["size"].toIntVector(), tensor_allocator(), keys, type,
                                        given["memory_format"].toOptional<c10::MemoryFormat>())
            : at::detail::empty_strided_generic(given["size"].toIntVector(),
                                                given["stride"].toIntVector(), tensor_allocator(),
                                                keys, type);
    if (at::globalContext().deterministicAlgorithms() &&
        at::globalContext().deterministicFillUninitializedMemory())
        at::native::fill_empty_deterministic_(tensor);
    return {std::move(tensor)};
}

} // namespace bridge
