/* The pass pipeline: inlines, optimises and validates a lowered kernel's functions, and works out
 * how much stack they need. */
#include "base/run/options.h"
#include "engine/ir/passes.h"

/* Sizes in instructions. They are generous, because a function that is called is interpreted. */
enum { ALWAYS_INLINED = 24, INLINING_BUDGET = 60000 };

struct callee {
    enum { UNSEEN, OPEN, DONE } state;
    bool recursive, needed;
    size_t size;
    uint32_t stack_bytes;
    size_t next_block, next_insn; /* how far the search for calls has come */
};

struct preparation {
    struct ir_kernel *kernel;
    struct callee *callees;
    VEC(uint32_t) bottom_up;
    size_t inlined; /* instructions copied so far */
};

static const struct ir_insn *next_call(const struct ir_function *fn, struct callee *cursor)
{
    for (; cursor->next_block < fn->blocks.count; cursor->next_block++, cursor->next_insn = 0) {
        const struct ir_block *block = &fn->blocks.items[cursor->next_block];
        while (cursor->next_insn < block->insns.count)
            if (block->insns.items[cursor->next_insn++].op == OP_CALL)
                return &block->insns.items[cursor->next_insn - 1];
    }
    return NULL;
}

/* Lists callees before their callers, and marks one function of every cycle as recursive. */
static void sort_functions(struct preparation *p, uint32_t root)
{
    VEC(uint32_t) path = {0};
    if (p->callees[root].state == UNSEEN)
        VEC_PUSH(&path, root);
    while (path.count) {
        uint32_t index = VEC_LAST(&path);
        p->callees[index].state = OPEN;
        const struct ir_insn *call =
            next_call(p->kernel->functions.items[index], &p->callees[index]);
        if (!call) {
            p->callees[index].state = DONE;
            VEC_PUSH(&p->bottom_up, VEC_POP(&path));
        } else if (p->callees[call->imm].state == OPEN) {
            p->callees[call->imm].recursive = true;
        } else if (p->callees[call->imm].state == UNSEEN) {
            VEC_PUSH(&path, (uint32_t)call->imm);
        }
    }
    VEC_FREE(&path);
}

static bool worth_inlining(void *context, uint32_t index)
{
    struct preparation *p = context;
    const struct callee *callee = &p->callees[index];
    if (callee->recursive ||
        (callee->size > ALWAYS_INLINED && p->inlined + callee->size > INLINING_BUDGET))
        return false;
    p->inlined += callee->size;
    return true;
}

struct pass {
    const char *name;
    void (*run)(struct ir_function *fn);
    enum optional_pass skipped_by; /* 0 for a pass that the executors depend on */
};

/* These run after a function's callees have been inlined. */
static const struct pass optimising[] = {
    {"tidy_blocks", ir_tidy_blocks, 0},
    {"order_blocks", ir_order_blocks, 0},
    {"split_registers", ir_split_registers, 0},
    {"fuse_products", ir_fuse_products, 0},
    {"simplify", ir_simplify, PASS_SIMPLIFY},
    {"remove_dead_code", ir_remove_dead_code, PASS_DEAD_CODE},
    /* The second round sees the branches that the first one folded. */
    {"tidy_blocks", ir_tidy_blocks, 0},
    {"order_blocks", ir_order_blocks, 0},
    {"split_registers", ir_split_registers, 0},
    {"remove_flushes", ir_remove_flushes, PASS_SIMPLIFY},
    {"simplify", ir_simplify, PASS_SIMPLIFY},
    {"remove_dead_code", ir_remove_dead_code, PASS_DEAD_CODE},
    {0},
};

/* These run last, on the functions that are still called. */
static const struct pass finishing[] = {
    {"tidy_blocks", ir_tidy_blocks, 0},
    {"order_blocks", ir_order_blocks, 0},
    {"canonicalise_nans", ir_canonicalise_nans, 0},
    {"copy_inductions", ir_copy_inductions, PASS_SIMPLIFY},
    {"split_registers", ir_split_registers, 0},
    {"remove_dead_code", ir_remove_dead_code, PASS_DEAD_CODE},
    {0},
};

