/* The timed loop of the protocol level's messages. It does the work of ucx_perftest's, as weft_perftest(1)
 * describes it, and is compiled anew for each kind of message. */
#ifndef WEFT_PERFTEST_PATTERNS_H
#define WEFT_PERFTEST_PATTERNS_H

#include "waiting.h"

/* The ids of a side's active messages. A receipt answers the last message of a streaming round. */
static inline uint16_t receipt_id(const Side* side) {
    return (uint16_t)(side->shares_worker ? 2 * side->index : 0);
}
static inline uint16_t message_id(const Side* side) { return receipt_id(side) + 1; }

weft_status_t side_on_receipt(void* user_data, const weft_am_message_t* message);
void side_send_receipt(Side* side);
void side_await_receipt(Side* side);
void side_pass_receipt(Side* side);

/* Ends a receive into a slot, whose `info` has the message's length. */
void slot_on_received(void* user_data, weft_status_t status);

static inline weft_op_params_t slot_params(Slot* slot) {
    return (weft_op_params_t){.size = sizeof(weft_op_params_t),
                              .datatype = slot->side->payload.received.datatype,
                              .callback = slot_on_received,
                              .user_data = slot};
}

static inline Slot* slot_for(Side* side, uint64_t number) {
    return side->verifies ? slot_take(side, number) : side->payload.sink;
}

static inline void slot_started(Slot* slot, weft_status_t status) {
    run_check(slot->side->run, status);
    if (status != WEFT_IN_PROGRESS) slot_on_received(slot, status);
}

/* Starts sending, or receiving, the message with that number. */
typedef void (*Step)(Side* side, uint64_t number);

ALWAYS_INLINE void send_next(Side* side, Step send) {
    side_await_operations(side, side->window - 1);
    send(side, side->sent++);
}

/* `posted` receives may be open at a time. */
ALWAYS_INLINE void pass_messages(Side* side, uint64_t iterations, uint64_t posted, Step send, Step receive) {
    const Run* run = side->run;
    const bool is_client = run->is_client;
    const bool receives = run->is_server || run->is_ping_pong;
    const bool answers = !is_client && run->is_ping_pong;
    const uint64_t left = run->is_ping_pong ? 0 : posted - 1;
    for (uint64_t i = 0; i < iterations && run_is_sound(run); i++) {
        if (is_client) send_next(side, send);
        if (receives) {
            receive(side, side->awaited++);
            side_await_messages(side, left);
        }
        if (answers) send_next(side, send);
        if (is_client) side_measure(side);
    }
    side_await_messages(side, 0);
    if (!run->is_ping_pong && !run_is_alone(run)) side_pass_receipt(side);
}

#endif
