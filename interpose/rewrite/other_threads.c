/* Tells whether other threads have made progress from their CPU-time clocks and from /proc. */
#include "interpose/rewrite/other_threads.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <linux/membarrier.h>
#include <sys/single_threaded.h>
#include <sys/syscall.h>
#include <time.h>

#include "base/file.h"
#include "base/text.h"
#include "base/vec.h"

/* Time that a hypervisor or an interrupt takes from a thread can be counted as the thread's own, so
 * the thread must be seen to use CPU time in several separate stretches. */
enum { STRETCHES = 4, ENOUGH_NANOSECONDS = 100000, PAUSE_MICROSECONDS = 100, MAX_PAUSES = 50000 };

bool threads_exist(void)
{
    return !__libc_single_threaded;
}

/* The thread's CPU time in nanoseconds, or -1 if it has ended. */
static int64_t processor_time(pid_t thread)
{
    enum { CLOCK_ID_SHIFT = 3, PER_THREAD_SCHEDULER_CLOCK = 6 };
    /* The clock id that pthread_getcpuclockid() would return; we have only the thread's kernel
     * id. */
    clockid_t clock = (clockid_t)(~(unsigned)thread << CLOCK_ID_SHIFT | PER_THREAD_SCHEDULER_CLOCK);
    struct timespec time;
    return clock_gettime(clock, &time) == 0 ? time.tv_sec * 1000000000 + time.tv_nsec : -1;
}

/* The file begins with the system call's number, or else with "running" or -1. */
static bool is_in_system_call(pid_t thread)
{
    SCOPED_TEXT path = text_format("/proc/self/task/%d/syscall", thread);
    SCOPED_FD fd = open(path, O_RDONLY | O_CLOEXEC);
    unsigned char first;
    return fd >= 0 && read(fd, &first, 1) == 1 && isdigit(first);
}

struct thread {
    pid_t id;
    int64_t time;
    unsigned stretches;
};

static bool has_progressed(struct thread *thread)
{
    int64_t time = processor_time(thread->id);
    if (time - thread->time >= ENOUGH_NANOSECONDS) {
        thread->time = time;
        thread->stretches++;
    }
    return time < 0 || thread->stretches >= STRETCHES || is_in_system_call(thread->id);
}

/* A thread's clock also runs while a hypervisor has stopped its processor, which can outlast all
 * the stretches. The barrier returns only once each processor that runs our threads has answered.
 */
static void pause_for_others(void)
{
    syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0);
    usleep(PAUSE_MICROSECONDS);
}

void threads_wait_for_progress(void)
{
    DIR *tasks = opendir("/proc/self/task");
    if (!tasks) {
        sleep(1);
        return;
    }
    VEC(struct thread) threads = {0};
    for (const struct dirent *task; (task = readdir(tasks));) {
        pid_t id = (pid_t)strtol(task->d_name, NULL, 10);
        if (id && id != gettid())
            VEC_PUSH(&threads, (struct thread){id, processor_time(id), 0});
    }
    closedir(tasks);

    syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0);
    unsigned pauses = 0;
    VEC_EACH (thread, &threads)
        while (!has_progressed(thread) && pauses++ < MAX_PAUSES)
            pause_for_others();
    VEC_FREE(&threads);
}
