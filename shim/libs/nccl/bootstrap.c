#include "shim/libs/nccl/bootstrap.h"

#include <poll.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/threads/thread_pool.h"
#include "shim/device/status.h"

static const char MAGIC[8] = "accel-1";

struct unique_id {
    char magic[sizeof MAGIC];
    union address address;
    struct secret secret;
};

_Static_assert(sizeof(struct unique_id) <= sizeof(ncclUniqueId), "NCCL fixes the size");

/* The host's answer to a greeting. The cards follow if all have come. */
struct answer {
    enum { ALL_HAVE_COME, RANK_REPEATED, SIZES_DIFFER, RANK_LEFT, RANK_IS_LATE } outcome;
    int32_t rank; /* that is to blame */
};

static struct patience patience_for(uint64_t nanoseconds, const atomic_bool *cancelled)
{
    return (struct patience){clock_nanoseconds() + nanoseconds, cancelled};
}

static uint32_t salt;

static void choose_salt(void)
{
    if (getentropy(&salt, sizeof salt) != 0)
        salt = (uint32_t)clock_nanoseconds();
}

/* Process ids repeat among hosts and containers. */
static uint64_t this_process(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, choose_salt);
    return (uint64_t)salt << 32 | (uint32_t)getpid();
}

/* The host. */

struct host {
    struct door door;
    struct secret secret;
    int size, present;
    struct pollfd *guests; /* by rank */
    struct card *cards;
};

static void answer_guest(const struct host *host, int fd, struct answer answer)
{
    struct patience patience = patience_for(silence_timeout(), NULL);
    if (socket_send(fd, &answer, sizeof answer, patience) && answer.outcome == ALL_HAVE_COME)
        socket_send(fd, host->cards, (size_t)host->size * sizeof *host->cards, patience);
    close(fd);
}

static struct answer seat(struct host *host, int fd, const struct greeting *greeting)
{
    int rank = greeting->rank;
    if (!host->size && greeting->size > 0 && greeting->size <= MAX_RANKS) {
        host->size = greeting->size;
        host->cards = xcalloc((size_t)host->size, sizeof *host->cards);
        host->guests = xcalloc((size_t)host->size, sizeof *host->guests);
        for (int i = 0; i < host->size; i++)
            host->guests[i] = (struct pollfd){.fd = -1, .events = POLLRDHUP};
    }
    if (greeting->size != host->size || rank < 0 || rank >= host->size)
        return (struct answer){SIZES_DIFFER, rank};
    if (host->guests[rank].fd >= 0)
        return (struct answer){RANK_REPEATED, rank};
    host->guests[rank].fd = fd;
    host->cards[rank] = greeting->card;
    host->present++;
    return (struct answer){ALL_HAVE_COME, 0};
}

static struct answer gather_guests(struct host *host)
{
    struct patience patience = patience_for(rank_timeout(), NULL);
    while (!host->size || host->present < host->size) {
        struct greeting greeting;
        int fd = door_admit(&host->door, &host->secret, &greeting);
        if (fd >= 0) {
            struct answer answer = seat(host, fd, &greeting);
            if (answer.outcome != ALL_HAVE_COME) {
                answer_guest(host, fd, answer);
                return answer;
            }
            patience = patience_for(rank_timeout(), NULL);
            continue;
        }
        bool is_late = patience_has_run_out(patience);
        poll(host->guests, (nfds_t)host->size, 0);
        for (int rank = 0; rank < host->size; rank++)
            if (host->guests[rank].revents || (is_late && host->guests[rank].fd < 0))
                return (struct answer){is_late ? RANK_IS_LATE : RANK_LEFT, rank};
        if (is_late)
            return (struct answer){RANK_IS_LATE, 0};
    }
    return (struct answer){ALL_HAVE_COME, 0};
}

static void *run_host(void *argument)
{
    struct host *host = argument;
    struct answer answer = gather_guests(host);
    door_close(&host->door);
    /* Ranks in this process come last, since they might end it. */
    for (int is_ours = 0; is_ours <= 1; is_ours++)
        for (int rank = 0; rank < host->size; rank++)
            if (host->guests[rank].fd >= 0 &&
                (host->cards[rank].process == this_process()) == is_ours)
                answer_guest(host, host->guests[rank].fd, answer);
    free(host->guests);
    free(host->cards);
    free(host);
    return NULL;
}

ncclResult_t rendezvous_host(ncclUniqueId *id)
{
    struct unique_id contents = {0};
    struct door door;
    memcpy(contents.magic, MAGIC, sizeof MAGIC);
    TRY(secret_create(&contents.secret));
    TRY(door_open(&door));
    contents.address = door.address;

    struct host *host = xcalloc(1, sizeof *host);
    *host = (struct host){.door = door, .secret = contents.secret};
    if (!start_quiet_thread(run_host, host, "accel-nccl-id")) {
        door_close(&door);
        free(host);
        return report(ncclSystemError, "cannot start a thread");
    }
    memcpy(memset(id, 0, sizeof *id), &contents, sizeof contents);
    return ncclSuccess;
}

