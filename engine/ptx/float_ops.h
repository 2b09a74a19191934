/* Emits IR for the floating-point conversions and approximations that several PTX instructions
 * share. */
#pragma once

#include "engine/ir/build.h"
#include "engine/ptx/types.h"

/* Converts one element of any floating type to a single, or for f64 a double. Always exact. */
ir_value float_widen(struct ir_builder *b, ir_value bits, enum ptx_type type, bool flush);

/* Converts a single or a double to one element of `type`. */
ir_value float_narrow(struct ir_builder *b, ir_value value, enum ptx_type type,
                      enum rounding rounding, bool stay_finite);

/* Subnormals of `type` become zeros of their sign. */
ir_value float_flush(struct ir_builder *b, ir_value bits, enum ptx_type type);

ir_value float_relu(struct ir_builder *b, ir_value value);
ir_value float_copysign(struct ir_builder *b, ir_value magnitude, ir_value sign);

/* `op` with a floating constant as its second source. */
ir_value float_with(struct ir_builder *b, enum ir_op op, ir_value value, double constant);

/* The approximate instructions, on singles. Each is one fixed sequence of IEEE operations, so
 * every host and both executors agree. All are at least as accurate as PTX asks. */
ir_value approximate_ex2(struct ir_builder *b, ir_value x);
ir_value approximate_lg2(struct ir_builder *b, ir_value x, bool may_be_subnormal);
ir_value approximate_sin(struct ir_builder *b, ir_value x);
ir_value approximate_cos(struct ir_builder *b, ir_value x);
ir_value approximate_tanh(struct ir_builder *b, ir_value x);
