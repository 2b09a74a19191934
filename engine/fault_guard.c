/* The handlers for SIGSEGV and SIGBUS behind fault guards, and their chaining to the handlers that
 * the host installs before or after ours. */
#include "engine/fault_guard.h"

#include <pthread.h>
#include <signal.h>

#include "arch/signal_context.h"

#include "base/threads/lock.h"
/* The host may install a handler over ours at any time, so each launch checks, and installs ours
 * again. The host's handler often passes faults on to the handler that it displaced, which is ours.
 * To avoid a loop, each installation of ours is a layer with its own entry point, which remembers
 * the handler beneath it. */
enum { LAYERS = 8 };

static const int signals[] = {SIGSEGV, SIGBUS};
enum { ALL_SIGNALS = (1 << COUNT_OF(signals)) - 1 }; /* as a bit for each */

static struct chain {
    struct sigaction beneath[LAYERS];
    unsigned used;
} chains[COUNT_OF(signals)];

static struct mutex lock = MUTEX(LOCK_LEAF);

/* The thread's guard is not in a thread-local variable, because in a library that is loaded late,
 * reading such a variable can allocate. */
static pthread_key_t current_guard;

static host_watcher *_Atomic watchers[MAX_HOST_WATCHERS];
static _Atomic unsigned watcher_count;

void fault_guard_watch_host(host_watcher *watcher)
{
    watchers[watcher_count++] = watcher;
}

static void pass_on(struct sigaction *action, int number, siginfo_t *info, void *context)
{
    struct sigaction host = *action;
    bool was_sent = info->si_code <= 0;
    if (host.sa_handler == SIG_IGN && was_sent)
        return;
    if (host.sa_handler == SIG_DFL || host.sa_handler == SIG_IGN) {
        signal(number, SIG_DFL);
        if (was_sent) /* a real fault recurs when the handler returns */
            raise(number);
        return;
    }
    if (host.sa_flags & SA_RESETHAND)
        action->sa_handler = SIG_DFL;
    if (!(host.sa_flags & SA_NODEFER))
        sigaddset(&host.sa_mask, number);
    pthread_sigmask(SIG_BLOCK, &host.sa_mask, NULL);
    if (host.sa_flags & SA_SIGINFO)
        host.sa_sigaction(number, info, context);
    else
        host.sa_handler(number);
}

static void on_fault(unsigned layer, int number, siginfo_t *info, void *context)
{
    struct fault_guard *guard = pthread_getspecific(current_guard);
    if (guard && info->si_code > 0) {
        guard->tripped = true;
        guard->address = (uintptr_t)info->si_addr;
        /* Restore the mask: a handler of the host's may have called us with the signal blocked. */
        pthread_sigmask(SIG_SETMASK, &((ucontext_t *)context)->uc_sigmask, NULL);
        siglongjmp(guard->escape, 1);
    }
    for (unsigned i = 0; i < MAX_HOST_WATCHERS && watchers[i] && info->si_code > 0; i++)
        if (watchers[i]((uintptr_t)info->si_addr, arch_fault_was_write(context),
                        arch_faulting_instruction(context)))
            return;
    pass_on(&chains[number == SIGBUS].beneath[layer], number, info, context);
}

#define LAYER(n)                                                      \
    static void layer_##n(int number, siginfo_t *info, void *context) \
    {                                                                 \
        on_fault(n, number, info, context);                           \
    }

LAYER(0)
LAYER(1)
LAYER(2)
LAYER(3)
LAYER(4)
LAYER(5)
LAYER(6)
LAYER(7)

static void (*const layers[LAYERS])(int, siginfo_t *, void *) = {
    layer_0, layer_1, layer_2, layer_3, layer_4, layer_5, layer_6, layer_7};

static bool we_are_on_top(int number, struct sigaction *top)
{
    sigaction(number, NULL, top);
    for (unsigned layer = 0; layer < LAYERS; layer++)
        if (top->sa_sigaction == layers[layer] && (top->sa_flags & SA_SIGINFO))
            return true;
    return false;
}

static void go_on_top(int number, struct chain *chain)
{
    struct sigaction top;
    mutex_lock(&lock);
    if (!we_are_on_top(number, &top)) {
        unsigned layer = 0;
        while (layer < MIN(chain->used, LAYERS - 1U) &&
               chain->beneath[layer].sa_handler != top.sa_handler)
            layer++;
        chain->used = MAX(chain->used, layer + 1);
        chain->beneath[layer] = top;
        struct sigaction ours = {.sa_sigaction = layers[layer],
                                 .sa_flags = SA_SIGINFO | SA_NODEFER | SA_ONSTACK | SA_RESTART};
        sigaction(number, &ours, NULL);
    }
    mutex_unlock(&lock);
}

static void create_key(void)
{
    pthread_key_create(&current_guard, NULL);
}

static sigset_t set_of(unsigned which)
{
    sigset_t set;
    sigemptyset(&set);
    for (unsigned i = 0; i < COUNT_OF(signals); i++)
        if (which >> i & 1)
            sigaddset(&set, signals[i]);
    return set;
}

void fault_guard_install(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_key);
    for (unsigned i = 0; i < COUNT_OF(signals); i++)
        if (!we_are_on_top(signals[i], &(struct sigaction){0}))
            go_on_top(signals[i], &chains[i]);
}

void fault_guard_enter(struct fault_guard *guard)
{
    fault_guard_install();

    /* Unblock both signals, because a fault whose signal is blocked ends the process. */
    sigset_t both = set_of(ALL_SIGNALS), blocked;
    pthread_sigmask(SIG_UNBLOCK, &both, &blocked);
    guard->unblocked = 0;
    for (unsigned i = 0; i < COUNT_OF(signals); i++)
        guard->unblocked |= (unsigned)sigismember(&blocked, signals[i]) << i;
    pthread_setspecific(current_guard, guard);
}

void fault_guard_leave(struct fault_guard *guard)
{
    pthread_setspecific(current_guard, NULL);
    if (guard->unblocked) {
        sigset_t blocked = set_of(guard->unblocked);
        pthread_sigmask(SIG_BLOCK, &blocked, NULL);
    }
}
