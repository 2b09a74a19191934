/* Writes jumps into running code, safely while other threads may be executing it, and
 * generates the thunks that the jumps lead to. */
#include "interpose/rewrite/rewrite.h"

#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "arch/host.h"
#include "arch/signal_context.h"
#include "interpose/rewrite/other_threads.h"

/* A jump may overwrite several instructions, and a thread that was stopped between two of them
 * would resume in the middle of the jump. So, as the Linux kernel does, we first put a trap at each
 * entry, whose handler makes arriving threads retry. The jumps are written once the threads that
 * were already inside have moved on. */

static struct {
    uintptr_t first, last;
    struct sigaction previous;
} entry_traps;

static void retry_at_entry(int signal, siginfo_t *info, void *context)
{
    uintptr_t trap = arch_trap_address(info, context);
    const struct sigaction *previous = &entry_traps.previous;
    if (trap >= entry_traps.first && trap <= entry_traps.last) {
        arch_resume_at(context, trap);
    } else if (previous->sa_handler == SIG_DFL) {
        sigaction(signal, previous, NULL);
        raise(signal);
    } else if (previous->sa_handler != SIG_IGN) {
        previous->sa_sigaction(signal, info, context);
    }
}

static bool is_to_be_patched(const struct patch_site *site)
{
    return site->wanted && !site->replaced;
}

static void set_entry_traps(const struct patch_site *first, const struct patch_site *last)
{
    entry_traps.first = (uintptr_t)first->address;
    entry_traps.last = (uintptr_t)last->address;
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = retry_at_entry, .sa_flags = SA_SIGINFO},
              &entry_traps.previous);
    for (const struct patch_site *site = first; site <= last; site++)
        if (is_to_be_patched(site))
            arch_store_code(site->address, ARCH_TRAP, ARCH_TRAP_BYTES);
    threads_wait_for_progress();
}

static void remove_trap_handler(void)
{
    threads_wait_for_progress(); /* a trap may not have been delivered yet */
    sigaction(SIGTRAP, &entry_traps.previous, NULL);
}

bool rewrite(struct patch_site *sites, size_t count, int protection, enum concurrent_calls calls,
             struct diag *diag)
{
    struct patch_site *first = NULL, *last = NULL;
    bool adds_patches = false;
    for (struct patch_site *site = sites; site < sites + count; site++) {
        if (site->wanted != site->replaced) {
            first = first ? first : site;
            last = site;
            adds_patches |= is_to_be_patched(site);
        }
    }
    if (!first)
        return true;

    unsigned char *pages = first->address - (uintptr_t)first->address % HOST_PAGE_BYTES;
    size_t size = (size_t)(last->address - pages) + sizeof(uint64_t);
    if (mprotect(pages, size, protection | PROT_WRITE) != 0)
        return diag_fail(diag, "this system does not let code be changed (mprotect: %m)");

    bool guarded = adds_patches && (protection & PROT_EXEC) && calls == CONCURRENT_CALLS_POSSIBLE &&
                   threads_exist();
    if (guarded)
        set_entry_traps(first, last);
    for (struct patch_site *site = first; site <= last; site++) {
        if (site->wanted != site->replaced)
            arch_store_code(site->address, site->wanted ? site->replacement : site->original,
                            site->size);
        site->replaced = site->wanted;
    }
    mprotect(pages, size, protection);
    if (guarded)
        remove_trap_handler();
    return true;
}

bool patch_site_is_intact(const struct patch_site *site)
{
    return !site->replaced || memcmp(site->address, &site->replacement, site->size) == 0;
}

/* How far a thunk may be from the code: a jump's range, less room for the size of both. */
static const intptr_t REACH = ARCH_JUMP_RANGE - (64 << 20);

static bool is_in_reach(intptr_t address, const void *code)
{
    return address > 0 && address >= (intptr_t)code - REACH && address <= (intptr_t)code + REACH;
}

static unsigned char *map_if_in_reach(intptr_t hint, size_t size, const void *code)
{
    void *memory =
        mmap((void *)hint, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return NULL;
    if (is_in_reach((intptr_t)memory, code))
        return memory;
    munmap(memory, size);
    return NULL;
}

bool thunks_create(struct thunks *thunks, size_t count, const void *object, const void *code,
                   struct diag *diag)
{
    size_t size = align_up(count * ARCH_THUNK_BYTES, HOST_PAGE_BYTES);
    intptr_t step = (intptr_t)align_up(size, 64 << 10);
    unsigned char *memory = NULL;
    /* Look below the object first, because an executable's heap grows up from its end. */
    for (intptr_t at = (intptr_t)object - step; !memory && is_in_reach(at, code); at -= step)
        memory = map_if_in_reach(at, size, code);
    for (intptr_t at = (intptr_t)code; !memory && is_in_reach(at, code); at += step)
        memory = map_if_in_reach(at, size, code);
    *thunks = (struct thunks){memory, memory, size};
    return memory || diag_fail(diag, "there is no free address space near its code");
}

struct patch_site thunks_add(struct thunks *thunks, unsigned char *entry, const void *function,
                             enum extra_argument position, const void *argument)
{
    unsigned char *thunk = thunks->next;
    thunks->next += ARCH_THUNK_BYTES;
    arch_write_thunk(thunk, function, position, argument);

    struct patch_site site = {entry, .replacement = arch_encode_jump(entry, thunk),
                              .size = ARCH_JUMP_BYTES};
    memcpy(&site.original, entry, ARCH_JUMP_BYTES);
    return site;
}

bool thunks_seal(struct thunks *thunks, struct diag *diag)
{
    return mprotect(thunks->start, thunks->size, PROT_READ | PROT_EXEC) == 0 ||
           diag_fail(diag, "this system does not let code be made (mprotect: %m)");
}

void thunks_destroy(struct thunks *thunks)
{
    if (thunks->start)
        munmap(thunks->start, thunks->size);
    *thunks = (struct thunks){0};
}
