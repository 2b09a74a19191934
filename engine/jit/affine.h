/* Affine forms: what is known at compile time about how a value differs between the lanes of a
 * warp. A value is uniform, or a few scalars plus a constant offset for each lane, or varying. The
 * JIT computes the first two kinds as scalars, and turns such addresses into plain vector
 * accesses. */
#pragma once

#include "engine/engine.h"
#include "engine/ir/ir.h"

enum { MAX_GROUPS = 4 };

/* Unless the value is varying, the lanes fall into `groups` runs of equal length. The first lane of
 * each group has a scalar that is known only at run time, and the other lanes differ from it by
 * constant offsets. So a uniform value is one group with zero offsets, and row * width + x in a
 * block 16 threads wide is two groups. With no groups at all, the offsets are the values
 * themselves. */
struct affine_form {
    bool known; /* false until the analysis has reached a definition */
    bool varying;
    uint8_t groups;
    uint8_t alignment;          /* low bits that are zero in every scalar */
    int64_t offsets[WARP_SIZE]; /* sign-extended from the value's width */
};

extern const struct affine_form varying_form, uniform_form;

struct affine_form affine_constant(uint64_t bits, bool wide);

/* Describes the same value in `groups` groups, which must be no fewer than the form has. */
struct affine_form affine_regroup(const struct affine_form *form, unsigned groups, bool wide);

/* Returns the most precise form that describes both `a` and `b`. */
struct affine_form affine_join(const struct affine_form *a, const struct affine_form *b,
                               enum ir_class class);

bool affine_equal(const struct affine_form *a, const struct affine_form *b);
bool affine_is_uniform(const struct affine_form *form);

/* The least and the greatest offset. */
struct offset_range {
    int64_t low, high;
};

struct offset_range affine_offset_range(const struct affine_form *form, unsigned first_lane,
                                        unsigned lane_count);

static inline unsigned affine_group_lanes(const struct affine_form *form)
{
    return WARP_SIZE / MAX(form->groups, 1);
}

struct affine_result {
    struct affine_form form;
    /* A bit for each 32-bit source that the instruction widens to 64 bits. The form holds only if
     * that source does not wrap around between lanes, which the code must check at run time. For
     * a shift, it holds only if the source is not negative. */
    unsigned unproven_sources;
};

/* Returns the form of a pure instruction's result. It has unproven sources only if `speculates`. */
struct affine_result affine_derive(const struct ir_insn *insn, const struct affine_form *sources,
                                   enum ir_class class, bool speculates);

/* The form of %tid on an axis, or of %warpid, in blocks of this shape. */
struct affine_form affine_thread_id(enum ir_special special, struct extent shape);
