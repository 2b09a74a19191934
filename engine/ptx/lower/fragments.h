/* Helpers that the lowerings of mma and wmma share. ir/matrix.h has the layout of the registers. */
#pragma once

#include "engine/ir/matrix.h"
#include "engine/ptx/lower/statement.h"

enum { MAX_FRAGMENT = 8 };

#define T_FP8 (T(E4M3) | T(E5M2))
#define T_F8F6F4 (T_FP8 | T(E2M3) | T(E3M2) | T(E2M1))
#define T_INT8 (T(S8) | T(U8))
#define T_INT4 (T(S4) | T(U4))
#define T_ACCUMULATOR (T(F16) | T(F32) | T(F64) | T(S32))

struct mma_shape {
    unsigned m, n, k;
};

/* The shape, types and modifiers of D = A * B + C. */
struct mma_product {
    struct mma_shape shape;
    enum ptx_type d, a, b, c;
    union mma_immediate immediate;
    enum rounding rounding;
};

/* Takes a modifier such as m16n8k8. The caller checks whether the instruction has that shape. */
struct mma_shape take_shape(struct statement *s);

/* Checks that the types of D, A, B and C go together, and takes the modifiers that go with them.
 * take_product() takes the shape too. */
struct mma_product take_types(struct statement *s, const enum ptx_type types[static 4]);
struct mma_product take_product(struct statement *s, const enum ptx_type types[static 4]);

/* Takes the modifiers of block scaling. Returns how many scales each row of A has. */
unsigned take_scale_count(struct statement *s);

static inline ir_value lane_bits(struct ir_builder *b, uint32_t mask)
{
    return ir_emit_with(b, OP_AND, ir_special(b, SPECIAL_LANE), mask);
}

static inline ir_value first_lane_of_quad(struct ir_builder *b)
{
    return lane_bits(b, WARP_SIZE - 4);
}

static inline ir_value field_of(struct ir_builder *b, ir_value word, ir_value start, unsigned bits)
{
    return ir_emit_with(b, OP_AND, EMIT(b, OP_SHR_U, word, start), (1U << bits) - 1);
}

static inline enum ptx_type register_type(enum ptx_type element)
{
    return element == TYPE_F64 ? TYPE_B64 : TYPE_B32;
}

static inline unsigned per_register(enum ptx_type element)
{
    return type_bits(register_type(element)) / type_bits(element);
}

/* Emits a wait for the whole warp, and returns the full member mask. */
ir_value converge_warp(struct statement *s);

/* Read or write `count` accumulators, one in each value. Halves are widened to singles, and
 * narrowed again. */
void read_accumulators(struct statement *s, unsigned index, enum ptx_type type, unsigned count,
                       ir_value *elements);
void write_accumulators(struct statement *s, enum ptx_type type, unsigned count,
                        const ir_value *elements);

/* Adds a product of 8 or 16 rows by 8 columns to `sums`. If the product has masks, they follow the
 * registers of A in `a`. */
void multiply_tiles(struct ir_builder *b, const struct mma_product *product, ir_value members,
                    const ir_value *a, const ir_value *columns, ir_value *sums);
