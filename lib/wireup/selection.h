// Which device carries a peer's messages, and which protocol serves which size on it. Both are pure
// functions, so they can be tested on invented machines.
#pragma once

#include "transport/table.h"
#include "wireup/address.h"

namespace weft::wireup {

// The index of the fastest device that reaches the peer. If there is none, throws one reason for each of the
// known transports.
std::size_t select_device(transport::Table known, std::span<const transport::Device> devices,
                          const transport::Identity& local, const Address& peer,
                          const std::string& peer_name);

// Each protocol serves the sizes below its limit that the one before it does not.
struct SizeLimits {
    std::size_t short_eager;
    std::size_t buffered_eager;
    std::size_t fragmented_eager;  // from here on, rendezvous
};

SizeLimits size_limits(const transport::Device& device, const Settings& settings);

}  // namespace weft::wireup
