// What the helper thread does for a worker whose owner has stopped polling: it serves the peers' accesses.
#include "protocol/worker.h"

namespace weft::protocol {

unsigned Worker::reply_to_peers() {
    unsigned count = 0;
    for (Peer* next = busy_peers.first(); next != nullptr;) {
        Peer& peer = *std::exchange(next, busy_peers.after(*next));
        if (!peer.target.has_replies() || (!peer.is_connected() && !peer.connect())) continue;
        const Gathering batch = peer.gather();
        count += peer.target.reply(*peer.lane, *peer.profile);
    }
    return count;
}

Assisted Worker::deputize() noexcept {
    // The owner may be waiting at the gate.
    constexpr unsigned most_rounds = 16;
    // The owner computes in a handler, and so an interface may be in mid-poll.
    if (am.is_running()) return Assisted::stuck;
    const SetAside::Diversion diversion(set_aside);
    bool has_moved = false;
    bool may_rest = false;
    try {
        for (unsigned round = 0; round < most_rounds && !may_rest; round++) {
            unsigned count = events.dispatch() ? 1 : 0;
            count += poller_.poll_all();
            count += reply_to_peers();
            if (count == 0 && !wakeup.is_enabled()) break;
            // Room that comes free between a refusal and the arming wakes nobody.
            if (count == 0 && poller_.arm()) {
                count = reply_to_peers();
                may_rest = count == 0;
            }
            has_moved = has_moved || count != 0;
        }
    } catch (...) {
        context.log.warn_of_current_exception();
    }
    // The owner has to look at what is set aside, and at the events that were taken here.
    events.set_pending();
    if (has_moved) wakeup.note_work();
    if (may_rest) return Assisted::finished;
    return has_moved ? Assisted::moved : Assisted::stuck;
}

}  // namespace weft::protocol
