/* Non-blocking TCP sockets with deadlines, for connecting NCCL's ranks, and a listener that accepts
 * only the connections that begin with the unique id's secret. */
#pragma once

#include <netinet/in.h>
#include <stdatomic.h>

#include "base/vec.h"
#include "shim/libs/nccl/errors.h"

union socket_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

struct socket_address_text {
    char text[INET6_ADDRSTRLEN + sizeof " port 65535"];
};

struct socket_address_text socket_address_text(const union socket_address *address);
bool socket_address_is_loopback(const union socket_address *address);

/* In nanoseconds: how long to wait for a rank that has yet to make its call, and how long for a
 * rank that ought to answer at once. */
uint64_t rank_timeout(void);
uint64_t silence_timeout(void);

/* A wait ends at `time`, or when another thread sets `*cancelled`. */
struct socket_deadline {
    uint64_t time;
    const atomic_bool *cancelled; /* may be NULL */
};

/* When this returns true, errno is ETIMEDOUT or ECANCELED. */
bool socket_deadline_has_passed(struct socket_deadline deadline);

/* These set errno when they fail. */
int socket_connect(const union socket_address *address, struct socket_deadline deadline);
bool socket_send(int fd, const void *bytes, size_t size, struct socket_deadline deadline);
bool socket_receive(int fd, void *bytes, size_t size, struct socket_deadline deadline);

struct nccl_secret {
    unsigned char bytes[32];
};

ncclResult_t secret_create(struct nccl_secret *secret);

/* What each rank tells the others about itself. */
struct nccl_rank_info {
    union socket_address address; /* where the rank listens */
    int32_t gpu;
    uint64_t process;
};

/* The first bytes on every connection. */
struct nccl_handshake {
    struct nccl_secret secret;
    int32_t rank, size;
    struct nccl_rank_info info;
};

struct nccl_listener {
    int fd;
    union socket_address address;
    VEC(struct nccl_pending_connection {
        int fd;
        struct nccl_handshake handshake;
        size_t received;
    })
    pending;
};

/* Listens on the interface that the user chose, or else on loopback. */
ncclResult_t listener_open(struct nccl_listener *listener);
void listener_close(struct nccl_listener *listener);

/* Waits briefly for a connection whose handshake has the secret, and returns its socket, or -1.
 * Other connections are closed, and a silent one delays nothing. */
int listener_accept(struct nccl_listener *listener, const struct nccl_secret *secret,
                    struct nccl_handshake *handshake);
