/* A stream, cut into messages of the run's size. */
#include <string.h>

#include "patterns.h"

static inline void send(Side* side, uint64_t number) {
    const Payload* payload = &side->payload;
    side_started(side, weft_stream_send(side->endpoint, payload_buffer(payload, number), payload->sent.count,
                                        &side->send_params, NULL));
}

/* Returns the bytes that it has received. */
static inline size_t receive_some(Side* side, void* buffer, size_t count, const weft_op_params_t* params) {
    weft_request_t* request = NULL;
    weft_status_t status =
        weft_stream_recv(side->endpoint, buffer, count, &side->stream.length, params, &request);
    if (status == WEFT_IN_PROGRESS) {
        while ((status = weft_request_test(request)) == WEFT_IN_PROGRESS && side_is_sound(side))
            side_progress(side);
        weft_request_free(request);
    }
    return run_check(side->run, status) && status == WEFT_OK ? side->stream.length : 0;
}

/* Only a verified test looks at the bytes. */
static size_t take_in_place(Side* side, unsigned char* copy, size_t most) {
    Bytes* rest = &side->stream.rest;
    if (rest->length == 0) {
        const weft_status_t status =
            weft_stream_recv_in_place(side->endpoint, &rest->data, &rest->length, &side->stream.handle);
        if (status == WEFT_NONE) side_progress(side);
        if (!run_check(side->run, status) || status == WEFT_NONE) return rest->length = 0;
    }
    const size_t length = rest->length < most ? rest->length : most;
    if (side->verifies) memcpy(copy, rest->data, length);
    *rest = (Bytes){(const char*)rest->data + length, rest->length - length};
    if (rest->length == 0) run_check(side->run, weft_stream_release(side->worker, side->stream.handle));
    return length;
}

static inline void receive(Side* side, uint64_t number) {
    const Payload* payload = &side->payload;
    const bool in_place = run_has(side->run, WEFT_PERFTEST_IN_PLACE);
    Slot* slot = slot_for(side, number);
    size_t filled = 0;
    if (payload->received.datatype != NULL) {
        const weft_op_params_t params = {
            .size = sizeof params, .flags = WEFT_OP_WAIT_ALL, .datatype = payload->received.datatype};
        filled = receive_some(side, slot->vector, payload->received.count, &params);
    } else {
        while (filled < payload->length && side_is_sound(side)) {
            unsigned char* end = slot->memory.bytes + filled;
            const size_t left = payload->length - filled;
            filled += in_place ? take_in_place(side, end, left) : receive_some(side, end, left, NULL);
        }
    }
    slot->info.message_length = filled;
    slot_on_received(slot, WEFT_OK);
}

void stream_round(Side* side, uint64_t iterations) { pass_messages(side, iterations, 1, send, receive); }
