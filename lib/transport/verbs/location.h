// Where an RDMA interface is, and whether another can reach it.
#pragma once

#include <optional>

#include "transport/device.h"

namespace weft::transport::verbs {

enum class Fabric : std::uint8_t { infiniband, roce_1, roce_2 };

// In a partition key.
constexpr std::uint16_t full_member = 0x8000;

// The transports' part of a worker's address.
struct Location {
    // Covers this and wire.h.
    static constexpr std::uint8_t this_version = 1;

    static std::optional<Location> read(Bytes bytes);
    bool is_valid() const;
    Bytes bytes() const { return std::as_bytes(std::span(this, 1)); }

    bool is_version_4() const;
    bool is_link_local() const { return gid[0] == 0xfe && gid[1] == 0x80; }
    std::size_t mtu_bytes() const { return std::size_t{128} << mtu; }

    std::array<std::uint8_t, 16> gid;
    memory::AdapterId adapter;
    std::uint32_t queue_pair;  // of its datagrams
    std::uint32_t queue_key;   // random, so that the adapter drops what was meant for an earlier owner
    std::uint16_t lid;
    std::uint16_t partition;
    std::uint8_t version;
    std::uint8_t port;
    Fabric fabric;
    std::uint8_t prefix;        // the bits of the GID that name the subnet
    std::uint8_t mtu;           // an ibv_mtu
    std::uint8_t reads;         // the gets and atomics that it serves at once on a queue pair
    std::uint8_t needs_header;  // the global one, also within an InfiniBand subnet
    std::uint8_t unused;
};
static_assert(sizeof(Location) == 40);

Reach reach(Bytes local, Bytes peer, bool same_host);

}  // namespace weft::transport::verbs
