/* Finds the thread and instruction at which a kernel faulted, and formats the message for the
 * user. */
#include <inttypes.h>

#include "engine/interp/handlers.h"
#include "engine/interp/replay.h"
#include "engine/run/kernel.h"

/* Compiled code does not track which thread and instruction it is at, so the block is replayed on
 * the interpreter. What the first run wrote can change the second, but seldom does. */
static bool replay(struct thread_block *block)
{
    return block_replay(block) &&
           (block->guard->tripped || block->fault.kind == FAULT_MISALIGNED_ADDRESS);
}

void locate_fault(struct thread_block *block)
{
    const struct fault_guard *guard = block->guard;
    if (block->in_compiled_code && (guard->tripped || !block->fault.insn)) {
        struct thread_fault approximate = {
            .kind = guard->tripped ? FAULT_ILLEGAL_ADDRESS : FAULT_MISALIGNED_ADDRESS,
            .thread = native_running_warp(block) * WARP_SIZE,
            .address = guard->tripped ? guard->address & ~FORBIDDEN_BITS : 0,
        };
        if (!replay(block)) {
            block->fault = approximate;
            return;
        }
    }
    if (guard->tripped)
        block_explain_signal(block);
}

static void describe_access(FILE *out, const struct thread_block *block)
{
    const struct thread_fault *where = &block->fault;
    const struct ir_insn *insn = where->insn;
    if (ir_has(insn, OP_MEMORY))
        fprintf(out, "%u-byte %s", insn->access.size * ir_element_count(insn),
                insn->op == OP_LOAD    ? "load from"
                : insn->op == OP_STORE ? "store to"
                                       : "atomic on");
    else
        fputs(insn->op == OP_PRINTF                             ? "printf reads"
              : insn->op == OP_TEXTURE                          ? "texture fetch from"
              : insn->op == OP_TENSOR_COPY                      ? "tensor copy at"
              : insn->op >= OP_WGMMA && insn->op <= OP_TMEM_MMA ? "the tensor cores read"
              : insn->op == OP_ASSERT                           ? "assert reads"
                                                                : "access to",
              out);

    uint64_t shared = where->address - block->special[SPECIAL_SHARED_WINDOW];
    uint64_t local = where->address - block->special[SPECIAL_LOCAL_WINDOW];
    fprintf(out, " %s %saddress 0x%" PRIx64,
            where->kind == FAULT_MISALIGNED_ADDRESS ? "misaligned" : "illegal",
            shared < SHARED_WINDOW_BYTES ? "shared "
            : local < LOCAL_WINDOW_BYTES ? "local "
                                         : "",
            shared < SHARED_WINDOW_BYTES ? shared
            : local < LOCAL_WINDOW_BYTES ? local
                                         : where->address);
}

static void describe_cause(FILE *out, const struct thread_block *block)
{
    static const char *const causes[] = {
        [FAULT_TRAP] = "trap",
        [FAULT_ASSERT] = "assertion failed",
        [FAULT_STACK_OVERFLOW] = "stack overflow (raise cudaLimitStackSize)",
        [FAULT_ILLEGAL_INSTRUCTION] = "operand out of range",
        [FAULT_OUTSIDE_SURFACE] = "access outside a surface",
        [FAULT_DEADLOCK] = "deadlock: every thread waits at a barrier or for other lanes",
        [FAULT_ENDLESS_WAIT] = "deadlock: every thread waits for memory that nothing can change",
        [FAULT_TIMEOUT] = "still running at the end of --kernel-timeout",
    };
    enum fault_kind kind = block->fault.kind;
    if (block->fault.insn && block->fault.broken_rule)
        fputs(block->fault.broken_rule, out);
    else if (!block->fault.insn && kind == FAULT_ILLEGAL_ADDRESS)
        fprintf(out, "access to illegal address 0x%" PRIx64, block->fault.address);
    else if (!block->fault.insn)
        fputs("access to a misaligned address", out);
    else if (kind == FAULT_ILLEGAL_ADDRESS || kind == FAULT_MISALIGNED_ADDRESS ||
             kind == FAULT_WRONG_SPACE)
        describe_access(out, block);
    else if (kind == FAULT_INVALID_CALL)
        fprintf(out, "call to 0x%" PRIx64 ", which is no device function", block->fault.address);
    else if (kind == FAULT_INVALID_TEXTURE)
        fprintf(out, "use of 0x%" PRIx64 ", which is no live texture or surface of this device",
                block->fault.address);
    else
        fputs(causes[kind], out);
}

static void describe_position(FILE *out, const struct ptx_module *module,
                              struct ir_position position)
{
    const struct ptx_unit *unit = &module->units[position.unit];
    VEC_EACH (file, &unit->files)
        if (file->number == position.file && position.line)
            fprintf(out, "%.*s:%u, ", SLICE_ARG(file->name), position.line);
    fprintf(out, "%s:%u", unit->source.name,
            lex_locate(&unit->source, unit->source.text + position.offset).line);
}

/* A group of threads that are at the same instruction. */
struct thread_group {
    const struct step *step;
    char doing[MBARRIER_TEXT_BYTES];
    unsigned count;
};

typedef VEC(struct thread_group) thread_group_list;

