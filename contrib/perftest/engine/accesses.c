/* The timed loops of puts, gets and atomics, at both levels. Each does the work of ucx_perftest's, as
 * weft_perftest(1) describes it. */
#include "accesses.h"

static void on_fetched(void* user_data, weft_status_t status) {
    Slot* slot = user_data;
    Side* side = slot->side;
    if (status >= 0 && side_is_sound(side)) {
        if (side->run->test->operation == GET) {
            verify_slot(slot, side->payload.length);
        } else {
            verify_element(side, "an atomic's result", slot->memory.bytes, slot->number);
        }
        slot_give_back(slot);
    }
    side_on_completed(side, status);
}

static void fetch_and_verify(Side* side, Operation operation) {
    side_await_operations(side, side->window - 1);
    Slot* slot = slot_take(side, side->sent);
    weft_op_params_t params = side->send_params;
    weft_send_params_t lane_params = side->lane_params;
    params.callback = lane_params.callback = on_fetched;
    params.user_data = lane_params.user_data = slot;
    const size_t offset = operation == GET ? payload_shift(&side->payload, side->sent) : 0;
    if (access_start(side, operation, offset, slot, &params, &lane_params) != WEFT_OK) return;
    side->started++;
    on_fetched(slot, WEFT_OK);
}

ALWAYS_INLINE void start(Side* side, Operation operation, size_t offset) {
    access_start(side, operation, offset, side->payload.sink, &side->send_params, &side->lane_params);
}

/* ---- Ping-pong: each side waits on its own memory ---- */

/* An unverified put ends with this, and is taken to be there when that is. */
static inline uint8_t mark_of(uint64_t number) { return (uint8_t)(number % 128 + 1); }

ALWAYS_INLINE void ping(Side* side, Operation operation) {
    const Payload* payload = &side->payload;
    if (operation == PUT && !side->verifies) {
        const weft_iov_t* last = &payload->vectors[payload->sent.entries - 1];
        ((uint8_t*)last->base)[last->length - 1] = mark_of(side->sent);
    }
    start(side, operation, 0);
    if (operation == PUT && side->verifies) access_signal(side);
}

ALWAYS_INLINE void await_ping(Side* side, Operation operation) {
    const Payload* payload = &side->payload;
    const uint64_t number = side->awaited++;
    if (operation == ADD) {
        access_await(side, payload->target.bytes, payload->length == 4 ? 4 : 8, number + 1);
    } else if (!side->verifies) {
        access_await(side, payload->target.bytes + payload->length - 1, 1, mark_of(number));
    } else {
        access_await_signal(side);
        if (side_is_sound(side)) verify_place(side, number, payload->target.bytes);
    }
}

ALWAYS_INLINE void ping_pong(Side* side, Operation operation, uint64_t iterations) {
    const bool is_client = side->run->is_client;
    for (uint64_t i = 0; i < iterations && side_is_sound(side); i++) {
        if (!is_client) await_ping(side, operation);
        ping(side, operation);
        if (!is_client) continue;
        /* The clock is read while the access travels. The first of a round has no round trip before it. */
        if (i > 0) side_measure(side);
        await_ping(side, operation);
    }
    if (is_client) side_measure(side);
}

/* ---- Streaming: the target only hears when a batch is over ---- */

ALWAYS_INLINE void start_many(Side* side, Operation operation, uint64_t count) {
    for (uint64_t i = 0; i < count && side_is_sound(side); i++) {
        start(side, operation, 0);
        side_measure(side);
    }
}

static void start_batch(Side* side, uint64_t count) {
    const Operation operation = side->run->test->operation;
    for (uint64_t i = 0; side->verifies && i < count && side_is_sound(side); i++) {
        if (operation == PUT || operation == ADD) {
            start(side, operation, operation == PUT ? i * side->payload.place_size : 0);
        } else {
            fetch_and_verify(side, operation);
        }
        side_measure(side);
    }
    if (side->verifies) return;
    switch (operation) {
    case PUT: start_many(side, PUT, count); break;
    case GET: start_many(side, GET, count); break;
    case ADD: start_many(side, ADD, count); break;
    case FETCH_ADD: start_many(side, FETCH_ADD, count); break;
    case SWAP: start_many(side, SWAP, count); break;
    default: start_many(side, COMPARE_SWAP, count);
    }
}

static void verify_batch(Side* side, uint64_t count) {
    const Payload* payload = &side->payload;
    const Operation operation = side->run->test->operation;
    for (uint64_t i = 0; operation == PUT && i < count; i++)
        verify_place(side, side->awaited + i, payload->target.bytes + i * payload->place_size);
    side->awaited += count;
    if (operation >= ADD)
        verify_element(side, "the target of the atomics", payload->target.bytes, side->awaited);
}

/* Verified puts each have a place of their own, so the origin then waits until the target has seen a batch.
 */
static void stream(Side* side, uint64_t iterations) {
    const Run* run = side->run;
    const bool takes_turns = side->verifies && run->test->operation == PUT;
    for (uint64_t left = iterations; left > 0 && run_is_sound(run);) {
        const uint64_t count = takes_turns && left > side->payload.places ? side->payload.places : left;
        left -= count;
        if (run->is_client) {
            start_batch(side, count);
            access_flush(side);
            access_signal(side);
        }
        if (run->is_server || takes_turns) access_await_signal(side);
        if (run->is_server && side->verifies && run_is_sound(run)) verify_batch(side, count);
        if (!run->is_client && takes_turns) access_signal(side);
    }
}

void access_round(Side* side, uint64_t iterations) {
    if (!side->run->is_ping_pong) {
        stream(side, iterations);
    } else if (side->run->test->operation == PUT) {
        ping_pong(side, PUT, iterations);
    } else {
        ping_pong(side, ADD, iterations);
    }
}
