// What a lane's socket carries after the handshake: frames, each followed by its payload, and last a goodbye.
#pragma once

#include "transport/interface.h"

namespace weft::transport::tcp {

constexpr std::size_t max_short = 1 * KiB;
constexpr std::size_t max_buffered = 16 * KiB;

// A message that becomes urgent waits behind this much at most, apart from what the kernel holds.
constexpr std::size_t max_bulk = 1 * MiB;

struct Frame {
    static constexpr std::uint32_t goodbye = (1U << 21) - 1;  // as the size

    std::uint64_t word;
    std::uint32_t extra;
    std::uint32_t id : 6;
    std::uint32_t half_padding : 5;  // the payload starts twice as many bytes behind the frame
    std::uint32_t size : 21;

    std::size_t length() const { return sizeof(Frame) + 2 * std::size_t{half_padding}; }
};
static_assert(sizeof(Frame) == 16);

}  // namespace weft::transport::tcp