static void add_to_group(thread_group_list *groups, const struct warp *warp,
                         const struct step *step, enum path_state state, uint32_t lanes)
{
    struct thread_group group = {.step = step};
    snprintf(group.doing, sizeof group.doing, "%s",
             state == PATH_AT_BARRIER      ? "at a barrier"
             : state == PATH_AT_COLLECTIVE ? "waiting for other lanes"
                                           : "running");
    if (state < PATH_AT_COLLECTIVE)
        group.step = describe_mbarrier_wait(warp, group.doing) ?: step;
    struct thread_group *found = NULL;
    VEC_EACH (thread_group, groups)
        if (thread_group->step == group.step && strcmp(thread_group->doing, group.doing) == 0)
            found = thread_group;
    found = found ? found : VEC_PUSH(groups, group);
    found->count += (unsigned)__builtin_popcount(lanes);
}

/* Borrows the source line of an earlier step, because the jump that closes a loop often has no line
 * of its own. */
static struct ir_position position_near(const struct kernel *kernel, const struct step *step)
{
    const struct ir_position *positions = kernel->ir.positions.items;
    struct ir_position position = positions[step->insn->position];
    while (!position.line && step > kernel->code->steps.items) {
        step--;
        position.file = positions[step->insn->position].file;
        position.line = positions[step->insn->position].line;
    }
    return position;
}

static void describe_threads(FILE *out, const struct kernel *kernel,
                             const struct thread_block *block)
{
    thread_group_list groups = {0};
    unsigned exited = block->thread_count, unstarted = 0;
    EACH_BIT (index, block->live & ~block->started)
        unstarted += MIN(block->thread_count - index * WARP_SIZE, (unsigned)WARP_SIZE);
    EACH_BIT (index, block->live & block->started) {
        const struct warp *warp = &block->warps[index];
        exited -= (unsigned)__builtin_popcount(warp->live);
        if (warp->resume)
            add_to_group(&groups, warp, warp->resume - 1, PATH_AT_BARRIER, warp->active);
        for (const struct warp_path *path = warp->parked; path < warp->parked + warp->parked_count;
             path++)
            add_to_group(&groups, warp, warp->steps + path->step, path->state, path->lanes);
    }
    fputs("; that block's threads:", out);
    VEC_EACH (thread_group, &groups) {
        fprintf(out, " %u %s (", thread_group->count, thread_group->doing);
        describe_position(out, &kernel->program->module, position_near(kernel, thread_group->step));
        fputs("),", out);
    }
    if (unstarted)
        fprintf(out, " %u not started,", unstarted);
    fprintf(out, " %u exited", exited - unstarted);
    VEC_FREE(&groups);
}

static void explain(const struct kernel *kernel, const struct thread_block *block,
                    struct fault *fault)
{
    const struct ir_insn *insn = block->fault.insn;
    uint64_t shared = fault->address - block->special[SPECIAL_SHARED_WINDOW];
    if (fault->kind == FAULT_WRONG_SPACE)
        snprintf(
            fault->explanation, sizeof fault->explanation,
            "that address is in the wrong state space: %s",
            insn->op == OP_TENSOR_COPY
                ? "a tensor must be in global memory, and its map there, in constant memory or "
                  "in a __grid_constant__ parameter"
            : insn->access.must_be_global ? "the instruction works only on global memory"
            : insn->op == OP_MBARRIER     ? "an mbarrier must be in shared memory"
            : insn->op == OP_ATOMIC       ? "an atomic cannot work on a thread's local memory"
                                    : "an asynchronous copy cannot use a thread's local memory");
    else if (fault->kind == FAULT_ILLEGAL_ADDRESS && shared < SHARED_WINDOW_BYTES)
        snprintf(fault->explanation, sizeof fault->explanation,
                 "that is beyond the block's shared memory: the kernel declares %" PRIu32
                 " bytes, and the launch asked for %" PRIu64 " dynamic ones",
                 kernel->info.shared_bytes, block->special[SPECIAL_DYNAMIC_SHARED_SIZE]);
}

void describe_fault(const struct kernel *kernel, const struct thread_block *block,
                    struct fault *fault)
{
    const struct thread_fault *where = &block->fault;
    const uint64_t *index = &block->special[SPECIAL_CTAID_X];
    *fault = (struct fault){
        .kind = where->kind,
        .block = {(uint32_t)index[0], (uint32_t)index[1], (uint32_t)index[2]},
        .thread = extent_position(block->shape, where->thread),
        .address = where->address,
    };
    explain(kernel, block, fault);
    FILE *out = fmemopen(fault->description, sizeof fault->description - 1, "w");
    if (!out)
        return;
    describe_cause(out, block);
    fprintf(out, "; block (%u,%u,%u), thread (%u,%u,%u), ", fault->block.x, fault->block.y,
            fault->block.z, fault->thread.x, fault->thread.y, fault->thread.z);
    if (where->insn)
        describe_position(out, &kernel->program->module,
                          kernel->ir.positions.items[where->insn->position]);
    else
        fputs("or one near it: --engine interp tells exactly", out);
    if (where->kind == FAULT_DEADLOCK || where->kind == FAULT_ENDLESS_WAIT ||
        where->kind == FAULT_TIMEOUT)
        describe_threads(out, kernel, block);
    fclose(out);
}
