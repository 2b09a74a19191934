/* Translates a kernel's global and generic addresses into host addresses, and keeps it from using
 * addresses that it may not.
 *
 * Usually the allowed addresses are one range of the address space. An address outside that range
 * is translated to one that no process has, so the access faults with no branch spent on it. When
 * the launch has a `may_access` callback, each access is first checked against a cache of the
 * ranges that the callback has allowed. */
#pragma once

#include "engine/interp/code.h"

/* The state spaces that an instruction accepts. Each includes those before it. */
enum accepted_spaces { ACCEPTS_GLOBAL, ACCEPTS_SHARED, ACCEPTS_LOCAL, ACCEPTS_COUNT };

enum { ALLOWED_RANGES = 32 };

/* The top bits of the operating system's addresses, which user code cannot access. A fault at such
 * an address still reports the low bits. */
#define FORBIDDEN_BITS 0xffff800000000000

struct address_map {
    /* An address within `spans` of `start` is ORed with `inside`, and any other with `outside`. */
    uint64_t start, spans[ACCEPTS_COUNT], inside, outside;

    access_predicate *may_access; /* the launch's */
    handler *check;               /* address_check_step, for compiled code */
    /* The cache of allowed ranges, by accepted spaces and by whether the access writes. A step
     * first tries the entry that its index picks. */
    struct interval allowed[ACCEPTS_COUNT][2][ALLOWED_RANGES];
};

void address_map_prepare(struct address_map *map, const struct launch *launch);

static inline enum accepted_spaces spaces_accepted_by(const struct ir_insn *insn)
{
    bool is_never_local = insn->op == OP_ATOMIC || insn->op == OP_COPY || insn->op == OP_MBARRIER;
    return insn->access.must_be_global ? ACCEPTS_GLOBAL
           : is_never_local            ? ACCEPTS_SHARED
                                       : ACCEPTS_LOCAL;
}

static inline bool access_writes(const struct ir_insn *insn)
{
    return insn->op == OP_STORE || insn->op == OP_ATOMIC;
}

/* The part of an address map that one instruction needs, small enough to keep in registers. */
struct address_translation {
    uint64_t start, span, inside, outside;
};

static inline struct address_translation address_translation_for(const struct address_map *map,
                                                                 enum accepted_spaces kind)
{
    return (struct address_translation){map->start, map->spans[kind], map->inside, map->outside};
}

static inline char *address_translate(struct address_translation by, uint64_t address)
{
    return (char *)(address | (LIKELY(address - by.start < by.span) ? by.inside : by.outside));
}

/* Why an instruction cannot use an address. */
enum fault_kind address_fault_kind(const struct ir_insn *insn, uint64_t address);

/* These two are only for a launch that has a `may_access`. They fault unless it allows the access:
 * to one address, or to the addresses of all the active lanes of a load, a store or an atomic. */
void address_check(struct warp *warp, const struct step *step, unsigned lane, uint64_t address,
                   bool writes);
handler address_check_step;
