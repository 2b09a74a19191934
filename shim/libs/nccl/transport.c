/* NCCL's TCP transport. It cuts messages into frames, multiplexes the channels over one socket for
 * each peer with a window of flow control, and runs an epoll thread that also sends heartbeats. One
 * lock covers all of a transport's state. */
#include "shim/libs/nccl/transport.h"

#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/threads/lock.h"
#include "base/threads/thread_pool.h"
#include "shim/libs/nccl/socket.h"

/* A message travels as frames. A channel may have at most WINDOW_FRAMES that the receiver has not
 * consumed, which bounds memory and keeps one channel from holding up another. */
enum { FRAME_BYTES = 64 << 10, WINDOW_FRAMES = 128, MAX_EVENTS = 16 };
enum { HEARTBEAT_MILLISECONDS = 1000 };

/* How many frames of a channel have reached the receiver, and how many of those it has copied into
 * receives. */
struct frame_counts {
    uint64_t arrived, consumed;
};

/* Every frame carries its sender's status: the counts for each channel, and whether the sender has
 * stopped. A frame that has only the status is a heartbeat or an acknowledgement, and is not
 * counted. */
struct frame_header {
    struct frame_counts counts[CHANNEL_COUNT];
    uint32_t has_stopped;
    uint16_t has_message, channel;
    uint64_t signature, message_size, size;
};

struct frame {
    struct frame *next;
    struct frame_header header;
    char bytes[];
};

struct transfer_list {
    struct nccl_transfer *first, *last;
};

/* One channel of one connection. Once the channel is broken, its transfers are never touched
 * again. */
struct channel_state {
    struct transfer_list unsent, unconfirmed, receives;
    struct frame *oldest, *newest; /* the frames that have arrived and are not yet consumed */
    uint64_t sent;
    struct frame_counts ours, theirs;
    bool broken;
};

struct connection {
    int peer, fd;
    struct channel_state channels[CHANNEL_COUNT];
    struct frame *incoming, *outgoing;
    struct frame_header next_header;
    size_t bytes_in, bytes_out; /* the progress of those two frames, headers included */
    bool status_is_due, peer_has_stopped;
    unsigned silent_seconds;
    /* The end of a message about the peer, or NULL while connected. */
    const char *disconnect_reason;
};

struct nccl_transport {
    struct mutex lock;
    pthread_cond_t changed;
    int rank, size, epoll;
    bool stopped, ending, has_thread;
    _Atomic ncclResult_t error;
    struct connection connections[];
};

#define EACH_CONNECTION(each, transport)                              \
    for (struct connection *each = (transport)->connections;          \
         each < (transport)->connections + (transport)->size; each++) \
        if (each->fd >= 0)

static void push(struct transfer_list *list, struct nccl_transfer *transfer)
{
    transfer->next = NULL;
    *(list->first ? &list->last->next : &list->first) = transfer;
    list->last = transfer;
}

static struct nccl_transfer *pop(struct transfer_list *list)
{
    struct nccl_transfer *first = list->first;
    list->first = first->next;
    return first;
}

static void finish(struct nccl_transport *transport, struct transfer_list *list)
{
    pop(list)->done = true;
    pthread_cond_broadcast(&transport->changed);
}

static struct frame *frame_new(struct frame_header header)
{
    struct frame *frame = xreallocarray(NULL, 1, sizeof *frame + header.size);
    *frame = (struct frame){.header = header};
    return frame;
}

static void disconnect(struct connection *connection, const char *disconnect_reason)
{
    connection->disconnect_reason = connection->disconnect_reason ?: disconnect_reason;
    shutdown(connection->fd, SHUT_RDWR);
}

/* Sending. */

static struct frame *frame_of_message(struct connection *connection, enum nccl_channel channel)
{
    struct channel_state *state = &connection->channels[channel];
    struct nccl_transfer *send = state->unsent.first;
    if (state->broken || !send || state->sent - state->theirs.consumed >= WINDOW_FRAMES)
        return NULL;
    size_t size = MIN(send->size - send->moved, (size_t)FRAME_BYTES);
    struct frame *frame = frame_new((struct frame_header){
        .has_message = true,
        .channel = (uint16_t)channel,
        .signature = send->signature,
        .message_size = send->size,
        .size = size,
    });
    memcpy(frame->bytes, (const char *)send->bytes + send->moved, size);
    send->moved += size;
    send->last_frame = ++state->sent;
    if (send->moved == send->size)
        push(&state->unconfirmed, pop(&state->unsent));
    return frame;
}

