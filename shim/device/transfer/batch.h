/* Batches: many copies, prefetches or discards in one call, such as cudaMemcpyBatchAsync. The
 * structs are laid out and numbered as in CUDA, so that a face can pass the program's on
 * unchanged. */
#pragma once

#include "shim/device/location.h"
#include "shim/device/stream/stream.h"

struct __attribute__((may_alias)) batch_attributes {
    unsigned source_order;
    struct location from_hint, to_hint;
    unsigned flags;
};

struct copy_batch {
    void *const *to;
    const void *const *from;
    const size_t *sizes;
    size_t count;
    /* Attribute set i applies to the copies from firsts[i] up to firsts[i + 1]. */
    const struct batch_attributes *attributes;
    const size_t *firsts;
    size_t attribute_count;
};

struct batch_operand {
    enum { OPERAND_POINTER = 1, OPERAND_ARRAY } type;
    union {
        struct {
            void *start;
            size_t row_length, slice_height; /* in elements and rows; 0 for the box's own */
            struct location hint;
        } pointer;
        struct {
            const void *handle;
            size_t x, y, z;
        } array;
    };
};

struct __attribute__((may_alias)) batch_box {
    struct batch_operand from, to;
    struct box elements;
    unsigned source_order, flags;
};

/* `failed_index` may be NULL. It gets the index of the copy that was wrong, or else SIZE_MAX. */
enum status batch_copy(const struct copy_batch *batch, struct stream *stream, size_t *failed_index);
enum status batch_copy_boxes(const struct batch_box *boxes, size_t count, uint64_t flags,
                             struct stream *stream, size_t *failed_index);

/* Each makes a single copy that is described like those of a batch. */
enum status batch_copy_one(void *to, const void *from, size_t size,
                           const struct batch_attributes *attributes, struct stream *stream);
enum status batch_copy_box(const struct batch_box *box, struct stream *stream);

struct managed_ranges {
    void *const *starts;
    const size_t *sizes;
    size_t count;
};

/* Location i applies to the ranges from firsts[i] up to firsts[i + 1]. */
struct range_locations {
    const struct location *locations;
    const size_t *firsts;
    size_t count;
};

/* Discarding makes the contents undefined, so leaving them as they are is enough. */
enum status batch_discard(struct managed_ranges ranges, uint64_t flags,
                          const struct stream *stream);
enum status batch_prefetch(struct managed_ranges ranges, struct range_locations where,
                           uint64_t flags, const struct stream *stream);
