// What two TCP addresses say about the way between them.
#include "transport/tcp/location.h"

#include <algorithm>
#include <cstring>

#include "transport/ip.h"

namespace weft::transport::tcp {
namespace {

constexpr std::size_t size_without_version_6 = offsetof(Location, version_6);

// Ordered by promise.
enum class Way { none, routed, direct };

template <std::size_t size>
Way way(const Listening<size>& local, const Listening<size>& peer, bool same_stack) {
    if (local.present == 0 || peer.present == 0) return Way::none;
    // Within one network stack the kernel uses loopback, whichever device has the address.
    if (same_stack) return Way::routed;
    // Every host has the same address on its container bridge, for one.
    if (local.ip == peer.ip) return Way::none;
    return share_prefix(local.ip, peer.ip, std::max(local.prefix, peer.prefix)) ? Way::direct : Way::routed;
}

bool share_stack(const Location& local, const Location& peer, bool same_host) {
    return same_host && local.network_namespace == peer.network_namespace;
}

}  // namespace

std::optional<Location> Location::read(Bytes bytes) {
    if (bytes.size() != sizeof(Location) && bytes.size() != size_without_version_6) return std::nullopt;
    Location location{};
    std::memcpy(&location, bytes.data(), bytes.size());
    return location;
}

Bytes Location::bytes() const {
    return std::as_bytes(std::span(this, 1))
        .first(version_6.present != 0 ? sizeof *this : size_without_version_6);
}

bool Location::is_loopback() const { return is_loopback_ip(version_4.ip) || is_loopback_ip(version_6.ip); }

std::vector<Target> targets(const Location& local, const Location& peer, bool same_host) {
    std::vector<Target> found;
    for (const Way wanted : {Way::direct, Way::routed}) {
        const auto consider = [&](const auto& here, const auto& there) {
            if (way(here, there, share_stack(local, peer, same_host)) != wanted) return;
            found.push_back({there.address(), std::nullopt});
            if (wanted == Way::direct) found.back().from.emplace(here.ip, 0);
        };
        consider(local.version_4, peer.version_4);
        consider(local.version_6, peer.version_6);
    }
    return found;
}

Reach reach(Bytes local_bytes, Bytes peer_bytes, bool same_host) {
    const std::optional<Location> local = Location::read(local_bytes);
    const std::optional<Location> peer = Location::read(peer_bytes);
    if (!local || !peer) return {"the peer's address is damaged"};
    const bool same_stack = share_stack(*local, *peer, same_host);
    if (local->is_loopback() && !same_stack) return {"loopback does not leave this host or container"};
    if (local->is_loopback() != peer->is_loopback())
        return {"only one side has a network device of this kind"};
    const Way best = std::max(way(local->version_4, peer->version_4, same_stack),
                              way(local->version_6, peer->version_6, same_stack));
    if (best == Way::none) return {"the peer has the same IP address, or another IP version"};
    return {nullptr, best == Way::routed && !local->is_loopback()};
}

}  // namespace weft::transport::tcp
