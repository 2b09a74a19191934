#include "shim/libs/nccl/socket.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <poll.h>
#include <stdio.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/run/options.h"
#include "base/text.h"

enum { MOMENT_MILLISECONDS = 50, MAX_CALLERS = 128 };
enum { SOCKET_FLAGS = SOCK_NONBLOCK | SOCK_CLOEXEC };

/* Addresses. */

static socklen_t size_of(const struct sockaddr *address)
{
    return address->sa_family == AF_INET ? sizeof(struct sockaddr_in) : sizeof(struct sockaddr_in6);
}

struct address_text address_text(const union address *address)
{
    struct address_text text;
    char host[INET6_ADDRSTRLEN] = "?";
    bool is_v4 = address->any.sa_family == AF_INET;
    inet_ntop(address->any.sa_family,
              is_v4 ? (const void *)&address->v4.sin_addr : &address->v6.sin6_addr, host,
              sizeof host);
    snprintf(text.text, sizeof text.text, "%s port %u", host,
             ntohs(is_v4 ? address->v4.sin_port : address->v6.sin6_port));
    return text;
}

bool address_is_loopback(const union address *address)
{
    return address->any.sa_family == AF_INET
               ? ntohl(address->v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET
               : IN6_IS_ADDR_LOOPBACK(&address->v6.sin6_addr);
}

/* pattern := '^'? '='? name (',' name)*
 * Names are prefixes unless there is the '=', and '^' chooses what they do not match. */
static bool is_chosen(const char *interface, const char *pattern)
{
    bool excludes = *pattern == '^';
    pattern += excludes;
    bool is_exact = *pattern == '=', matches = false;
    pattern += is_exact;
    for (char *name; (name = text_next_part(&pattern, ',')); free(name))
        matches |= is_exact ? strcmp(interface, name) == 0 : *name && starts_with(interface, name);
    return matches != excludes;
}

/* 0 for an address that will not do. Otherwise, the higher the better. */
static int merit_of(const struct ifaddrs *candidate, const char *pattern)
{
    const union address *address = (const union address *)candidate->ifa_addr;
    if (!address || !(candidate->ifa_flags & IFF_UP) || !is_chosen(candidate->ifa_name, pattern))
        return 0;
    int family = candidate->ifa_addr->sa_family;
    const char *wanted = getenv("NCCL_SOCKET_FAMILY");
    if ((family != AF_INET && family != AF_INET6) ||
        (family == AF_INET6 && IN6_IS_ADDR_LINKLOCAL(&address->v6.sin6_addr)) ||
        (wanted && strcmp(wanted, family == AF_INET ? "AF_INET6" : "AF_INET") == 0))
        return 0;
    return 1 + (family == AF_INET) + 2 * !(candidate->ifa_flags & IFF_LOOPBACK);
}

static ncclResult_t choose_address(union address *address)
{
    const char *pattern = options()->nccl_interface ?: getenv("NCCL_SOCKET_IFNAME");
    *address = (union address){.v4 = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}}};
    if (!pattern || !*pattern)
        return ncclSuccess;

    struct ifaddrs *interfaces;
    if (getifaddrs(&interfaces) != 0)
        return report(ncclSystemError, "cannot list the network interfaces: %m");
    int best = 0;
    for (const struct ifaddrs *each = interfaces; each; each = each->ifa_next) {
        int merit = merit_of(each, pattern);
        if (merit > best) {
            best = merit;
            memcpy(address, each->ifa_addr, size_of(each->ifa_addr));
        }
    }
    freeifaddrs(interfaces);
    return best ? ncclSuccess
                : report(ncclSystemError, "no network interface that is up matches '%s'", pattern);
}

/* Waiting. */

uint64_t rank_timeout(void)
{
    return options()->nccl_timeout ?: 600 * SECOND;
}

uint64_t silence_timeout(void)
{
    return MAX(rank_timeout() / 20, 5 * SECOND);
}

bool patience_has_run_out(struct patience patience)
{
    bool cancelled = patience.cancelled && *patience.cancelled;
    errno = cancelled ? ECANCELED : ETIMEDOUT;
    return cancelled || clock_nanoseconds() >= patience.deadline;
}

static bool await(int fd, short events, struct patience patience)
{
    while (poll(&(struct pollfd){.fd = fd, .events = events}, 1, MOMENT_MILLISECONDS) <= 0)
        if (patience_has_run_out(patience))
            return false;
    return true;
}

/* Sockets. */

static bool finish_connecting(int fd, struct patience patience)
{
    int error;
    if (errno != EINPROGRESS || !await(fd, POLLOUT, patience) ||
        getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error}) != 0)
        return false;
    errno = error;
    return !error;
}

