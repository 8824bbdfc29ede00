// The log's trace level, which puts each packet into words. At other levels none of this is on any path.
#pragma once

#include "protocol/wire.h"
#include "transport/lane_wrapper.h"

namespace weft::protocol {

class Peer;

// `front` is the start of the payload, which has `size` bytes.
void trace(const Peer& peer, transport::Side origin, transport::MessageId id, transport::Header header,
           transport::Bytes front, std::size_t size) noexcept;

// Stands in for a peer's lane for messages.
class TracedLane final : public transport::LaneWrapper {
public:
    TracedLane(transport::Lane& lane, const Peer& peer) : LaneWrapper(lane), peer_(peer) {}

    bool send_short(transport::MessageId id, transport::Header header, const void* payload,
                    std::size_t size) override;
    std::span<std::byte> reserve(std::size_t size) override { return room_ = inner().reserve(size); }
    void commit(transport::MessageId id, transport::Header header, std::size_t size) override;
    bool lend(transport::MessageId id, transport::Header header, transport::Bytes prefix,
              transport::Bytes payload) override;

private:
    const Peer& peer_;
    std::span<std::byte> room_;
};

}  // namespace weft::protocol
