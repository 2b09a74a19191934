/* The interpreter's register allocator, a linear scan. PTX uses thousands of registers for a few
 * dozen live values, and the interpreter's speed depends on a warp's rows fitting the first-level
 * cache. */
#include "engine/interp/code.h"
#include "engine/ir/analysis.h"

/* Instruction i reads at time 2i + 1 and writes at 2i + 2. */
struct live_range {
    uint32_t start, end;
    bool used;
};

static void cover(struct live_range *live_range, uint32_t time)
{
    live_range->start = live_range->used ? MIN(live_range->start, time) : time;
    live_range->end = MAX(live_range->end, time);
    live_range->used = true;
}

static uint32_t find_live_ranges(const struct ir_function *fn, struct live_range *ranges)
{
    struct ir_lists live_in = ir_live_in(fn);
    uint32_t time = 1;
    VEC_EACH (param, &fn->params)
        cover(&ranges[*param], 0);
    for (uint32_t index = 0; index < fn->blocks.count; index++) {
        const struct ir_block *block = &fn->blocks.items[index];
        EACH_MEMBER (value, &live_in, index)
            cover(&ranges[*value], time);
        VEC_EACH (insn, &block->insns) {
            /* Only a pure operation can write its result over one of its own sources. */
            for (unsigned i = 0; i < insn->src_count; i++)
                cover(&ranges[insn->src[i]], time + !ir_has(insn, OP_PURE));
            for (unsigned i = 0; i < insn->dst_count; i++)
                cover(&ranges[insn->dst[i]], time + 1);
            time += 2;
        }
        for (unsigned i = 0; i < ir_succ_count(block); i++)
            EACH_MEMBER (value, &live_in, block->succ[i])
                cover(&ranges[*value], time - 1);
    }
    ir_lists_free(&live_in);
    return time;
}

void allocate_rows(struct procedure *procedure, bool is_called)
{
    const struct ir_function *fn = procedure->fn;
    struct live_range *ranges = xcalloc(fn->values.count, sizeof *ranges);
    uint32_t duration = find_live_ranges(fn, ranges);

    /* Sort the events by time. At each time, live ranges start before others end. */
    ir_pairs events = {0};
    for (ir_value value = 1; value < fn->values.count; value++) {
        if (ranges[value].used && procedure->rows[value] == NO_ROW) {
            VEC_PUSH(&events, (struct ir_pair){2 * ranges[value].start, value});
            VEC_PUSH(&events, (struct ir_pair){2 * ranges[value].end + 1, value});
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
    free(ranges);
}
