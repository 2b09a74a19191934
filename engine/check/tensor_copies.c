/* The checker's hook for copies through a tensor map. It checks the map, and both sides of each
 * piece, as accesses of the thread that issues the copy. */
#include "engine/check/checker.h"
#include "engine/interp/tensor_copy.h"

struct checked_copy {
    struct tensor_copy copy;
    struct warp_access access;
};

static void check_bytes(struct warp_access *access, unsigned lane, uint64_t address, unsigned size,
                        unsigned mode)
{
    access->addresses[lane] = address;
    access->size = size;
    access->mode = mode;
    if (size)
        check_access(access, 1U << lane);
}

/* The taint of what is read goes to what is written. */
static void check_piece(void *context, struct tensor_piece piece)
{
    struct checked_copy *checked = context;
    struct warp_access *access = &checked->access;
    union tensor_copy_immediate form = checked->copy.form;
    unsigned lane = checked->copy.lane;
    access->taints[0] = (struct taint){0};
    access->stored = form.stores ? (const void *)piece.shared : NULL;
    check_bytes(access, lane, form.stores ? piece.shared : piece.global, piece.inside, 0);
    if (form.stores)
        check_bytes(access, lane, piece.global, piece.inside,
                    ACCESS_WRITES | (form.reduces ? ACCESS_IS_ATOMIC : 0));
    else
        check_bytes(access, lane, piece.shared, TENSOR_PIECE_BYTES, ACCESS_WRITES);
}

const struct step *hook_tensor_copy(struct warp *warp, const struct step *step)
{
    struct checked_copy checked = {0};
    begin_access(&checked.access, warp, step);
    for (unsigned i = TENSOR_COPY_MAP; checker_of(warp)->origin_count && i < TENSOR_COPY_OPERANDS;
         i++)
        taint_use(checker_of(warp), taint_get(warp, step, i));
    EACH_BIT (lane, tensor_copy_lanes(warp, step)) {
        uint64_t map = lane_get(listed_row(warp, step, TENSOR_COPY_MAP), true, lane);
        for (unsigned done = 0; done < TENSOR_MAP_BYTES; done += TENSOR_PIECE_BYTES)
            check_bytes(&checked.access, lane, map + done, TENSOR_PIECE_BYTES, 0);
        tensor_copy_begin(&checked.copy, warp, step, lane);
        tensor_copy_walk(&checked.copy, check_piece, &checked);
    }
    if (checker_of(warp)->origin_count)
        taint_propagate(warp, step);
    const struct step *next = checked_step_at(warp, step)->run(warp, step);
    epoch_set_storing(checker_of(warp), false);
    return next;
}
