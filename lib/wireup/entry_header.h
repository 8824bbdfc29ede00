// How an address describes a device: the part of its Profile that a peer needs, in 16 bytes. Every bit
// pattern means a profile that is safe to compute with, so a peer's entry needs no further check.
#pragma once

#include "transport/device.h"

namespace weft::wireup {

struct EntryHeader {
    std::uint8_t transport;
    std::uint8_t length;  // of the transport's bytes, which follow
    transport::Capabilities capabilities;

    std::uint32_t memory_types : 8;
    std::uint32_t priority : 8;
    std::uint32_t further_paths : 3;

    // Small floating-point numbers. Latency is the finest, because it shows a device's NUMA distance.
    std::uint32_t latency : 13;
    std::uint32_t overhead : 10;
    std::uint32_t bandwidth : 11;
    std::uint32_t direct_bandwidth : 11;
    std::uint32_t latency_per_endpoint : 8;
    std::uint32_t max_endpoints : 9;

    // Exponents of two.
    std::uint32_t max_buffered : 5;
    std::uint32_t max_bulk : 5;
    std::uint32_t bulk_alignment : 5;
};
static_assert(sizeof(EntryHeader) == 16);

// Whatever a peer claims, a piece of this size fits, and with it any protocol's header.
constexpr std::size_t least_piece = 256;

// Leaves the transport and the length zero.
EntryHeader pack(const transport::Profile& profile);

// What only the owner needs stays zero: max_short, direct_overhead and the costs of registration.
transport::Profile unpack(const EntryHeader& header);

}  // namespace weft::wireup
