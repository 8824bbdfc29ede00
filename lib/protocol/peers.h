// A worker's peers. One that has ended stays while endpoints or stored messages point at it.
#pragma once

#include <list>
#include <unordered_map>

#include "protocol/peer.h"

namespace weft::protocol {

class Peers {
public:
    explicit Peers(Worker& worker) : worker_(worker) {}

    // The one that new lanes and endpoints to that worker belong to.
    Peer& of_worker(std::uint64_t id);

    Peer* find(std::uint64_t id) const {
        const auto found = current_.find(id);
        return found != current_.end() ? found->second : nullptr;
    }

    // One with no worker behind it, on which a client's sends wait for the server.
    Peer& stand_in() { return add(0); }

    // From here on, of_worker gives a new one.
    void retire(const Peer& peer);

    Counters counters() const;

    std::list<Peer> all;

private:
    Peer& add(std::uint64_t id);
    void free_ended();

    Worker& worker_;
    std::unordered_map<std::uint64_t, Peer*> current_;
    std::size_t next_sweep_ = 0;
    std::uint64_t made_ = 0;
    Counters of_freed_;
};

}  // namespace weft::protocol
