/* The interpreter's register allocator, a linear scan. PTX uses thousands of registers for a few
 * dozen live values, and the interpreter's speed depends on a warp's rows fitting the first-level
 * cache. */
#include "engine/interp/code.h"
#include "engine/ir/analysis.h"

/* Instruction i reads at time 2i + 1 and writes at 2i + 2. */
struct lifetime {
    uint32_t start, end;
    bool used;
};

static void cover(struct lifetime *lifetime, uint32_t time)
{
    lifetime->start = lifetime->used ? MIN(lifetime->start, time) : time;
    lifetime->end = MAX(lifetime->end, time);
    lifetime->used = true;
}

static uint32_t measure_lifetimes(const struct ir_function *fn, struct lifetime *lifetimes)
{
    struct ir_lists live_in = ir_live_in(fn);
    uint32_t time = 1;
    VEC_EACH (param, &fn->params)
        cover(&lifetimes[*param], 0);
    for (uint32_t index = 0; index < fn->blocks.count; index++) {
        const struct ir_block *block = &fn->blocks.items[index];
        EACH_MEMBER (value, &live_in, index)
            cover(&lifetimes[*value], time);
        VEC_EACH (insn, &block->insns) {
            /* Only a pure operation can write its result over one of its own sources. */
            for (unsigned i = 0; i < insn->src_count; i++)
                cover(&lifetimes[insn->src[i]], time + !ir_has(insn, OP_PURE));
            for (unsigned i = 0; i < insn->dst_count; i++)
                cover(&lifetimes[insn->dst[i]], time + 1);
            time += 2;
        }
        for (unsigned i = 0; i < ir_succ_count(block); i++)
            EACH_MEMBER (value, &live_in, block->succ[i])
                cover(&lifetimes[*value], time - 1);
    }
    ir_lists_free(&live_in);
    return time;
}

void allocate_rows(struct procedure *procedure, bool is_called)
{
    const struct ir_function *fn = procedure->fn;
    struct lifetime *lifetimes = xcalloc(fn->values.count, sizeof *lifetimes);
    uint32_t duration = measure_lifetimes(fn, lifetimes);

    /* Sort the events by time. At each time, live ranges start before others end. */
    ir_pairs events = {0};
    for (ir_value value = 1; value < fn->values.count; value++) {
        if (lifetimes[value].used && procedure->rows[value] == NO_ROW) {
            VEC_PUSH(&events, (struct ir_pair){2 * lifetimes[value].start, value});
            VEC_PUSH(&events, (struct ir_pair){2 * lifetimes[value].end + 1, value});
        }
    }
    size_t count = events.count;
    struct ir_lists in_order = ir_group(&events, 2 * (size_t)duration);

    VEC(row_ref) spare[2] = {0};
    procedure->bytes[BANK_32] = is_called ? ROW_BYTES_32 : 0;
    for (size_t i = 0; i < count; i++) {
        row_ref *row = &procedure->rows[in_order.items[i]];
        enum bank bank = ir_class_of(fn, in_order.items[i]) == CLASS_64 ? BANK_64 : BANK_32;
        if (*row != NO_ROW) {
            VEC_PUSH(&spare[bank], *row);
        } else if (spare[bank].count) {
            *row = VEC_POP(&spare[bank]);
        } else {
            *row = procedure->bytes[bank] + bank;
            procedure->bytes[bank] += bank == BANK_64 ? ROW_BYTES_64 : ROW_BYTES_32;
        }
    }
    VEC_FREE(&spare[BANK_32]);
    VEC_FREE(&spare[BANK_64]);
    ir_lists_free(&in_order);
    free(lifetimes);
}
