/* The operands of OP_TENSOR_COPY, which moves a box between a tensor and shared memory. */
#pragma once

#include "engine/tensor_map.h"

enum tensor_copy_operand {
    TENSOR_COPY_BYTES,  /* a result: what the copy counts at its mbarrier */
    TENSOR_COPY_EXTENT, /* a result: how much shared memory the box spans */
    TENSOR_COPY_MAP,
    TENSOR_COPY_SHARED, /* a generic address */
    TENSOR_COPY_COORDINATES,
    TENSOR_COPY_OFFSETS = TENSOR_COPY_COORDINATES + MAX_TENSOR_RANK, /* for im2col */
    TENSOR_COPY_OPERANDS = TENSOR_COPY_OFFSETS + MAX_PIXEL_AXES,
};

enum tensor_reduction {
    REDUCE_ADD,
    REDUCE_MIN,
    REDUCE_MAX,
    REDUCE_INC,
    REDUCE_DEC,
    REDUCE_AND,
    REDUCE_OR,
    REDUCE_XOR,
};

union tensor_copy_immediate {
    struct {
        uint8_t rank;
        bool is_im2col;
        bool lists_rows;      /* gather4 or scatter4: the coordinates are a column and four rows */
        bool stores, reduces; /* a reduction is a store too */
        uint8_t reduction;
    };
    int64_t imm;
};
