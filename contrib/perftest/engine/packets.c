/* Active messages of the transport level. Each loop does the work of ucx_perftest's, as weft_perftest(1)
 * describes it. A message's header is its number, counted from 1; an acknowledgement has the number of the
 * latest message that has arrived. */
#include <inttypes.h>

#include "lanes.h"

static void verify_packet(Side* side, const weft_packet_t* packet) {
    const Run* run = side->run;
    const uint64_t latest = count_of(&side->received);
    const bool is_acknowledgement = !run->is_server && !run->is_ping_pong;
    if (packet->header <= latest || packet->header - latest > (is_acknowledgement ? run->plan.window : 1))
        run_fail(side->run, WEFT_ERR_PROTOCOL, "message %" PRIu64 " came after %" PRIu64, packet->header,
                 latest);
    verify_message(side, packet->header, packet->data, packet->length);
}

weft_status_t packet_on_arrival(void* user_data, const weft_packet_t* packet) {
    Side* side = user_data;
    if (side->verifies) verify_packet(side, packet);
    /* ucx_perftest's number lies in the payload, so its handler pays for that cache line too. */
    if (packet->length > 0) *side->payload.sink->memory.bytes = *(const unsigned char*)packet->data;
    atomic_store_explicit(&side->received, packet->header, memory_order_release); /* for count_of */
    return WEFT_OK;
}

ALWAYS_INLINE weft_status_t try_send(Side* side, uint64_t number) {
    const Payload* payload = &side->payload;
    const Plan* plan = &side->run->plan;
    const unsigned char* bytes = payload_bytes(payload, number);
    const weft_send_params_t* params = &side->lane_params;
    const unsigned id = packet_id(side);
    if (plan->layout == WEFT_PERFTEST_SHORT)
        return weft_lane_send_short(side->lane, id, number, bytes, payload->length, params);
    if (plan->layout == WEFT_PERFTEST_BUFFERED)
        return weft_lane_send_buffered(side->lane, id, number, lane_pack, bytes, payload->length, params);
    if (plan->layout == WEFT_PERFTEST_SHORT_VECTOR)
        return weft_lane_send_vector(side->lane, id, number, payload_vector(payload, number),
                                     payload->sent.count, params);
    const size_t prefix = plan->header > LANE_HEADER ? plan->header - LANE_HEADER : 0;
    return weft_lane_send_zero_copy(side->lane, id, number, bytes, prefix, bytes + prefix,
                                    payload->length - prefix, params);
}

ALWAYS_INLINE void send(Side* side, uint64_t number) {
    side_await_operations(side, side->window - 1);
    weft_status_t status = WEFT_OK;
    do {
        status = try_send(side, number);
    } while (lane_is_full(side, status));
    lane_took(side, status);
}

static inline void await(Side* side, uint64_t number) {
    while (count_of(&side->received) < number && side_is_sound(side)) side_progress(side);
}

static void ping_pong(Side* side, uint64_t iterations) {
    const bool is_client = side->run->is_client;
    for (uint64_t i = 0; i < iterations && side_is_sound(side); i++) {
        const uint64_t number = side->sent + 1;
        if (!is_client) await(side, number);
        send(side, number);
        if (!is_client) continue;
        /* The clock is read while the message travels. The first of a round has no round trip before it. */
        if (i > 0) side_measure(side);
        await(side, number);
    }
    if (is_client) side_measure(side);
}

/* In a process that is alone, each message is its own acknowledgement. */
static void send_stream(Side* side, uint64_t iterations) {
    const uint64_t window = side->run->plan.window;
    for (uint64_t i = 0; i < iterations && side_is_sound(side); i++) {
        while (side->sent - count_of(&side->received) >= window && side_is_sound(side)) side_progress(side);
        send(side, side->sent + 1);
        side_measure(side);
    }
    await(side, side->sent);
}

/* An acknowledgement is as long as a message, since ucx_perftest's is. */
static void receive_stream(Side* side, uint64_t iterations) {
    const uint64_t start = side->acknowledged;
    const uint64_t half_window = side->run->plan.window / 2;
    while (side->acknowledged - start < iterations && side_is_sound(side)) {
        const uint64_t received = count_of(&side->received);
        if (received - side->acknowledged > half_window || received - start >= iterations) {
            side->acknowledged = received;
            send(side, received);
        } else {
            side_progress(side);
        }
    }
}

void packet_round(Side* side, uint64_t iterations) {
    if (side->run->is_ping_pong) {
        ping_pong(side, iterations);
    } else if (side->run->is_client) {
        send_stream(side, iterations);
    } else {
        receive_stream(side, iterations);
    }
}
