// Keeps a worker's unexpected messages within its budget. Past it, the worker tells each sender to announce
// its messages and keep their payload, so a later message that does match still gets through.
#pragma once

#include "protocol/peer.h"

namespace weft::protocol {

class FlowControl {
public:
    explicit FlowControl(Worker& worker) : worker_(worker) {}

    // The receiver's side: after it has stored an unexpected message, and after it has freed one.
    void note_stored(Peer& sender);
    void note_freed() {
        if (throttling_) [[unlikely]]
            consider_release();
    }

    // For what is stored apart from tagged messages.
    void charge(std::size_t bytes) { charged_ += bytes; }
    void refund(std::size_t bytes) {
        charged_ -= bytes;
        note_freed();
    }

    std::size_t bytes_held() const;
    bool is_spent() const;

    // Something is kept from a sender until the worker is well within its budget again.
    void note_throttled();

    // The sender's side. A sender whose messages all complete at once never makes progress, and would not
    // hear the throttle. So it polls each time it has spent an allowance, which bounds the overshoot.
    static bool has_allowance(const Peer& peer) { return peer.allowance > 0; }
    static void spend(Peer& peer, std::size_t length) {
        peer.allowance -= static_cast<std::ptrdiff_t>(length + cost_per_message);
    }
    static void renew_allowance(Peer& peer) { peer.allowance = allowance; }

private:
    static constexpr std::size_t cost_per_message = 128;
    static constexpr std::ptrdiff_t allowance = 256 * KiB;

    void consider_release();

    Worker& worker_;
    bool throttling_ = false;
    std::size_t charged_ = 0;
};

}  // namespace weft::protocol
