/* Many copies in one call. The structures are laid out and numbered as in CUDA, so that a face can
 * pass on the program's own. */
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
    /* Each set of attributes applies to the copies from its entry in `firsts` to the next one's. */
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

/* One copy, described as those of a batch are. */
enum status batch_copy_one(void *to, const void *from, size_t size,
                           const struct batch_attributes *attributes, struct stream *stream);
enum status batch_copy_box(const struct batch_box *box, struct stream *stream);

struct managed_ranges {
    void *const *starts;
    const size_t *sizes;
    size_t count;
};

/* Each location applies to the ranges from its entry in `firsts` to the next one's. */
struct range_locations {
    const struct location *locations;
    const size_t *firsts;
    size_t count;
};

/* Discarding leaves the contents undefined, which they may be by staying as they are. */
enum status batch_discard(struct managed_ranges ranges, uint64_t flags,
                          const struct stream *stream);
enum status batch_prefetch(struct managed_ranges ranges, struct range_locations where,
                           uint64_t flags, const struct stream *stream);
