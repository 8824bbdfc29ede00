// The bytes of a stream that have arrived before their receive.
#pragma once

#include "base/list.h"
#include "protocol/payload.h"

namespace weft::protocol {
class Worker;
}

namespace weft::protocol::stream {

// Its bytes follow it in memory.
struct Chunk : ListNode {
    std::size_t capacity;
    std::size_t begin = 0;
    std::size_t end = 0;

    std::byte* bytes() { return reinterpret_cast<std::byte*>(this + 1); }
    std::size_t footprint() const { return sizeof(Chunk) + capacity; }
};

class Backlog {
public:
    explicit Backlog(Worker& worker) : worker_(worker) {}
    Backlog(const Backlog&) = delete;
    Backlog& operator=(const Backlog&) = delete;
    ~Backlog() { clear(); }

    std::size_t size() const { return size_; }
    bool empty() const { return size_ == 0; }

    void append(const std::byte* bytes, std::size_t size);

    // Moves the first `size` bytes to the start of the payload. Returns false if a callback fails.
    bool read(Payload& payload, std::size_t size);

    // The caller then owns its memory, which is from the worker's buffers.
    Chunk& take_first() { return take(chunks_.front()); }

    void clear();

private:
    Chunk& take(Chunk& chunk);

    Worker& worker_;
    List<Chunk> chunks_;
    std::size_t size_ = 0;
};

void free(Worker& worker, Chunk& chunk);

}  // namespace weft::protocol::stream
