/* How the origin and the target of accesses wait for each other. */
#include <sched.h>

#include "accesses.h"
#include "patterns.h"

enum { SPINS_BEFORE_YIELDING = 4096 };

static size_t signal_offset(const Side* side) { return side->payload.places * side->payload.place_size; }

void access_flush(Side* side) {
    const weft_op_params_t params = {.size = sizeof params, .callback = side_on_completed, .user_data = side};
    const weft_send_params_t lane_params = {
        .size = sizeof lane_params, .callback = side_on_completed, .user_data = side};
    weft_status_t status = WEFT_OK;
    do {
        status = side->lane != NULL ? weft_lane_flush(side->lane, &lane_params)
                                    : weft_endpoint_flush(side->endpoint, &params, NULL);
    } while (lane_is_full(side, status));
    side_started(side, status);
    side_await_operations(side, 0);
}

/* GPU memory takes no atomics, so there a receipt follows the flush. */
void access_signal(Side* side) {
    if (is_on_gpu(side->run->plan.receive_memory)) {
        side_send_receipt(side);
        return;
    }
    const weft_op_params_t params = {.size = sizeof params, .callback = side_on_completed, .user_data = side};
    const weft_send_params_t lane_params = {
        .size = sizeof lane_params, .callback = side_on_completed, .user_data = side};
    const weft_atomic_t one = {.op = WEFT_ATOMIC_ADD, .element = WEFT_UINT64, .operand = 1};
    const uint64_t address = side->remote_address + signal_offset(side);
    weft_status_t status = WEFT_OK;
    do {
        status = side->lane != NULL ? weft_lane_fence(side->lane) : weft_endpoint_fence(side->endpoint);
    } while (lane_is_full(side, status));
    if (!run_check(side->run, status)) return;
    do {
        status = side->lane != NULL
                     ? weft_lane_atomic(side->lane, &one, NULL, address, side->key, &lane_params)
                     : weft_atomic(side->endpoint, &one, NULL, address, side->key, &params, NULL);
    } while (lane_is_full(side, status));
    side_started(side, status);
}

void access_await_signal(Side* side) {
    if (is_on_gpu(side->run->plan.receive_memory)) {
        side_await_receipt(side);
    } else {
        access_await(side, side->payload.target.bytes + signal_offset(side), sizeof(uint64_t),
                     ++side->signals);
    }
}

/* A one-sided target makes progress only for its own sends, and a few times a second to notice a lost peer.
 */
static void stand_by(Side* side) {
    side_await_operations(side, 0);
    if (++side->idle_polls % SPINS_BEFORE_YIELDING != 0) return;
    sched_yield();
    const double now = clock_seconds();
    if (now < side->next_look) return;
    side->next_look = now + NAP_SECONDS;
    side_poll(side);
}

void access_idle(Side* side, const void* address, size_t width, uint64_t seen) {
    if (run_has(side->run, WEFT_PERFTEST_ONE_SIDED)) {
        stand_by(side);
    } else if (side->worker != NULL) {
        run_check(side->run, weft_worker_wait_memory(side->worker, address, width, seen, NAP_SECONDS));
    } else {
        run_check(side->run, weft_interface_wait_memory(side->interface, address, width, seen, NAP_SECONDS));
    }
}