static struct frame *next_frame(const struct nccl_transport *transport,
                                struct connection *connection)
{
    struct frame *frame = NULL;
    for (enum nccl_channel channel = 0; !frame && channel < CHANNEL_COUNT; channel++)
        frame = frame_of_message(connection, channel);
    if (!frame && !connection->status_is_due)
        return NULL;
    frame = frame ?: frame_new((struct frame_header){0});
    for (enum nccl_channel channel = 0; channel < CHANNEL_COUNT; channel++)
        frame->header.counts[channel] = connection->channels[channel].ours;
    frame->header.has_stopped = transport->stopped;
    connection->status_is_due = false;
    return frame;
}

/* Sends as much as the socket takes. An error is ignored here, so that the reader finds it only
 * after all that the peer did send. */
static void write_frames(const struct nccl_transport *transport, struct connection *connection)
{
    while (!connection->disconnect_reason &&
           (connection->outgoing = connection->outgoing ?: next_frame(transport, connection))) {
        const struct frame_header *header = &connection->outgoing->header;
        size_t left = sizeof *header + header->size - connection->bytes_out;
        ssize_t sent =
            send(connection->fd, (const char *)header + connection->bytes_out, left, MSG_NOSIGNAL);
        if (sent <= 0)
            return;
        connection->bytes_out += (size_t)sent;
        if ((size_t)sent == left) {
            free(connection->outgoing);
            connection->outgoing = NULL;
            connection->bytes_out = 0;
        }
    }
}

/* Failing. */

static void stop(struct nccl_transport *transport, ncclResult_t error)
{
    if (transport->stopped)
        return;
    transport->stopped = true;
    transport->error = error;
    EACH_CONNECTION (connection, transport) {
        connection->channels[CHANNEL_COLLECTIVES].broken =
            connection->channels[CHANNEL_POINT_TO_POINT].broken = true;
        connection->status_is_due = true;
        write_frames(transport, connection);
    }
    pthread_cond_broadcast(&transport->changed);
}

static void fail(struct nccl_transport *transport, struct connection *connection,
                 enum nccl_channel channel, ncclResult_t error, const char *what)
{
    nccl_report(error, "rank %d: rank %d %s", transport->rank, connection->peer, what);
    connection->channels[channel].broken = true;
    stop(transport, error);
    pthread_cond_broadcast(&transport->changed);
}

/* Receiving. */

/* Reads until `size` bytes of the current frame have arrived, and returns whether they have.
 * `buffer` holds the frame's bytes from the offset `start` on. */
static bool read_up_to(struct connection *connection, void *buffer, size_t start, size_t size)
{
    while (connection->bytes_in < size) {
        ssize_t received = recv(connection->fd, (char *)buffer + (connection->bytes_in - start),
                                size - connection->bytes_in, 0);
        if (received == 0 || (received < 0 && errno != EAGAIN))
            disconnect(connection, "has ended, or closed its communicator");
        if (received <= 0)
            return false;
        connection->bytes_in += (size_t)received;
        connection->silent_seconds = 0;
    }
    return true;
}

static void accept_frame(struct connection *connection, struct frame *frame)
{
    const struct frame_header *header = &frame->header;
    for (enum nccl_channel channel = 0; channel < CHANNEL_COUNT; channel++)
        connection->channels[channel].theirs = header->counts[channel];
    connection->peer_has_stopped = header->has_stopped;
    struct channel_state *state = &connection->channels[header->channel];
    if (!header->has_message) {
        free(frame);
        return;
    }
    *(state->oldest ? &state->newest->next : &state->oldest) = frame;
    state->newest = frame;
    state->ours.arrived++;
    connection->status_is_due = true;
}

