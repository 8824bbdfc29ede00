// Throttling senders, and releasing them.
#include "protocol/flow_control.h"

#include "protocol/worker.h"

namespace weft::protocol {

std::size_t FlowControl::bytes_held() const { return worker_.unexpected.bytes_held() + charged_; }

bool FlowControl::is_spent() const { return bytes_held() > worker_.context.settings.unexpected_budget; }

void FlowControl::note_throttled() {
    throttling_ = true;
    worker_.context.log.warn_once(
        "unexpected messages have used up WEFT_UNEXPECTED_BUDGET, so their senders now wait for receives; if "
        "the program blocks, post receives earlier or raise the budget");
}

void FlowControl::note_stored(Peer& sender) {
    if (!is_spent() || sender.advice_wanted.throttle) return;
    note_throttled();
    sender.advise_throttle(true);
}

// Well below the budget, so that a receiver near it does not switch its senders with every message.
void FlowControl::consider_release() {
    if (bytes_held() > worker_.context.settings.unexpected_budget / 4 * 3) return;
    throttling_ = false;
    for (Peer& peer : worker_.peers.all) peer.advise_throttle(false);
    worker_.streams.grant_withheld();
}

}  // namespace weft::protocol
