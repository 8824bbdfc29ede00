/* How a side waits, and keeps count of its operations. */
#ifndef WEFT_PERFTEST_WAITING_H
#define WEFT_PERFTEST_WAITING_H

#include "run.h"

#define ALWAYS_INLINE __attribute__((always_inline)) static inline

/* No wait is longer, so that a side notices when another has failed. */
#define NAP_SECONDS 0.1

static inline bool side_is_sound(const Side* side) { return run_is_sound(side->run); }

static inline unsigned side_poll(const Side* side) {
    if (side->worker != NULL) return weft_worker_progress(side->worker);
    return side->interface != NULL ? weft_interface_progress(side->interface) : 0;
}

/* Sleeps, or yields: after a long silence, the peer may be waiting for this very CPU. */
void side_rest(Side* side);

static inline void side_progress(Side* side) {
    side->idle_polls = side_poll(side) == 0 ? side->idle_polls + 1 : 0;
    if (side->idle_polls >= side->patience) side_rest(side);
}

/* Longer than WEFT_KEEPALIVE_TIME's default, after which weft itself says why it cannot connect. */
enum { GREETING_SECONDS = 25 };

/* False once the run has failed, as it does when the greeting takes longer than that from `start`. */
bool side_may_wait(Side* side, double start);

/* For a lane that has no room, or a send that needs a push. Neither would end a sleep. */
void side_nudge(Side* side);

/* The release pairs with count_of, so that the side sees what the callback did before. */
static inline void side_count(const Side* side, _Atomic uint64_t* count) {
    if (side->shares_worker) {
        atomic_fetch_add_explicit(count, 1, memory_order_release);
    } else {
        atomic_store_explicit(count, atomic_load_explicit(count, memory_order_relaxed) + 1,
                              memory_order_release);
    }
}

static inline uint64_t count_of(const _Atomic uint64_t* count) {
    return atomic_load_explicit(count, memory_order_acquire);
}

/* Takes what an operation has returned whose callback is side_on_completed, or calls that. */
static inline void side_started(Side* side, weft_status_t status) {
    side->started += status == WEFT_IN_PROGRESS;
    run_check(side->run, status);
}

void side_on_completed(void* user_data, weft_status_t status);

/* These two wait until at most so many are left. */
static inline void side_await_operations(Side* side, uint64_t left) {
    while (side->started - count_of(&side->completed) > left && side_is_sound(side)) side_progress(side);
}

static inline void side_await_messages(Side* side, uint64_t left) {
    while (side->awaited > count_of(&side->received) + left && side_is_sound(side)) side_progress(side);
}

/* Ends an iteration. */
static inline void side_measure(Side* side) {
    if (meter_count(&side->meter)) meter_pause(side);
}

#endif
