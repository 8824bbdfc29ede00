/* Tagged messages. The source is the sender's thread, which keeps those of a shared worker apart. */
#include "patterns.h"

enum { THE_TAG = 0x7e57 };

static inline void send(Side* side, uint64_t number) {
    const Payload* payload = &side->payload;
    side_started(side, weft_tag_send(side->endpoint, payload_buffer(payload, number), payload->sent.count,
                                     THE_TAG, side->index, &side->send_params, NULL));
}

static inline weft_tag_filter_t filter_of(const Side* side) {
    const bool is_wild = run_has(side->run, WEFT_PERFTEST_WILDCARD);
    return (weft_tag_filter_t){.tag = is_wild ? 0 : THE_TAG,
                               .tag_mask = is_wild ? 0 : UINT64_MAX,
                               .source = side->index,
                               .source_mask = is_wild && !side->shares_worker ? 0 : UINT32_MAX};
}

static inline void post(Side* side, uint64_t number) {
    const Payload* payload = &side->payload;
    const weft_tag_filter_t filter = filter_of(side);
    Slot* slot = slot_for(side, number);
    const weft_op_params_t params = slot_params(slot);
    slot_started(slot, weft_tag_recv(side->worker, slot_buffer(payload, slot), payload->received.count,
                                     &filter, side->verifies ? &slot->info : NULL, &params, NULL));
}

static inline void probe_and_post(Side* side, uint64_t number) {
    const weft_tag_filter_t filter = filter_of(side);
    weft_tag_info_t info;
    while (weft_tag_probe(side->worker, &filter, &info, NULL) == WEFT_NONE && side_is_sound(side))
        side_progress(side);
    post(side, number);
}

void tag_round(Side* side, uint64_t iterations) {
    if (run_has(side->run, WEFT_PERFTEST_UNEXPECTED)) {
        pass_messages(side, iterations, side->window, send, probe_and_post);
    } else {
        pass_messages(side, iterations, side->window, send, post);
    }
}
