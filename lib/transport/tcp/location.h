// Where a TCP interface listens, and which of its addresses a peer should try.
#pragma once

#include <optional>

#include "base/socket.h"
#include "transport/device.h"

namespace weft::transport::tcp {

template <std::size_t size>
struct Listening {
    std::array<std::uint8_t, size> ip;
    std::uint16_t port;
    std::uint8_t prefix;  // the bits that name the subnet
    std::uint8_t present;

    SocketAddress address() const { return {ip, port}; }
};

// The transport's part of a worker's address. Without IPv6 it ends before that member.
struct Location {
    std::uint32_t network_namespace;
    std::uint32_t device;  // tells a worker's devices apart
    Listening<4> version_4;
    Listening<16> version_6;

    static std::optional<Location> read(Bytes bytes);
    Bytes bytes() const;
    bool is_loopback() const;
};
static_assert(sizeof(Location) == 36);

struct Target {
    SocketAddress to;
    std::optional<SocketAddress> from;  // only within a subnet; otherwise the routing table decides
};

// The likelier one first.
std::vector<Target> targets(const Location& local, const Location& peer, bool same_host);

Reach reach(Bytes local, Bytes peer, bool same_host);

}  // namespace weft::transport::tcp
