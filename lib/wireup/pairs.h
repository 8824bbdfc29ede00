// Pairs of a local device and a peer's device of the same transport: what lanes are chosen from.
#pragma once

#include "wireup/selection.h"

namespace weft::wireup {

struct Pair {
    Route route;
    const transport::Device* device;
    transport::Capabilities local;
    transport::Capabilities remote;
    transport::Reach reach;
    unsigned priority;  // of both devices

    // Of one path. What the choice of the message lane reads of it is the same at both ends.
    transport::Profile profile;

    bool has(transport::Capabilities wanted) const { return profile.has(wanted); }
};

// The transport's name, and for a network device also its own: "shm", "tcp/eth0".
std::string label_of(const transport::Device& device);

// Why no device of the transport may lead to the peer, or nullptr.
const char* transport_obstacle(const Machine& machine, const transport::Transport& transport,
                               const Address& peer, const Needs& needs);

// The resource and the entry must be those of the route.
Pair pair_up(Route route, const Resource& resource, const Entry& entry, bool same_host, const Needs& needs);

// Visits the first path of each pair whose local device is open, in or out of reach. Allocates nothing.
template <typename Visit>
void for_each_pair(const Machine& machine, const Address& peer, const Needs& needs, Visit visit) {
    const bool same_host = machine.identity.host == peer.identity().host;
    const std::size_t entries = peer.entries();
    for (std::size_t remote = 0; remote < entries; remote++) {
        const Entry entry = peer.entry(remote);
        for (std::size_t local = 0; local < machine.resources.size(); local++) {
            const Resource& resource = machine.resources[local];
            const transport::Transport& transport = *resource.device->transport;
            if (transport.number != entry.transport || !resource.obstacle.empty()) continue;
            if (transport_obstacle(machine, transport, peer, needs) != nullptr) continue;
            const Route route{static_cast<std::uint16_t>(local), static_cast<std::uint8_t>(remote), 0};
            visit(pair_up(route, resource, entry, same_host, needs));
        }
    }
}

std::vector<Pair> all_pairs(const Machine& machine, const Address& peer, const Needs& needs);

inline bool same_pair(Route one, Route other) {
    return one.local == other.local && one.remote == other.remote;
}

// `pairs` is the result of all_pairs.
bool rules_out(const Setback& setback, const Pair& pair, std::span<const Pair> pairs);

}  // namespace weft::wireup
