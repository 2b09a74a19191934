/* CPU tensors that stand for a call's CUDA tensors while a CPU kernel runs. */
#pragma once

#include <c10/util/SmallVector.h>

#include <unordered_map>

#include "common/values.h"

namespace bridge
{

/* What memory an alias has. */
enum class Backing {
    device, /* the CUDA tensor's own, at its host address */
    zeros,  /* fresh zeros, for finding the results' shapes without touching the device */
    none,   /* none, for the same purpose: the alias is a meta tensor */
};

/* Pairs of a CUDA object and its alias, which either can be looked up by. */
template <class Pair> class Pairs
{
  public:
    c10::SmallVector<Pair, 6> items;

    Pair *find(const void *identity);
    Pair &add(Pair pair);

  private:
    /* Built only for calls with many tensors, such as an optimizer's. */
    std::unordered_map<const void *, size_t> index;
    size_t indexed = 0;
};

/* The aliases of one call. Tensors that share a storage get aliases that share one, so that the
 * kernel's checks for overlap still work. */
class Aliases
{
  public:
    Aliases(c10::Device device, Backing backing) : device(device), backing(backing)
    {
    }

    /* The alias of a tensor. A CPU tensor stands for itself. */
    Tensor of(const Tensor &tensor, bool is_written);

    /* The CUDA tensor for a result of the kernel: the original of an alias, or else a new tensor.
     * With Backing::device that has the result's contents, and otherwise only its layout. */
    Tensor to_cuda(const Tensor &result);

    /* Gives the written tensors the sizes and storages that the kernel gave their aliases. */
    void write_back();

    /* For a kernel that ran after its tensors' layouts were fixed. Where it gave a written alias
     * other memory or strides, this copies the contents to where the CUDA tensor has them. */
    void copy_back();

    /* Device memory that to_cuda() and write_back() have allocated, and must yet be filled from
     * the host. It is left to the caller, who has the device's memory open. */
    struct PendingCopy {
        void *to;
        c10::Storage from;
    };
    c10::SmallVector<PendingCopy, 2> pending_copies;

  private:
    struct TensorPair {
        Tensor cuda, alias;
        bool is_written;
        std::array<const void *, 2> identities() const;
    };
    struct StoragePair {
        c10::Storage cuda, alias;
        const void *first_data; /* the alias's, before the kernel could resize it */
        std::array<const void *, 2> identities() const;
    };

    c10::Storage storage_of(const c10::Storage &storage, bool is_written);
    c10::Storage storage_to_cuda(const c10::Storage &storage);
    c10::DataPtr take_memory(const c10::Storage &storage);

    c10::Device device;
    Backing backing;
    Pairs<TensorPair> tensors;
    Pairs<StoragePair> storages;
};

/* A tensor with the type, the sizes and the strides of `model`, in another storage. */
Tensor tensor_like(const Tensor &model, c10::Storage storage);

/* Calls `visit` with each strided tensor that holds a tensor's data: itself, if it is plain. */
void visit_parts(const Tensor &tensor, c10::function_ref<void(const Tensor &)> visit);

} // namespace bridge