static bool is_valid_after(const char *pass, const struct ir_kernel *kernel,
                           const struct ir_function *fn, struct diag *diag)
{
    struct diag fault;
    return !options()->validate_ir || ir_validate(kernel, fn, &fault) ||
           diag_fail(diag, "after the pass %s: %s", pass, fault.text);
}

static bool run_each(const struct pass *passes, const struct ir_kernel *kernel,
                     struct ir_function *fn, struct diag *diag)
{
    for (const struct pass *pass = passes; pass->run; pass++) {
        if (options()->skip_passes & pass->skipped_by)
            continue;
        pass->run(fn);
        if (!is_valid_after(pass->name, kernel, fn, diag))
            return false;
    }
    return true;
}

static void measure(struct preparation *p, const struct ir_function *fn, struct callee *callee)
{
    uint32_t deepest = 0;
    EACH_INSN (insn, fn) {
        callee->size++;
        if (insn->op == OP_CALL)
            deepest = MAX(deepest, p->kernel->frame_alignment + p->callees[insn->imm].stack_bytes);
    }
    callee->stack_bytes = MIN(fn->frame_bytes + deepest, (uint32_t)LOCAL_WINDOW_BYTES);
}

/* Finds the functions that are still called, and whether their stack has a bound. */
static void find_needed(struct preparation *p)
{
    struct ir_kernel *kernel = p->kernel;
    for (bool changed = true; changed;) {
        changed = false;
        for (size_t i = p->bottom_up.count; i-- > 0;) {
            uint32_t index = p->bottom_up.items[i];
            const struct ir_function *fn = kernel->functions.items[index];
            p->callees[index].needed |= index == 0 || fn->pointer;
            if (!p->callees[index].needed)
                continue;
            kernel->stack_bytes = MAX(kernel->stack_bytes, p->callees[index].stack_bytes);
            kernel->stack_unbounded |= p->callees[index].recursive || fn->pointer;
            EACH_INSN (insn, fn) {
                if (insn->op == OP_CALL && !p->callees[insn->imm].needed)
                    changed = p->callees[insn->imm].needed = true;
            }
        }
    }
}

static bool run_passes(struct preparation *p, struct diag *diag)
{
    struct ir_kernel *kernel = p->kernel;
    for (uint32_t index = 0; index < kernel->functions.count; index++) {
        if (!ir_validate(kernel, kernel->functions.items[index], diag))
            return false;
        if (!(options()->skip_passes & PASS_INLINE))
            ir_devirtualise(kernel, kernel->functions.items[index]);
    }
    for (uint32_t index = 0; index < kernel->functions.count; index++)
        sort_functions(p, index);
    VEC_EACH (index, &p->bottom_up) {
        struct ir_function *fn = kernel->functions.items[*index];
        if (!(options()->skip_passes & PASS_INLINE))
            ir_inline_calls(kernel, fn, worth_inlining, p);
        if (!is_valid_after("inline_calls", kernel, fn, diag) ||
            !run_each(optimising, kernel, fn, diag))
            return false;
        measure(p, fn, &p->callees[*index]);
    }
    find_needed(p);
    for (uint32_t index = 0; index < kernel->functions.count; index++) {
        struct ir_function *fn = kernel->functions.items[index];
        if (!p->callees[index].needed)
            ir_function_clear(fn);
        else if (!run_each(finishing, kernel, fn, diag))
            return false;
        if (!ir_validate(kernel, fn, diag))
            return false;
    }
    return true;
}

bool ir_prepare(struct ir_kernel *kernel, struct diag *diag)
{
    struct preparation p = {
        .kernel = kernel,
        .callees = xcalloc(kernel->functions.count, sizeof *p.callees),
    };
    bool ok = run_passes(&p, diag);
    VEC_FREE(&p.bottom_up);
    free(p.callees);
    return ok;
}
