/* Replays a block with copy-on-write: each 64-byte line of global memory that the block writes is
 * copied first. Output is suppressed, and heap allocations are undone. */
#include "engine/interp/replay.h"

#include "base/names.h"
#include "engine/interp/handlers.h"

/* Writes to more lines than MAX_LINES are dropped, so that a replay's memory has a bound. */
enum { LINE_BYTES = 64, MAX_LINES = 1 << 20 };

struct line {
    _Alignas(16) char bytes[LINE_BYTES]; /* aligned for vector accesses */
    char *original;
};

struct replay {
    struct names lines; /* from the bytes of a line's address to its struct line */
    struct arena arena;
    struct line dropped;
    VEC(void *) allocations; /* from the device's heap, and not yet freed */
};

static bool is_the_blocks_own(const struct thread_block *block, const char *bytes)
{
    return (uintptr_t)bytes - block->special[SPECIAL_SHARED_WINDOW] < SHARED_WINDOW_BYTES ||
           (uintptr_t)bytes - block->special[SPECIAL_LOCAL_WINDOW] < LOCAL_WINDOW_BYTES;
}

static struct slice key_of(char *const *original)
{
    return (struct slice){(const char *)original, sizeof *original};
}

static struct line *copy_line(struct replay *replay, char *original)
{
    struct line *line = &replay->dropped;
    if (replay->lines.count < MAX_LINES) {
        line = ARENA_NEW(&replay->arena, struct line, 1);
        line->original = original;
        names_set(&replay->lines, key_of(&line->original), line);
    }
    memcpy(line->bytes, original, LINE_BYTES);
    return line;
}

char *replay_redirect(const struct thread_block *block, char *bytes, bool writes)
{
    if (is_the_blocks_own(block, bytes))
        return bytes;
    size_t offset = (uintptr_t)bytes % LINE_BYTES;
    char *original = (char *)((uintptr_t)bytes - offset);
    struct line *line = names_get(&block->replay->lines, key_of(&original));
    if (!line && writes) {
        /* Fault if the memory is read-only, by a write that changes nothing even if another thread
         * writes there meanwhile. */
        __atomic_fetch_or((volatile char *)bytes, 0, __ATOMIC_RELAXED);
        line = copy_line(block->replay, original);
    }
    return line ? line->bytes + offset : bytes;
}

static const struct step *replay_access(struct warp *warp, const struct step *step)
{
    (step->insn->op == OP_ATOMIC ? run_atomic : run_whole_access)(warp, step);
    if (ir_polls(step->insn))
        note_polled_value(warp, step);
    return step + 1;
}

static const struct step *replay_copy(struct warp *warp, const struct step *step)
{
    char *const *targets = operand_row(warp, step, 0), *const *sources = operand_row(warp, step, 1);
    const uint32_t *sizes = operand_row(warp, step, 2), *source_sizes = operand_row(warp, step, 3);
    size_t alignment = (size_t)step->insn->imm;
    EACH_BIT (lane, warp->active) {
        uint32_t copied = MIN(source_sizes[lane], sizes[lane]);
        char *to = translate_lane_pointer(warp, step, lane, targets[lane], alignment);
        char *from =
            copied ? translate_lane_pointer(warp, step, lane, sources[lane], alignment) : to;
        for (uint32_t i = 0; i < sizes[lane]; i++)
            *replay_redirect(warp->block, to + i, true) =
                (char)(i < copied ? *replay_redirect(warp->block, from + i, false) : 0);
    }
    return step + 1;
}

static const struct step *replay_malloc(struct warp *warp, const struct step *step)
{
    run_malloc(warp, step);
    void *const *results = operand_row(warp, step, 0);
    EACH_BIT (lane, warp->active)
        if (results[lane])
            VEC_PUSH(&warp->block->replay->allocations, results[lane]);
    return step + 1;
}

/* Only what the replay itself allocated is freed. */
static const struct step *replay_free(struct warp *warp, const struct step *step)
{
    const struct program_callbacks *callbacks = warp->block->callbacks;
    struct replay *replay = warp->block->replay;
    void *const *pointers = operand_row(warp, step, 0);
    EACH_BIT (lane, warp->active) {
        for (size_t i = replay->allocations.count; i-- > 0;) {
            if (replay->allocations.items[i] == pointers[lane]) {
                callbacks->heap_free(callbacks->context, pointers[lane]);
                replay->allocations.items[i] = VEC_LAST(&replay->allocations);
                replay->allocations.count--;
                break;
            }
        }
    }
    return step + 1;
}

const struct step *replay_step(struct warp *warp, const struct step *step)
{
    const struct ir_insn *insn = step->insn;
    if (ir_has(insn, OP_MEMORY) && insn->access.space == SPACE_GLOBAL)
        return replay_access(warp, step);
    switch (insn->op) {
    case OP_COPY: return replay_copy(warp, step);
    case OP_MALLOC: return replay_malloc(warp, step);
    case OP_FREE: return replay_free(warp, step);
    case OP_STORE_TEXEL: return step + 1;
    /* A call to the device runtime can be neither repeated nor left out, so the replay ends. */
    case OP_CALL_EXTERNAL: warp_fault(warp, step, 0, FAULT_NONE, 0);
    default: return step->run(warp, step);
    }
}

static void run_until_fault(struct thread_block *block)
{
    block->guard->tripped = false;
    block->fault.kind = FAULT_NONE;
    if (sigsetjmp(block->guard->escape, false))
        return;
    block_start(block);
    enum { MAX_ROUNDS = 1 << 16 }; /* the block's warps may signal one another for ever */
    for (unsigned round = 0; round < MAX_ROUNDS; round++) {
        block->has_signalled = false;
        if (block_run(block) || !block->has_signalled)
            break;
    }
}

bool block_replay(struct thread_block *block)
{
    struct replay replay = {0};
    block->replay = &replay;
    run_until_fault(block);
    block->replay = NULL;

    VEC_EACH (allocation, &replay.allocations)
        block->callbacks->heap_free(block->callbacks->context, *allocation);
    VEC_FREE(&replay.allocations);
    names_free(&replay.lines);
    arena_free(&replay.arena);
    return block->guard->tripped || block->fault.kind != FAULT_NONE;
}
