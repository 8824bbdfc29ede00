// Rounding a device's profile to the few bits that an address has for it, and back.
#include "wireup/entry_header.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace weft::wireup {
namespace {

// A whole number of units: five bits of exponent above a mantissa. A larger code means a larger value.
struct Scale {
    unsigned bits;
    double unit;

    unsigned mantissa_bits() const { return bits - 5; }
    unsigned top() const { return (1U << bits) - 1; }

    double value(unsigned code) const {
        const unsigned shift = std::max(code >> mantissa_bits(), 1U) - 1;
        return unit * static_cast<double>(std::uint64_t{code - (shift << mantissa_bits())} << shift);
    }

    unsigned nearest(double wanted) const {
        if (!(wanted > 0)) return 0;
        if (wanted >= value(top())) return top();
        const auto units = static_cast<std::uint64_t>(std::llround(wanted / unit));
        const unsigned shift = std::bit_width(units >> (mantissa_bits() + 1));
        const std::uint64_t half_step = (std::uint64_t{1} << shift) / 2;
        return (shift << mantissa_bits()) + ((units + half_step) >> shift);
    }

    unsigned at_least(double wanted) const {
        const unsigned code = nearest(wanted);
        return value(code) < wanted && code < top() ? code + 1 : code;
    }
};

constexpr Scale latency_scale{13, 1e-9};
constexpr Scale overhead_scale{10, 1e-9};
constexpr Scale bandwidth_scale{11, 1e3};
constexpr Scale growth_scale{8, 1e-12};
constexpr Scale endpoint_scale{9, 1};

unsigned exponent_of(std::size_t size) {
    return std::bit_width(std::clamp<std::size_t>(size, 1, std::size_t{1} << 31)) - 1;
}

std::size_t piece_limit(unsigned exponent) { return std::max(std::size_t{1} << exponent, least_piece); }

// Never zero, because times are sizes divided by it.
double bandwidth_of(unsigned code) { return bandwidth_scale.value(std::max(code, 1U)); }

}  // namespace

EntryHeader pack(const transport::Profile& profile) {
    const transport::Costs& costs = profile.costs;
    return {.transport = 0,
            .length = 0,
            .capabilities = profile.capabilities,
            .memory_types = profile.memory_types,
            .priority = profile.priority,
            .further_paths = std::clamp<unsigned>(profile.paths, 1, 8) - 1,
            .latency = latency_scale.nearest(costs.latency.count()),
            .overhead = overhead_scale.nearest(costs.overhead.count()),
            .bandwidth = bandwidth_scale.nearest(costs.bandwidth),
            .direct_bandwidth = bandwidth_scale.nearest(costs.direct_bandwidth),
            .latency_per_endpoint = growth_scale.nearest(costs.latency_per_endpoint.count()),
            .max_endpoints = endpoint_scale.at_least(static_cast<double>(profile.max_endpoints)),
            .max_buffered = exponent_of(profile.max_buffered),
            .max_bulk = exponent_of(profile.max_bulk),
            .bulk_alignment = exponent_of(profile.bulk_alignment)};
}

transport::Profile unpack(const EntryHeader& header) {
    const bool is_unlimited = header.max_endpoints == endpoint_scale.top();
    const auto endpoints = static_cast<std::size_t>(endpoint_scale.value(header.max_endpoints));
    return {.capabilities = header.capabilities,
            .memory_types = static_cast<transport::MemoryTypes>(header.memory_types),
            .max_buffered = piece_limit(header.max_buffered),
            .max_bulk = piece_limit(header.max_bulk),
            .bulk_alignment = std::size_t{1} << header.bulk_alignment,
            .max_endpoints = is_unlimited ? SIZE_MAX : endpoints,
            .paths = static_cast<std::uint8_t>(header.further_paths + 1),
            .priority = static_cast<std::uint8_t>(header.priority),
            .costs = {.latency = Seconds{latency_scale.value(header.latency)},
                      .overhead = Seconds{overhead_scale.value(header.overhead)},
                      .bandwidth = bandwidth_of(header.bandwidth),
                      .direct_bandwidth = bandwidth_of(header.direct_bandwidth),
                      .latency_per_endpoint = Seconds{growth_scale.value(header.latency_per_endpoint)}}};
}

}  // namespace weft::wireup