/* Copies the frames that have arrived into the receives that are waiting. */
static void deliver(struct nccl_transport *transport, struct connection *connection,
                    enum nccl_channel channel)
{
    struct channel_state *state = &connection->channels[channel];
    while (!state->broken && state->oldest && state->receives.first) {
        struct frame *frame = state->oldest;
        const struct frame_header *header = &frame->header;
        struct nccl_transfer *receive = state->receives.first;
        if (header->signature != receive->signature || header->message_size != receive->size ||
            header->size > receive->size - receive->moved) {
            fail(transport, connection, channel, ncclInvalidUsage,
                 "made a different call: the operation, size, type, reduction and root must agree");
            return;
        }
        memcpy((char *)receive->bytes + receive->moved, frame->bytes, header->size);
        receive->moved += header->size;
        if (receive->moved == receive->size)
            finish(transport, &state->receives);
        state->oldest = frame->next;
        state->ours.consumed++;
        connection->status_is_due = true;
        free(frame);
    }
}

/* Each frame is delivered as soon as it is complete, so that the next can reuse its memory. */
static void read_frames(struct nccl_transport *transport, struct connection *connection)
{
    struct frame_header *header = &connection->next_header;
    while (!connection->disconnect_reason && read_up_to(connection, header, 0, sizeof *header)) {
        if (header->size > FRAME_BYTES || header->channel >= CHANNEL_COUNT) {
            disconnect(connection, "has sent something that makes no sense");
            return;
        }
        connection->incoming = connection->incoming ?: frame_new(*header);
        if (!read_up_to(connection, connection->incoming->bytes, sizeof *header,
                        sizeof *header + header->size))
            return;
        accept_frame(connection, connection->incoming);
        connection->incoming = NULL;
        connection->bytes_in = 0;
        deliver(transport, connection, header->channel);
    }
}

/* Makes all possible progress on a connection. A peer that has gone is no error until a transfer
 * needs it. */
static void advance(struct nccl_transport *transport, struct connection *connection)
{
    for (enum nccl_channel channel = 0; channel < CHANNEL_COUNT; channel++) {
        struct channel_state *state = &connection->channels[channel];
        if (state->broken)
            continue;
        while (state->unconfirmed.first &&
               state->unconfirmed.first->last_frame <= state->theirs.arrived)
            finish(transport, &state->unconfirmed);
        deliver(transport, connection, channel);

        bool has_stopped = connection->peer_has_stopped && channel != CHANNEL_SPLIT;
        bool is_needed = state->unsent.first || state->unconfirmed.first || state->receives.first;
        if (!state->broken && is_needed && (connection->disconnect_reason || has_stopped))
            fail(transport, connection, channel, ncclRemoteError,
                 connection->disconnect_reason ?: "has failed, or given up");
    }
    write_frames(transport, connection);
}

/* The transport's thread. */

/* Sends the heartbeats, once a second. Silence is measured in ticks and not by the clock, in case
 * this process was the one that was suspended. */
static void tick(struct nccl_transport *transport)
{
    EACH_CONNECTION (connection, transport) {
        if (++connection->silent_seconds > silence_timeout() / SECOND)
            disconnect(connection, "has gone silent");
        connection->status_is_due = true;
        advance(transport, connection);
    }
}

static void *serve(void *argument)
{
    struct nccl_transport *transport = argument;
    HOLD(&transport->lock);
    for (uint64_t last_tick = clock_nanoseconds(); !transport->ending;) {
        struct epoll_event events[MAX_EVENTS];
        mutex_unlock(&transport->lock);
        int count = epoll_wait(transport->epoll, events, MAX_EVENTS, HEARTBEAT_MILLISECONDS);
        mutex_lock(&transport->lock);
        for (int i = 0; i < count; i++) {
            read_frames(transport, events[i].data.ptr);
            advance(transport, events[i].data.ptr);
        }
        if (clock_nanoseconds() - last_tick >= SECOND) {
            tick(transport);
            last_tick = clock_nanoseconds();
        }
    }
    transport->has_thread = false;
    pthread_cond_broadcast(&transport->changed);
    return NULL;
}

