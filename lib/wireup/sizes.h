// Which protocol serves which message size on a lane, and how a large message is split over several.
#pragma once

#include "base/settings.h"
#include "transport/device.h"

namespace weft::wireup {

// A bandwidth is zero where a lane has no such way, and the program may trap a division by zero.
Seconds time_for(double bytes, double bandwidth);

// Of an empty message: the latency and the overhead of both sides.
Seconds message_time(const transport::Profile& lane);

// Each protocol serves the sizes below its limit that the one before it does not.
struct SizeLimits {
    std::size_t short_eager = 0;
    std::size_t buffered_eager = 0;
    std::size_t fragmented_eager = 0;  // from here on, rendezvous
    std::size_t gpu_eager = 0;         // the same for a send from GPU memory
};

SizeLimits size_limits(const transport::Profile& lane, const Settings& settings);

// With another lane for large messages.
SizeLimits size_limits(const transport::Profile& lane, const transport::Profile& bulk,
                       const Settings& settings);

constexpr std::size_t most_rails = 4;

// The bytes of a message that each rail carries, in order: in proportion to their bandwidths, and split only
// at offsets that suit every rail's alignment. A rail whose part would not be worth its overhead gets none.
// Each sends its part in pieces of at most its max_bulk. Direct bandwidths count if all rails can get.
std::array<std::size_t, most_rails> stripe(std::span<const transport::Profile> rails, std::size_t length);

}  // namespace weft::wireup
