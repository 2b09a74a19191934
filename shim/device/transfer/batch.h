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

struct batch {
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

/* `culprit` may be NULL. It gets the index of the copy that was wrong, or else SIZE_MAX. */
enum status batch_copy(const struct batch *batch, struct stream *stream, size_t *culprit);
enum status batch_copy_boxes(const struct batch_box *boxes, size_t count, uint64_t flags,
                             struct stream *stream, size_t *culprit);

/* One copy, described as those of a batch are. */
enum status batch_copy_one(void *to, const void *from, size_t size,
                           const struct batch_attributes *attributes, struct stream *stream);
enum status batch_copy_box(const struct batch_box *box, struct stream *stream);

/* No kind of batch may go in the legacy stream. */
enum status batch_check_stream(const struct stream *stream);
/* Whether `firsts` cuts `total` items into `count` parts, none of them empty. */
bool batch_is_partition(const size_t *firsts, size_t count, size_t total);
