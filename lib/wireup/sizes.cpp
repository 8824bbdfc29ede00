// Protocol thresholds from a lane's costs, and the split of a message over rails.
#include "wireup/sizes.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

namespace weft::wireup {
namespace {

namespace can = transport::can;
using transport::Profile;

// Programs count on small messages being buffered, although MPI does not promise it.
constexpr std::size_t least_rendezvous_size = 16 * KiB;

// Above this, one unexpected message would take too much of its receiver's budget.
constexpr std::size_t most_rendezvous_size = 256 * KiB;

// Where a direct transfer has made up for two more messages and its own overhead.
std::size_t rendezvous_size(const Profile& lane) {
    const transport::Costs& costs = lane.costs;
    Seconds extra = 2 * message_time(lane) + costs.direct_overhead;
    double saved_per_byte = (time_for(1, costs.bandwidth) - time_for(1, costs.direct_bandwidth)).count();
    if (!lane.has(can::copy_directly)) {
        if (!lane.does_rdma()) return most_rendezvous_size;
        extra += costs.registration;
        saved_per_byte -= costs.registration_per_byte.count();
    }
    if (!(saved_per_byte > 0)) return most_rendezvous_size;
    const double size =
        std::clamp<double>(extra.count() / saved_per_byte, least_rendezvous_size, most_rendezvous_size);
    return std::bit_ceil(static_cast<std::size_t>(size));
}

using Weights = std::array<double, most_rails>;

double sum(const Weights& weights) { return std::accumulate(weights.begin(), weights.end(), 0.0); }

// The bandwidth of each rail that takes part, and zero for the others. The fastest always does.
Weights weigh(std::span<const Profile> rails, double length, double alignment) {
    const bool is_rma = std::ranges::all_of(rails, [](const Profile& rail) { return rail.has(can::get); });
    Weights weights{};
    for (std::size_t i = 0; i < rails.size(); i++) {
        const transport::Costs& costs = rails[i].costs;
        weights[i] = std::fmin(std::fmax(is_rma ? costs.direct_bandwidth : costs.bandwidth, 1), 1e15);
    }
    const auto is_worthwhile = [&](std::size_t i) {
        const double total = sum(weights);
        const Seconds saved{length / (total - weights[i]) - length / total};
        return saved > rails[i].costs.overhead && length * weights[i] / total >= alignment;
    };
    // The slowest goes first, since that leaves more to gain for the others.
    const std::size_t fastest = std::ranges::max_element(weights) - weights.begin();
    for (;;) {
        std::size_t slowest = fastest;
        for (std::size_t i = 0; i < rails.size(); i++) {
            if (i != fastest && weights[i] > 0 && weights[i] <= weights[slowest] && !is_worthwhile(i))
                slowest = i;
        }
        if (slowest == fastest) return weights;
        weights[slowest] = 0;
    }
}

}  // namespace

Seconds time_for(double bytes, double bandwidth) { return Seconds{bytes / std::fmax(bandwidth, 1)}; }

Seconds message_time(const Profile& lane) { return lane.costs.latency + 2 * lane.costs.overhead; }

// Each piece of an eager message waits for a GPU's copy, which takes longer than the round trip of a
// rendezvous.
SizeLimits size_limits(const Profile& lane, const Settings& settings) {
    const std::size_t rendezvous = settings.rendezvous_threshold.value_or(rendezvous_size(lane));
    const auto beyond = [&](std::size_t largest) { return largest < rendezvous ? largest + 1 : rendezvous; };
    return {.short_eager = beyond(lane.max_short),
            .buffered_eager = beyond(lane.max_buffered),
            .fragmented_eager = rendezvous,
            .gpu_eager = settings.rendezvous_threshold.value_or(least_rendezvous_size)};
}

SizeLimits size_limits(const Profile& lane, const Profile& bulk, const Settings& settings) {
    SizeLimits limits = size_limits(lane, settings);
    limits.fragmented_eager = size_limits(bulk, settings).fragmented_eager;
    return limits;
}

std::array<std::size_t, most_rails> stripe(std::span<const Profile> rails, std::size_t length) {
    if (rails.size() <= 1) return {length};
    rails = rails.first(std::min(rails.size(), most_rails));
    std::size_t alignment = 1;
    for (const Profile& rail : rails) alignment = std::max(alignment, rail.bulk_alignment);

    Weights weights = weigh(rails, static_cast<double>(length), static_cast<double>(alignment));
    std::array<std::size_t, most_rails> parts{};
    for (std::size_t i = 0; i < rails.size() && length > 0; i++) {
        const double weight = std::exchange(weights[i], 0);
        const double others = sum(weights);
        const double share = static_cast<double>(length) * (weight / (weight + others));
        if (others == 0 || share >= static_cast<double>(length)) {
            parts[i] = length;
        } else {
            parts[i] = static_cast<std::size_t>(share) / alignment * alignment;
        }
        length -= parts[i];
    }
    return parts;
}

}  // namespace weft::wireup
