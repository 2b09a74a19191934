#include "shim/libs/backend/blas.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/threads/cpus.h"
#include "base/threads/thread_pool.h"
#include "shim/libs/backend/parallel.h"
#include "shim/libs/backend/private.h"

enum { SPREAD_OPERATIONS = 1 << 24, MAX_ARGUMENTS = 28 };

static struct private_library openblas;
static void (*set_thread_count)(int count);

/* OpenBLAS has two buffers for each thread that it was built for, and crashes or corrupts its table
 * when they run out. Its own threads may hold half, and each caller holds one. */
static sem_t caller_places;

/* OpenBLAS starts its threads and picks its kernels as it loads, by the environment. Its namespace
 * has a C library of its own, so it can be given one without touching the host's. */
static char **settings(void)
{
    /* Idle threads spin for 2^17 cycles, about as long as the pool's. */
    static char *variables[4] = {"OPENBLAS_NUM_THREADS=1", "OPENBLAS_THREAD_TIMEOUT=17"};
    /* Left alone, it takes a processor newer than itself for a Pentium 4. */
    static char *const kernels[] = {
        [SIMD_AVX2] = "OPENBLAS_CORETYPE=Haswell", [SIMD_AVX512] = "OPENBLAS_CORETYPE=SkylakeX"};
    variables[2] = kernels[usable_simd()];
    return variables;
}

/* The build without threads has no locks either, so it cannot serve two callers. */
static void *open_threaded(Lmid_t namespace, const char *name)
{
    void *opened = dlmopen(namespace, name, RTLD_LAZY);
    int (*has_threads)(void) = opened ? dlsym(opened, "openblas_get_parallel") : NULL;
    return has_threads && has_threads() ? opened : NULL;
}

/* At exit it would wait for threads that a forked child lacks, and unmap buffers that another
 * thread may still be computing in. */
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
    unsigned long places = limit ? strtoul(limit + strlen(key), NULL, 10) : 0;
    sem_init(&caller_places, 0, places ?: FEWEST_IN_ANY_BUILD);
    drop_destructors();
}

/* Debian's own path comes first, since its alternatives may give the soname to another build. */
static void *open_apart(const char *soname)
{
    Lmid_t namespace;
    void *libc = dlmopen(LM_ID_NEWLM, "libc.so.6", RTLD_LAZY);
    if (!libc || dlinfo(libc, RTLD_DI_LMID, &namespace))
        return NULL;
    *(char ***)dlsym(libc, "environ") = settings();
    *(FILE **)dlsym(libc, "stdout") = *(FILE **)dlsym(libc, "stderr");
    return open_threaded(namespace, "/usr/lib/x86_64-linux-gnu/openblas-pthread/libopenblas.so.0")
               ?: open_threaded(namespace, soname);
}

static struct private_library openblas = {
    .user = "this program",
    .needs = "the package libopenblas0-pthread",
    .file = "libopenblas.so.0",
    .symbol = "openblas_set_num_threads",
    .address = &set_thread_count,
    .open = open_apart,
    .prepare = prepare,
};

bool blas_load(void)
{
    return private_load(&openblas);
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

void *blas_find(enum element type, const char *name)
{
    enum { SLOTS = 1021 }; /* several times the names in the source */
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

static void *stand_by(void *release)
{
    while (sem_wait(release)) {
    }
    return NULL;
}

/* OpenBLAS does not notice that one of its threads has failed to start, and waits for it for ever.
 * So it is given only as many as can be seen to start. This counts the caller too. */
static int count_startable_threads(void)
{
    unsigned wanted = thread_pool_size() - 1, started = 0;
    pthread_t *threads = xcalloc(wanted + 1, sizeof *threads);
    sem_t release;
    sem_init(&release, 0, 0);
    while (started < wanted && !pthread_create(&threads[started], NULL, stand_by, &release))
        started++;
    for (unsigned i = 0; i < started; i++)
        sem_post(&release);
    for (unsigned i = 0; i < started; i++)
        pthread_join(threads[i], NULL);
    free(threads);
    /* At the very limit, leave room for threads that start meanwhile or have not quite ended. */
    return 1 + (int)(started == wanted ? started : started / 2);
}

/* The count is global, so while one caller spreads its work others may too. That is harmless. */
static void count_spreaders(int change)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static int spreaders, thread_count;
    sigset_t all, callers;
    sigfillset(&all);
    pthread_mutex_lock(&lock);
    spreaders += change;
    pthread_sigmask(SIG_SETMASK, &all, &callers); /* which new threads inherit */
    thread_count = thread_count ?: count_startable_threads();
    set_thread_count(spreaders ? thread_count : 1);
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
    pthread_mutex_unlock(&lock);
}

void blas_enter(void)
{
    while (sem_wait(&caller_places)) { /* a signal came */
    }
}

void blas_leave(void)
{
    sem_post(&caller_places);
}

void blas_call(void *function, double operations, const void *const *arguments, size_t count)
{
    /* Fortran expects the length of each string after the arguments, and ignores any surplus. */
    uintptr_t a[MAX_ARGUMENTS];
    for (size_t i = 0; i < MAX_ARGUMENTS; i++)
        a[i] = i < count ? (uintptr_t)arguments[i] : 1;

    bool spread =
        operations >= SPREAD_OPERATIONS && parallel_width(blas_nanoseconds(operations)) > 1;
    blas_enter();
    if (spread)
        count_spreaders(1);
    ((void (*)(uintptr_t, ...))function)(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9],
                                         a[10], a[11], a[12], a[13], a[14], a[15], a[16], a[17],
                                         a[18], a[19], a[20], a[21], a[22], a[23], a[24], a[25],
                                         a[26], a[27]);
    if (spread)
        count_spreaders(-1);
    blas_leave();
}
