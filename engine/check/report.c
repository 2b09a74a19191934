/* Turns the checker's findings into text and source lines, and passes them to the device. */
#include <stdarg.h>

#include "base/text.h"
#include "engine/check/checker.h"

const char *name_of_mode(unsigned mode)
{
    static const char *const names[] = {
        "load",
        [ACCESS_WRITES] = "store",
        [ACCESS_IS_ATOMIC] = "atomic or volatile load",
        [ACCESS_WRITES | ACCESS_IS_ATOMIC] = "atomic or volatile write",
    };
    return names[mode];
}

static void find_lines(const struct checker *checker, uint32_t first, struct code_place *place)
{
    const struct ptx_unit *units = checker->kernel_checks->module->units;
    const struct ir_position *positions = checker->block->code->ir->positions.items;
    for (uint32_t at = first; at; at = positions[at].caller) {
        VEC_EACH (file, &units[positions[at].unit].files) {
            if (file->number != positions[at].file || !positions[at].line)
                continue;
            /* If the chain of inlined calls is too long, keep the outermost line, which says
             * most. */
            place->line_count = MIN(place->line_count + 1, (unsigned)MAX_SOURCE_LINES);
            place->lines[place->line_count - 1] =
                (struct source_line){file->name, positions[at].line};
        }
    }
    if (place->line_count)
        return;
    const struct ptx_text *ptx = &units[positions[first].unit].source;
    place->lines[place->line_count++] = (struct source_line){
        slice_of(ptx->name), lex_locate(ptx, ptx->text + positions[first].offset).line};
}

struct code_place report_place(const struct checker *checker, const struct step *step,
                               uint64_t block, uint32_t thread)
{
    const uint64_t *size = &checker->block->special[SPECIAL_NCTAID_X];
    struct extent grid = {(uint32_t)size[0], (uint32_t)size[1], (uint32_t)size[2]};
    struct code_place place = {.block = extent_position(grid, block),
                               .thread = extent_position(checker->block->shape, thread)};
    if (step)
        find_lines(checker, step->insn->position, &place);
    return place;
}

bool report_is_repeat(struct checker *checker, const struct step *step, enum finding_kind kind)
{
    const struct checked_step *checked = &checker->checked_steps[step_number(checker, step)];
    if (!checked->repeats || checked->kind != kind)
        return false;
    atomic_fetch_add_explicit(checked->repeats, 1, memory_order_relaxed);
    return true;
}

static void send(struct checker *checker, struct kernel_finding *finding, const struct step *step,
                 uint32_t thread, const struct other_thread *other)
{
    finding->place = report_place(checker, step, checker->grid.block, thread);
    if (other) {
        finding->other_action = other->action;
        finding->other = report_place(checker, other->step, other->block, other->thread);
    }
    struct checked_step *checked = &checker->checked_steps[step_number(checker, step)];
    checked->repeats = checker->launch->report(checker->launch, finding);
    checked->kind = finding->kind;
}

void report_access(struct checker *checker, enum finding_kind kind, struct access_origin access,
                   unsigned size, unsigned mode, const char *remark,
                   const struct other_thread *other)
{
    const struct ir_insn *insn = access.step->insn;
    SCOPED_TEXT action =
        insn->op == OP_FREE
            ? xstrdup("free() of a pointer")
            : text_format("%u-byte %s", size,
                          insn->op == OP_ATOMIC ? "atomic"
                                                : name_of_mode(mode & ~(unsigned)ACCESS_IS_ATOMIC));
    SCOPED_TEXT location = region_describe(checker, access.thread, access.address);
    struct kernel_finding finding = {kind, action, location, remark, .address = access.address};
    send(checker, &finding, access.step, access.thread, other);
}

void report_plain(struct checker *checker, enum finding_kind kind, const struct step *step,
                  uint32_t thread, const struct other_thread *other, const char *format, ...)
{
    char text[256];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    struct kernel_finding finding = {kind, text, "", .remark = ""};
    send(checker, &finding, step, thread, other);
}

static void report_endless_waits(struct checker *checker)
{
    EACH_BIT (index, checker->block->live) {
        char text[MBARRIER_TEXT_BYTES];
        const struct warp *warp = &checker->block->warps[index];
        const struct step *step = describe_mbarrier_wait(warp, text);
        if (step && !report_is_repeat(checker, step, FINDING_DEADLOCK))
            report_plain(checker, FINDING_DEADLOCK, step,
                         thread_of(warp, __builtin_ctz(warp->live)), NULL,
                         "nothing can wake a thread that is %s", text);
    }
}

/* A program may read a fault's error code and carry on, so faults that a check covers are reported
 * as findings too. */
void report_fault(struct thread_block *block)
{
    struct checker *checker = block->subscription;
    const struct thread_fault *fault = &block->fault;
    const struct step *step = NULL;
    VEC_EACH (candidate, &block->code->steps)
        if (candidate->insn == fault->insn)
            step = candidate;
    if (!step)
        return;
    if (fault->kind == FAULT_MISALIGNED_ADDRESS && checker->checks & CHECK_MEMORY)
        report_access(checker, FINDING_MISALIGNED,
                      (struct access_origin){step, fault->thread, fault->address},
                      access_size(step->insn), mode_of(step->insn),
                      ", which is no multiple of its size", NULL);
    if (fault->kind == FAULT_DEADLOCK && checker->checks & CHECK_SYNC)
        report_plain(checker, FINDING_DEADLOCK, step, fault->thread, NULL,
                     "every thread waits for others that will never come");
    if (fault->broken_rule && checker->checks & CHECK_MEMORY)
        report_plain(checker, FINDING_INVALID_USE, step, fault->thread, NULL, "%s",
                     fault->broken_rule);
    if (fault->kind == FAULT_ENDLESS_WAIT && checker->checks & CHECK_SYNC)
        report_endless_waits(checker);
}
