#include "shim/libs/nccl/transport.h"

#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/threads/lock.h"
#include "base/threads/thread_pool.h"
#include "shim/libs/nccl/socket.h"

/* A message travels as frames, and a channel has at most a window of them that the receiver has not
 * taken. That bounds memory, and lets no channel hold up another. */
enum { FRAME_BYTES = 64 << 10, WINDOW_FRAMES = 128, MAX_EVENTS = 16 };

struct counts {
    uint64_t arrived, taken; /* frames */
};

/* Every frame has the news. One that has nothing else is not counted. */
struct header {
    struct counts counts[CHANNELS];
    uint32_t has_stopped;
    uint16_t has_message, channel;
    uint64_t signature, message_size, size;
};

struct frame {
    struct frame *next;
    struct header header;
    char bytes[];
};

struct transfers {
    struct transfer *first, *last;
};

/* One channel of one link. Once it is broken, its transfers are never touched again. */
struct lane {
    struct transfers unsent, unconfirmed, receives;
    struct frame *oldest, *newest; /* that have arrived, and not been taken */
    uint64_t sent;
    struct counts ours, theirs;
    bool broken;
};

struct link {
    int peer, fd;
    struct lane lanes[CHANNELS];
    struct frame *incoming, *outgoing;
    struct header next_header;
    size_t bytes_in, bytes_out; /* of those frames, from their headers on */
    bool has_news, peer_has_stopped;
    unsigned silent_seconds;
    const char *loss; /* what became of the peer, or NULL */
};

struct mesh {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    int rank, size, epoll;
    bool stopped, ending, has_thread;
    _Atomic ncclResult_t error;
    struct link links[];
};

#define EACH_LINK(each, mesh)                                                            \
    for (struct link *each = (mesh)->links; each < (mesh)->links + (mesh)->size; each++) \
        if (each->fd >= 0)

static void push(struct transfers *list, struct transfer *transfer)
{
    transfer->next = NULL;
    *(list->first ? &list->last->next : &list->first) = transfer;
    list->last = transfer;
}

static struct transfer *pop(struct transfers *list)
{
    struct transfer *first = list->first;
    list->first = first->next;
    return first;
}

static void finish(struct mesh *mesh, struct transfers *list)
{
    pop(list)->done = true;
    pthread_cond_broadcast(&mesh->changed);
}

static struct frame *frame_new(struct header header)
{
    struct frame *frame = xreallocarray(NULL, 1, sizeof *frame + header.size);
    *frame = (struct frame){.header = header};
    return frame;
}

static void lose(struct link *link, const char *loss)
{
    link->loss = link->loss ?: loss;
    shutdown(link->fd, SHUT_RDWR);
}

/* Sending. */

static struct frame *frame_of_message(struct link *link, enum channel channel)
{
    struct lane *lane = &link->lanes[channel];
    struct transfer *send = lane->unsent.first;
    if (lane->broken || !send || lane->sent - lane->theirs.taken >= WINDOW_FRAMES)
        return NULL;
    size_t size = MIN(send->size - send->moved, (size_t)FRAME_BYTES);
    struct frame *frame = frame_new((struct header){
        .has_message = true,
        .channel = (uint16_t)channel,
        .signature = send->signature,
        .message_size = send->size,
        .size = size,
    });
    memcpy(frame->bytes, (const char *)send->bytes + send->moved, size);
    send->moved += size;
    send->last_frame = ++lane->sent;
    if (send->moved == send->size)
        push(&lane->unconfirmed, pop(&lane->unsent));
    return frame;
}

static struct frame *next_frame(const struct mesh *mesh, struct link *link)
{
    struct frame *frame = NULL;
    for (enum channel channel = 0; !frame && channel < CHANNELS; channel++)
        frame = frame_of_message(link, channel);
    if (!frame && !link->has_news)
        return NULL;
    frame = frame ?: frame_new((struct header){0});
    for (enum channel channel = 0; channel < CHANNELS; channel++)
        frame->header.counts[channel] = link->lanes[channel].ours;
    frame->header.has_stopped = mesh->stopped;
    link->has_news = false;
    return frame;
}

/* An error is left for the reading to find, after whatever the peer did send. */
static void write_frames(const struct mesh *mesh, struct link *link)
{
    while (!link->loss && (link->outgoing = link->outgoing ?: next_frame(mesh, link))) {
        const struct header *header = &link->outgoing->header;
        size_t left = sizeof *header + header->size - link->bytes_out;
        ssize_t sent = send(link->fd, (const char *)header + link->bytes_out, left, MSG_NOSIGNAL);
        if (sent <= 0)
            return;
        link->bytes_out += (size_t)sent;
        if ((size_t)sent == left) {
            free(link->outgoing);
            link->outgoing = NULL;
            link->bytes_out = 0;
        }
    }
}

