// The blocks that one peer has lately sent from. Each is mapped when a receive first needs it. A block is
// withdrawn before its owner can use the addresses for anything else, so an address is enough to find it.
#pragma once

#include <vector>

#include "base/events.h"
#include "memory/block_index.h"

namespace weft::protocol::rendezvous {

class MappedBlocks {
public:
    static constexpr std::size_t most = 32;

    // The one that was named longest ago makes room.
    void add(const memory::PlacedBlock& placed);

    // Where this process has those bytes of the peer's, until the next call; or nullptr.
    const std::byte* find(std::uint64_t address, std::size_t length) {
        return entries_.empty() ? nullptr : search(address, length);
    }

    // Lets go of those that are withdrawn. Returns whether any is still mapped.
    bool sweep();

    void clear() { entries_.clear(); }

private:
    struct Entry {
        memory::PlacedBlock placed;
        std::unique_ptr<memory::Block> block{};
        bool was_tried = false;
    };

    const std::byte* search(std::uint64_t address, std::size_t length);

    std::vector<Entry> entries_;  // the latest first
};

// A mapping keeps a destroyed region's pages, and its owner tells nobody; the same goes for GPU memory that
// is shared or registered. So a worker looks once a second, for as long as it has any.
class Sweeper {
public:
    explicit Sweeper(Events& events) : alarm_(events, is_due_) {}

    void note_mapping() { alarm_.set(Clock::now() + std::chrono::seconds(1)); }
    bool take_turn() { return std::exchange(is_due_, false); }

private:
    bool is_due_ = false;
    Alarm alarm_;
};

}  // namespace weft::protocol::rendezvous
