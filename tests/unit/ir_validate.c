/* Tests the IR validator: a sound function passes, and each kind of damage to it is named. */
#include <string.h>

#include "engine/ir/build.h"
#include "tests/unit/suite.h"

static struct ir_kernel kernel;
static struct ir_function *fn;

enum { ADD, LOAD, CALL, JUMP }; /* the instructions of block 0; block 1 returns */

static struct ir_insn *insn(unsigned index)
{
    return &fn->blocks.items[0].insns.items[index];
}

static void build_function(void)
{
    kernel = (struct ir_kernel){0};
    fn = ir_add_function(&kernel, "subject");
    struct ir_builder b = {.fn = fn, .block = ir_add_block(fn)};
    ir_value address = ir_emit_with(&b, OP_ADD, ir_register(fn, CLASS_32), 4);

    struct ir_insn load = ir_make(fn, OP_LOAD, 4, 1);
    load.access = (struct ir_access){.space = SPACE_SHARED, .size = 4};
    load.src[0] = address;
    for (unsigned i = 0; i < load.dst_count; i++)
        load.dst[i] = ir_register(fn, CLASS_32);
    ir_append(&b, load);
    ir_append(&b, ir_make(fn, OP_CALL, 0, 0));

    uint32_t last = ir_add_block(fn);
    ir_jump(&b, last);
    b.block = last;
    ir_append(&b, ir_make(fn, OP_RETURN, 0, 0));
}

static void free_function(void)
{
    ir_kernel_free(&kernel);
}

enum { DAMAGE_COUNT = 18 };

/* Damages the function, and returns the message that the validator should give. */
static const char *damage(int which)
{
    const char *const misfit = "operands do not suit";
    switch (which) {
    case 0: insn(ADD)->src_count = 1; return misfit;
    case 1: insn(ADD)->src[0] = 0; return misfit;
    case 2: insn(ADD)->src[0] = (ir_value)fn->values.count; return misfit;
    case 3: insn(ADD)->dst[0] = ir_register(fn, CLASS_PRED); return misfit;
    case 4: insn(ADD)->wide = true; return misfit;
    case 5: insn(ADD)->dst[0] = insn(ADD)->src[1]; return "constant is written";
    case 6: insn(ADD)->rounding = ROUND_UP; return "does not round";
    case 7: insn(LOAD)->access.space = SPACE_GLOBAL; return "address does not suit";
    case 8: insn(LOAD)->access.size = 8; return "result does not suit";
    case 9: insn(LOAD)->dst_count = 3; return "odd length";
    case 10: insn(CALL)->imm = 1; return "no such function";
    case 11: *insn(CALL) = *insn(JUMP); return "one terminator";
    case 12: fn->blocks.items[0].insns.count--; return "one terminator";
    case 13: fn->blocks.items[0].succ[0] = 0; return "no valid block";
    case 14: fn->blocks.items[0].succ[0] = 2; return "no valid block";
    case 15: ir_add_block(fn); return "empty";
    case 16: insn(LOAD)->dst[1] = insn(LOAD)->src[0]; return "also a source";
    default: fn->result_count = 1; return "results do not suit";
    }
}

START_TEST(damage_is_named)
{
    struct diag diag = {0};
    ck_assert_msg(ir_validate(&kernel, fn, &diag), "%s", diag.text);
    const char *words = damage(_i);
    ck_assert(!ir_validate(&kernel, fn, &diag));
    ck_assert_msg(strstr(diag.text, words) && strstr(diag.text, "subject"), "%s", diag.text);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests = tcase_create("ir_validate");
    tcase_add_checked_fixture(tests, build_function, free_function);
    tcase_add_loop_test(tests, damage_is_named, 0, DAMAGE_COUNT);

    Suite *suite = suite_create("ir_validate");
    suite_add_tcase(suite, tests);
    return suite;
}
