/* Starts puts, gets and atomics at either level. The operation is a constant wherever these are used. */
#ifndef WEFT_PERFTEST_ACCESSES_H
#define WEFT_PERFTEST_ACCESSES_H

#include "lanes.h"

/* Each kind takes the element from `number` to the next, so the one that fetches must find `number`. */
ALWAYS_INLINE weft_atomic_t atomic_for(const Side* side, Operation operation, uint64_t number) {
    const bool adds = operation == ADD || operation == FETCH_ADD;
    return (weft_atomic_t){.op = adds                ? WEFT_ATOMIC_ADD
                                 : operation == SWAP ? WEFT_ATOMIC_SWAP
                                                     : WEFT_ATOMIC_COMPARE_SWAP,
                           .element = side->payload.length == sizeof(uint64_t) ? WEFT_UINT64 : WEFT_UINT32,
                           .operand = adds ? 1 : number + 1,
                           .compare = number};
}

ALWAYS_INLINE weft_status_t access_by_endpoint(Side* side, Operation operation, uint64_t address, Slot* slot,
                                               const weft_op_params_t* params) {
    const Payload* payload = &side->payload;
    if (operation == PUT) {
        return weft_put(side->endpoint, payload_buffer(payload, side->sent), payload->sent.count, address,
                        side->key, params, NULL);
    }
    if (operation == GET) {
        return weft_get(side->endpoint, slot_buffer(payload, slot), payload->received.count, address,
                        side->key, params, NULL);
    }
    const weft_atomic_t atomic = atomic_for(side, operation, side->sent);
    return weft_atomic(side->endpoint, &atomic, operation == ADD ? NULL : slot->memory.bytes, address,
                       side->key, params, NULL);
}

ALWAYS_INLINE weft_status_t put_by_lane(Side* side, uint64_t address, const weft_send_params_t* params) {
    const Payload* payload = &side->payload;
    const unsigned char* bytes = payload_bytes(payload, side->sent);
    switch (side->run->plan.layout) {
    case WEFT_PERFTEST_SHORT:
        return weft_lane_put_short(side->lane, bytes, payload->length, address, side->key, params);
    case WEFT_PERFTEST_BUFFERED:
        return weft_lane_put_buffered(side->lane, lane_pack, bytes, payload->length, address, side->key,
                                      params);
    default:
        return weft_lane_put_zero_copy(side->lane, payload_vector(payload, side->sent), payload->sent.count,
                                       address, side->key, params);
    }
}

ALWAYS_INLINE weft_status_t get_by_lane(Side* side, uint64_t address, Slot* slot,
                                        const weft_send_params_t* params) {
    const Payload* payload = &side->payload;
    unsigned char* bytes = slot->memory.bytes;
    switch (side->run->plan.layout) {
    case WEFT_PERFTEST_SHORT:
        return weft_lane_get_short(side->lane, bytes, payload->length, address, side->key, params);
    case WEFT_PERFTEST_BUFFERED:
        return weft_lane_get_buffered(side->lane, lane_unpack, bytes, payload->length, address, side->key,
                                      params);
    default:
        return weft_lane_get_zero_copy(side->lane, slot->vector, payload->received.count, address, side->key,
                                       params);
    }
}

ALWAYS_INLINE weft_status_t access_by_lane(Side* side, Operation operation, uint64_t address, Slot* slot,
                                           const weft_send_params_t* params) {
    if (operation == PUT) return put_by_lane(side, address, params);
    if (operation == GET) return get_by_lane(side, address, slot, params);
    const weft_atomic_t atomic = atomic_for(side, operation, side->sent);
    return weft_lane_atomic(side->lane, &atomic, operation == ADD ? NULL : slot->memory.bytes, address,
                            side->key, params);
}

/* Starts the side's next access, at that offset of the peer's target. */
ALWAYS_INLINE weft_status_t access_start(Side* side, Operation operation, size_t offset, Slot* slot,
                                         const weft_op_params_t* params,
                                         const weft_send_params_t* lane_params) {
    const uint64_t address = side->remote_address + offset;
    weft_status_t status = WEFT_OK;
    side_await_operations(side, side->window - 1);
    if (side->lane == NULL) {
        status = access_by_endpoint(side, operation, address, slot, params);
        side_started(side, status);
        side->sent++;
        return status;
    }
    do {
        status = access_by_lane(side, operation, address, slot, lane_params);
    } while (lane_is_full(side, status));
    lane_took(side, status);
    return status;
}

/* ---- signals.c ---- */

/* Waits until the side's accesses have taken effect. */
void access_flush(Side* side);

/* Adds 1 to the peer's word for signals, after the accesses before. */
void access_signal(Side* side);
void access_await_signal(Side* side);

void access_idle(Side* side, const void* address, size_t width, uint64_t seen);

/* The acquire pairs with the peer's atomic. */
ALWAYS_INLINE void access_await(Side* side, const void* address, size_t width, uint64_t expected) {
    const bool polls = !run_has(side->run, WEFT_PERFTEST_SLEEP | WEFT_PERFTEST_ONE_SIDED);
    while (side_is_sound(side)) {
        const uint64_t seen = width == 1   ? __atomic_load_n((const uint8_t*)address, __ATOMIC_ACQUIRE)
                              : width == 4 ? __atomic_load_n((const uint32_t*)address, __ATOMIC_ACQUIRE)
                                           : __atomic_load_n((const uint64_t*)address, __ATOMIC_ACQUIRE);
        if (seen == (width == 4 ? (uint32_t)expected : expected)) break;
        if (polls) {
            side_progress(side);
        } else {
            access_idle(side, address, width, seen);
        }
    }
    /* A store through a mapped key is no event of the worker's. */
    side->idle_polls = 0;
}

#endif
