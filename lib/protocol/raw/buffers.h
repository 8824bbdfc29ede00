// Receive buffers, each with room for any packet. The program names one by its data, so their books are kept
// apart from them: a wrong pointer is then found out without being followed.
#pragma once

#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "base/units.h"

namespace weft::protocol::raw {

class Link;

// Where data stands.
struct Placement {
    static constexpr std::size_t most_headroom = 4 * KiB;
    static constexpr std::size_t most_alignment = 4 * KiB;

    std::size_t headroom = 0;
    std::size_t alignment = 1;
    std::size_t offset = 0;

    bool suits(const std::byte* data) const {
        return ((reinterpret_cast<std::uintptr_t>(data) + offset) & (alignment - 1)) == 0;
    }
};

struct Buffer {
    std::byte* data;
    Buffer* next_free;
    Link* link;
    bool is_kept;  // by the program
};

class Buffers {
public:
    // With `most` at 0, as many as the budget pays for, and at least one.
    Buffers(const Placement& placement, std::size_t size, std::size_t most, std::size_t budget);

    bool are_used_up() const { return free_ == nullptr && left_to_make_ == 0; }

    // They must not be used up.
    Buffer& take() {
        if (free_ == nullptr) grow();
        return *std::exchange(free_, free_->next_free);
    }
    void give_back(Buffer& buffer) { buffer.next_free = std::exchange(free_, &buffer); }

    // nullptr unless `data` is a buffer's.
    Buffer* find(const void* data);

private:
    struct Chunk {
        std::unique_ptr<std::byte[]> memory;
        std::vector<Buffer> buffers;
    };

    void grow();

    Buffer* free_ = nullptr;
    Placement placement_;
    std::size_t stride_;
    std::size_t left_to_make_;
    std::size_t next_count_ = 1;
    std::map<std::uintptr_t, Chunk, std::greater<>> chunks_;  // by the data of the first buffer
};

}  // namespace weft::protocol::raw
