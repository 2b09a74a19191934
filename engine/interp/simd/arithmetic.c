/* Generates the interpreter's handler for each pure operation of ir/ops.def, at 32 and 64 bits. */
#include "engine/interp/simd/rows.h"
#include "engine/ir/semantics.h"

#define SOURCE(type, name, index) const type *name##_row = operand_row(warp, step, index)
#define LANE(name) const __auto_type name = name##_row[i]

#define HANDLER(op, width, type, rows, value)                                                \
    static const struct step *run_##op##_##width(struct warp *warp, const struct step *step) \
    {                                                                                        \
        AT_WIDTH(width);                                                                     \
        rows;                                                                                \
        WRITE_ROW(warp, operand_row(warp, step, 0), type, value);                            \
        return step + 1;                                                                     \
    }

#define HANDLERS(op, ...) HANDLER(op, 32, __VA_ARGS__) HANDLER(op, 64, __VA_ARGS__)

/* clang-format off */
#define PURE1(op, D, A, flags, value) \
    HANDLERS(op, D, SOURCE(A, a, 1), ({ LANE(a); (D)(value); }))
#define PURE2(op, D, A, B, flags, value) \
    HANDLERS(op, D, SOURCE(A, a, 1); SOURCE(B, b, 2), ({ LANE(a); LANE(b); (D)(value); }))
#define PURE3(op, D, A, B, C, flags, value) \
    HANDLERS(op, D, SOURCE(A, a, 1); SOURCE(B, b, 2); SOURCE(C, c, 3), \
             ({ LANE(a); LANE(b); LANE(c); (D)(value); }))
/* clang-format on */
#define OTHER(op, ...)
#include "engine/ir/ops.def"

handler *IN_THIS_SET(arithmetic)(const struct ir_insn *insn)
{
    static handler *const handlers[OP_COUNT][2] = {
#define PURE1(op, ...) [OP_##op] = {run_##op##_32, run_##op##_64},
#define PURE2(op, ...) [OP_##op] = {run_##op##_32, run_##op##_64},
#define PURE3(op, ...) [OP_##op] = {run_##op##_32, run_##op##_64},
#define OTHER(op, ...)
#include "engine/ir/ops.def"
    };
    return handlers[insn->op][insn->wide];
}
