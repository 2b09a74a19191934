/* Makes CPU aliases of CUDA tensors, and CUDA tensors of a CPU kernel's results. Sparse and nested
 * tensors are rebuilt from their strided parts. */
#include "aliases.h"

#include <ATen/NestedTensorImpl.h>
#include <ATen/SparseCsrTensorImpl.h>
#include <ATen/SparseTensorImpl.h>
#include <c10/core/CPUAllocator.h>

#include "allocator.h"
#include "common/core.h"

namespace bridge
{

namespace
{

c10::Storage make_storage(size_t size, c10::DataPtr memory, c10::Allocator *allocator,
                          bool is_resizable = true)
{
    return {c10::Storage::use_byte_size_t(), size, std::move(memory), allocator, is_resizable};
}

at::SparseTensorImpl *as_coo(const Tensor &tensor)
{
    return static_cast<at::SparseTensorImpl *>(tensor.unsafeGetTensorImpl());
}

at::SparseCsrTensorImpl *as_compressed(const Tensor &tensor)
{
    return static_cast<at::SparseCsrTensorImpl *>(tensor.unsafeGetTensorImpl());
}

/* Gives one sparse tensor the shape of another, and its parts as `map` converts them. */
void assign_sparse(const Tensor &to, const Tensor &from, TensorMap map)
{
    if (from.is_sparse()) {
        at::SparseTensorImpl *source = as_coo(from), *target = as_coo(to);
        target->raw_resize_(source->sparse_dim(), source->dense_dim(), from.sizes());
        target->set_indices_and_values_unsafe(map(source->indices()), map(source->values()));
        target->set_coalesced(source->coalesced());
    } else {
        at::SparseCsrTensorImpl *source = as_compressed(from);
        as_compressed(to)->set_member_tensors(map(source->compressed_indices()),
                                              map(source->plain_indices()), map(source->values()),
                                              from.sizes());
    }
}

/* A sparse or nested tensor like `model` on another device, with parts that `map` converts. */
Tensor rebuild(const Tensor &model, c10::Device device, TensorMap map)
{
    if (model.is_nested()) {
        at::native::NestedTensorImpl *nested = at::native::get_nested_tensor_impl(model);
        return at::detail::make_tensor<at::native::NestedTensorImpl>(
            map(nested->get_unsafe_storage_as_tensor()), nested->get_nested_sizes(),
            nested->get_nested_strides(), nested->get_storage_offsets());
    }
    c10::DispatchKeySet keys(c10::computeDispatchKey(model.scalar_type(), model.layout(), device));
    Tensor rebuilt = model.is_sparse()
                         ? at::detail::make_tensor<at::SparseTensorImpl>(keys, model.dtype())
                         : at::detail::make_tensor<at::SparseCsrTensorImpl>(
                               keys, device, model.layout(), model.dtype());
    assign_sparse(rebuilt, model, map);
    return rebuilt;
}

bool same_layout(const Tensor &a, const Tensor &b)
{
    return a.sizes() == b.sizes() && a.strides() == b.strides() &&
           a.storage_offset() == b.storage_offset();
}

} // namespace

Tensor tensor_like(const Tensor &model, c10::Storage storage)
{
    c10::DispatchKey key = storage.device_type() == c10::kCPU    ? c10::DispatchKey::CPU
                           : storage.device_type() == c10::kCUDA ? c10::DispatchKey::CUDA
                                                                 : c10::DispatchKey::Meta;
    Tensor tensor = at::detail::make_tensor<c10::TensorImpl>(
        std::move(storage), c10::DispatchKeySet(key), model.dtype());
    c10::TensorImpl *impl = tensor.unsafeGetTensorImpl();
    impl->set_sizes_and_strides(model.sizes(), model.strides(), model.storage_offset());
    if (model.is_conj())
        impl->_set_conj(true);
    if (model.is_neg())
        impl->_set_neg(true);
    return tensor;
}

void visit_parts(const Tensor &tensor, c10::function_ref<void(const Tensor &)> visit)
{
    if (is_plain(tensor)) {
        visit(tensor);
    } else if (tensor.is_nested()) {
        visit(at::native::get_nested_tensor_impl(tensor)->get_unsafe_storage_as_tensor());
    } else if (tensor.is_sparse()) {
        visit(as_coo(tensor)->indices());
        visit(as_coo(tensor)->values());
    } else {
        visit(as_compressed(tensor)->compressed_indices());
        visit(as_compressed(tensor)->plain_indices());
        visit(as_compressed(tensor)->values());
    }
}

template <class Pair> Pair *Pairs<Pair>::find(const void *identity)
{
    constexpr size_t most_to_search = 16;
    if (items.size() <= most_to_search) {
        for (Pair &pair : items)
            if (std::ranges::count(pair.identities(), identity))
                return &pair;
        return nullptr;
    }
    for (; indexed < items.size(); indexed++)
        for (const void *key : items[indexed].identities())
            index.emplace(key, indexed);
    auto found = index.find(identity);
    return found == index.end() ? nullptr : &items[found->second];
}

template <class Pair> Pair &Pairs<Pair>::add(Pair pair)
{
    return items.emplace_back(std::move(pair));
}

std::array<const void *, 2> Aliases::TensorPair::identities() const
{
    return {cuda.unsafeGetTensorImpl(), alias.unsafeGetTensorImpl()};
}

std::array<const void *, 2> Aliases::StoragePair::identities() const
{
    return {cuda.unsafeGetStorageImpl(), alias.unsafeGetStorageImpl()};
}

/* From CUDA to the CPU. */

c10::Storage Aliases::storage_of(const c10::Storage &storage, bool is_written)
{
    /* Asking for mutable data ends a copy-on-write storage's sharing, which moves it. */
    const void *data = is_written ? storage.mutable_data() : storage.data();
    if (StoragePair *known = storages.find(storage.unsafeGetStorageImpl())) {
        if (backing == Backing::device && known->first_data != core->host_address(data)) {
            known->first_data = core->host_address(data);
            known->alias.set_data_ptr_noswap({core->host_address(data), c10::Device(c10::kCPU)});
        }
        return known->alias;
    }

    c10::DataPtr memory;
    if (backing == Backing::device) {
        memory = {core->host_address(data), c10::Device(c10::kCPU)};
    } else if (backing == Backing::zeros) {
        /* A tensor may be a small view of a large storage, of which calloc() touches nothing. */
        void *zeros = std::calloc(storage.nbytes() + 1, 1);
        TORCH_CHECK(zeros, "accel-run: the host is out of memory");
        memory = {zeros, zeros, std::free, c10::Device(c10::kCPU)};
    } else {
        memory = {nullptr, c10::Device(c10::kMeta)};
    }
    c10::Allocator *allocator = c10::GetAllocator(memory.device().type());
    const void *first_data = memory.get();
    c10::Storage alias =
        make_storage(storage.nbytes(), std::move(memory), allocator, storage.resizable());
    return storages.add({storage, std::move(alias), first_data}).alias;
}

Tensor Aliases::of(const Tensor &tensor, bool is_written)
{
    if (!tensor.is_cuda())
        return tensor;
    if (TensorPair *known = tensors.find(tensor.unsafeGetTensorImpl())) {
        if (is_written && !std::exchange(known->is_written, true) && is_plain(tensor))
            storage_of(tensor.storage(), true);
        return known->alias;
    }
    Tensor alias =
        is_plain(tensor)
            ? tensor_like(tensor, storage_of(tensor.storage(), is_written))
            : rebuild(tensor, c10::kCPU, [&](const Tensor &part) { return of(part, is_written); });
    return tensors.add({tensor, std::move(alias), is_written}).alias;
}

/* From the CPU to CUDA. */

c10::DataPtr Aliases::take_memory(const c10::Storage &storage)
{
    if (is_on_device(storage.data_ptr())) {
        c10::DataPtr borrowed(storage.mutable_data(), c10::Device(c10::kCPU));
        return move_to_device(storage.set_data_ptr(std::move(borrowed)), device);
    }
    c10::DataPtr memory = tensor_allocator()->allocate(storage.nbytes());
    if (backing == Backing::device && storage.nbytes())
        pending_copies.push_back({core->host_address(memory.get()), storage});
    return memory;
}

c10::Storage Aliases::storage_to_cuda(const c10::Storage &storage)
{
    if (StoragePair *known = storages.find(storage.unsafeGetStorageImpl()))
        return known->cuda;
    c10::Storage cuda = make_storage(storage.nbytes(), take_memory(storage), tensor_allocator());
    return storages.add({std::move(cuda), storage, storage.data()}).cuda;
}

Tensor Aliases::to_cuda(const Tensor &result)
{
    if (TensorPair *known = tensors.find(result.unsafeGetTensorImpl()))
        return known->cuda;
    if (result.is_quantized())
        refuse("a quantized CUDA tensor");
    if (is_plain(result))
        return tensor_like(result, storage_to_cuda(result.storage()));
    return rebuild(result, device, [&](const Tensor &part) { return to_cuda(part); });
}

void Aliases::write_back()
{
    for (StoragePair &pair : storages.items) {
        if (pair.alias.data() == pair.first_data && pair.alias.nbytes() == pair.cuda.nbytes())
            continue;
        pair.cuda.set_data_ptr_noswap(take_memory(pair.alias));
        pair.cuda.set_nbytes(pair.alias.nbytes());
    }
    for (const TensorPair &pair : tensors.items) {
        if (!pair.is_written || pair.alias.is_nested())
            continue;
        if (!is_plain(pair.alias)) {
            assign_sparse(pair.cuda, pair.alias, [&](const Tensor &part) { return to_cuda(part); });
            continue;
        }
        c10::TensorImpl *impl = pair.cuda.unsafeGetTensorImpl();
        c10::Storage storage = storage_to_cuda(pair.alias.storage());
        if (storage.unsafeGetStorageImpl() != pair.cuda.storage().unsafeGetStorageImpl())
            impl->set_storage_keep_dtype(std::move(storage));
        if (!same_layout(pair.cuda, pair.alias))
            impl->set_sizes_and_strides(pair.alias.sizes(), pair.alias.strides(),
                                        pair.alias.storage_offset());
        if (pair.cuda.is_conj() != pair.alias.is_conj())
            impl->_set_conj(pair.alias.is_conj());
    }
}

void Aliases::copy_back()
{
    for (const TensorPair &pair : tensors.items) {
        if (!pair.is_written ||
            (pair.alias.storage().data() == core->host_address(pair.cuda.storage().data()) &&
             same_layout(pair.cuda, pair.alias)))
            continue;
        TORCH_CHECK(pair.cuda.sizes() == pair.alias.sizes(), "the data decides a result's shape");
        Aliases(device, backing).of(pair.cuda, true).copy_(pair.alias.clone());
    }
}

} // namespace bridge