/* Adds the socket to the epoll set. Repeating this with EPOLL_CTL_MOD wakes the thread. */
static bool watch_connection(const struct nccl_transport *transport, struct connection *connection,
                             int how)
{
    struct epoll_event event = {EPOLLIN | EPOLLOUT | EPOLLET, {.ptr = connection}};
    return epoll_ctl(transport->epoll, how, connection->fd, &event) == 0;
}

static bool start_serving(struct nccl_transport *transport)
{
    HOLD(&transport->lock);
    transport->epoll = epoll_create1(EPOLL_CLOEXEC);
    EACH_CONNECTION (connection, transport) {
        setsockopt(connection->fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
        if (!watch_connection(transport, connection, EPOLL_CTL_ADD))
            return false;
    }
    transport->has_thread = start_quiet_thread(serve, transport, "accel-nccl");
    return transport->has_thread;
}

/* The interface. */

ncclResult_t transport_create(int rank, int size, const int *sockets,
                              struct nccl_transport **created)
{
    struct nccl_transport *transport =
        xcalloc(1, sizeof *transport + (size_t)size * sizeof *transport->connections);
    *transport = (struct nccl_transport){MUTEX(LOCK_FACE_STATE), PTHREAD_COND_INITIALIZER, rank,
                                         size, .epoll = -1};
    for (int peer = 0; peer < size; peer++)
        transport->connections[peer] = (struct connection){.peer = peer, .fd = sockets[peer]};
    if (size > 1 && !start_serving(transport)) {
        transport_destroy(transport);
        return nccl_report(ncclSystemError, "rank %d has run out of descriptors or threads", rank);
    }
    *created = transport;
    return ncclSuccess;
}

static void stop_serving(struct nccl_transport *transport)
{
    HOLD(&transport->lock);
    transport->ending = true;
    EACH_CONNECTION (connection, transport) {
        watch_connection(transport, connection, EPOLL_CTL_MOD);
    }
    while (transport->has_thread)
        condition_wait(&transport->changed, &transport->lock);
}

static void free_frames(struct frame *frame)
{
    for (struct frame *next; frame; frame = next) {
        next = frame->next;
        free(frame);
    }
}

void transport_destroy(struct nccl_transport *transport)
{
    stop_serving(transport);
    EACH_CONNECTION (connection, transport) {
        close(connection->fd);
        free(connection->incoming);
        free(connection->outgoing);
        for (enum nccl_channel channel = 0; channel < CHANNEL_COUNT; channel++)
            free_frames(connection->channels[channel].oldest);
    }
    if (transport->epoll >= 0)
        close(transport->epoll);
    free(transport);
}

void transport_start(struct nccl_transport *transport, struct nccl_transfer *transfer)
{
    struct connection *connection = &transport->connections[transfer->peer];
    struct channel_state *state = &connection->channels[transfer->channel];
    HOLD(&transport->lock);
    if (state->broken)
        return;
    push(transfer->is_send ? &state->unsent : &state->receives, transfer);
    advance(transport, connection);
}

bool transport_wait(struct nccl_transport *transport, struct nccl_transfer *transfer)
{
    struct connection *connection = &transport->connections[transfer->peer];
    const struct channel_state *state = &connection->channels[transfer->channel];
    uint64_t deadline = clock_nanoseconds() + rank_timeout();
    HOLD(&transport->lock);
    while (!transfer->done && !state->broken) {
        if (clock_nanoseconds() < deadline)
            condition_wait_until(&transport->changed, &transport->lock, deadline);
        else
            fail(transport, connection, transfer->channel, ncclRemoteError,
                 "has not made the matching call within --nccl-timeout");
    }
    return transfer->done;
}

void transport_stop(struct nccl_transport *transport, ncclResult_t error)
{
    HOLD(&transport->lock);
    stop(transport, error);
}

void transport_close(struct nccl_transport *transport)
{
    HOLD(&transport->lock);
    EACH_CONNECTION (connection, transport) {
        connection->channels[CHANNEL_SPLIT].broken = true;
        disconnect(connection, "is no longer connected");
    }
    stop(transport, ncclSuccess);
    pthread_cond_broadcast(&transport->changed);
}

ncclResult_t transport_error(const struct nccl_transport *transport)
{
    return transport->error;
}
