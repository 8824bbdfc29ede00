/* The timed loops of the transport level. Each does the work of ucx_perftest's test of the same name, as
 * weft_perftest(1) describes it. A message's header is its number, counted from 1; an acknowledgement has the
 * number of the latest message that has arrived. */
#include <inttypes.h>
#include <string.h>

#include "run.h"

/* As often as ucx_perftest's sender makes progress while nothing holds it up. */
enum { SENDS_PER_PROGRESS = 16 };

static inline void progress(Run* run) { run_polled(run, weft_interface_progress(run->interface)); }

static void verify_packet(Run* run, const weft_packet_t* packet) {
    const bool is_acknowledgement = run->is_client && run->test->pattern == STREAMING;
    const uint64_t last_allowed = is_acknowledgement ? run->sent : run->received + 1;
    if (packet->header <= run->received || packet->header > last_allowed)
        run_fail(run, "message %" PRIu64 " came after %" PRIu64, packet->header, run->received);
    payload_verify(run, packet->header, packet->data, packet->length, run->parameters.size - LANE_HEADER);
}

weft_status_t transport_on_packet(void* user_data, const weft_packet_t* packet) {
    Run* run = user_data;
    if (run->parameters.verify) verify_packet(run, packet);
    /* ucx_perftest's number lies in the payload, so its handler pays for that cache line too. */
    if (packet->length > 0) *run->sink = *(const unsigned char*)packet->data;
    run->received = packet->header;
    return WEFT_OK;
}

static weft_status_t pack(void* state, size_t offset, void* destination, size_t* length) {
    memcpy(destination, (const unsigned char*)state + offset, *length);
    return WEFT_OK;
}

__attribute__((always_inline)) static inline weft_status_t try_send(Run* run, uint64_t number,
                                                                    const weft_send_params_t* params) {
    const unsigned char* payload = payload_of(run, number);
    const size_t length = run->parameters.size - LANE_HEADER;
    const size_t prefix = run->parameters.header - LANE_HEADER;
    switch (run->parameters.layout) {
    case LAYOUT_SHORT: return weft_lane_send_short(run->lane, MESSAGE_ID, number, payload, length, params);
    case LAYOUT_BUFFERED:
        return weft_lane_send_buffered(run->lane, MESSAGE_ID, number, pack, payload, length, params);
    default:
        return weft_lane_send_zero_copy(run->lane, MESSAGE_ID, number, payload, prefix, payload + prefix,
                                        length - prefix, params);
    }
}

__attribute__((always_inline)) static inline void send_message(Run* run, uint64_t number,
                                                               const weft_send_params_t* params) {
    while (run->outstanding >= run->parameters.outstanding && !run->failed) progress(run);
    weft_status_t status = WEFT_OK;
    while ((status = try_send(run, number, params)) == WEFT_ERR_NO_RESOURCE && !run->failed) progress(run);
    run_check(run, status);
    run->outstanding += status == WEFT_IN_PROGRESS;
    if (run->sent++ % SENDS_PER_PROGRESS == 0 || status == WEFT_IN_PROGRESS) progress(run);
}

static inline void await(Run* run, uint64_t number) {
    while (run->received < number && !run->failed) progress(run);
}

static void ping_pong(Run* run, uint64_t iterations, const weft_send_params_t* params) {
    for (uint64_t i = 0; i < iterations && !run->failed; i++) {
        const uint64_t number = run->sent + 1;
        if (!run->is_client) await(run, number);
        send_message(run, number, params);
        meter_count(&run->meter);
        if (run->is_client) await(run, number);
    }
}

static void send_stream(Run* run, uint64_t iterations, const weft_send_params_t* params) {
    for (uint64_t i = 0; i < iterations && !run->failed; i++) {
        while (run->sent - run->received >= run->parameters.window && !run->failed) progress(run);
        send_message(run, run->sent + 1, params);
        meter_count(&run->meter);
    }
    await(run, run->sent);
}

/* An acknowledgement is as long as a message, since ucx_perftest's is. */
static void receive_stream(Run* run, uint64_t iterations, const weft_send_params_t* params) {
    const uint64_t start = run->acknowledged;
    while (run->acknowledged - start < iterations && !run->failed) {
        progress(run);
        if (run->received - run->acknowledged > run->parameters.window / 2 ||
            run->received - start >= iterations) {
            run->acknowledged = run->received;
            send_message(run, run->acknowledged, params);
        }
    }
}

void transport_round(Run* run, uint64_t iterations) {
    const weft_send_params_t params = {
        .size = sizeof params, .flags = run->send_flags, .callback = run_on_sent, .user_data = run};
    if (run->test->pattern == PING_PONG) {
        ping_pong(run, iterations, &params);
    } else if (run->is_client) {
        send_stream(run, iterations, &params);
    } else {
        receive_stream(run, iterations, &params);
    }
    while (run->outstanding > 0 && !run->failed) progress(run);
}
