#include "interpose/rewrite/rewrite.h"

#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include "interpose/rewrite/other_threads.h"

enum { OPCODE_TRAP = 0xcc, OPCODE_JUMP = 0xe9, THUNK_SIZE = 48 };

/* One store, so that a thread which fetches the word sees all of the change or none. */
static void store(unsigned char *address, uint64_t value, unsigned size)
{
    uint64_t word;
    memcpy(&word, address, sizeof word);
    memcpy(&word, &value, size);
    __asm__ volatile("movq %1, %0" : "=m"(*(unsigned char(*)[8])address) : "r"(word) : "memory");
}

/* A jump covers several instructions, and a thread that was stopped between two of them would
 * resume in the middle of it. So, as the Linux kernel does, we first put a one-byte trap at each
 * entry, which turns new arrivals back, and write the jumps when those inside have left. */

static struct {
    uintptr_t first, last;
    struct sigaction previous;
} barricade;

static void turn_back(int signal, siginfo_t *info, void *context)
{
    greg_t *next = &((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
    uintptr_t trap = (uintptr_t)*next - 1;
    const struct sigaction *previous = &barricade.previous;
    if (info->si_code == SI_KERNEL && trap >= barricade.first && trap <= barricade.last) {
        *next = (greg_t)trap;
    } else if (previous->sa_handler == SIG_DFL) {
        sigaction(signal, previous, NULL);
        raise(signal);
    } else if (previous->sa_handler != SIG_IGN) {
        previous->sa_sigaction(signal, info, context);
    }
}

static bool is_arriving(const struct site *site)
{
    return site->wanted && !site->replaced;
}

static void raise_barricade(const struct site *first, const struct site *last)
{
    barricade.first = (uintptr_t)first->address;
    barricade.last = (uintptr_t)last->address;
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = turn_back, .sa_flags = SA_SIGINFO},
              &barricade.previous);
    for (const struct site *site = first; site <= last; site++)
        if (is_arriving(site))
            store(site->address, OPCODE_TRAP, 1);
    threads_wait_for_progress();
}

static void lower_barricade(void)
{
    threads_wait_for_progress(); /* a trap may not have been delivered yet */
    sigaction(SIGTRAP, &barricade.previous, NULL);
}

bool rewrite(struct site *sites, size_t count, int protection, enum traffic traffic,
             struct diag *diag)
{
    struct site *first = NULL, *last = NULL;
    bool arriving = false;
    for (struct site *site = sites; site < sites + count; site++) {
        if (site->wanted != site->replaced) {
            first = first ? first : site;
            last = site;
            arriving |= is_arriving(site);
        }
    }
    if (!first)
        return true;

    unsigned char *pages = first->address - (uintptr_t)first->address % PAGE_SIZE;
    size_t size = (size_t)(last->address - pages) + sizeof(uint64_t);
    if (mprotect(pages, size, protection | PROT_WRITE) != 0)
        return diag_fail(diag, "this system does not let code be changed (mprotect: %m)");

    bool guarded =
        arriving && (protection & PROT_EXEC) && traffic == TRAFFIC_POSSIBLE && threads_exist();
    if (guarded)
        raise_barricade(first, last);
    for (struct site *site = first; site <= last; site++) {
        if (site->wanted != site->replaced)
            store(site->address, site->wanted ? site->replacement : site->original, site->size);
        site->replaced = site->wanted;
    }
    mprotect(pages, size, protection);
    if (guarded)
        lower_barricade();
    return true;
}

bool site_is_intact(const struct site *site)
{
    return !site->replaced || memcmp(site->address, &site->replacement, site->size) == 0;
}

/* Leaves room for the extent of the code and of the thunks. */
static const intptr_t REACH = INT32_MAX - (64 << 20);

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
    size_t size = align_up(count * THUNK_SIZE, PAGE_SIZE);
    intptr_t step = (intptr_t)align_up(size, 64 << 10);
    unsigned char *memory = NULL;
    /* Below first: an executable's heap grows up from its end. */
    for (intptr_t at = (intptr_t)object - step; !memory && is_in_reach(at, code); at -= step)
        memory = map_if_in_reach(at, size, code);
    for (intptr_t at = (intptr_t)code; !memory && is_in_reach(at, code); at += step)
        memory = map_if_in_reach(at, size, code);
    *thunks = (struct thunks){memory, memory, size};
    return memory || diag_fail(diag, "there is no free address space near its code");
}

struct site thunks_add(struct thunks *thunks, unsigned char *entry, const void *function,
                       enum extra_argument position, const void *argument)
{
    static const unsigned char load[][2] = {
        [EXTRA_FIRST] = {0x48, 0xbf},  /* movabs $argument, %rdi */
        [EXTRA_SECOND] = {0x48, 0xbe}, /* movabs $argument, %rsi */
        [EXTRA_INSERTED] = {0x48, 0xbf},
    };
    static const unsigned char shift[][3] = {
        {0x4d, 0x89, 0xc1}, /* mov %r8, %r9 */
        {0x49, 0x89, 0xc8}, /* mov %rcx, %r8 */
        {0x48, 0x89, 0xd1}, /* mov %rdx, %rcx */
        {0x48, 0x89, 0xf2}, /* mov %rsi, %rdx */
        {0x48, 0x89, 0xfe}, /* mov %rdi, %rsi */
    };
    static const unsigned char jump[] = {0xff, 0x25, 0, 0, 0, 0}; /* jmp *0(%rip) */

    unsigned char *thunk = thunks->next, *code = thunk;
    thunks->next += THUNK_SIZE;
    if (position == EXTRA_INSERTED)
        code = mempcpy(code, shift, sizeof shift);
    if (position != EXTRA_NONE)
        code = mempcpy(mempcpy(code, load[position], sizeof load[0]), &argument, sizeof argument);
    memcpy(mempcpy(code, jump, sizeof jump), &function, sizeof function);

    uint32_t distance = (uint32_t)((uintptr_t)thunk - (uintptr_t)(entry + JUMP_SIZE));
    struct site site = {entry, .replacement = OPCODE_JUMP | (uint64_t)distance << 8,
                        .size = JUMP_SIZE};
    memcpy(&site.original, entry, JUMP_SIZE);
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
