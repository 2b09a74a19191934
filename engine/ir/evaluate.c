/* Evaluates a pure operation on scalar values, by expanding the C expressions of ops.def. Constant
 * folding uses this. */
#include <string.h>

#include "engine/ir/ir.h"
#include "engine/ir/semantics.h"

#define SOURCE(type, name, index) \
    type name;                    \
    memcpy(&(name), &sources[index], sizeof(name))

#define AT(width, type, value, declare_sources) \
    {                                           \
        AT_WIDTH(width);                        \
        declare_sources;                        \
        type typed = (value);                   \
        memcpy(&result, &typed, sizeof typed);  \
    }

#define CASE(op, ...)           \
    case OP_##op:               \
        if (wide)               \
            AT(64, __VA_ARGS__) \
        else                    \
            AT(32, __VA_ARGS__) \
        break;

uint64_t ir_evaluate(enum ir_op op, bool wide, const uint64_t *sources)
{
    uint64_t result = 0;
    switch (op) {
#define PURE1(op, D, A, flags, value) CASE(op, D, value, SOURCE(A, a, 0))
#define PURE2(op, D, A, B, flags, value) CASE(op, D, value, SOURCE(A, a, 0); SOURCE(B, b, 1))
#define PURE3(op, D, A, B, C, flags, value) \
    CASE(op, D, value, SOURCE(A, a, 0); SOURCE(B, b, 1); SOURCE(C, c, 2))
#define OTHER(op, ...)
#include "engine/ir/ops.def"
    default: break;
    }
    return result;
}
