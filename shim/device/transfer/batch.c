/* Validates a batch, and then submits its copies or prefetches one by one. */
#include "shim/device/transfer/batch.h"

#include "shim/device/memory_api/advice.h"
#include "shim/device/memory_api/array.h"
#include "shim/device/transfer/copy_fill.h"

enum { SOURCE_IN_STREAM_ORDER = 1, SOURCE_DURING_CALL, SOURCE_ANY_TIME };
enum { PREFER_OVERLAP = 1 };

/* CUDA allows no kind of batch in the legacy stream. */
static enum status check_stream(const struct stream *stream)
{
    return stream_is_legacy(stream) ? STATUS_INVALID_VALUE : STATUS_OK;
}

/* Whether `firsts` cuts `total` items into `count` parts, none of them empty. */
static bool is_partition(const size_t *firsts, size_t count, size_t total)
{
    if (!firsts || !count || firsts[0] != 0 || firsts[count - 1] >= total)
        return false;
    for (size_t i = 1; i < count; i++)
        if (firsts[i] <= firsts[i - 1])
            return false;
    return true;
}

static unsigned flags_of(unsigned source_order)
{
    return source_order == SOURCE_DURING_CALL ? COPY_SOURCE_NOW : 0;
}

static enum status check_attributes(unsigned source_order, unsigned flags)
{
    bool valid = source_order >= SOURCE_IN_STREAM_ORDER && source_order <= SOURCE_ANY_TIME &&
                 !(flags & ~(unsigned)PREFER_OVERLAP);
    return valid ? STATUS_OK : STATUS_INVALID_VALUE;
}

static enum status note_failure(size_t *failed_index, size_t index, enum status status)
{
    if (failed_index)
        *failed_index = status == STATUS_OK ? SIZE_MAX : index;
    return status;
}

enum status batch_copy_one(void *to, const void *from, size_t size,
                           const struct batch_attributes *attributes, struct stream *stream)
{
    REQUIRE_VALID(attributes);
    TRY(check_attributes(attributes->source_order, attributes->flags));
    struct copy_command copy = {.to.start = to, .from.start = (char *)from, .box = {size, 1, 1}};
    return copy_submit(stream, &copy, flags_of(attributes->source_order));
}

enum status batch_copy(const struct copy_batch *batch, struct stream *stream, size_t *failed_index)
{
    TRY(note_failure(failed_index, SIZE_MAX, check_stream(stream)));
    if (!batch->to || !batch->from || !batch->sizes || !batch->attributes ||
        !is_partition(batch->firsts, batch->attribute_count, batch->count))
        return STATUS_INVALID_VALUE;
    for (size_t i = 0; i < batch->attribute_count; i++) {
        const struct batch_attributes *attributes = &batch->attributes[i];
        TRY(note_failure(failed_index, batch->firsts[i],
                         check_attributes(attributes->source_order, attributes->flags)));
    }
    for (size_t i = 0, part = 0; i < batch->count; i++) {
        part += part + 1 < batch->attribute_count && i == batch->firsts[part + 1];
        unsigned flags = flags_of(batch->attributes[part].source_order);
        struct copy_command copy = {
            .to.start = batch->to[i],
            .from.start = (char *)batch->from[i],
            .box = {batch->sizes[i], 1, 1},
        };
        TRY(note_failure(failed_index, i, copy_submit(stream, &copy, flags)));
    }
    return STATUS_OK;
}

/* An array operand decides the size of an element, which is 0 until one does. Two arrays must
 * agree. */
static enum status measure_element(const struct batch_operand *operand, size_t *bytes)
{
    const struct array *array;
    if (operand->type != OPERAND_ARRAY)
        return operand->type == OPERAND_POINTER ? STATUS_OK : STATUS_INVALID_VALUE;
    TRY(array_enter(operand->array.handle, &array));
    size_t earlier = *bytes;
    *bytes = texel_bytes(array->shape.format);
    return !earlier || earlier == *bytes ? STATUS_OK : STATUS_INVALID_VALUE;
}

static enum status place_operand(const struct batch_operand *operand, struct box box,
                                 size_t element_bytes, struct pitched *place)
{
    if (operand->type == OPERAND_ARRAY) {
        struct corner corner = {0, operand->array.y, operand->array.z};
        if (__builtin_mul_overflow(operand->array.x, element_bytes, &corner.x))
            return STATUS_INVALID_VALUE;
        return array_place(operand->array.handle, corner, box, place);
    }
    size_t length = operand->pointer.row_length ?: box.width / element_bytes;
    size_t height = operand->pointer.slice_height ?: box.height;
    place->start = operand->pointer.start;
    bool valid = !__builtin_mul_overflow(length, element_bytes, &place->row_pitch) &&
                 !__builtin_mul_overflow(place->row_pitch, height, &place->slice_pitch) &&
                 place->row_pitch >= box.width && height >= box.height;
    return valid ? STATUS_OK : STATUS_INVALID_VALUE;
}

enum status batch_copy_box(const struct batch_box *box, struct stream *stream)
{
    size_t element_bytes = 0;
    TRY(check_attributes(box->source_order, box->flags));
    TRY(measure_element(&box->to, &element_bytes));
    TRY(measure_element(&box->from, &element_bytes));
    element_bytes = MAX(element_bytes, 1);

    struct copy_command copy = {.box = box->elements};
    if (!copy.box.width || !copy.box.height || !copy.box.depth ||
        __builtin_mul_overflow(copy.box.width, element_bytes, &copy.box.width))
        return STATUS_INVALID_VALUE;
    TRY(place_operand(&box->to, copy.box, element_bytes, &copy.to));
    TRY(place_operand(&box->from, copy.box, element_bytes, &copy.from));
    return copy_submit(stream, &copy, flags_of(box->source_order));
}

enum status batch_copy_boxes(const struct batch_box *boxes, size_t count, uint64_t flags,
                             struct stream *stream, size_t *failed_index)
{
    TRY(note_failure(failed_index, SIZE_MAX, check_stream(stream)));
    if (!boxes || !count || flags)
        return STATUS_INVALID_VALUE;
    for (size_t i = 0; i < count; i++)
        TRY(note_failure(failed_index, i, batch_copy_box(&boxes[i], stream)));
    return STATUS_OK;
}

enum status batch_discard(struct managed_ranges ranges, uint64_t flags, const struct stream *stream)
{
    TRY(check_stream(stream));
    if (flags || !ranges.starts || !ranges.sizes || !ranges.count)
        return STATUS_INVALID_VALUE;
    for (size_t i = 0; i < ranges.count; i++)
        TRY(advice_check_range(ranges.starts[i], ranges.sizes[i]));
    return STATUS_OK;
}

enum status batch_prefetch(struct managed_ranges ranges, struct range_locations where,
                           uint64_t flags, const struct stream *stream)
{
    TRY(batch_discard(ranges, flags, stream)); /* a discard only checks its arguments */
    if (!where.locations || !is_partition(where.firsts, where.count, ranges.count))
        return STATUS_INVALID_VALUE;
    for (size_t i = 0, part = 0; i < ranges.count; i++) {
        part += part + 1 < where.count && where.firsts[part + 1] == i;
        TRY(advice_prefetch(ranges.starts[i], ranges.sizes[i], where.locations[part]));
    }
    return STATUS_OK;
}
