// Throttling senders, and releasing them.
#include "protocol/flow_control.h"

#include "protocol/worker.h"

namespace weft::protocol {

void FlowControl::note_stored(Peer& sender) {
    if (worker_.unexpected.bytes_held() <= worker_.context.settings.unexpected_budget || sender.throttle_wanted) return;
    worker_.context.log.warn_once(
        "unexpected messages have used up WEFT_UNEXPECTED_BUDGET, so their senders now wait for receives; if "
        "the program blocks, post receives earlier or raise the budget");
    throttling_ = true;
    sender.throttle_wanted = true;
    if (send_throttle(sender) == 0) sender.wake();
}

// Well below the budget, so that a receiver near it does not switch its senders with every message.
void FlowControl::consider_release() {
    if (worker_.unexpected.bytes_held() > worker_.context.settings.unexpected_budget / 4 * 3) return;
    throttling_ = false;
    for (const auto& [id, peer] : worker_.peers) {
        if (std::exchange(peer->throttle_wanted, false)) peer->wake();
    }
}

unsigned FlowControl::send_throttle(Peer& peer) {
    if (peer.throttle_sent == peer.throttle_wanted) return 0;
    if (!peer.lane->send_short(wire::throttle, {peer.throttle_wanted ? 1U : 0U, 0}, nullptr, 0)) return 0;
    peer.throttle_sent = peer.throttle_wanted;
    return 1;
}

transport::Then FlowControl::on_throttle(Peer& peer, transport::Header header, const std::byte* /*payload*/,
                                         std::size_t /*size*/) {
    peer.throttled = header.word != 0;
    peer.update_limits();
    return transport::Then::go_on;
}

}  // namespace weft::protocol
