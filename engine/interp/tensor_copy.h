/* Walks through the box of a tensor copy, for the handler and for the checker. */
#pragma once

#include "engine/interp/warp.h"
#include "engine/ir/tensor_copy.h"

/* Both sides of a copy are aligned to this many bytes, and a swizzle keeps them together. */
enum { TENSOR_PIECE_BYTES = 16 };

/* One thread's copy. */
struct tensor_copy {
    struct warp *warp;
    const struct step *step;
    unsigned lane;
    union tensor_copy_immediate form;
    struct tensor_map map;
    int64_t start[MAX_TENSOR_RANK], offsets[MAX_PIXEL_AXES];
    uint64_t shared;
    uint32_t rows, row_bytes, pitch; /* of the box in shared memory */
    uint32_t piece_bytes;            /* in the tensor, which has no padding */
};

struct tensor_piece {
    uint64_t global, shared; /* generic addresses */
    unsigned inside;         /* how many bytes, from the first on, lie in the tensor */
};

/* The active lanes, without those that only repeat the store of the lane before. CUTLASS has a
 * whole warp issue each store. */
uint32_t tensor_copy_lanes(const struct warp *warp, const struct step *step);

/* Reads a lane's operands and its map. Faults if they are invalid. */
void tensor_copy_begin(struct tensor_copy *copy, struct warp *warp, const struct step *step,
                       unsigned lane);

typedef void tensor_piece_visitor(void *context, struct tensor_piece piece);
void tensor_copy_walk(const struct tensor_copy *copy, tensor_piece_visitor *visit, void *context);
