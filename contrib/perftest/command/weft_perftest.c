/* weft_perftest: measures latency, bandwidth and message rate. This file brings the two sides together, and
 * hands the engine one test after the other. */
#define _GNU_SOURCE

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "command.h"

typedef struct {
    weft_perftest_role_t role;
    int descriptor;
    pid_t server;  /* with --local, in the client */
    bool is_quiet; /* the client, on the same terminal, gives the reason */
    Report report;
} Session;

static const char* send_bytes(void* session, const void* data, size_t length) {
    return socket_send(((Session*)session)->descriptor, data, length);
}

static const char* receive_bytes(void* session, void* data, size_t length, void (*idle)(void*),
                                 void* argument) {
    return socket_receive(((Session*)session)->descriptor, data, length, idle, argument);
}

static weft_status_t take_result(void* session, const weft_perftest_result_t* result) {
    report_result(&((Session*)session)->report, result);
    return WEFT_OK;
}

static void start_local_server(Session* session, const Options* options, const Series* series) {
    uint64_t threads = 1;
    for (size_t i = 0; i < series->count; i++) {
        if (series->entries[i].params.threads > threads) threads = series->entries[i].params.threads;
    }
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0)
        quit(FAILURE_STATUS, "cannot start the server: %s", strerror(errno));
    session->server = fork_pinned(options->cpus, threads);
    const bool is_child = session->server == 0;
    if (is_child) prctl(PR_SET_PDEATHSIG, SIGKILL);
    session->role = is_child ? WEFT_PERFTEST_SERVER : WEFT_PERFTEST_CLIENT;
    session->is_quiet = is_child;
    session->descriptor = ends[is_child];
    close(ends[!is_child]);
}

/* Rank 0 is the server. Its card has its port, and its address or else the name of its host. */
static void meet_through_launcher(Session* session, const Options* options, int rank) {
    char card[CARD_SIZE] = "";
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    if (rank == 0) {
        char port[PORT_SIZE];
        const char* address = options->bind_address;
        const int listener =
            socket_listen(address ? address : "0.0.0.0", options->port ? options->port : "0", port);
        (void)snprintf(card, sizeof card, "%s/%s", port, address ? address : host);
        launcher_share(card);
        session->descriptor = socket_accept(listener);
    } else {
        launcher_share(card);
        char* server = card;
        const char* port = strsep(&server, "/");
        session->descriptor =
            socket_connect(server == NULL || strcmp(server, host) == 0 ? "127.0.0.1" : server, port);
    }
    session->role = rank == 0 ? WEFT_PERFTEST_SERVER : WEFT_PERFTEST_CLIENT;
}

static void meet_by_socket(Session* session, const Options* options) {
    const char* port = options->port != NULL ? options->port : "13337";
    session->role = options->host != NULL ? WEFT_PERFTEST_CLIENT : WEFT_PERFTEST_SERVER;
    if (options->host != NULL) {
        session->descriptor = socket_connect(options->host, port);
        return;
    }
    const char* address = options->bind_address != NULL ? options->bind_address : "0.0.0.0";
    char real_port[PORT_SIZE];
    const int listener = socket_listen(address, port, real_port);
    printf("Waiting for a client on %s port %s\n", address, real_port);
    (void)fflush(stdout);
    session->descriptor = socket_accept(listener);
}

static void run(Session* session, const weft_perftest_params_t* params, const char* origin) {
    const weft_perftest_job_t job = {.size = sizeof job,
                                     .role = session->role,
                                     .send = send_bytes,
                                     .receive = receive_bytes,
                                     .report = take_result,
                                     .user_data = session};
    char reason[1024];
    if (weft_perftest_run(&job, params, reason, sizeof reason) == WEFT_OK) return;
    report_clear_progress(&session->report);
    current_origin = origin;
    if (session->is_quiet) exit(FAILURE_STATUS);
    quit(FAILURE_STATUS, "%s", reason);
}

/* A series is first set up without measuring, so that none of its tests is refused after hours. */
static void run_series(Session* session, const Series* series) {
    for (int is_dry = series->count > 1; is_dry >= 0; is_dry--) {
        for (size_t i = 0; i < series->count; i++) {
            const Entry* entry = session->report.entry = &series->entries[i];
            weft_perftest_params_t params = entry->params;
            if (is_dry) params.flags |= WEFT_PERFTEST_DRY_RUN;
            if (is_dry || i + 1 < series->count) params.flags |= WEFT_PERFTEST_MORE;
            if (!is_dry) report_progress(&session->report, NULL);
            run(session, &params, entry->origin);
        }
    }
}

int main(int argc, char** argv) {
    static Options options;
    static Series series;
    options = read_options(argc, argv);
    const bool has_peer = options.host != NULL || options.is_alone || options.is_local;
    const bool has_test = options.entry.params.test != NULL || options.batch_count > 0;
    const int rank = !has_peer && has_test ? launcher_rank() : -1;
    if (has_peer || rank >= 0) series = plan_series(&options);
    if (options.cpus != NULL && !options.is_local) pin_to_list(options.cpus);

    Session session = {.role = WEFT_PERFTEST_ALONE, .report = {.options = &options, .series = &series}};
    if (options.is_local) {
        start_local_server(&session, &options, &series);
    } else if (rank >= 0) {
        meet_through_launcher(&session, &options, rank);
    } else if (!options.is_alone) {
        meet_by_socket(&session, &options);
    }

    if (session.role != WEFT_PERFTEST_SERVER) {
        run_series(&session, &series);
    } else {
        /* One that was started with its client has no device of its own, which a batch file could not change.
         */
        run(&session, has_peer || rank >= 0 ? NULL : &options.entry.params, NULL);
    }
    int status = 0;
    if (session.server > 0 && (waitpid(session.server, &status, 0) < 0 || status != 0))
        quit(FAILURE_STATUS, "the server has failed after the last test");
    if (ferror(stdout)) quit(FAILURE_STATUS, "cannot write the results");
    return 0;
}