/* Failing. */

static void stop(struct mesh *mesh, ncclResult_t error)
{
    if (mesh->stopped)
        return;
    mesh->stopped = true;
    mesh->error = error;
    EACH_LINK (link, mesh) {
        link->lanes[CHANNEL_COLLECTIVES].broken = link->lanes[CHANNEL_PAIRS].broken = true;
        link->has_news = true;
        write_frames(mesh, link);
    }
    pthread_cond_broadcast(&mesh->changed);
}

static void fail(struct mesh *mesh, struct link *link, enum channel channel, ncclResult_t error,
                 const char *what)
{
    report(error, "rank %d: rank %d %s", mesh->rank, link->peer, what);
    link->lanes[channel].broken = true;
    stop(mesh, error);
    pthread_cond_broadcast(&mesh->changed);
}

/* Receiving. */

/* True once `size` bytes of the frame are in, of which `buffer` has those from `start`. */
static bool read_up_to(struct link *link, void *buffer, size_t start, size_t size)
{
    while (link->bytes_in < size) {
        ssize_t received =
            recv(link->fd, (char *)buffer + (link->bytes_in - start), size - link->bytes_in, 0);
        if (received == 0 || (received < 0 && errno != EAGAIN))
            lose(link, "has ended, or closed its communicator");
        if (received <= 0)
            return false;
        link->bytes_in += (size_t)received;
        link->silent_seconds = 0;
    }
    return true;
}

static void accept_frame(struct link *link, struct frame *frame)
{
    const struct header *header = &frame->header;
    for (enum channel channel = 0; channel < CHANNELS; channel++)
        link->lanes[channel].theirs = header->counts[channel];
    link->peer_has_stopped = header->has_stopped;
    struct lane *lane = &link->lanes[header->channel];
    if (!header->has_message) {
        free(frame);
        return;
    }
    *(lane->oldest ? &lane->newest->next : &lane->oldest) = frame;
    lane->newest = frame;
    lane->ours.arrived++;
    link->has_news = true;
}

static void read_frames(struct link *link)
{
    struct header *header = &link->next_header;
    while (!link->loss && read_up_to(link, header, 0, sizeof *header)) {
        if (header->size > FRAME_BYTES || header->channel >= CHANNELS) {
            lose(link, "has sent something that makes no sense");
            return;
        }
        link->incoming = link->incoming ?: frame_new(*header);
        if (!read_up_to(link, link->incoming->bytes, sizeof *header, sizeof *header + header->size))
            return;
        accept_frame(link, link->incoming);
        link->incoming = NULL;
        link->bytes_in = 0;
    }
}

static void deliver(struct mesh *mesh, struct link *link, enum channel channel)
{
    struct lane *lane = &link->lanes[channel];
    while (lane->oldest && lane->receives.first) {
        struct frame *frame = lane->oldest;
        const struct header *header = &frame->header;
        struct transfer *receive = lane->receives.first;
        if (header->signature != receive->signature || header->message_size != receive->size ||
            header->size > receive->size - receive->moved) {
            fail(mesh, link, channel, ncclInvalidUsage,
                 "made a different call: the operation, size, type, reduction and root must agree");
            return;
        }
        memcpy((char *)receive->bytes + receive->moved, frame->bytes, header->size);
        receive->moved += header->size;
        if (receive->moved == receive->size)
            finish(mesh, &lane->receives);
        lane->oldest = frame->next;
        lane->ours.taken++;
        link->has_news = true;
        free(frame);
    }
}

/* A peer that has gone is no error until something more is needed of it. */
static void advance(struct mesh *mesh, struct link *link)
{
    for (enum channel channel = 0; channel < CHANNELS; channel++) {
        struct lane *lane = &link->lanes[channel];
        if (lane->broken)
            continue;
        while (lane->unconfirmed.first &&
               lane->unconfirmed.first->last_frame <= lane->theirs.arrived)
            finish(mesh, &lane->unconfirmed);
        deliver(mesh, link, channel);

        bool has_stopped = link->peer_has_stopped && channel != CHANNEL_REGROUPING;
        bool is_needed = lane->unsent.first || lane->unconfirmed.first || lane->receives.first;
        if (!lane->broken && is_needed && (link->loss || has_stopped))
            fail(mesh, link, channel, ncclRemoteError, link->loss ?: "has failed, or given up");
    }
    write_frames(mesh, link);
}

/* The thread. */

/* It counts ticks, not time, in case this process was the one that was stopped. */
static void tick(struct mesh *mesh)
{
    EACH_LINK (link, mesh) {
        if (++link->silent_seconds > silence_timeout() / SECOND)
            lose(link, "has gone silent");
        link->has_news = true;
        advance(mesh, link);
    }
}

