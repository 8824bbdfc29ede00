/* What the transport level's messages and accesses share. */
#ifndef WEFT_PERFTEST_LANES_H
#define WEFT_PERFTEST_LANES_H

#include "waiting.h"

/* As often as ucx_perftest's sender makes progress while nothing holds it up. */
enum { SENDS_PER_PROGRESS = 16 };

static inline unsigned packet_id(const Side* side) { return side->shares_worker ? side->index : 0; }

/* They copy from and to their state. */
weft_status_t lane_pack(void* state, size_t offset, void* destination, size_t* length);
weft_status_t lane_unpack(void* state, size_t offset, const void* source, size_t length);

/* Takes what a lane's call has returned. True if the call is to be repeated. */
static inline bool lane_is_full(Side* side, weft_status_t status) {
    if (status != WEFT_ERR_NO_RESOURCE || !side_is_sound(side)) return false;
    side_nudge(side);
    return true;
}

static inline void lane_took(Side* side, weft_status_t status) {
    side_started(side, status);
    if (side->sent++ % SENDS_PER_PROGRESS == 0 || status == WEFT_IN_PROGRESS) side_poll(side);
}

#endif
