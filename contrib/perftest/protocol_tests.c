/* The timed loops of the protocol level: active messages and streams, as a ping-pong or one way. Each does
 * the work of ucx_perftest's test of the same name, as weft_perftest(1) describes it. */
#include <stdlib.h>

#include "run.h"

/* The server's answer to the last message of a streaming round. */
enum { RECEIPT_SIZE = 1 };

/* Verified rendezvous overlap, so each needs a buffer of its own. */
typedef struct {
    Run* run;
    uint64_t number;
    size_t length;
    unsigned char data[];
} Arrival;

static inline void progress(Run* run) { run_polled(run, weft_worker_progress(run->worker)); }

static size_t incoming_size(const Run* run) {
    return run->is_client && run->test->pattern == STREAMING ? RECEIPT_SIZE : run->parameters.size;
}

static void on_fetched(void* user_data, weft_status_t status) {
    Run* run = user_data;
    run->received++;
    if (status < 0) run_on_error(run, status);
}

static void on_fetched_to_verify(void* user_data, weft_status_t status) {
    Arrival* arrival = user_data;
    Run* run = arrival->run;
    if (status >= 0) payload_verify(run, arrival->number, arrival->data, arrival->length, incoming_size(run));
    free(arrival);
    on_fetched(run, status);
}

static void fetch(Run* run, weft_handle_t handle, void* buffer, weft_callback_t callback, void* user_data) {
    const weft_op_params_t params = {.size = sizeof params, .callback = callback, .user_data = user_data};
    const weft_status_t status = weft_am_recv(run->worker, handle, buffer, incoming_size(run), &params, NULL);
    run_check(run, status);
    if (status != WEFT_IN_PROGRESS) callback(user_data, status);
}

static void verify_message(Run* run, const weft_am_message_t* message) {
    const uint64_t number = run->announced++;
    payload_verify(run, number, message->header, message->header_length, run->parameters.header);
    if (!(message->flags & WEFT_AM_RENDEZVOUS)) {
        payload_verify(run, number, message->data, message->length, incoming_size(run));
        run->received++;
        return;
    }
    Arrival* arrival = calloc(1, sizeof *arrival + incoming_size(run));
    if (arrival == NULL) {
        run_fail(run, "there is no memory to verify a message in");
        return;
    }
    *arrival = (Arrival){.run = run, .number = number, .length = message->length};
    fetch(run, message->handle, arrival->data, on_fetched_to_verify, arrival);
}

weft_status_t protocol_on_message(void* user_data, const weft_am_message_t* message) {
    Run* run = user_data;
    if (run->parameters.verify) {
        verify_message(run, message);
    } else if (message->flags & WEFT_AM_RENDEZVOUS) {
        fetch(run, message->handle, run->sink, on_fetched, run);
    } else {
        run->received++;
    }
    return WEFT_OK;
}

static weft_status_t await(Run* run, weft_request_t* request) {
    weft_status_t status = WEFT_IN_PROGRESS;
    while ((status = weft_request_test(request)) == WEFT_IN_PROGRESS && !run->failed) progress(run);
    weft_request_free(request);
    return status;
}

static void receive_from_stream(Run* run, uint64_t number) {
    const size_t size = incoming_size(run);
    for (size_t filled = 0; filled < size && !run->failed; filled += run->stream_length) {
        weft_request_t* request = NULL;
        const weft_status_t status = weft_stream_recv(run->endpoint, run->sink + filled, size - filled,
                                                      &run->stream_length, NULL, &request);
        run_check(run, status == WEFT_IN_PROGRESS ? await(run, request) : status);
    }
    if (run->parameters.verify && !run->failed) payload_verify(run, number, run->sink, size, size);
}

static inline void receive_message(Run* run) {
    const uint64_t number = run->awaited++;
    if (run->test->operation == BYTE_STREAM) {
        receive_from_stream(run, number);
    } else {
        while (run->received <= number && !run->failed) progress(run);
    }
}

static inline void send_message(Run* run, size_t size, const weft_op_params_t* params) {
    while (run->outstanding >= run->parameters.outstanding && !run->failed) progress(run);
    const unsigned char* payload = payload_of(run, run->sent++);
    const weft_status_t status = run->test->operation == BYTE_STREAM
                                     ? weft_stream_send(run->endpoint, payload, size, params, NULL)
                                     : weft_am_send(run->endpoint, MESSAGE_ID, payload,
                                                    run->parameters.header, payload, size, params, NULL);
    run->outstanding += status == WEFT_IN_PROGRESS;
    run_check(run, status);
}

void protocol_round(Run* run, uint64_t iterations) {
    const weft_op_params_t params = {
        .size = sizeof params, .flags = run->send_flags, .callback = run_on_sent, .user_data = run};
    const bool ping_pong = run->test->pattern == PING_PONG;
    const bool is_client = run->is_client;
    const size_t size = run->parameters.size;
    for (uint64_t i = 0; i < iterations && !run->failed; i++) {
        if (is_client) send_message(run, size, &params);
        if (!is_client || ping_pong) receive_message(run);
        if (!is_client && ping_pong) send_message(run, size, &params);
        meter_count(&run->meter);
    }
    if (!ping_pong && is_client) receive_message(run);
    if (!ping_pong && !is_client && !run->failed) send_message(run, RECEIPT_SIZE, &params);
    while (run->outstanding > 0 && !run->failed) progress(run);
}
