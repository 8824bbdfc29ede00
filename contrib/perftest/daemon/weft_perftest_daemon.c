/* weft_perftest_daemon: stands in for a DPU. It maps the memory of the benchmarks that call it, and moves
 * their data to and from another daemon. */
#define _GNU_SOURCE

#include <err.h>
#include <getopt.h>
#include <inttypes.h>
#include <netdb.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../offload.h"
#include "session.h"

static const char usage[] =
    "usage: weft_perftest_daemon [-p PORT] [--bind ADDRESS]\n"
    "Moves the data of weft_perftest -g and -G, until it is killed.\n"
    "  -p PORT         where it listens; with 0 it picks one (" OFFLOAD_PORT
    ")\n"
    "  --bind ADDRESS  likewise; its benchmarks run on this host (127.0.0.1)\n"
    "  -h, --help      this text\n";

/* A benchmark may well share the daemon's CPU. */
enum { POLLS_BEFORE_YIELDING = 64 };

typedef struct {
    weft_context_t* context;
    weft_worker_t* worker; /* the listener's */
    Session* sessions;
} Daemon;

static void require(weft_status_t status) {
    if (status < 0) errx(1, "%s", weft_last_error());
}

static void on_caller(void* user_data, weft_caller_t* caller) {
    Daemon* daemon = user_data;
    Session* session = session_create(daemon->context, caller);
    if (session == NULL) {
        warnx("cannot serve a benchmark: %s", weft_last_error());
        return;
    }
    session->next = daemon->sessions;
    daemon->sessions = session;
}

static void start_listening(Daemon* daemon, const char* host, const char* port) {
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    const weft_listener_params_t params = {
        .size = sizeof params, .on_caller = on_caller, .user_data = daemon};
    struct addrinfo* found = NULL;
    const int status = getaddrinfo(host, port, &hints, &found);
    if (status != 0) errx(1, "cannot find %s port %s: %s", host, port, gai_strerror(status));
    weft_listener_t* listener = NULL;
    require(weft_listener_create(daemon->worker, found->ai_addr, found->ai_addrlen, &params, &listener));
    freeaddrinfo(found);

    const struct sockaddr* address = NULL;
    size_t length = 0;
    char real_port[NI_MAXSERV];
    require(weft_listener_address(listener, &address, &length));
    if (getnameinfo(address, (socklen_t)length, NULL, 0, real_port, sizeof real_port, NI_NUMERICSERV) != 0)
        errx(1, "cannot tell which port it has");
    printf("Waiting for benchmarks on %s port %s\n", host, real_port);
}

static unsigned serve_sessions(Daemon* daemon) {
    unsigned events = 0;
    for (Session** link = &daemon->sessions; *link != NULL;) {
        Session* session = *link;
        events += weft_worker_progress(session->worker);
        if (!session->is_over) {
            link = &session->next;
            continue;
        }
        printf("A benchmark has left; sent %" PRIu64 " bytes and received %" PRIu64 " for it\n",
               session->bytes_sent, session->bytes_received);
        *link = session->next;
        session_destroy(session);
    }
    return events;
}

static void read_options(int argc, char** argv, const char** host, const char** port) {
    static const struct option long_options[] = {
        {"bind", required_argument, NULL, 'b'}, {"help", no_argument, NULL, 'h'}, {0}};
    for (int option = 0; (option = getopt_long(argc, argv, "p:h", long_options, NULL)) != -1;) {
        if (option == 'h') exit(fputs(usage, stdout) < 0);
        if (option == '?') errx(2, "--help lists the options");
        *(option == 'p' ? port : host) = optarg;
    }
    if (optind < argc) errx(2, "\"%s\" is no option; --help lists them", argv[optind]);
    if (**port == '\0' || (*port)[strspn(*port, "0123456789")] != '\0' ||
        strtoul(*port, NULL, 10) > UINT16_MAX)
        errx(2, "-p takes a number up to 65535, not \"%s\"", *port);
}

int main(int argc, char** argv) {
    const char* host = "127.0.0.1";
    const char* port = OFFLOAD_PORT;
    read_options(argc, argv, &host, &port);
    setlinebuf(stdout);
    Daemon daemon = {0};
    require(weft_context_create(NULL, &daemon.context));
    require(weft_worker_create(daemon.context, NULL, &daemon.worker));
    start_listening(&daemon, host, port);
    for (unsigned idle_polls = 0;;) {
        const unsigned events = weft_worker_progress(daemon.worker) + serve_sessions(&daemon);
        idle_polls = events == 0 ? idle_polls + 1 : 0;
        if (daemon.sessions == NULL && events == 0) {
            require(weft_worker_wait(daemon.worker, -1));
        } else if (idle_polls >= POLLS_BEFORE_YIELDING) {
            sched_yield();
        }
    }
}
