/* Loads OpenBLAS into a link namespace of its own, looks up its routines by name, and limits its
 * callers and threads so that it is safe inside a host program. */
#include "shim/libs/backend/openblas.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "arch/cpu.h"
#include "arch/host.h"
#include "base/alloc.h"
#include "base/log.h"
#include "base/threads/affinity.h"
#include "base/threads/cpus.h"
#include "base/threads/lock.h"
#include "base/threads/thread_pool.h"
#include "shim/libs/backend/parallel.h"
#include "shim/libs/backend/private_library.h"

enum { THREADED_OPERATIONS = 1 << 24, MAX_ARGUMENTS = 28 };

static struct private_library openblas;
static void (*set_thread_count)(int count);

/* Limits the threads that are inside OpenBLAS at once. It has two buffers for each thread that it
 * was built for, and crashes or corrupts its table when they run out. Its own threads may hold half
 * of them, and each caller holds one. */
static sem_t caller_slots;

/* The environment that OpenBLAS sees, from which it chooses its threads and kernels as it loads.
 * Its namespace has its own C library, so the host's environment is not touched. */
static char **openblas_environment(void)
{
    /* OpenBLAS's idle threads spin for 2^17 cycles, about as long as those of our thread pool. */
    static char *variables[4] = {"OPENBLAS_NUM_THREADS=1", "OPENBLAS_THREAD_TIMEOUT=17"};
    variables[2] = arch_openblas_core_setting(usable_simd());
    return variables;
}

/* Opens OpenBLAS only if it was built with threads. The other build has no locks, so it cannot
 * serve two callers. */
static void *open_threaded(Lmid_t namespace, const char *name)
{
    void *opened = dlmopen(namespace, name, RTLD_LAZY);
    int (*has_threads)(void) = opened ? dlsym(opened, "openblas_get_parallel") : NULL;
    return has_threads && has_threads() ? opened : NULL;
}

/* Keeps OpenBLAS's destructors from running. At exit they would wait for threads that a forked
 * child lacks, and unmap buffers that another thread may still be computing in. */
static void drop_destructors(void)
{
    struct link_map *map;
    if (dlinfo(openblas.handle, RTLD_DI_LINKMAP, &map))
        return;
    for (ElfW(Dyn) *entry = map->l_ld; entry->d_tag != DT_NULL; entry++) {
        void *page = (void *)((uintptr_t)&entry->d_un & -(uintptr_t)getpagesize());
        if (entry->d_tag == DT_FINI_ARRAYSZ && !mprotect(page, 1, PROT_READ | PROT_WRITE))
            entry->d_un.d_val = 0;
    }
}

static void prepare(void)
{
    enum { FEWEST_IN_ANY_BUILD = 16 };
    static const char key[] = "MAX_THREADS=";
    const char *(*configuration)(void) = dlsym(openblas.handle, "openblas_get_config");
    const char *limit = configuration ? strstr(configuration(), key) : NULL;
    unsigned long slots = limit ? strtoul(limit + strlen(key), NULL, 10) : 0;
    sem_init(&caller_slots, 0, slots ?: FEWEST_IN_ANY_BUILD);
    drop_destructors();
}

/* Debian's path for the threaded build is tried first, because its alternatives system may give the
 * soname to another build. */
static void *open_in_new_namespace(const char *soname)
{
    Lmid_t namespace;
    void *libc = dlmopen(LM_ID_NEWLM, "libc.so.6", RTLD_LAZY);
    if (!libc || dlinfo(libc, RTLD_DI_LMID, &namespace))
        return NULL;
    *(char ***)dlsym(libc, "environ") = openblas_environment();
    *(FILE **)dlsym(libc, "stdout") = *(FILE **)dlsym(libc, "stderr");
    return open_threaded(namespace, "/usr/lib/" ARCH_MULTIARCH "/openblas-pthread/libopenblas.so.0")
               ?: open_threaded(namespace, soname);
}

static struct private_library openblas = {
    .user = "this program",
    .needs = "the package libopenblas0-pthread",
    .file = "libopenblas.so.0",
    .symbol = "openblas_set_num_threads",
    .address = &set_thread_count,
    .open = open_in_new_namespace,
    .prepare = prepare,
};

bool openblas_load(void)
{
    return private_library_load(&openblas);
}

void openblas_preload(void)
{
    private_library_try_load(&openblas);
}

