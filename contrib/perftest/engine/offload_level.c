/* The offload mode: a side only tells its daemon what to send and when to receive, and copies nothing. */
#define _POSIX_C_SOURCE 200809L

#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../offload.h"
#include "patterns.h"

/* A daemon may well share this side's CPU. */
enum { POLLS_BEFORE_YIELDING = 64 };
enum { ATTACH_SECONDS = 30 };

/* The sink is free for the next message only once a verified test has looked at it. */
static uint64_t posted_receives(const Side* side) { return side->verifies ? 1 : side->window; }

static void keep_address(Side* side, const weft_am_message_t* message) {
    free(side->daemon_address);
    side->daemon_address = malloc(message->length + 1);
    if (side->daemon_address == NULL) {
        run_fail(side->run, WEFT_ERR_NO_MEMORY, "there is no memory for an address");
        return;
    }
    side->address = (Bytes){memcpy(side->daemon_address, message->data, message->length), message->length};
}

static weft_status_t on_answer(void* user_data, const weft_am_message_t* message) {
    Side* side = user_data;
    Run* run = side->run;
    OffloadHeader header = {0};
    if (message->header_length == sizeof header) memcpy(&header, message->header, sizeof header);
    if (message->id == OFFLOAD_ATTACHED) {
        keep_address(side, message);
    } else if (message->id == OFFLOAD_SENT) {
        side_on_completed(side, WEFT_OK);
    } else if (message->id == OFFLOAD_RECEIVED) {
        side->payload.sink->info.message_length = header.first;
        slot_on_received(side->payload.sink, WEFT_OK);
    } else if (!run->is_leaving) {
        run_fail(run, header.first ? WEFT_ERR_PEER_FAILED : WEFT_ERR_UNREACHABLE,
                 "the daemon at %s says: %.*s", run->plan.daemon, (int)message->length,
                 (const char*)message->data);
    }
    return WEFT_OK;
}

/* Such a message needs no completion: the answer, or the endpoint's failure, tells how it went. */
static void tell(Side* side, uint16_t id, OffloadHeader header) {
    run_check(side->run, weft_am_send(side->endpoint, id, &header, sizeof header, NULL, 0, NULL, NULL));
}

static void tell_and_wait(Side* side, uint16_t id, OffloadHeader header, weft_iov_t* vector, size_t count) {
    const weft_datatype_t entries = {.size = sizeof entries, .kind = WEFT_DATATYPE_IOV};
    const weft_op_params_t params = {.size = sizeof params, .datatype = &entries};
    weft_request_t* request = NULL;
    weft_status_t status =
        weft_am_send(side->endpoint, id, &header, sizeof header, vector, count, &params, &request);
    if (status == WEFT_IN_PROGRESS) {
        status = weft_request_wait(request);
        weft_request_free(request);
    }
    run_check(side->run, status);
}

/* HOST, HOST:PORT, [ADDRESS]:PORT, or an IPv6 address alone. */
static struct addrinfo* find_daemon(Run* run) {
    char text[DAEMON_SIZE];
    char* host = memcpy(text, run->plan.daemon, sizeof text);
    char* colon = strrchr(text, ':');
    const char* port = OFFLOAD_PORT;
    if (colon != NULL && (colon == strchr(text, ':') || colon[-1] == ']')) {
        *colon = '\0';
        port = colon + 1;
    }
    if (*host == '[') host[strcspn(host, "]")] = '\0', host++;
    if (strtoul(port, NULL, 10) > UINT16_MAX) {
        run_refuse(run, "the port of the daemon at %s is above 65535", run->plan.daemon);
        return NULL;
    }
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo* found = NULL;
    const int status = getaddrinfo(host, port, &hints, &found);
    if (status != 0)
        run_fail(run, WEFT_ERR_ADDRESS, "cannot find the daemon at %s: %s", run->plan.daemon,
                 gai_strerror(status));
    return found;
}

static bool is_exportable(uint64_t type) {
    return type == WEFT_PERFTEST_HOST || type == WEFT_PERFTEST_SHARED;
}