bool rendezvous_is_id(const ncclUniqueId *id)
{
    return memcmp(id, MAGIC, sizeof MAGIC) == 0;
}

/* The ranks. */

ncclResult_t meeting_begin(struct meeting *meeting, int gpu)
{
    TRY(door_open(&meeting->door));
    meeting->self.card = (struct card){meeting->door.address, gpu, this_process()};
    return ncclSuccess;
}

void meeting_end(struct meeting *meeting)
{
    door_close(&meeting->door);
    free(meeting->cards);
}

static ncclResult_t report_unreachable(const struct meeting *meeting, const char *whom,
                                       const union address *address)
{
    if (errno == ECANCELED)
        return ncclInvalidUsage;
    return report(ncclRemoteError, "rank %d cannot reach %s at %s: %m%s", meeting->self.rank, whom,
                  address_text(address).text,
                  address_is_loopback(address)
                      ? "; ranks on several hosts need --nccl-interface or NCCL_SOCKET_IFNAME"
                      : "");
}

static ncclResult_t understand(struct answer answer, int rank)
{
    switch (answer.outcome) {
    case ALL_HAVE_COME: return ncclSuccess;
    case RANK_REPEATED: return report(ncclInvalidUsage, "rank %d has joined twice", answer.rank);
    case SIZES_DIFFER:
        return report(ncclInvalidUsage, "rank %d disagrees on the number of ranks", answer.rank);
    case RANK_LEFT:
        return report(ncclRemoteError, "rank %d: rank %d left before all had joined", rank,
                      answer.rank);
    default:
        return report(ncclRemoteError, "rank %d: rank %d has not joined within --nccl-timeout",
                      rank, answer.rank);
    }
}

ncclResult_t meeting_join(struct meeting *meeting, const ncclUniqueId *id)
{
    static const char host[] = "the process that made the unique id";
    struct unique_id contents;
    memcpy(&contents, id, sizeof contents);
    struct greeting *self = &meeting->self;
    self->secret = contents.secret;
    meeting->cards = xcalloc((size_t)self->size, sizeof *meeting->cards);

    struct answer answer;
    struct patience prompt = patience_for(silence_timeout(), meeting->cancelled);
    struct patience slow = patience_for(rank_timeout() + silence_timeout(), meeting->cancelled);
    SCOPED_FD fd = socket_connect(&contents.address, prompt);
    if (fd < 0 || !socket_send(fd, self, sizeof *self, prompt) ||
        !socket_receive(fd, &answer, sizeof answer, slow))
        return report_unreachable(meeting, host, &contents.address);
    TRY(understand(answer, self->rank));
    return socket_receive(fd, meeting->cards, (size_t)self->size * sizeof *meeting->cards, slow)
               ? ncclSuccess
               : report_unreachable(meeting, host, &contents.address);
}

/* NCCL refuses this for processes too. Ours never share a GPU, even if they give it one number. */
static ncclResult_t check_devices(const struct meeting *meeting)
{
    const struct card *cards = meeting->cards;
    for (int a = 0; a < meeting->self.size; a++)
        for (int b = 0; b < a; b++)
            if (cards[a].process == cards[b].process && cards[a].gpu == cards[b].gpu)
                return reject(ncclInvalidUsage, "ranks %d and %d are on the same device", b, a);
    return ncclSuccess;
}

/* A rank calls those below it, and is called by those above. */
static ncclResult_t connect_all(struct meeting *meeting, int *sockets)
{
    const struct greeting *self = &meeting->self;
    struct patience patience = patience_for(silence_timeout(), meeting->cancelled);
    for (int peer = 0; peer < self->rank; peer++) {
        const union address *address = &meeting->cards[peer].address;
        sockets[peer] = socket_connect(address, patience);
        if (sockets[peer] < 0 || !socket_send(sockets[peer], self, sizeof *self, patience))
            return report_unreachable(meeting, "another rank", address);
    }
    for (int peer = self->rank + 1; peer < self->size; peer += sockets[peer] >= 0) {
        struct greeting caller;
        int fd = sockets[peer] < 0 ? door_admit(&meeting->door, &self->secret, &caller) : -1;
        if (fd >= 0 && caller.rank >= peer && caller.rank < self->size && sockets[caller.rank] < 0)
            sockets[caller.rank] = fd;
        else if (fd >= 0)
            close(fd);
        else if (sockets[peer] < 0 && patience_has_run_out(patience))
            return errno == ECANCELED
                       ? ncclInvalidUsage
                       : report(ncclRemoteError, "rank %d: rank %d has not connected", self->rank,
                                peer);
    }
    return ncclSuccess;
}

ncclResult_t meeting_connect(struct meeting *meeting, int *sockets)
{
    TRY(check_devices(meeting));
    for (int peer = 0; peer < meeting->self.size; peer++)
        sockets[peer] = -1;
    ncclResult_t result = connect_all(meeting, sockets);
    for (int peer = 0; result != ncclSuccess && peer < meeting->self.size; peer++)
        if (sockets[peer] >= 0)
            close(sockets[peer]);
    return result;
}
