// How a packet travels: as one message of the transport, always with the same transport id.
//
//     Header::word    the program's header
//     Header::extra   | the fences that the sender has set on this link: 24 bits | the program's id: 8 bits |
//
// Accesses are the messages of rma/wire.h, which have no room for that count. So a fence between a packet and
// an access is a message of its own, with the count alone.
//
// A change needs a new `version` in address.cpp.
#pragma once

#include "protocol/rma/wire.h"

namespace weft::protocol::raw {

constexpr transport::MessageId packet_message = 0;
constexpr transport::MessageId fence_message = 1;
static_assert(fence_message < wire::rma_put);

constexpr std::uint32_t packet_ids = 256;

// Counts in steps of one_fence, and wraps.
using Epoch = std::uint32_t;
constexpr Epoch one_fence = packet_ids;

inline std::uint32_t id_of(transport::Header header) { return header.extra % packet_ids; }
inline Epoch epoch_of(transport::Header header) { return header.extra - id_of(header); }

}  // namespace weft::protocol::raw
