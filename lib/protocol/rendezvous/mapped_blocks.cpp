// Remembering, mapping and dropping a peer's blocks.
#include "protocol/rendezvous/mapped_blocks.h"

#include <algorithm>
#include <utility>

namespace weft::protocol::rendezvous {

void MappedBlocks::add(const memory::PlacedBlock& placed) {
    const auto known = std::ranges::find(entries_, placed.name.serial,
                                         [](const Entry& entry) { return entry.placed.name.serial; });
    if (known != entries_.end()) {
        std::rotate(entries_.begin(), known, known + 1);
        return;
    }
    entries_.insert(entries_.begin(), Entry{placed});
    if (entries_.size() > most) entries_.pop_back();
}

const std::byte* MappedBlocks::search(std::uint64_t address, std::size_t length) {
    const auto entry =
        std::ranges::find_if(entries_, [&](const Entry& each) { return each.placed.holds(address, length); });
    try {
        if (entry != entries_.end() && !std::exchange(entry->was_tried, true))
            entry->block = std::make_unique<memory::Block>(entry->placed.name);
    } catch (const std::exception&) {
        return nullptr;  // which costs only speed
    }
    // The announcement came after any withdrawal that matters, and its lane has ordered the two.
    sweep();
    for (const Entry& each : entries_) {
        if (each.block && each.placed.holds(address, length))
            return each.block->bytes() + (address - each.placed.address);
    }
    return nullptr;
}

bool MappedBlocks::sweep() {
    std::erase_if(entries_, [](const Entry& each) {
        return each.block && each.block->is_withdrawn().load(std::memory_order_relaxed);
    });
    return std::ranges::any_of(entries_, [](const Entry& each) { return each.block != nullptr; });
}

}  // namespace weft::protocol::rendezvous
