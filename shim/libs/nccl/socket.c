/* Chooses the network interface for NCCL, connects, sends and receives with deadlines, and checks
 * the secret of each incoming connection. */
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

enum { POLL_MILLISECONDS = 50, MAX_PENDING = 128 };
enum { DEFAULT_TIMEOUT_SECONDS = 600, SILENCE_DIVISOR = 20, MIN_SILENCE_SECONDS = 5 };
enum { SOCKET_FLAGS = SOCK_NONBLOCK | SOCK_CLOEXEC };

/* Addresses. */

static socklen_t size_of(const struct sockaddr *address)
{
    return address->sa_family == AF_INET ? sizeof(struct sockaddr_in) : sizeof(struct sockaddr_in6);
}

struct socket_address_text socket_address_text(const union socket_address *address)
{
    struct socket_address_text text;
    char host[INET6_ADDRSTRLEN] = "?";
    bool is_v4 = address->any.sa_family == AF_INET;
    inet_ntop(address->any.sa_family,
              is_v4 ? (const void *)&address->v4.sin_addr : &address->v6.sin6_addr, host,
              sizeof host);
    snprintf(text.text, sizeof text.text, "%s port %u", host,
             ntohs(is_v4 ? address->v4.sin_port : address->v6.sin6_port));
    return text;
}

bool socket_address_is_loopback(const union socket_address *address)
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

/* Ranks an interface's address: IPv4 before IPv6, and above all a real network before loopback.
 * Returns 0 for an address that cannot be used. */
static int preference_of(const struct ifaddrs *candidate, const char *pattern)
{
    const union socket_address *address = (const union socket_address *)candidate->ifa_addr;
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

static ncclResult_t choose_address(union socket_address *address)
{
    const char *pattern = options()->nccl_interface ?: getenv("NCCL_SOCKET_IFNAME");
    *address = (union socket_address){.v4 = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}}};
    if (!pattern || !*pattern)
        return ncclSuccess;

    struct ifaddrs *interfaces;
    if (getifaddrs(&interfaces) != 0)
        return nccl_report(ncclSystemError, "cannot list the network interfaces: %m");
    int best = 0;
    for (const struct ifaddrs *each = interfaces; each; each = each->ifa_next) {
        int preference = preference_of(each, pattern);
        if (preference > best) {
            best = preference;
            memcpy(address, each->ifa_addr, size_of(each->ifa_addr));
        }
    }
    freeifaddrs(interfaces);
    return best ? ncclSuccess
                : nccl_report(ncclSystemError, "no network interface that is up matches '%s'",
                              pattern);
}

/* Waiting. */

uint64_t rank_timeout(void)
{
    return options()->nccl_timeout ?: DEFAULT_TIMEOUT_SECONDS * SECOND;
}

uint64_t silence_timeout(void)
{
    return MAX(rank_timeout() / SILENCE_DIVISOR, MIN_SILENCE_SECONDS * SECOND);
}

bool socket_deadline_has_passed(struct socket_deadline deadline)
{
    bool cancelled = deadline.cancelled && *deadline.cancelled;
    errno = cancelled ? ECANCELED : ETIMEDOUT;
    return cancelled || clock_nanoseconds() >= deadline.time;
}

static bool await(int fd, short events, struct socket_deadline deadline)
{
    while (poll(&(struct pollfd){.fd = fd, .events = events}, 1, POLL_MILLISECONDS) <= 0)
        if (socket_deadline_has_passed(deadline))
            return false;
    return true;
}

/* Sockets. */

static bool finish_connecting(int fd, struct socket_deadline deadline)
{
    int error;
    if (errno != EINPROGRESS || !await(fd, POLLOUT, deadline) ||
        getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error}) != 0)
        return false;
    errno = error;
    return !error;
}

int socket_connect(const union socket_address *address, struct socket_deadline deadline)
{
    int fd = socket(address->any.sa_family, SOCK_STREAM | SOCKET_FLAGS, 0);
    if (fd < 0 || connect(fd, &address->any, size_of(&address->any)) == 0 ||
        finish_connecting(fd, deadline))
        return fd;
    KEEP_ERRNO;
    close(fd);
    return -1;
}

bool socket_send(int fd, const void *bytes, size_t size, struct socket_deadline deadline)
{
    for (size_t done = 0; done < size;) {
        ssize_t sent = send(fd, (const char *)bytes + done, size - done, MSG_NOSIGNAL);
        if (sent < 0 && (errno != EAGAIN || !await(fd, POLLOUT, deadline)))
            return false;
        done += (size_t)MAX(sent, 0);
    }
    return true;
}

