/* The server thread behind an NCCL unique id, and the ranks' side of joining it and of connecting
 * to each other. */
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
    union socket_address address;
    struct nccl_secret secret;
};

_Static_assert(sizeof(struct unique_id) <= sizeof(ncclUniqueId), "NCCL fixes the size");

/* The server's reply to a handshake. The list of ranks follows if all have joined. */
struct reply {
    enum { ALL_JOINED, RANK_REPEATED, SIZES_DIFFER, RANK_LEFT, RANK_IS_LATE } outcome;
    int32_t rank; /* the rank that caused the failure */
};

static struct socket_deadline deadline_after(uint64_t nanoseconds, const atomic_bool *cancelled)
{
    return (struct socket_deadline){clock_nanoseconds() + nanoseconds, cancelled};
}

static uint32_t salt;

static void choose_salt(void)
{
    if (getentropy(&salt, sizeof salt) != 0)
        salt = (uint32_t)clock_nanoseconds();
}

/* Identifies this process. Process ids repeat among hosts and containers, so random bits are
 * added. */
static uint64_t this_process(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, choose_salt);
    return (uint64_t)salt << 32 | (uint32_t)getpid();
}

/* The server. */

struct server {
    struct nccl_listener listener;
    struct nccl_secret secret;
    int size, present;
    struct pollfd *clients; /* by rank */
    struct nccl_rank_info *ranks;
};

static void send_reply(const struct server *server, int fd, struct reply reply)
{
    struct socket_deadline deadline = deadline_after(silence_timeout(), NULL);
    if (socket_send(fd, &reply, sizeof reply, deadline) && reply.outcome == ALL_JOINED)
        socket_send(fd, server->ranks, (size_t)server->size * sizeof *server->ranks, deadline);
    close(fd);
}

static struct reply register_rank(struct server *server, int fd,
                                  const struct nccl_handshake *handshake)
{
    int rank = handshake->rank;
    if (!server->size && handshake->size > 0 && handshake->size <= MAX_RANKS) {
        server->size = handshake->size;
        server->ranks = xcalloc((size_t)server->size, sizeof *server->ranks);
        server->clients = xcalloc((size_t)server->size, sizeof *server->clients);
        for (int i = 0; i < server->size; i++)
            server->clients[i] = (struct pollfd){.fd = -1, .events = POLLRDHUP};
    }
    if (handshake->size != server->size || rank < 0 || rank >= server->size)
        return (struct reply){SIZES_DIFFER, rank};
    if (server->clients[rank].fd >= 0)
        return (struct reply){RANK_REPEATED, rank};
    server->clients[rank].fd = fd;
    server->ranks[rank] = handshake->info;
    server->present++;
    return (struct reply){ALL_JOINED, 0};
}

static struct reply await_ranks(struct server *server)
{
    struct socket_deadline deadline = deadline_after(rank_timeout(), NULL);
    while (!server->size || server->present < server->size) {
        struct nccl_handshake handshake;
        int fd = listener_accept(&server->listener, &server->secret, &handshake);
        if (fd >= 0) {
            struct reply reply = register_rank(server, fd, &handshake);
            if (reply.outcome != ALL_JOINED) {
                send_reply(server, fd, reply);
                return reply;
            }
            deadline = deadline_after(rank_timeout(), NULL);
            continue;
        }
        bool is_late = socket_deadline_has_passed(deadline);
        poll(server->clients, (nfds_t)server->size, 0);
        for (int rank = 0; rank < server->size; rank++)
            if (server->clients[rank].revents || (is_late && server->clients[rank].fd < 0))
                return (struct reply){is_late ? RANK_IS_LATE : RANK_LEFT, rank};
        if (is_late)
            return (struct reply){RANK_IS_LATE, 0};
    }
    return (struct reply){ALL_JOINED, 0};
}

static void *run_server(void *argument)
{
    struct server *server = argument;
    struct reply reply = await_ranks(server);
    listener_close(&server->listener);
    /* The ranks in this process get their replies last, since they might then end the process. */
    for (int is_ours = 0; is_ours <= 1; is_ours++)
        for (int rank = 0; rank < server->size; rank++)
            if (server->clients[rank].fd >= 0 &&
                (server->ranks[rank].process == this_process()) == is_ours)
                send_reply(server, server->clients[rank].fd, reply);
    free(server->clients);
    free(server->ranks);
    free(server);
    return NULL;
}

ncclResult_t bootstrap_create_id(ncclUniqueId *id)
{
    struct unique_id contents = {0};
    struct nccl_listener listener;
    memcpy(contents.magic, MAGIC, sizeof MAGIC);
    TRY(secret_create(&contents.secret));
    TRY(listener_open(&listener));
    contents.address = listener.address;

    struct server *server = xcalloc(1, sizeof *server);
    *server = (struct server){.listener = listener, .secret = contents.secret};
    if (!start_quiet_thread(run_server, server, "accel-nccl-id")) {
        listener_close(&listener);
        free(server);
        return nccl_report(ncclSystemError, "cannot start a thread");
    }
    memcpy(memset(id, 0, sizeof *id), &contents, sizeof contents);
    return ncclSuccess;
}

bool bootstrap_is_id(const ncclUniqueId *id)
{
    return memcmp(id, MAGIC, sizeof MAGIC) == 0;
}

/* The ranks. */

