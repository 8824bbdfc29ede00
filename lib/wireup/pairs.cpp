// Which devices can be paired with a peer's, and what the two can do together.
#include "wireup/pairs.h"

#include <algorithm>

#include "wireup/entry_header.h"

namespace weft::wireup {
namespace {

using transport::Costs;
using transport::Profile;

// The local profile is rounded as the peer sees it, so that both ends compute the same times.
Profile joint_profile(const Profile& exact, const Profile& remote, std::size_t expected_endpoints) {
    const Profile local = unpack(pack(exact));
    const Costs& here = local.costs;
    const Costs& there = remote.costs;
    const Seconds growth =
        (here.latency_per_endpoint + there.latency_per_endpoint) * static_cast<double>(expected_endpoints);

    // Rounding must not shrink a limit that both sides share.
    const std::size_t accepted = remote.max_buffered < local.max_buffered ? remote.max_buffered : SIZE_MAX;
    const std::size_t max_bulk = std::min(exact.max_bulk, remote.max_bulk);
    return {.capabilities = static_cast<transport::Capabilities>(local.capabilities & remote.capabilities),
            .memory_types = static_cast<transport::MemoryTypes>(local.memory_types & remote.memory_types),
            .max_short = std::min(exact.max_short, accepted),
            .max_buffered = std::min(exact.max_buffered, accepted),
            .max_bulk = max_bulk,
            .bulk_alignment = std::min(std::max(local.bulk_alignment, remote.bulk_alignment), max_bulk),
            .max_endpoints = std::min(local.max_endpoints, remote.max_endpoints),
            .paths = std::min(local.paths, remote.paths),
            .priority = std::min(local.priority, remote.priority),
            .costs = {.latency = (here.latency + there.latency + growth) / 2,
                      .overhead = (here.overhead + there.overhead) / 2,
                      .bandwidth = std::min(here.bandwidth / local.paths, there.bandwidth / remote.paths),
                      .direct_overhead = exact.costs.direct_overhead,
                      .direct_bandwidth = std::min(here.direct_bandwidth / local.paths,
                                                   there.direct_bandwidth / remote.paths),
                      .registration = exact.costs.registration,
                      .registration_per_byte = exact.costs.registration_per_byte}};
}

}  // namespace

std::string label_of(const transport::Device& device) {
    const std::string transport = device.transport->name;
    return device.is_network ? transport + "/" + device.name : transport;
}

const char* transport_obstacle(const Machine& machine, const transport::Transport& transport,
                               const Address& peer, const Needs& needs) {
    if (const char* reason = transport.obstacle(machine.identity, peer.identity())) return reason;
    if (std::ranges::count(machine.allowed, &transport) == 0) return "excluded by WEFT_TLS";
    if (needs.only != nullptr && needs.only != &transport && needs.only->companion != transport.name)
        return "messages already flow on another transport";
    return nullptr;
}

Pair pair_up(Route route, const Resource& resource, const Entry& entry, bool same_host, const Needs& needs) {
    const transport::Device& device = *resource.device;
    const auto reach = device.transport->reach;
    return {
        .route = route,
        .device = &device,
        .local = device.profile.capabilities,
        .remote = entry.profile.capabilities,
        .reach = reach != nullptr ? reach(resource.address, entry.address, same_host) : transport::Reach{},
        .priority = unsigned{device.profile.priority} + entry.profile.priority,
        .profile = joint_profile(device.profile, entry.profile, needs.expected_endpoints)};
}

std::vector<Pair> all_pairs(const Machine& machine, const Address& peer, const Needs& needs) {
    std::vector<Pair> pairs;
    for_each_pair(machine, peer, needs, [&](const Pair& pair) { pairs.push_back(pair); });
    return pairs;
}

bool rules_out(const Setback& setback, const Pair& pair, std::span<const Pair> pairs) {
    if (same_pair(setback.route, pair.route)) return true;
    if (!pair.reach.is_indirect || setback.route.remote != pair.route.remote) return false;

    // All indirect pairs with one remote entry take the same way, whichever local device they name.
    return std::ranges::any_of(pairs, [&](const Pair& failed) {
        return failed.reach.is_indirect && same_pair(setback.route, failed.route);
    });
}

}  // namespace weft::wireup
