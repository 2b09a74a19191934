/* Lowers alloca, stacksave and stackrestore. Each thread has an area of local memory for them,
 * apart from its frames. The area's first word counts the bytes that have been allocated. */
#include "engine/ptx/lower/address.h"

enum { DEFAULT_ALIGNMENT = 8, MAX_ALIGNMENT = 1 << 23 };

static struct ptx_address counter_of_thread(struct ir_builder *b)
{
    ir_value warp = ir_special(b, SPECIAL_WARP), size = ir_special(b, SPECIAL_ALLOCA_SIZE);
    ir_value thread = EMIT(b, OP_MAD, warp, ir_word(b, WARP_SIZE), ir_special(b, SPECIAL_LANE));
    return (struct ptx_address){SPACE_LOCAL,
                                EMIT(b, OP_MAD, thread, size, ir_special(b, SPECIAL_ALLOCA_START)),
                                .offset = 0};
}

static ir_value load_taken(struct ir_builder *b)
{
    return ir_append(b, make_access(b, OP_LOAD, counter_of_thread(b), (struct ir_access){.size = 4},
                                    1, 0))
        ->dst[0];
}

static void store_taken(struct ir_builder *b, ir_value taken)
{
    struct ir_insn store =
        make_access(b, OP_STORE, counter_of_thread(b), (struct ir_access){.size = 4}, 0, 1);
    store.src[1] = taken;
    ir_append(b, store);
}

/* Makes the function free what it has allocated when it returns. */
static void use_area(struct ptx_function *f)
{
    f->linker->kernel->uses_alloca = true;
    if (!f->uses_alloca)
        store_taken(&f->epilogue, load_taken(&f->prologue));
    f->uses_alloca = true;
}

static void lower_alloca(struct statement *s)
{
    struct ir_builder *b = s->b;
    uint32_t alignment =
        s->operand_count == 3 ? require_constant(s, 2, MAX_ALIGNMENT + 1) : DEFAULT_ALIGNMENT;
    if (__builtin_popcount(alignment) != 1)
        reject(s, &s->operands[2], "an alignment must be a power of two");
    use_area(s->f);

    ir_value size = EMIT(b, OP_LOW,
                         ir_emit_with(b, OP_MIN_U, resize(b, source(s, 1, s->type), true, false),
                                      LOCAL_WINDOW_BYTES));
    ir_value bottom = ir_emit_with(b, OP_ADD, counter_of_thread(b).base, FRAME_ALIGNMENT);
    ir_value top = EMIT(b, OP_ADD, bottom, load_taken(b));
    ir_value start =
        ir_emit_with(b, OP_AND, ir_emit_with(b, OP_ADD, top, alignment - 1), -alignment);
    ir_value taken = EMIT(b, OP_SUB, EMIT(b, OP_ADD, start, size), bottom);

    uint32_t overflows = ir_add_block(b->fn), fits = ir_add_block(b->fn);
    ir_value needed = ir_emit_with(b, OP_ADD, taken, FRAME_ALIGNMENT);
    ir_branch(b, EMIT(b, OP_LE_U, needed, ir_special(b, SPECIAL_ALLOCA_SIZE)), fits, overflows);
    b->block = overflows;
    ir_fault(b, FAULT_STACK_OVERFLOW);
    b->block = fits;
    store_taken(b, taken);
    result(s, resize(b, start, s->type == TYPE_U64, false), s->type);
}

static void lower_stacksave(struct statement *s)
{
    use_area(s->f);
    result(s, resize(s->b, load_taken(s->b), s->type == TYPE_U64, false), s->type);
}

static void lower_stackrestore(struct statement *s)
{
    use_area(s->f);
    store_taken(s->b, resize(s->b, source(s, 0, s->type), false, false));
}

/* clang-format off */
const struct mnemonic stack_mnemonics[] = {
    {"alloca",       lower_alloca,       T(U32) | T(U64), .operands = 2, .optional_operands = 1},
    {"stacksave",    lower_stacksave,    T(U32) | T(U64), .operands = 1},
    {"stackrestore", lower_stackrestore, T(U32) | T(U64), .operands = 1},
    {0},
};
/* clang-format on */
