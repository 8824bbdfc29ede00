/* Sets up a worker and an endpoint for the tests of weft/weft.h. The settings choose the transports. */
#include <inttypes.h>
#include <stdio.h>

#include "patterns.h"

static bool check_plan(const Side* side) {
    Run* run = side->run;
    const Operation operation = run->test->operation;
    const bool receives_vector = run_has(run, WEFT_PERFTEST_RECEIVE_VECTOR);
    if (run->plan.layout == WEFT_PERFTEST_SHORT_VECTOR)
        return run_refuse(run, "shortiov is for the transport level; %s takes contig and iov",
                          run->test->name);
    if (operation >= ADD && (receives_vector || run_has(run, WEFT_PERFTEST_SEND_VECTOR)))
        return run_refuse(run, "an atomic has no vector; use contig");
    if (operation == PUT && receives_vector)
        return run_refuse(run, "a put has a vector only at its origin; use iov,contig");
    if (operation == STREAM && receives_vector && run_has(run, WEFT_PERFTEST_IN_PLACE))
        return run_refuse(run, "a receive in place has no vector; use contig for the receiver");
    weft_worker_info_t info = {.size = sizeof info};
    if (!run_check(run, weft_worker_query(side->worker, &info))) return false;
    return operation != MESSAGE || run->plan.header <= info.max_am_header ||
           run_refuse(run, "an active message's header has at most %zu bytes, not %" PRIu64,
                      info.max_am_header, run->plan.header);
}

bool worker_open(Side* side) {
    Run* run = side->run;
    const bool sleeps = run_has(run, WEFT_PERFTEST_SLEEP | WEFT_PERFTEST_ONE_SIDED);
    const weft_worker_params_t params = {.size = sizeof params,
                                         .thread_mode = run->plan.thread_mode,
                                         .flags = sleeps ? 0 : WEFT_WORKER_NO_WAKEUP};
    const weft_handler_params_t handler = {.size = sizeof handler, .user_data = side};
    if (side->shares_worker && side->index > 0) {
        side->worker = run->sides->worker;
    } else if (!run_check(run, weft_worker_create(run->context, &params, &side->worker))) {
        return false;
    }
    return run_check(run, weft_am_set_handler(side->worker, receipt_id(side), side_on_receipt, &handler));
}

static void open_worker(Side* side) {
    const weft_handler_params_t handler = {.size = sizeof handler, .user_data = side};
    if (!worker_open(side) || !check_plan(side)) return;
    run_check(side->run, weft_am_set_handler(side->worker, message_id(side), message_on_arrival, &handler));
    run_check(side->run, weft_worker_address(side->worker, &side->address.data, &side->address.length));
}

static void connect_endpoint(Side* side) {
    Run* run = side->run;
    const Operation operation = run->test->operation;
    const Shape* shape = operation == GET ? &side->payload.received : &side->payload.sent;
    side->send_params = (weft_op_params_t){
        .size = sizeof side->send_params,
        .flags = (run_defers(run) ? WEFT_OP_DEFER : 0) | (operation == SYNC_TAG ? WEFT_OP_SYNC : 0),
        .datatype = shape->datatype,
        .callback = side_on_completed,
        .user_data = side};
    char name[NAME_SIZE];
    (void)snprintf(name, sizeof name, "the %s", run_peer(run));
    const weft_endpoint_params_t params = {.size = sizeof params,
                                           .name = name,
                                           .on_error = side_on_error,
                                           .user_data = side,
                                           .channel = side->index};
    run_check(run, weft_endpoint_create(side->worker, side->peer_address.data, side->peer_address.length,
                                        &params, &side->endpoint));
}

static void run_round(Side* side, uint64_t iterations) {
    switch (side->run->test->operation) {
    case TAG:
    case SYNC_TAG: tag_round(side, iterations); break;
    case STREAM: stream_round(side, iterations); break;
    case MESSAGE: message_round(side, iterations); break;
    default: access_round(side, iterations);
    }
}

/* The protocol that weft has in fact used for most of the measured messages. */
static const char* describe(Side* side, char* lane, size_t size) {
    static const char* const names[] = {"short", "buffered", "zero-copy", "rendezvous"};
    weft_counters_t now = {.size = sizeof now};
    if (weft_endpoint_query_counters(side->endpoint, 0, &now) == WEFT_OK)
        (void)snprintf(lane, size, "%s/%s", now.transport, now.device);
    weft_worker_query_counters(side->worker, &now);
    const weft_counters_t* before = &side->counters;
    const uint64_t messages[] = {now.sent_short.messages - before->sent_short.messages,
                                 now.sent_buffered.messages - before->sent_buffered.messages,
                                 now.sent_zero_copy.messages - before->sent_zero_copy.messages,
                                 now.sent_rendezvous.messages - before->sent_rendezvous.messages};
    size_t most = 0;
    for (size_t i = 1; i < sizeof messages / sizeof *messages; i++) {
        if (messages[i] > messages[most]) most = i;
    }
    return names[most];
}

/* Nothing is left to flush: either the peer has confirmed that all has arrived, or the run has failed. */
static void close_worker(Side* side) { weft_worker_destroy(side->worker); }

const Level protocol_level = {.open = open_worker,
                              .connect = connect_endpoint,
                              .greet = worker_greet,
                              .round = run_round,
                              .describe = describe,
                              .close = close_worker};
