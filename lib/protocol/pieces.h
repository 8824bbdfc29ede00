// The sizes in which a long payload is copied into a lane.
#pragma once

#include <algorithm>

#include "transport/device.h"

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

// Then the worker reads its own messages again.
constexpr std::size_t bytes_per_turn = 128 * KiB;

}  // namespace weft::protocol
