/* The general case of warp collectives (shuffle, ballot, match, redux, syncwarp), whose lanes may
 * come at different times, to different copies of the instruction, in different functions.
 * simd/lanes.c has the fast path for a converged warp. */
#include "engine/interp/handlers.h"

/* The operands of the lanes that wait at collectives. */
struct collective_operands {
    uint32_t waiting;
    const struct ir_insn *insn[WARP_SIZE];
    uint32_t members[WARP_SIZE], source_lane[WARP_SIZE];
    uint64_t value[WARP_SIZE];
};

static void gather(const struct warp *warp, const struct warp_path *path,
                   struct collective_operands *m)
{
    const struct step *step = warp->steps + path->step;
    const struct ir_insn *insn = step->insn;
    const void *sources[3];
    for (unsigned i = 0; i < 3; i++)
        sources[i] = row_in_frame(warp, &path->frame,
                                  step->operands[insn->dst_count + MIN(i, insn->src_count - 1U)]);
    m->waiting |= path->lanes;
    EACH_BIT (lane, path->lanes) {
        m->insn[lane] = insn;
        m->members[lane] = (((const uint32_t *)sources[0])[lane] | 1U << lane) & warp->live;
        m->value[lane] = lane_get(sources[1], insn->wide, lane);
        m->source_lane[lane] = ((const uint32_t *)sources[2])[lane] % WARP_SIZE;
    }
}

/* Whether all the lanes in the leader's mask have come, with the same mask, to the same kind of
 * instruction. */
static bool all_agree(const struct collective_operands *m, unsigned leader)
{
    if (m->members[leader] & ~m->waiting)
        return false;
    EACH_BIT (lane, m->members[leader])
        if (m->insn[lane]->op != m->insn[leader]->op || m->members[lane] != m->members[leader])
            return false;
    return true;
}

/* Lanes at one instruction go on even though their masks disagree, as they do on a GPU. This test
 * is the last resort, because such lanes may also be in different iterations of a loop. */
static bool all_are_in_step(const struct collective_operands *m, unsigned leader)
{
    uint32_t here = 0, wanted = 0;
    EACH_BIT (lane, m->waiting) {
        if (m->insn[lane] == m->insn[leader]) {
            here |= 1U << lane;
            wanted |= m->members[lane];
        }
    }
    return wanted == here;
}

static uint32_t reduce(const struct collective_operands *m, uint32_t group, enum ir_op op)
{
    uint64_t total = m->value[__builtin_ctz(group)];
    EACH_BIT (lane, group & (group - 1))
        total = ir_evaluate(op, false, (uint64_t[]){total, m->value[lane]});
    return (uint32_t)total;
}

static uint32_t lanes_holding(const struct collective_operands *m, uint64_t value)
{
    uint32_t lanes = 0;
    for (unsigned lane = 0; lane < WARP_SIZE; lane++)
        lanes |= (uint32_t)(m->value[lane] == value) << lane;
    return lanes;
}

static void compute(const struct collective_operands *m, uint32_t group, uint32_t *results)
{
    const struct ir_insn *insn = m->insn[__builtin_ctz(group)];
    uint32_t common = insn->op == OP_REDUX    ? reduce(m, group, (enum ir_op)insn->imm)
                      : insn->op == OP_BALLOT ? group & ~lanes_holding(m, 0)
                                              : 0;
    EACH_BIT (lane, group)
        results[lane] = insn->op == OP_SHUFFLE ? (uint32_t)m->value[m->source_lane[lane]]
                        : insn->op == OP_MATCH ? group & lanes_holding(m, m->value[lane])
                                               : common;
}

/* Computes the results of each group that is ready, and returns the lanes of those groups. */
static uint32_t complete(const struct collective_operands *m,
                         bool (*is_ready)(const struct collective_operands *, unsigned),
                         uint32_t *results)
{
    uint32_t done = 0;
    EACH_BIT (lane, m->waiting) {
        if (!(done >> lane & 1) && is_ready(m, lane)) {
            compute(m, m->members[lane], results);
            done |= m->members[lane];
        }
    }
    return done;
}

void collectives_complete(struct warp *warp)
{
    struct collective_operands m;
    m.waiting = 0;
    for (const struct warp_path *path = warp->parked; path < warp->parked + warp->parked_count;
         path++) {
        if (path->state == PATH_AT_COLLECTIVE && !m.waiting)
            m = (struct collective_operands){0};
        if (path->state == PATH_AT_COLLECTIVE)
            gather(warp, path, &m);
    }

    uint32_t results[WARP_SIZE];
    uint32_t done = complete(&m, all_agree, results);
    m.waiting &= ~done;
    done |= complete(&m, all_are_in_step, results);
    if (done)
        NOTIFY_CHECKER(warp->block, lanes_met, warp, done);

    /* Go backwards, so that a path that is moved into a gap has already been seen. */
    for (uint32_t i = warp->parked_count; done && i-- > 0;) {
        struct warp_path *path = &warp->parked[i];
        struct warp_path onward = {path->step + 1, path->lanes & done, path->frame, PATH_READY};
        if (path->state != PATH_AT_COLLECTIVE || !onward.lanes)
            continue;
        const struct step *step = warp->steps + path->step;
        if (step->insn->dst_count)
            EACH_BIT (lane, onward.lanes)
                ((uint32_t *)row_in_frame(warp, &path->frame, step->operands[0]))[lane] =
                    results[lane];
        if (!(path->lanes &= ~done))
            *path = warp->parked[--warp->parked_count];
        warp_park(warp, onward.step, onward.lanes, &onward.frame, PATH_READY);
    }
}

const struct step *run_collective(struct warp *warp, const struct step *step)
{
    warp_park_active(warp, (uint32_t)(step - warp->steps), PATH_AT_COLLECTIVE);
    collectives_complete(warp);
    return warp_switch(warp);
}