static void *serve(void *argument)
{
    struct mesh *mesh = argument;
    HOLD(&mesh->lock);
    for (uint64_t last_tick = clock_nanoseconds(); !mesh->ending;) {
        struct epoll_event events[MAX_EVENTS];
        pthread_mutex_unlock(&mesh->lock);
        int count = epoll_wait(mesh->epoll, events, MAX_EVENTS, 1000);
        pthread_mutex_lock(&mesh->lock);
        for (int i = 0; i < count; i++) {
            read_frames(events[i].data.ptr);
            advance(mesh, events[i].data.ptr);
        }
        if (clock_nanoseconds() - last_tick >= SECOND) {
            tick(mesh);
            last_tick = clock_nanoseconds();
        }
    }
    mesh->has_thread = false;
    pthread_cond_broadcast(&mesh->changed);
    return NULL;
}

/* Doing it again wakes the thread. */
static bool watch_link(const struct mesh *mesh, struct link *link, int how)
{
    struct epoll_event event = {EPOLLIN | EPOLLOUT | EPOLLET, {.ptr = link}};
    return epoll_ctl(mesh->epoll, how, link->fd, &event) == 0;
}

static bool start_serving(struct mesh *mesh)
{
    HOLD(&mesh->lock);
    mesh->epoll = epoll_create1(EPOLL_CLOEXEC);
    EACH_LINK (link, mesh) {
        setsockopt(link->fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
        if (!watch_link(mesh, link, EPOLL_CTL_ADD))
            return false;
    }
    mesh->has_thread = start_quiet_thread(serve, mesh, "accel-nccl");
    return mesh->has_thread;
}

/* The interface. */

ncclResult_t mesh_create(int rank, int size, const int *sockets, struct mesh **created)
{
    struct mesh *mesh = xcalloc(1, sizeof *mesh + (size_t)size * sizeof *mesh->links);
    *mesh =
        (struct mesh){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, rank, size, .epoll = -1};
    for (int peer = 0; peer < size; peer++)
        mesh->links[peer] = (struct link){.peer = peer, .fd = sockets[peer]};
    if (size > 1 && !start_serving(mesh)) {
        mesh_destroy(mesh);
        return report(ncclSystemError, "rank %d has run out of descriptors or threads", rank);
    }
    *created = mesh;
    return ncclSuccess;
}

static void stop_serving(struct mesh *mesh)
{
    HOLD(&mesh->lock);
    mesh->ending = true;
    EACH_LINK (link, mesh) {
        watch_link(mesh, link, EPOLL_CTL_MOD);
    }
    while (mesh->has_thread)
        pthread_cond_wait(&mesh->changed, &mesh->lock);
}

static void free_frames(struct frame *frame)
{
    for (struct frame *next; frame; frame = next) {
        next = frame->next;
        free(frame);
    }
}

void mesh_destroy(struct mesh *mesh)
{
    stop_serving(mesh);
    EACH_LINK (link, mesh) {
        close(link->fd);
        free(link->incoming);
        free(link->outgoing);
        for (enum channel channel = 0; channel < CHANNELS; channel++)
            free_frames(link->lanes[channel].oldest);
    }
    if (mesh->epoll >= 0)
        close(mesh->epoll);
    free(mesh);
}

void mesh_post(struct mesh *mesh, struct transfer *transfer)
{
    struct link *link = &mesh->links[transfer->peer];
    struct lane *lane = &link->lanes[transfer->channel];
    HOLD(&mesh->lock);
    if (lane->broken)
        return;
    push(transfer->is_send ? &lane->unsent : &lane->receives, transfer);
    advance(mesh, link);
}

bool mesh_wait(struct mesh *mesh, struct transfer *transfer)
{
    struct link *link = &mesh->links[transfer->peer];
    const struct lane *lane = &link->lanes[transfer->channel];
    uint64_t deadline = clock_nanoseconds() + rank_timeout();
    HOLD(&mesh->lock);
    while (!transfer->done && !lane->broken) {
        if (clock_nanoseconds() < deadline)
            wait_until(&mesh->changed, &mesh->lock, deadline);
        else
            fail(mesh, link, transfer->channel, ncclRemoteError,
                 "has not made the matching call within --nccl-timeout");
    }
    return transfer->done;
}

void mesh_stop(struct mesh *mesh, ncclResult_t error)
{
    HOLD(&mesh->lock);
    stop(mesh, error);
}

void mesh_close(struct mesh *mesh)
{
    HOLD(&mesh->lock);
    EACH_LINK (link, mesh) {
        link->lanes[CHANNEL_REGROUPING].broken = true;
        lose(link, "is no longer connected");
    }
    stop(mesh, ncclSuccess);
    pthread_cond_broadcast(&mesh->changed);
}

ncclResult_t mesh_error(const struct mesh *mesh)
{
    return mesh->error;
}