bool socket_receive(int fd, void *bytes, size_t size, struct socket_deadline deadline)
{
    for (size_t done = 0; done < size;) {
        ssize_t received = recv(fd, (char *)bytes + done, size - done, 0);
        if (received == 0)
            errno = ECONNRESET;
        if (received <= 0 && (errno != EAGAIN || !await(fd, POLLIN, deadline)))
            return false;
        done += (size_t)MAX(received, 0);
    }
    return true;
}

/* The listener. */

ncclResult_t secret_create(struct nccl_secret *secret)
{
    return getentropy(secret, sizeof *secret) == 0
               ? ncclSuccess
               : nccl_report(ncclSystemError, "cannot get random bytes: %m");
}

/* Compares in constant time, so that timing reveals nothing of the secret. */
static bool secrets_match(const struct nccl_secret *a, const struct nccl_secret *b)
{
    volatile unsigned char difference = 0;
    for (size_t i = 0; i < sizeof a->bytes; i++)
        difference |= a->bytes[i] ^ b->bytes[i];
    return !difference;
}

ncclResult_t listener_open(struct nccl_listener *listener)
{
    *listener = (struct nccl_listener){.fd = -1};
    ncclResult_t result = choose_address(&listener->address);
    if (result != ncclSuccess)
        return result;
    struct sockaddr *address = &listener->address.any;
    listener->fd = socket(address->sa_family, SOCK_STREAM | SOCKET_FLAGS, 0);
    if (listener->fd >= 0 && bind(listener->fd, address, size_of(address)) == 0 &&
        listen(listener->fd, SOMAXCONN) == 0 &&
        getsockname(listener->fd, address, &(socklen_t){sizeof listener->address}) == 0)
        return ncclSuccess;
    nccl_report(ncclSystemError, "cannot listen at %s: %m",
                socket_address_text(&listener->address).text);
    listener_close(listener);
    return ncclSystemError;
}

void listener_close(struct nccl_listener *listener)
{
    VEC_EACH (connection, &listener->pending)
        close(connection->fd);
    VEC_FREE(&listener->pending);
    if (listener->fd < 0)
        return;
    shutdown(listener->fd, SHUT_RDWR); /* a forked child may have the socket open too */
    close(listener->fd);
    listener->fd = -1;
}

static int take_pending(struct nccl_listener *listener, size_t index)
{
    struct nccl_pending_connection *connection = &listener->pending.items[index];
    int fd = connection->fd;
    memmove(connection, connection + 1, (--listener->pending.count - index) * sizeof *connection);
    return fd;
}

static void poll_listener(struct nccl_listener *listener)
{
    struct pollfd polled[MAX_PENDING + 1] = {{.fd = listener->fd, .events = POLLIN}};
    for (size_t i = 0; i < listener->pending.count; i++)
        polled[i + 1] = (struct pollfd){.fd = listener->pending.items[i].fd, .events = POLLIN};
    if (poll(polled, listener->pending.count + 1, POLL_MILLISECONDS) <= 0 || !polled[0].revents)
        return;
    /* Drop the oldest connection that has no handshake yet. */
    if (listener->pending.count == MAX_PENDING)
        close(take_pending(listener, 0));
    int fd = accept4(listener->fd, NULL, NULL, SOCKET_FLAGS);
    if (fd >= 0)
        VEC_PUSH(&listener->pending, (struct nccl_pending_connection){.fd = fd});
    else /* probably out of descriptors; the listener stays ready, so avoid spinning */
        poll(NULL, 0, POLL_MILLISECONDS);
}

int listener_accept(struct nccl_listener *listener, const struct nccl_secret *secret,
                    struct nccl_handshake *handshake)
{
    poll_listener(listener);
    for (size_t i = listener->pending.count; i-- > 0;) {
        struct nccl_pending_connection *connection = &listener->pending.items[i];
        ssize_t received =
            recv(connection->fd, (char *)&connection->handshake + connection->received,
                 sizeof connection->handshake - connection->received, 0);
        connection->received += (size_t)MAX(received, 0);
        bool is_complete = connection->received == sizeof connection->handshake;
        if (is_complete && secrets_match(&connection->handshake.secret, secret)) {
            *handshake = connection->handshake;
            return take_pending(listener, i);
        }
        if (is_complete || received == 0 || (received < 0 && errno != EAGAIN))
            close(take_pending(listener, i));
    }
    return -1;
}
