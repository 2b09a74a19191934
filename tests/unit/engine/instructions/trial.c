/* Writes the PTX kernel for a batch of trials: each loads its operands, runs the instruction under
 * test, and stores its results. */
#include "tests/unit/engine/instructions/trial.h"

#include <inttypes.h>

#include "tests/unit/engine/instructions/spelling.h"

/* %eachN and %allN address this thread's and this warp's N-bit item in the first row. */
static const char prologue[] =
    PTX_HEADER ".visible .entry trials(.param .u64 rows)\n"
               "{\n"
               ".shared .align 16 .b8 cells[512];\n"
               ".reg .pred %active;\n"
               ".reg .b16 %short;\n"
               ".reg .b32 %lane, %warp, %thread, %word, %shared;\n"
               ".reg .b64 %rows, %global, %generic, %long;\n"
               ".reg .b64 %each8, %each16, %each32, %each64, %all8, %all16, %all32, %all64;\n"
               ".reg .b128 %wide;\n"
               "ld.param.u64 %rows, [rows];\n"
               "mov.u32 %lane, %tid.x;\n"
               "mov.u32 %warp, %ctaid.x;\n"
               "mad.lo.u32 %thread, %warp, 32, %lane;\n"
               "mov.u32 %shared, cells;\n"
               "mad.lo.u32 %shared, %lane, 16, %shared;\n"
               "mad.wide.u32 %global, %thread, 16, %rows;\n";

static void write_input_register(struct text *ptx, unsigned input)
{
    text_add(ptx, "%%in%u", input);
}

static void write_immediate(struct text *ptx, const struct type *type, uint64_t value)
{
    if (type->kind == KIND_FLOAT)
        text_add(ptx, "0%c%0*" PRIX64, type->bits == 32 ? 'f' : 'd', type->bits / 4, value);
    else if (is_signed(type))
        text_add(ptx, "%" PRId64, (int64_t)extend(value, type->bits, true));
    else
        text_add(ptx, "%#" PRIx64, value);
}

static void write_result_register(struct text *ptx, const struct trial *trial, unsigned result)
{
    if (trial->overwritten >= 0)
        write_input_register(ptx, trial->overwritten);
    else
        text_add(ptx, "%%out%u", result);
}

void trial_write_instructions(struct text *ptx, const struct trial *trial)
{
    const struct spelling *spelling = trial->spelling;
    const char *guard = trial->masking == MASK_GUARD ? "@%active " : "";
    unsigned input = 0, result = 0;

    text_add(ptx, "%s", guard);
    for (const char *cursor = spelling->text; *cursor;) {
        char c = *cursor++;
        if (!strchr("$=#", c)) {
            text_add(ptx, "%c%s", c, c == ';' ? guard : "");
            continue;
        }
        const struct type *type = spelling_read_type(spelling, &cursor);
        if (c == '$' && trial->sources[input] == SOURCE_IMMEDIATE)
            write_immediate(ptx, type, trial->immediates[input++]);
        else if (c == '$')
            write_input_register(ptx, input++);
        else if (c == '=')
            write_result_register(ptx, trial, result++);
        else
            text_add(ptx, "%s", type->name);
    }
    text_add(ptx, ";");
}

static void declare(struct text *ptx, const char *name, unsigned index, const struct type *type)
{
    if (type->kind == KIND_PREDICATE)
        text_add(ptx, ".reg .pred %%%s%u;\n", name, index);
    else
        text_add(ptx, ".reg .b%u %%%s%u;\n", type->register_bits, name, index);
}

static void load(struct text *ptx, const char *name, unsigned index, const struct type *type,
                 const char *base, size_t offset)
{
    unsigned bits = type->register_bits;
    if (type->kind == KIND_PREDICATE)
        text_add(ptx, "ld.global.b32 %%word, [%%%s32+%zu];\nsetp.ne.b32 %%%s%u, %%word, 0;\n", base,
                 offset, name, index);
    else
        text_add(ptx, "ld.global.b%u %%%s%u, [%%%s%u+%zu];\n", bits, name, index, base, bits,
                 offset);
}

static void store_result(struct text *ptx, const struct trial *trial, unsigned result)
{
    const struct type *type = trial->spelling->results[result];
    unsigned bits = type->register_bits;
    struct text name = {0};
    write_result_register(&name, trial, result);
    if (type->kind == KIND_PREDICATE)
        text_add(ptx, "selp.b32 %%word, 1, 0, %s;\n", name.chars);
    text_add(ptx, "st.global.b%u [%%each%u+%zu], %s;\n", bits, bits, result_offset(trial, result),
             type->kind == KIND_PREDICATE ? "%word" : name.chars);
    text_free(&name);
}

static void write_trial(struct text *ptx, const struct trial *trial)
{
    const struct spelling *spelling = trial->spelling;
    text_add(ptx, "{\n");
    for (unsigned i = 0; i < spelling->input_count; i++) {
        declare(ptx, "in", i, spelling->inputs[i]);
        if (trial->sources[i] != SOURCE_IMMEDIATE)
            load(ptx, "in", i, spelling->inputs[i],
                 trial->sources[i] == SOURCE_UNIFORM ? "all" : "each", input_offset(trial, i));
    }
    for (unsigned i = 0; i < spelling->result_count; i++) {
        declare(ptx, "out", i, spelling->results[i]);
        if (trial->masking != MASK_NONE)
            load(ptx, "out", i, spelling->results[i], "each", result_offset(trial, i));
    }

    if (trial->masking == MASK_BRANCH)
        text_add(ptx, "@!%%active bra skip%u;\n", trial->first_row);
    trial_write_instructions(ptx, trial);
    if (trial->masking == MASK_BRANCH)
        text_add(ptx, "\nskip%u:", trial->first_row);
    text_add(ptx, "\n");

    for (unsigned i = 0; i < spelling->result_count; i++)
        store_result(ptx, trial, i);
    text_add(ptx, "}\n");
}

void trials_write_kernel(struct text *ptx, const struct trial *trials, size_t count)
{
    text_add(ptx, "%s", prologue);
    for (unsigned bits = 8; bits <= 64; bits *= 2) {
        text_add(ptx, "mad.wide.u32 %%each%u, %%thread, %u, %%rows;\n", bits, bits / 8);
        text_add(ptx, "mad.wide.u32 %%all%u, %%warp, %u, %%rows;\n", bits, bits / 8);
    }
    text_add(ptx,
             "add.u64 %%global, %%global, %d;\n"
             "cvta.global.u64 %%generic, %%global;\n"
             "ld.global.b32 %%word, [%%each32+%d];\n"
             "setp.ne.b32 %%active, %%word, 0;\n",
             ROW_CELLS * ROW_BYTES, ROW_ACTIVE * ROW_BYTES);
    for (size_t i = 0; i < count; i++)
        write_trial(ptx, &trials[i]);
    text_add(ptx, "ret;\n}\n");
}
