// An interface's address: who it is, its transport, and that transport's bytes.
#pragma once

#include "transport/device.h"

namespace weft::protocol::raw {

struct Address {
    // Checks what a peer has published.
    static Address read(transport::Bytes bytes);
    std::vector<std::byte> write() const;

    // Throws, with the reason, unless `device`, which has this address, may lead to the peer.
    void require_reachable(const transport::Device& device, const Address& peer) const;

    transport::Identity identity;
    std::uint8_t transport;        // Transport::number
    std::vector<std::byte> place;  // Interface::address
};

}  // namespace weft::protocol::raw
