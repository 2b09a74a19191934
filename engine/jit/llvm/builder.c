/* Short helpers over LLVM's C API, for types, constants, vector shuffles, loads, stores and
 * intrinsics. */
#include <llvm/Config/llvm-config.h>
#include <string.h>

#include "engine/jit/llvm/emitter.h"

enum { MAX_PICKS = 16 * WARP_SIZE };

LLVMTypeRef lanes_of(LLVMTypeRef element, unsigned lanes)
{
    return lanes == 1 ? element : LLVMVectorType(element, lanes);
}

unsigned lane_count(LLVMValueRef value)
{
    LLVMTypeRef type = LLVMTypeOf(value);
    return LLVMGetTypeKind(type) == LLVMVectorTypeKind ? LLVMGetVectorSize(type) : 1;
}

LLVMTypeRef class_type(const struct emitter *e, enum ir_class class)
{
    return class == CLASS_PRED ? e->i1 : class == CLASS_64 ? e->i64 : e->i32;
}

LLVMValueRef word(const struct emitter *e, uint32_t bits)
{
    return LLVMConstInt(e->i32, bits, false);
}

LLVMValueRef constant_of(LLVMTypeRef type, uint64_t bits)
{
    if (LLVMGetTypeKind(type) != LLVMVectorTypeKind)
        return LLVMConstInt(type, bits, false);
    LLVMValueRef lanes[WARP_SIZE];
    for (unsigned lane = 0; lane < LLVMGetVectorSize(type); lane++)
        lanes[lane] = lane ? lanes[0] : LLVMConstInt(LLVMGetElementType(type), bits, false);
    return LLVMConstVector(lanes, LLVMGetVectorSize(type));
}

LLVMValueRef ramp(LLVMValueRef model, unsigned period, uint64_t step)
{
    LLVMValueRef lanes[WARP_SIZE];
    for (unsigned lane = 0; lane < WARP_SIZE; lane++)
        lanes[lane] = LLVMConstInt(LLVMGetElementType(LLVMTypeOf(model)), lane % period * step, 0);
    return LLVMConstVector(lanes, WARP_SIZE);
}

LLVMValueRef shuffle(struct emitter *e, LLVMValueRef a, LLVMValueRef b, const unsigned *picks,
                     unsigned count)
{
    LLVMValueRef indices[MAX_PICKS];
    for (unsigned i = 0; i < count; i++)
        indices[i] = word(e, picks[i]);
    return LLVMBuildShuffleVector(e->b, a, b ? b : LLVMConstNull(LLVMTypeOf(a)),
                                  LLVMConstVector(indices, count), "");
}

LLVMValueRef splat(struct emitter *e, LLVMValueRef scalar, unsigned lanes)
{
    LLVMValueRef nothing = LLVMGetPoison(LLVMVectorType(LLVMTypeOf(scalar), lanes));
    LLVMValueRef first = LLVMBuildInsertElement(e->b, nothing, scalar, word(e, 0), "");
    return LLVMBuildShuffleVector(e->b, first, nothing,
                                  LLVMConstNull(LLVMVectorType(e->i32, lanes)), "");
}

static LLVMValueRef run_of_lanes(struct emitter *e, LLVMValueRef a, LLVMValueRef b, unsigned first,
                                 unsigned count)
{
    unsigned picks[MAX_PICKS];
    for (unsigned i = 0; i < count; i++)
        picks[i] = first + i;
    return shuffle(e, a, b, picks, count);
}

LLVMValueRef slice_lanes(struct emitter *e, LLVMValueRef vector, unsigned first, unsigned count)
{
    return count == lane_count(vector) ? vector : run_of_lanes(e, vector, NULL, first, count);
}

/* Concatenates vectors. `count` is a power of two, and `pieces` is overwritten. */
LLVMValueRef join_lanes(struct emitter *e, LLVMValueRef *pieces, unsigned count)
{
    for (; count > 1; count /= 2)
        for (size_t i = 0; i < count / 2; i++)
            pieces[i] =
                run_of_lanes(e, pieces[2 * i], pieces[2 * i + 1], 0, 2 * lane_count(pieces[2 * i]));
    return pieces[0];
}

