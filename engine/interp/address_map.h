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
enum reach_kind { REACH_GLOBAL, REACH_SHARED, REACH_LOCAL, REACH_KINDS };

enum { ALLOWED_RANGES = 32 };

/* The top bits of the operating system's addresses, which user code cannot access. A fault at such
 * an address still reports the low bits. */
#define FORBIDDEN_BITS 0xffff800000000000

struct reach {
    /* An address within `spans` of `start` is ORed with `inside`, and any other with `outside`. */
    uint64_t start, spans[REACH_KINDS], inside, outside;

    access_judge *may_access; /* the launch's */
    handler *check;           /* reach_check_step, for compiled code */
    /* The cache of allowed ranges, by accepted spaces and by whether the access writes. A step
     * first tries the entry that its index picks. */
    struct interval allowed[REACH_KINDS][2][ALLOWED_RANGES];
};

void reach_prepare(struct reach *reach, const struct launch *launch);

static inline enum reach_kind reach_kind_of(const struct ir_insn *insn)
{
    bool is_never_local = insn->op == OP_ATOMIC || insn->op == OP_COPY || insn->op == OP_MBARRIER;
    return insn->access.must_be_global ? REACH_GLOBAL : is_never_local ? REACH_SHARED : REACH_LOCAL;
}

static inline bool reach_writes(const struct ir_insn *insn)
{
    return insn->op == OP_STORE || insn->op == OP_ATOMIC;
}

static inline char *reach_translate(const struct reach *reach, enum reach_kind kind,
                                    uint64_t address)
{
    return (char *)(address |
                    (address - reach->start < reach->spans[kind] ? reach->inside : reach->outside));
}

/* Why an instruction cannot use an address. */
enum fault_kind reach_fault_kind(const struct ir_insn *insn, uint64_t address);

/* These two are only for a launch that has a `may_access`. They fault unless it allows the access:
 * to one address, or to the addresses of all the active lanes of a load, a store or an atomic. */
void reach_check(struct warp *warp, const struct step *step, unsigned lane, uint64_t address);
handler reach_check_step;
