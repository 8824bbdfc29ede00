/* Active messages of the protocol level. The handler leaves eager data where it lies, as ucx_perftest's does.
 */
#include "patterns.h"

weft_status_t message_on_arrival(void* user_data, const weft_am_message_t* message) {
    Side* side = user_data;
    const uint64_t number = side->announced++;
    if (side->verifies) verify_header(side, number, message->header, message->header_length);
    if ((message->flags & WEFT_AM_RENDEZVOUS) == 0) {
        if (side->verifies) verify_message(side, number, message->data, message->length);
        side_count(side, &side->received);
        return WEFT_OK;
    }
    const Payload* payload = &side->payload;
    Slot* slot = slot_for(side, number);
    const weft_op_params_t params = slot_params(slot);
    slot->info.message_length = message->length;
    slot_started(slot, weft_am_recv(side->worker, message->handle, slot_buffer(payload, slot),
                                    payload->received.count, &params, NULL));
    return WEFT_OK;
}

static inline void send(Side* side, uint64_t number) {
    const Payload* payload = &side->payload;
    side_started(side, weft_am_send(side->endpoint, message_id(side), payload_header(payload, number),
                                    side->run->plan.header, payload_buffer(payload, number),
                                    payload->sent.count, &side->send_params, NULL));
}

static inline void leave_to_the_handler(Side* side, uint64_t number) {
    (void)side;
    (void)number;
}

void message_round(Side* side, uint64_t iterations) {
    pass_messages(side, iterations, side->window, send, leave_to_the_handler);
}