/* Without mask registers, LLVM would unpack a mask one bit at a time. So each element tests its own
 * bit, at the width at which it will be used. */
static LLVMValueRef test_bits(struct emitter *e, LLVMValueRef mask, const unsigned *lanes,
                              unsigned count, LLVMTypeRef type)
{
    LLVMValueRef bits[MAX_PICKS];
    for (unsigned i = 0; i < count; i++)
        bits[i] = LLVMConstInt(type, lanes[i] < WARP_SIZE ? 1U << lanes[i] : 0, false);
    LLVMValueRef copies = splat(e, LLVMBuildZExt(e->b, mask, type, ""), count);
    return is_nonzero(e, LLVMBuildAnd(e->b, copies, LLVMConstVector(bits, count), ""));
}

LLVMValueRef spread_mask(struct emitter *e, LLVMValueRef mask, const unsigned *lanes,
                         unsigned count, LLVMTypeRef element)
{
    if (LLVMIsAConstantInt(mask)) {
        LLVMValueRef bits[MAX_PICKS];
        for (unsigned i = 0; i < count; i++)
            bits[i] = LLVMConstInt(e->i1, LLVMConstIntGetZExtValue(mask) >> lanes[i] & 1, false);
        return LLVMConstVector(bits, count);
    }
    /* LLVM 22 can lose the zeros that a shuffle puts into a mask register. */
    bool has_gaps = false;
    for (unsigned i = 0; i < count; i++)
        has_gaps |= lanes[i] == WARP_SIZE;
    if (has_gaps || !e->target->has_mask_registers)
        return test_bits(e, mask, lanes, count, element == e->i64 ? e->i64 : e->i32);
    return shuffle(e, LLVMBuildBitCast(e->b, mask, lanes_of(e->i1, WARP_SIZE), ""), NULL, lanes,
                   count);
}

LLVMValueRef mask_to_lanes(struct emitter *e, LLVMValueRef mask)
{
    unsigned lanes[WARP_SIZE];
    for (unsigned lane = 0; lane < WARP_SIZE; lane++)
        lanes[lane] = lane;
    return spread_mask(e, mask, lanes, WARP_SIZE, e->i32);
}

LLVMValueRef lanes_to_mask(struct emitter *e, LLVMValueRef lanes)
{
    return LLVMBuildBitCast(e->b, lanes, e->i32, "");
}

LLVMValueRef is_nonzero(struct emitter *e, LLVMValueRef value)
{
    return LLVMBuildICmp(e->b, LLVMIntNE, value, LLVMConstNull(LLVMTypeOf(value)), "");
}

LLVMValueRef element_at(struct emitter *e, LLVMTypeRef type, LLVMValueRef array, LLVMValueRef index)
{
    return LLVMBuildGEP2(e->b, type, array, &index, 1, "");
}

LLVMValueRef at_offset(struct emitter *e, LLVMValueRef pointer, LLVMValueRef offset)
{
    return element_at(e, LLVMInt8TypeInContext(e->context), pointer, offset);
}

LLVMValueRef byte_offset(struct emitter *e, LLVMValueRef pointer, int64_t offset)
{
    return offset ? at_offset(e, pointer, constant_of(e->i64, (uint64_t)offset)) : pointer;
}

LLVMValueRef first_lane_of(struct emitter *e, LLVMValueRef mask)
{
    return call_intrinsic(e, "llvm.cttz", TYPES(e->i32), VALUES(mask, constant_of(e->i1, 1)));
}

LLVMValueRef load_at(struct emitter *e, LLVMTypeRef type, LLVMValueRef pointer, int64_t offset)
{
    LLVMValueRef load = LLVMBuildLoad2(e->b, type, byte_offset(e, pointer, offset), "");
    LLVMSetAlignment(load, 1);
    return load;
}

