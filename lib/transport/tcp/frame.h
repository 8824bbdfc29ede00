// What a lane's socket carries after the handshake: frames, each followed by its payload, and last a goodbye.
#pragma once

#include "base/buffer_cache.h"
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

// A buffer that a lane holds only while it has bytes in it, so that idle lanes take no memory.
class Borrowed {
public:
    static constexpr std::size_t size = 64 * KiB;

    explicit Borrowed(BufferCache& cache) : cache_(cache) {}
    Borrowed(const Borrowed&) = delete;
    Borrowed& operator=(const Borrowed&) = delete;
    ~Borrowed() { give_back(); }

    std::byte* get() const { return bytes_; }

    void take() {
        if (bytes_ == nullptr) bytes_ = cache_.take(size);
    }
    void give_back() {
        if (bytes_ != nullptr) cache_.give_back(std::exchange(bytes_, nullptr), size);
    }

private:
    BufferCache& cache_;
    std::byte* bytes_ = nullptr;
};

}  // namespace weft::transport::tcp
