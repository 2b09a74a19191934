/* Sockets, none of which blocks, and a door that opens only to those who know a secret. */
#pragma once

#include <netinet/in.h>
#include <stdatomic.h>

#include "base/vec.h"
#include "shim/libs/nccl/errors.h"

union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

struct address_text {
    char text[INET6_ADDRSTRLEN + sizeof " port 65535"];
};

struct address_text address_text(const union address *address);
bool address_is_loopback(const union address *address);

/* In nanoseconds: how long to wait for a rank that has yet to make its call, and for one that ought
 * to answer at once. */
uint64_t rank_timeout(void);
uint64_t silence_timeout(void);

struct patience {
    uint64_t deadline;
    const atomic_bool *cancelled; /* may be NULL */
};

/* Sets errno to ETIMEDOUT or ECANCELED if it has. */
bool patience_has_run_out(struct patience patience);

/* These set errno when they fail. */
int socket_connect(const union address *address, struct patience patience);
bool socket_send(int fd, const void *bytes, size_t size, struct patience patience);
bool socket_receive(int fd, void *bytes, size_t size, struct patience patience);

struct secret {
    unsigned char bytes[32];
};

ncclResult_t secret_create(struct secret *secret);

/* What the other ranks are told of one. */
struct card {
    union address address; /* of its door */
    int32_t gpu;
    uint64_t process;
};

/* The first bytes on every connection. */
struct greeting {
    struct secret secret;
    int32_t rank, size;
    struct card card;
};

struct door {
    int listener;
    union address address;
    VEC(struct caller {
        int fd;
        struct greeting greeting;
        size_t received;
    })
    callers;
};

/* Listens on the interface that the user chose, or else on loopback. */
ncclResult_t door_open(struct door *door);
void door_close(struct door *door);

/* Waits a moment for a caller who has the secret, and gives its socket, or -1. The others are
 * turned away, and cannot hold it up. */
int door_admit(struct door *door, const struct secret *secret, struct greeting *greeting);
