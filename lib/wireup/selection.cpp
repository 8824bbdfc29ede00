// Choosing a device and protocols by their costs.
#include "wireup/selection.h"

#include <algorithm>
#include <bit>

#include "base/text.h"

namespace weft::wireup {
namespace {

using transport::Costs;
using transport::Device;

// Programs count on small messages being buffered, although MPI does not promise it.
constexpr std::size_t least_rendezvous_size = 16 * KiB;

// Above this, one unexpected message would take too much of its receiver's budget.
constexpr std::size_t most_rendezvous_size = 256 * KiB;

Seconds message_time(const Costs& costs) { return costs.latency + 2 * costs.overhead; }

// Where a direct copy has made up for two more messages and its own overhead.
std::size_t rendezvous_size(const Device& device) {
    const Costs& costs = device.costs;
    const double saved_per_byte = 1 / costs.bandwidth - 1 / costs.direct_bandwidth;
    if ((device.capabilities & WEFT_DEVICE_DIRECT_COPY) == 0 || saved_per_byte <= 0)
        return most_rendezvous_size;
    const double size = (2 * message_time(costs) + costs.direct_overhead).count() / saved_per_byte;
    return std::bit_ceil(
        static_cast<std::size_t>(std::clamp<double>(size, least_rendezvous_size, most_rendezvous_size)));
}

const char* obstacle(const transport::Transport& transport, const transport::Identity& local,
                     const Address& peer) {
    if (const char* reason = transport.obstacle(local, peer.identity())) return reason;
    return peer.entry_of(transport) ? nullptr : "excluded by the peer's WEFT_TLS";
}

}  // namespace

std::size_t select_device(transport::Table known, std::span<const Device> devices,
                          const transport::Identity& local, const Address& peer,
                          const std::string& peer_name) {
    const Device* best = nullptr;
    for (const Device& device : devices) {
        if (obstacle(*device.transport, local, peer) != nullptr) continue;
        if (best == nullptr || message_time(device.costs) < message_time(best->costs)) best = &device;
    }
    if (best != nullptr) return best - devices.data();

    std::string reasons = "cannot reach " + peer_name;
    for (const transport::Transport* transport : known) {
        const char* reason = obstacle(*transport, local, peer);
        reasons +=
            format("\n  %-6s %s", transport->name, reason != nullptr ? reason : "excluded by WEFT_TLS");
    }
    throw Error(WEFT_ERR_UNREACHABLE, reasons);
}

SizeLimits size_limits(const Device& device, const Settings& settings) {
    const std::size_t rendezvous = settings.rendezvous_threshold.value_or(rendezvous_size(device));
    return {.short_eager = std::min(device.max_short + 1, rendezvous),
            .buffered_eager = std::min(device.max_buffered + 1, rendezvous),
            .fragmented_eager = rendezvous};
}

}  // namespace weft::wireup
