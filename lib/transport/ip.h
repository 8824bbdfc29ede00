// What TCP and RoCE both ask about IP addresses.
#pragma once

#include <algorithm>
#include <bit>

#include "base/socket.h"

namespace weft::transport {

using Ip = std::span<const std::uint8_t>;  // 4 or 16 bytes

inline bool is_loopback_ip(Ip ip) {
    return ip.size() == 4 ? ip[0] == IN_LOOPBACKNET : std::ranges::equal(ip, in6addr_loopback.s6_addr);
}

inline bool share_prefix(Ip one, Ip other, std::size_t bits) {
    for (std::size_t bit = 0; bit < std::min(bits, 8 * one.size()); bit++) {
        if (((one[bit / 8] ^ other[bit / 8]) & (0x80 >> bit % 8)) != 0) return false;
    }
    return true;
}

// getifaddrs gives no length.
inline SocketAddress listed_address(const sockaddr& listed) {
    return {&listed, listed.sa_family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6)};
}

inline unsigned prefix_length(const sockaddr& netmask) {
    const SocketAddress mask = listed_address(netmask);
    unsigned length = 0;
    for (const std::uint8_t bits : mask.ip()) length += std::popcount(bits);
    return length;
}

}  // namespace weft::transport