int socket_connect(const union address *address, struct patience patience)
{
    int fd = socket(address->any.sa_family, SOCK_STREAM | SOCKET_FLAGS, 0);
    if (fd < 0 || connect(fd, &address->any, size_of(&address->any)) == 0 ||
        finish_connecting(fd, patience))
        return fd;
    KEEP_ERRNO;
    close(fd);
    return -1;
}

bool socket_send(int fd, const void *bytes, size_t size, struct patience patience)
{
    for (size_t done = 0; done < size;) {
        ssize_t sent = send(fd, (const char *)bytes + done, size - done, MSG_NOSIGNAL);
        if (sent < 0 && (errno != EAGAIN || !await(fd, POLLOUT, patience)))
            return false;
        done += (size_t)MAX(sent, 0);
    }
    return true;
}

bool socket_receive(int fd, void *bytes, size_t size, struct patience patience)
{
    for (size_t done = 0; done < size;) {
        ssize_t received = recv(fd, (char *)bytes + done, size - done, 0);
        if (received == 0)
            errno = ECONNRESET;
        if (received <= 0 && (errno != EAGAIN || !await(fd, POLLIN, patience)))
            return false;
        done += (size_t)MAX(received, 0);
    }
    return true;
}

/* The door. */

ncclResult_t secret_create(struct secret *secret)
{
    return getentropy(secret, sizeof *secret) == 0
               ? ncclSuccess
               : report(ncclSystemError, "cannot get random bytes: %m");
}

/* It takes as long whatever the bytes. */
static bool secrets_match(const struct secret *a, const struct secret *b)
{
    volatile unsigned char difference = 0;
    for (size_t i = 0; i < sizeof a->bytes; i++)
        difference |= a->bytes[i] ^ b->bytes[i];
    return !difference;
}

ncclResult_t door_open(struct door *door)
{
    *door = (struct door){.listener = -1};
    ncclResult_t result = choose_address(&door->address);
    if (result != ncclSuccess)
        return result;
    struct sockaddr *address = &door->address.any;
    door->listener = socket(address->sa_family, SOCK_STREAM | SOCKET_FLAGS, 0);
    if (door->listener >= 0 && bind(door->listener, address, size_of(address)) == 0 &&
        listen(door->listener, SOMAXCONN) == 0 &&
        getsockname(door->listener, address, &(socklen_t){sizeof door->address}) == 0)
        return ncclSuccess;
    report(ncclSystemError, "cannot listen at %s: %m", address_text(&door->address).text);
    door_close(door);
    return ncclSystemError;
}

void door_close(struct door *door)
{
    VEC_EACH (caller, &door->callers)
        close(caller->fd);
    VEC_FREE(&door->callers);
    if (door->listener < 0)
        return;
    shutdown(door->listener, SHUT_RDWR); /* a child may have it open too */
    close(door->listener);
    door->listener = -1;
}

static int take_caller(struct door *door, size_t index)
{
    struct caller *caller = &door->callers.items[index];
    int fd = caller->fd;
    memmove(caller, caller + 1, (--door->callers.count - index) * sizeof *caller);
    return fd;
}

static void await_callers(struct door *door)
{
    struct pollfd polled[MAX_CALLERS + 1] = {{.fd = door->listener, .events = POLLIN}};
    for (size_t i = 0; i < door->callers.count; i++)
        polled[i + 1] = (struct pollfd){.fd = door->callers.items[i].fd, .events = POLLIN};
    if (poll(polled, door->callers.count + 1, MOMENT_MILLISECONDS) <= 0 || !polled[0].revents)
        return;
    if (door->callers.count == MAX_CALLERS) /* the one who has been silent longest */
        close(take_caller(door, 0));
    int fd = accept4(door->listener, NULL, NULL, SOCKET_FLAGS);
    if (fd >= 0)
        VEC_PUSH(&door->callers, (struct caller){.fd = fd});
    else /* probably for want of descriptors, so the listener stays ready */
        poll(NULL, 0, MOMENT_MILLISECONDS);
}

int door_admit(struct door *door, const struct secret *secret, struct greeting *greeting)
{
    await_callers(door);
    for (size_t i = door->callers.count; i-- > 0;) {
        struct caller *caller = &door->callers.items[i];
        ssize_t received = recv(caller->fd, (char *)&caller->greeting + caller->received,
                                sizeof caller->greeting - caller->received, 0);
        caller->received += (size_t)MAX(received, 0);
        bool has_spoken = caller->received == sizeof caller->greeting;
        if (has_spoken && secrets_match(&caller->greeting.secret, secret)) {
            *greeting = caller->greeting;
            return take_caller(door, i);
        }
        if (has_spoken || received == 0 || (received < 0 && errno != EAGAIN))
            close(take_caller(door, i));
    }
    return -1;
}
