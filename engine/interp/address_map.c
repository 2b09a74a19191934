/* Sets up a block's address map for a launch, and checks addresses against the launch's
 * `may_access`, caching the allowed ranges. */
#include "engine/interp/address_map.h"

#include "engine/interp/block.h"

static uint64_t end_of(enum zone zone)
{
    struct interval interval = zone_interval(zone);
    return interval.start + interval.size;
}

void address_map_prepare(struct address_map *map, const struct launch *launch)
{
    if (!map->start) {
        map->start = address_space.start;
        map->inside = address_space.half;
        map->spans[ACCEPTS_GLOBAL] = end_of(ZONE_PARAMS) - map->start;
        map->spans[ACCEPTS_SHARED] = end_of(ZONE_CLUSTER) - map->start;
        map->spans[ACCEPTS_LOCAL] = end_of(ZONE_LOCAL) - map->start;
        map->check = address_check_step;
    }
    map->may_access = launch->may_access;
    map->outside = launch->reaches_host || launch->may_access ? 0 : FORBIDDEN_BITS;
    if (launch->may_access)
        memset(map->allowed, 0, sizeof map->allowed);
}

enum fault_kind address_fault_kind(const struct ir_insn *insn, uint64_t address)
{
    bool is_local = interval_has(zone_interval(ZONE_LOCAL), address);
    bool is_shared = interval_has(zone_interval(ZONE_SHARED), address) ||
                     interval_has(zone_interval(ZONE_CLUSTER), address);
    enum accepted_spaces needed = is_local    ? ACCEPTS_LOCAL
                                  : is_shared ? ACCEPTS_SHARED
                                              : ACCEPTS_GLOBAL;
    return needed > spaces_accepted_by(insn) ? FAULT_WRONG_SPACE : FAULT_ILLEGAL_ADDRESS;
}

static bool find_allowed(const struct thread_block *block, const struct ir_insn *insn,
                         uint64_t address, bool writes, struct interval *found)
{
    const struct address_map *map = &block->address_map;
    enum accepted_spaces kind = spaces_accepted_by(insn);
    const struct interval *known = map->allowed[kind][writes];
    for (unsigned i = 0; i < ALLOWED_RANGES; i++) {
        *found = known[i];
        if (interval_has(*found, address))
            return true;
    }
    /* The zones after the global one belong to the engine, so `may_access` is not asked about
     * them. */
    uint64_t own = zone_interval(ZONE_PARAMS).start;
    if (address < own || !address_space_covers(address))
        return map->may_access(block->launch_context, address, writes, found);
    *found = (struct interval){own, map->start + map->spans[kind] - own};
    return interval_has(*found, address);
}

static struct interval *last_allowed(struct warp *warp, const struct step *step, bool writes)
{
    return &warp->block->address_map.allowed[spaces_accepted_by(step->insn)][writes]
                                            [(size_t)(step - warp->steps) % ALLOWED_RANGES];
}

void address_check(struct warp *warp, const struct step *step, unsigned lane, uint64_t address,
                   bool writes)
{
    struct interval *last = last_allowed(warp, step, writes), found;
    if (interval_has(*last, address))
        return;
    if (!find_allowed(warp->block, step->insn, address, writes, &found))
        warp_fault(warp, step, lane, address_fault_kind(step->insn, address), address);
    *last = found;
}

const struct step *address_check_step(struct warp *warp, const struct step *step)
{
    const uint64_t *addresses = operand_row(warp, step, step->insn->dst_count);
    bool writes = access_writes(step->insn);
    const struct interval *last = last_allowed(warp, step, writes);
    EACH_BIT (lane, warp->active)
        if (UNLIKELY(!interval_has(*last, addresses[lane] + (uint64_t)step->imm)))
            address_check(warp, step, lane, addresses[lane] + (uint64_t)step->imm, writes);
    return step + 1;
}