ncclResult_t bootstrap_begin(struct nccl_bootstrap *bootstrap, int gpu)
{
    TRY(listener_open(&bootstrap->listener));
    bootstrap->self.info =
        (struct nccl_rank_info){bootstrap->listener.address, gpu, this_process()};
    return ncclSuccess;
}

void bootstrap_end(struct nccl_bootstrap *bootstrap)
{
    listener_close(&bootstrap->listener);
    free(bootstrap->ranks);
}

static ncclResult_t report_unreachable(const struct nccl_bootstrap *bootstrap, const char *whom,
                                       const union socket_address *address)
{
    if (errno == ECANCELED)
        return ncclInvalidUsage;
    return nccl_report(ncclRemoteError, "rank %d cannot reach %s at %s: %m%s", bootstrap->self.rank,
                       whom, socket_address_text(address).text,
                       socket_address_is_loopback(address)
                           ? "; ranks on several hosts need --nccl-interface or NCCL_SOCKET_IFNAME"
                           : "");
}

static ncclResult_t result_of_reply(struct reply reply, int rank)
{
    switch (reply.outcome) {
    case ALL_JOINED: return ncclSuccess;
    case RANK_REPEATED:
        return nccl_report(ncclInvalidUsage, "rank %d has joined twice", reply.rank);
    case SIZES_DIFFER:
        return nccl_report(ncclInvalidUsage, "rank %d disagrees on the number of ranks",
                           reply.rank);
    case RANK_LEFT:
        return nccl_report(ncclRemoteError, "rank %d: rank %d left before all had joined", rank,
                           reply.rank);
    default:
        return nccl_report(ncclRemoteError, "rank %d: rank %d has not joined within --nccl-timeout",
                           rank, reply.rank);
    }
}

ncclResult_t bootstrap_join(struct nccl_bootstrap *bootstrap, const ncclUniqueId *id)
{
    static const char server[] = "the process that made the unique id";
    struct unique_id contents;
    memcpy(&contents, id, sizeof contents);
    struct nccl_handshake *self = &bootstrap->self;
    self->secret = contents.secret;
    bootstrap->ranks = xcalloc((size_t)self->size, sizeof *bootstrap->ranks);

    struct reply reply;
    struct socket_deadline prompt = deadline_after(silence_timeout(), bootstrap->cancelled);
    struct socket_deadline slow =
        deadline_after(rank_timeout() + silence_timeout(), bootstrap->cancelled);
    SCOPED_FD fd = socket_connect(&contents.address, prompt);
    if (fd < 0 || !socket_send(fd, self, sizeof *self, prompt) ||
        !socket_receive(fd, &reply, sizeof reply, slow))
        return report_unreachable(bootstrap, server, &contents.address);
    TRY(result_of_reply(reply, self->rank));
    return socket_receive(fd, bootstrap->ranks, (size_t)self->size * sizeof *bootstrap->ranks, slow)
               ? ncclSuccess
               : report_unreachable(bootstrap, server, &contents.address);
}

/* Rejects two ranks of one process on one device. NCCL rejects that across processes too, but
 * emulated devices of different processes are distinct, even if they have the same number. */
static ncclResult_t check_devices(const struct nccl_bootstrap *bootstrap)
{
    const struct nccl_rank_info *ranks = bootstrap->ranks;
    for (int a = 0; a < bootstrap->self.size; a++)
        for (int b = 0; b < a; b++)
            if (ranks[a].process == ranks[b].process && ranks[a].gpu == ranks[b].gpu)
                return nccl_reject(ncclInvalidUsage, "ranks %d and %d are on the same device", b,
                                   a);
    return ncclSuccess;
}

/* A rank connects to the lower ranks, and accepts connections from the higher ones. */
static ncclResult_t connect_all(struct nccl_bootstrap *bootstrap, int *sockets)
{
    const struct nccl_handshake *self = &bootstrap->self;
    struct socket_deadline deadline = deadline_after(silence_timeout(), bootstrap->cancelled);
    for (int peer = 0; peer < self->rank; peer++) {
        const union socket_address *address = &bootstrap->ranks[peer].address;
        sockets[peer] = socket_connect(address, deadline);
        if (sockets[peer] < 0 || !socket_send(sockets[peer], self, sizeof *self, deadline))
            return report_unreachable(bootstrap, "another rank", address);
    }
    for (int peer = self->rank + 1; peer < self->size; peer += sockets[peer] >= 0) {
        struct nccl_handshake handshake;
        int fd = sockets[peer] < 0
                     ? listener_accept(&bootstrap->listener, &self->secret, &handshake)
                     : -1;
        if (fd >= 0 && handshake.rank >= peer && handshake.rank < self->size &&
            sockets[handshake.rank] < 0)
            sockets[handshake.rank] = fd;
        else if (fd >= 0)
            close(fd);
        else if (sockets[peer] < 0 && socket_deadline_has_passed(deadline))
            return errno == ECANCELED
                       ? ncclInvalidUsage
                       : nccl_report(ncclRemoteError, "rank %d: rank %d has not connected",
                                     self->rank, peer);
    }
    return ncclSuccess;
}

ncclResult_t bootstrap_connect(struct nccl_bootstrap *bootstrap, int *sockets)
{
    TRY(check_devices(bootstrap));
    for (int peer = 0; peer < bootstrap->self.size; peer++)
        sockets[peer] = -1;
    ncclResult_t result = connect_all(bootstrap, sockets);
    for (int peer = 0; result != ncclSuccess && peer < bootstrap->self.size; peer++)
        if (sockets[peer] >= 0)
            close(sockets[peer]);
    return result;
}