static void set_metadata(struct emitter *e, LLVMValueRef instruction, const char *kind,
                         LLVMMetadataRef *items, size_t count)
{
    LLVMSetMetadata(
        instruction, LLVMGetMDKindIDInContext(e->context, kind, (unsigned)strlen(kind)),
        LLVMMetadataAsValue(e->context, LLVMMDNodeInContext2(e->context, items, count)));
}

LLVMValueRef load_invariant(struct emitter *e, LLVMTypeRef type, LLVMValueRef pointer,
                            int64_t offset)
{
    LLVMValueRef load = load_at(e, type, pointer, offset);
    set_metadata(e, load, "invariant.load", NULL, 0);
    return load;
}

LLVMValueRef store_at(struct emitter *e, LLVMValueRef value, LLVMValueRef pointer, int64_t offset)
{
    LLVMValueRef store = LLVMBuildStore(e->b, value, byte_offset(e, pointer, offset));
    LLVMSetAlignment(store, 1);
    return store;
}

LLVMBasicBlockRef new_block(struct emitter *e)
{
    return LLVMAppendBasicBlockInContext(e->context, e->function, "");
}

void branch_rarely(struct emitter *e, LLVMValueRef condition, LLVMBasicBlockRef rarely)
{
    static const char name[] = "branch_weights";
    LLVMBasicBlockRef usually = new_block(e);
    LLVMMetadataRef weights[] = {LLVMMDStringInContext2(e->context, name, sizeof name - 1),
                                 LLVMValueAsMetadata(word(e, 1)),
                                 LLVMValueAsMetadata(word(e, 1 << 16))};
    set_metadata(e, LLVMBuildCondBr(e->b, condition, rarely, usually), "prof", weights,
                 COUNT_OF(weights));
    LLVMPositionBuilderAtEnd(e->b, usually);
}

LLVMValueRef call_intrinsic(struct emitter *e, const char *name, LLVMTypeRef *types,
                            LLVMValueRef *arguments)
{
    unsigned id = LLVMLookupIntrinsicID(name, strlen(name)), type_count = 0, count = 0;
    while (types && types[type_count])
        type_count++;
    while (arguments[count])
        count++;
    LLVMValueRef function = LLVMGetIntrinsicDeclaration(e->module, id, types, type_count);
    return LLVMBuildCall2(e->b, LLVMGlobalGetValueType(function), function, arguments, count, "");
}

LLVMValueRef masked_access(struct emitter *e, LLVMTypeRef type, LLVMValueRef pointer,
                           LLVMValueRef lanes, LLVMValueRef stored)
{
    static const char *const names[2][2] = {{"llvm.masked.load", "llvm.masked.gather"},
                                            {"llvm.masked.store", "llvm.masked.scatter"}};
    LLVMValueRef arguments[5] = {stored}, *next = &arguments[stored != NULL];
    *next++ = pointer;
    if (LLVM_VERSION_MAJOR < 22) /* later, the alignment is an attribute */
        *next++ = word(e, 1);
    *next++ = lanes;
    *next = stored ? NULL : LLVMConstNull(type);
    return call_intrinsic(e, names[stored != NULL][lane_count(pointer) > 1],
                          TYPES(type, LLVMTypeOf(pointer)), arguments);
}

LLVMValueRef warp_is_full(struct emitter *e)
{
    return LLVMBuildICmp(e->b, LLVMIntEQ, e->mask, word(e, ALL_LANES), "");
}

LLVMValueRef any_active(struct emitter *e, unsigned first_lane, unsigned count)
{
    return is_nonzero(e, LLVMBuildAnd(e->b, e->mask,
                                      word(e, ALL_LANES >> (WARP_SIZE - count) << first_lane), ""));
}

LLVMValueRef workspace_row(struct emitter *e, unsigned index)
{
    return byte_offset(e, e->jit_state,
                       (int64_t)(offsetof(struct jit_state, rows) + (size_t)index * ROW_BYTES_64));
}
