/* The command's exchange: one TCP connection between the client and the server. */
#define _GNU_SOURCE

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sched.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "command.h"

/* The two sides take each step together, so neither has a reason to stay silent for long. */
enum { SILENCE_SECONDS = 60 };

static const int on = 1;

static int listen_at(int descriptor, const struct sockaddr* address, socklen_t length) {
    (void)setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    return bind(descriptor, address, length) != 0 ? -1 : listen(descriptor, 1);
}

static int open_socket(const char* host, const char* port, bool listens) {
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo* addresses = NULL;
    const int status = getaddrinfo(host, port, &hints, &addresses);
    if (status != 0) quit(FAILURE_STATUS, "cannot find %s: %s", host, gai_strerror(status));
    int descriptor = -1;
    int error = 0;
    for (const struct addrinfo* at = addresses; at != NULL && descriptor < 0; at = at->ai_next) {
        descriptor = socket(at->ai_family, SOCK_STREAM, 0);
        if (descriptor >= 0 && (listens ? listen_at(descriptor, at->ai_addr, at->ai_addrlen)
                                        : connect(descriptor, at->ai_addr, at->ai_addrlen)) == 0)
            break;
        error = errno;
        if (descriptor >= 0) close(descriptor);
        descriptor = -1;
    }
    freeaddrinfo(addresses);
    if (descriptor < 0)
        quit(FAILURE_STATUS, "cannot %s %s port %s: %s", listens ? "listen on" : "reach", host, port,
             strerror(error));
    return descriptor;
}

static int without_delay(int descriptor) {
    (void)setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    return descriptor;
}

int socket_listen(const char* address, const char* port, char real_port[PORT_SIZE]) {
    const int listener = open_socket(address, port, true);
    struct sockaddr_storage bound;
    socklen_t length = sizeof bound;
    if (getsockname(listener, (struct sockaddr*)&bound, &length) != 0 ||
        getnameinfo((struct sockaddr*)&bound, length, NULL, 0, real_port, PORT_SIZE, NI_NUMERICSERV) != 0)
        quit(FAILURE_STATUS, "cannot tell which port the server has");
    return listener;
}

int socket_accept(int listener) {
    const int descriptor = accept(listener, NULL, NULL);
    if (descriptor < 0) quit(FAILURE_STATUS, "cannot accept a client: %s", strerror(errno));
    close(listener);
    return without_delay(descriptor);
}

int socket_connect(const char* host, const char* port) {
    return without_delay(open_socket(host, port, false));
}

/* No signal has a handler, so a blocking send takes everything or fails. */
const char* socket_send(int descriptor, const void* data, size_t length) {
    return send(descriptor, data, length, MSG_NOSIGNAL) < 0 ? strerror(errno) : NULL;
}

const char* socket_receive(int descriptor, void* data, size_t length, void (*idle)(void*), void* argument) {
    struct pollfd line = {.fd = descriptor, .events = POLLIN};
    const time_t deadline = time(NULL) + SILENCE_SECONDS;
    for (size_t filled = 0; filled < length;) {
        if (poll(&line, 1, idle != NULL ? 0 : 1000) > 0) {
            const ssize_t count = recv(line.fd, (char*)data + filled, length - filled, 0);
            if (count <= 0) return count == 0 ? "it has hung up" : strerror(errno);
            filled += (size_t)count;
        } else if (time(NULL) > deadline) {
            return "it does not answer";
        } else if (idle != NULL) {
            idle(argument);
            sched_yield();
        }
    }
    return NULL;
}
