/* Rewrites optimised LLVM IR to avoid a miscompilation in LLVM 19's code generator for AVX-512. */
#include <string.h>

#include "engine/jit/llvm/emitter.h"

static bool may_select_bits(LLVMValueRef value)
{
    static const char copysign[] = "llvm.copysign";
    while (LLVMIsABitCastInst(value))
        value = LLVMGetOperand(value, 0);
    if (LLVMIsAIntrinsicInst(value))
        return LLVMGetIntrinsicID(LLVMGetCalledValue(value)) ==
               LLVMLookupIntrinsicID(copysign, strlen(copysign));
    return LLVMIsAInstruction(value) && LLVMGetInstructionOpcode(value) == LLVMOr;
}

/* Returns the same value behind a fence, so that LLVM cannot merge its definition and its use into
 * one instruction. */
static LLVMValueRef fenced(struct emitter *e, LLVMValueRef vector)
{
    LLVMTypeRef type = LLVMTypeOf(vector), element = LLVMGetElementType(type);
    if (element == e->i32 || element == e->i64)
        element = element == e->i32 ? LLVMFloatTypeInContext(e->context)
                                    : LLVMDoubleTypeInContext(e->context);
    else if (LLVMGetTypeKind(element) == LLVMIntegerTypeKind)
        return vector;
    LLVMValueRef floats =
        LLVMBuildBitCast(e->b, vector, LLVMVectorType(element, lane_count(vector)), "");
    floats = call_intrinsic(e, "llvm.arithmetic.fence", TYPES(LLVMTypeOf(floats)), VALUES(floats));
    return LLVMBuildBitCast(e->b, floats, type, "");
}

/* LLVM turns a bitwise select, (a & mask) | (b & ~mask), into vpternlog. If that instruction is
 * masked and reads memory, LLVM may swap its operands without changing its truth table. */
static void avoid_masked_ternary_logic(LLVMModuleRef module)
{
    LLVMContextRef context = LLVMGetModuleContext(module);
    struct emitter e = {
        .context = context,
        .module = module,
        .b = LLVMCreateBuilderInContext(context),
        .i32 = LLVMInt32TypeInContext(context),
        .i64 = LLVMInt64TypeInContext(context),
    };
    LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(LLVMGetNamedFunction(module, ENTRY_NAME));
    for (; block; block = LLVMGetNextBasicBlock(block)) {
        for (LLVMValueRef at = LLVMGetFirstInstruction(block); at;
             at = LLVMGetNextInstruction(at)) {
            if (!LLVMIsASelectInst(at) || lane_count(at) == 1)
                continue;
            LLVMPositionBuilderBefore(e.b, at);
            for (unsigned i = 1; i <= 2; i++)
                if (may_select_bits(LLVMGetOperand(at, i)))
                    LLVMSetOperand(at, i, fenced(&e, LLVMGetOperand(at, i)));
        }
    }
    LLVMDisposeBuilder(e.b);
}

void target_avoid_miscompilations(const struct jit_target *target, LLVMModuleRef module)
{
    if (target->has_mask_registers)
        avoid_masked_ternary_logic(module);
}
