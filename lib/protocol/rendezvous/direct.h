// Direct copies between a payload and the peer's memory. Either may be a vector.
#pragma once

#include "protocol/payload.h"
#include "protocol/rendezvous/claims.h"
#include "protocol/wire.h"

namespace weft::protocol::rendezvous {

// Each copies the front of the range with one call, and returns how many bytes: all, unless a vector has many
// entries there. After a refusal that is 0, and the payload can still be used from the range's beginning.
// `from` is the address of the message's first byte.
std::size_t read_range(transport::Lane& lane, Payload& to, std::uint64_t from, Range range);
std::size_t write_range(transport::Lane& lane, Payload& from, wire::Destination& to, Range range);

}  // namespace weft::protocol::rendezvous
