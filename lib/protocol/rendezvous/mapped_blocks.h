// The blocks that one peer has lately sent from. Each is mapped when a receive first needs it. A block is
// withdrawn before its owner can use the addresses for anything else, so an address is enough to find it.
#pragma once

#include <vector>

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

}  // namespace weft::protocol::rendezvous
