/* Sets up a block's address map for a launch, and checks addresses against the launch's
 * `may_access`, caching the allowed ranges. */
#include "engine/interp/address_map.h"

#include "engine/interp/block.h"

static uint64_t end_of(enum zone zone)
{
    struct interval interval = zone_interval(zone);
    return interval.start + interval.size;
}

void reach_prepare(struct reach *reach, const struct launch *launch)
{
    if (!reach->start) {
        reach->start = address_space.start;
        reach->inside = address_space.half;
        reach->spans[REACH_GLOBAL] = end_of(ZONE_PARAMS) - reach->start;
        reach->spans[REACH_SHARED] = end_of(ZONE_CLUSTER) - reach->start;
        reach->spans[REACH_LOCAL] = end_of(ZONE_LOCAL) - reach->start;
        reach->check = reach_check_step;
    }
    reach->may_access = launch->may_access;
    reach->outside = launch->reaches_host || launch->may_access ? 0 : FORBIDDEN_BITS;
    if (launch->may_access)
        memset(reach->allowed, 0, sizeof reach->allowed);
}

enum fault_kind reach_fault_kind(const struct ir_insn *insn, uint64_t address)
{
    bool is_local = interval_has(zone_interval(ZONE_LOCAL), address);
    bool is_shared = interval_has(zone_interval(ZONE_SHARED), address) ||
                     interval_has(zone_interval(ZONE_CLUSTER), address);
    enum reach_kind needed = is_local ? REACH_LOCAL : is_shared ? REACH_SHARED : REACH_GLOBAL;
    return needed > reach_kind_of(insn) ? FAULT_WRONG_SPACE : FAULT_ILLEGAL_ADDRESS;
}

static bool find_allowed(const struct block *block, const struct ir_insn *insn, uint64_t address,
                         struct interval *found)
{
    const struct reach *reach = &block->reach;
    enum reach_kind kind = reach_kind_of(insn);
    const struct interval *known = reach->allowed[kind][reach_writes(insn)];
    for (unsigned i = 0; i < ALLOWED_RANGES; i++) {
        *found = known[i];
        if (interval_has(*found, address))
            return true;
    }
    /* The zones after the global one belong to the engine, so `may_access` is not asked about
     * them. */
    uint64_t own = zone_interval(ZONE_PARAMS).start;
    if (address < own || !address_space_covers(address))
        return reach->may_access(block->launch_context, address, reach_writes(insn), found);
    *found = (struct interval){own, reach->start + reach->spans[kind] - own};
    return interval_has(*found, address);
}

static struct interval *last_allowed(struct warp *warp, const struct step *step)
{
    return &warp->block->reach.allowed[reach_kind_of(step->insn)][reach_writes(step->insn)]
                                      [(size_t)(step - warp->steps) % ALLOWED_RANGES];
}

void reach_check(struct warp *warp, const struct step *step, unsigned lane, uint64_t address)
{
    struct interval *last = last_allowed(warp, step), found;
    if (interval_has(*last, address))
        return;
    if (!find_allowed(warp->block, step->insn, address, &found))
        warp_fault(warp, step, lane, reach_fault_kind(step->insn, address), address);
    *last = found;
}

const struct step *reach_check_step(struct warp *warp, const struct step *step)
{
    const uint64_t *addresses = operand_row(warp, step, step->insn->dst_count);
    const struct interval *last = last_allowed(warp, step);
    EACH_BIT (lane, warp->active)
        if (UNLIKELY(!interval_has(*last, addresses[lane] + (uint64_t)step->imm)))
            reach_check(warp, step, lane, addresses[lane] + (uint64_t)step->imm);
    return step + 1;
}
