/* Emits arithmetic on doubles as x86 assembly, so that a NaN keeps its sign and payload. The
 * processor does just that, and passes on the first of several NaNs. LLVM's own instructions
 * promise neither: LLVM swaps operands, moves negations and drops a multiplication by one. */
#include <string.h>

#include "engine/jit/llvm/emitter.h"

/* In the 231 forms, the addend's register takes the result. */
static const char *const mnemonics[OP_COUNT] = {
    [OP_FADD] = "vadd",   [OP_FSUB] = "vsub",     [OP_FMUL] = "vmul",     [OP_FDIV] = "vdiv",
    [OP_FSQRT] = "vsqrt", [OP_FMA] = "vfmadd231", [OP_FMS] = "vfmsub231", [OP_FNMA] = "vfnmadd231",
};

/* The text names the encoding, or the assembler would swap operands to get a shorter one. */
static LLVMValueRef assembly_for(const struct emitter *e, const struct ir_insn *insn,
                                 LLVMValueRef source)
{
    LLVMTypeRef type = LLVMTypeOf(source);
    bool is_scalar = lane_count(source) == 1;
    static const char *const roundings[] = {[ROUND_NEAREST] = "",
                                            [ROUND_ZERO] = "{rz-sae}, ",
                                            [ROUND_DOWN] = "{rd-sae}, ",
                                            [ROUND_UP] = "{ru-sae}, "};
    static const char *const constraints[] = {[1] = "=v,v", [2] = "=v,v,v", [3] = "=v,v,v,0"};
    const char *sources = insn->src_count > 1 ? "$2, $1" : is_scalar ? "$1, $1" : "$1";
    const char *constraint = constraints[insn->src_count];
    char text[64];
    snprintf(text, sizeof text, "{%s} %s%s %s%s, $0",
             e->target->vector_bits == 512 ? "evex" : "vex3", mnemonics[insn->op],
             is_scalar ? "sd" : "pd", roundings[insn->rounding], sources);
    return LLVMGetInlineAsm(LLVMFunctionType(type, TYPES(type, type, type), insn->src_count, false),
                            text, strlen(text), constraint, strlen(constraint), false, false,
                            LLVMInlineAsmDialectATT, false);
}

/* Calls the assembly on operands that each fit one register. The attributes let LLVM merge, move
 * and drop the call. For "memory", 0 means none. */
static LLVMValueRef on_registers(struct emitter *e, const struct ir_insn *insn,
                                 LLVMValueRef *sources)
{
    static const char *const attributes[] = {"memory", "nounwind", "willreturn"};
    LLVMValueRef assembly = assembly_for(e, insn, sources[0]);
    LLVMValueRef call = LLVMBuildCall2(e->b, LLVMGetInlineAsmFunctionType(assembly), assembly,
                                       sources, insn->src_count, "");
    for (size_t i = 0; i < COUNT_OF(attributes); i++) {
        unsigned kind = LLVMGetEnumAttributeKindForName(attributes[i], strlen(attributes[i]));
        LLVMAddCallSiteAttribute(call, LLVMAttributeFunctionIndex,
                                 LLVMCreateEnumAttribute(e->context, kind, 0));
    }
    return call;
}

LLVMValueRef target_double_arithmetic(struct emitter *e, const struct ir_insn *insn,
                                      LLVMValueRef *sources)
{
    if (!mnemonics[insn->op] || (insn->rounding && !e->target->has_static_rounding))
        return NULL;
    if (lane_count(sources[0]) == 1)
        return on_registers(e, insn, sources);

    unsigned lanes = e->target->vector_bits / 64;
    LLVMValueRef pieces[WARP_SIZE / 4];
    for (unsigned i = 0; i < WARP_SIZE / lanes; i++) {
        LLVMValueRef sliced[3] = {0};
        for (unsigned k = 0; k < insn->src_count; k++)
            sliced[k] = slice_lanes(e, sources[k], i * lanes, lanes);
        pieces[i] = on_registers(e, insn, sliced);
    }
    return join_lanes(e, pieces, WARP_SIZE / lanes);
}
