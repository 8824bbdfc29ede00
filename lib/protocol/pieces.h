// Copying a long payload into a lane, one piece at a time.
#pragma once

#include <algorithm>

#include "protocol/payload.h"
#include "transport/interface.h"

namespace weft::protocol {

// The receiver copies one fragment out while the sender copies the next in. More fragments overlap more,
// but each costs a message.
inline std::size_t fragment_size(const transport::Profile& lane, std::size_t length) {
    constexpr std::size_t fragments_wanted = 4;
    constexpr std::size_t least_fragment = 4 * KiB;
    return std::min(round_up(divide_up(length, fragments_wanted), least_fragment), lane.max_buffered);
}

// The same for a payload that may as well be one message.
inline std::size_t piece_size(const transport::Profile& lane, std::size_t length) {
    return length <= lane.max_buffered ? length : fragment_size(lane, length);
}

// As Payload::pack, into room that the lane has reserved.
inline std::size_t pack_piece(transport::Lane& lane, Payload& payload, std::size_t offset,
                              std::span<std::byte> room) {
    if (!payload.is_contiguous()) return payload.pack(offset, room);
    lane.fill(room, payload.bytes() + offset);
    return room.size();
}

// Then the worker reads its own messages again.
constexpr std::size_t bytes_per_turn = 128 * KiB;

}  // namespace weft::protocol