static bool check_plan(Run* run) {
    if (run->test->operation != MESSAGE)
        return run_refuse(run, "the daemons run ucp_am_lat and ucp_am_bw, not %s", run->test->name);
    if (run->plan.header != 0 || run_has(run, WEFT_PERFTEST_SEND_VECTOR | WEFT_PERFTEST_RECEIVE_VECTOR))
        return run_refuse(run, "the daemons move contiguous data without a header");
    if (!is_exportable(run->plan.send_memory) || !is_exportable(run->plan.receive_memory))
        return run_refuse(run, "private memory cannot be exported to a daemon; use host or shared");
    if (run_is_alone(run) || run_has(run, WEFT_PERFTEST_ONE_WORKER))
        return run_refuse(run, "the offload mode needs two processes, and a worker for each thread");
    return true;
}

static void call_daemon(Side* side) {
    static const uint16_t answers[] = {OFFLOAD_ATTACHED, OFFLOAD_SENT, OFFLOAD_RECEIVED, OFFLOAD_FAILED};
    Run* run = side->run;
    const weft_handler_params_t handler = {
        .size = sizeof handler, .flags = WEFT_HANDLER_WHOLE, .user_data = side};
    const weft_endpoint_params_t params = {
        .size = sizeof params, .name = "the daemon", .on_error = side_on_error, .user_data = side};
    if (!check_plan(run) || !worker_open(side)) return;
    if (side->patience > POLLS_BEFORE_YIELDING) side->patience = POLLS_BEFORE_YIELDING;
    for (size_t i = 0; i < sizeof answers / sizeof *answers; i++)
        run_check(run, weft_am_set_handler(side->worker, answers[i], on_answer, &handler));
    struct addrinfo* daemon = find_daemon(run);
    if (daemon == NULL) return;
    run_check(run, weft_endpoint_connect(side->worker, daemon->ai_addr, daemon->ai_addrlen, &params,
                                         &side->endpoint));
    freeaddrinfo(daemon);
}

static void hand_over_memory(Side* side) {
    weft_region_t* regions[] = {side->payload.source.region, side->payload.sink->memory.region};
    weft_iov_t exported[2];
    for (size_t i = 0; i < 2; i++) {
        const void* bytes = NULL;
        if (!run_check(side->run, weft_region_export(regions[i], &bytes, &exported[i].length))) return;
        exported[i].base = (void*)bytes;
    }
    tell_and_wait(side, OFFLOAD_ATTACH, (OffloadHeader){OFFLOAD_VERSION, exported[0].length}, exported, 2);
    const double deadline = clock_seconds() + ATTACH_SECONDS;
    while (side->daemon_address == NULL && side_is_sound(side)) {
        side_progress(side);
        if (clock_seconds() > deadline)
            run_fail(side->run, WEFT_ERR_PROTOCOL,
                     "what listens at %s does not answer as a weft_perftest_daemon", side->run->plan.daemon);
    }
}

static void connect_daemons(Side* side) {
    weft_iov_t address = {(void*)side->peer_address.data, side->peer_address.length};
    tell_and_wait(side, OFFLOAD_CONNECT, (OffloadHeader){0}, &address, 1);
}

static inline void send_order(Side* side, uint64_t number) {
    side->started++;
    tell(side, OFFLOAD_SEND, (OffloadHeader){payload_shift(&side->payload, number), side->payload.length});
}

static inline void receive_order(Side* side, uint64_t number) {
    slot_for(side, number);
    tell(side, OFFLOAD_RECEIVE, (OffloadHeader){0});
}

static void run_round(Side* side, uint64_t iterations) {
    pass_messages(side, iterations, posted_receives(side), send_order, receive_order);
}

static const char* describe(Side* side, char* lane, size_t size) {
    (void)side;
    (void)snprintf(lane, size, "daemons");
    return "offloaded";
}

static void hang_up(Side* side) {
    weft_worker_destroy(side->worker);
    free(side->daemon_address);
}

const Level offload_level = {.open = call_daemon,
                             .attach = hand_over_memory,
                             .connect = connect_daemons,
                             .greet = worker_greet,
                             .round = run_round,
                             .describe = describe,
                             .close = hang_up};