static void *look_up(enum element type, const char *name)
{
    static const char letters[] = {
        [ELEMENT_S] = 's', [ELEMENT_D] = 'd', [ELEMENT_C] = 'c', [ELEMENT_Z] = 'z'};
    const char *slash = strchr(name, '/');
    if (slash && element_is_complex(type))
        name = slash + 1;
    int length = (int)strcspn(name, "/");

    char symbol[32];
    snprintf(symbol, sizeof symbol, "%s%.*s_", memchr(name, '?', length) ? "" : "?", length, name);
    *strchr(symbol, '?') = letters[type];
    void *function = dlsym(openblas.handle, symbol);
    if (!function) {
        log_message("internal error: OpenBLAS has no %s", symbol);
        abort();
    }
    return function;
}

void *openblas_find(enum element type, const char *name)
{
    enum {
        SLOTS = 1021
    }; /* a hash table, several times as large as the number of routines that we use */
    static struct {
        const char *_Atomic name;
        void *_Atomic functions[ELEMENT_Z + 1];
    } found[SLOTS];
    size_t i = (uintptr_t)name % SLOTS;
    for (const char *held = NULL; found[i].name != name; held = NULL)
        if (!atomic_compare_exchange_strong(&found[i].name, &held, name) && held != name)
            i = (i + 1) % SLOTS;
    return found[i].functions[type] ?: (found[i].functions[type] = look_up(type, name));
}

static void *wait_for_release(void *release)
{
    while (sem_wait(release)) {
    }
    return NULL;
}

/* How many threads OpenBLAS may use, counting the caller. OpenBLAS waits for ever for a thread of
 * its own that has failed to start, so this first tries how many threads can start. */
static int count_startable_threads(void)
{
    unsigned wanted = thread_pool_size() - 1, started = 0;
    pthread_t *threads = xcalloc(wanted + 1, sizeof *threads);
    sem_t release;
    sem_init(&release, 0, 0);
    while (started < wanted && !pthread_create(&threads[started], NULL, wait_for_release, &release))
        started++;
    for (unsigned i = 0; i < started; i++)
        sem_post(&release);
    for (unsigned i = 0; i < started; i++)
        pthread_join(threads[i], NULL);
    free(threads);
    /* If a limit was reached, leave room for threads that start meanwhile or have not quite ended.
     */
    return 1 + (int)(started == wanted ? started : started / 2);
}

/* Makes OpenBLAS use its threads while at least one caller wants them. Its thread count is global,
 * so other callers may then use the threads too, which is harmless. */
static void count_threaded_callers(int change)
{
    static struct mutex lock = MUTEX(LOCK_LEAF);
    static int threaded_callers, thread_count;
    sigset_t all, callers;
    sigfillset(&all);
    mutex_lock(&lock);
    threaded_callers += change;
    pthread_sigmask(SIG_SETMASK, &all, &callers); /* OpenBLAS's new threads inherit this mask */
    thread_count = thread_count ?: count_startable_threads();
    struct affinity pinned = change > 0 ? affinity_unpin() : (struct affinity){0};
    set_thread_count(threaded_callers ? thread_count : 1);
    affinity_restore(&pinned);
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
    mutex_unlock(&lock);
}

void openblas_enter(void)
{
    while (sem_wait(&caller_slots)) { /* a signal interrupted the wait */
    }
}

void openblas_leave(void)
{
    sem_post(&caller_slots);
}

void openblas_call(void *function, double operations, const void *const *arguments, size_t count)
{
    /* Fortran expects the length of each string after the arguments, and ignores any surplus. */
    uintptr_t a[MAX_ARGUMENTS];
    for (size_t i = 0; i < MAX_ARGUMENTS; i++)
        a[i] = i < count ? (uintptr_t)arguments[i] : 1;

    bool uses_threads =
        operations >= THREADED_OPERATIONS && parallel_width(openblas_nanoseconds(operations)) > 1;
    openblas_enter();
    if (uses_threads)
        count_threaded_callers(1);
    ((void (*)(uintptr_t, ...))function)(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9],
                                         a[10], a[11], a[12], a[13], a[14], a[15], a[16], a[17],
                                         a[18], a[19], a[20], a[21], a[22], a[23], a[24], a[25],
                                         a[26], a[27]);
    if (uses_threads)
        count_threaded_callers(-1);
    openblas_leave();
}
