// Finding, making and freeing peers.
#include "protocol/peers.h"

#include <unordered_set>

#include "protocol/worker.h"

namespace weft::protocol {

Peer& Peers::of_worker(std::uint64_t id) {
    Peer*& peer = current_[id];
    if (peer == nullptr) peer = &add(id);
    return *peer;
}

void Peers::retire(const Peer& peer) {
    const auto found = current_.find(peer.id);
    if (found != current_.end() && found->second == &peer) current_.erase(found);
}

Counters Peers::counters() const {
    Counters sum = of_freed_;
    for (const Peer& peer : all) sum += peer.counters;
    return sum;
}

Peer& Peers::add(std::uint64_t id) {
    if (all.size() >= next_sweep_) free_ended();
    return all.emplace_back(worker_, id, ++made_);
}

// Counting references instead would cost each unexpected message two more stores.
void Peers::free_ended() {
    constexpr std::size_t least_between_sweeps = 16;
    if (std::ranges::any_of(all, &Peer::has_ended)) {
        std::unordered_set<const Peer*> senders;
        worker_.unexpected.for_each([&](const Unexpected& message) { senders.insert(message.peer); });
        all.remove_if([&](const Peer& peer) {
            const bool is_unused = peer.has_ended() && peer.endpoints.empty() && peer.inbox.empty() &&
                                   peer.set_aside == 0 && !senders.contains(&peer);
            if (is_unused) of_freed_ += peer.counters;
            return is_unused;
        });
    }
    next_sweep_ = 2 * all.size() + least_between_sweeps;
}

}  // namespace weft::protocol
