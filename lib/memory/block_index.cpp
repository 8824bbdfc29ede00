// Keeping allocated blocks in the order of their addresses.
#include "memory/block_index.h"

namespace weft::memory {

void BlockIndex::add(const Block& block) {
    const auto address = reinterpret_cast<std::uint64_t>(block.bytes());
    const std::lock_guard lock(mutex_);
    by_end_.try_emplace(address + block.name().size, PlacedBlock{address, block.name()});
    update_bounds();
}

void BlockIndex::remove(const Block& block) {
    const std::lock_guard lock(mutex_);
    by_end_.erase(reinterpret_cast<std::uint64_t>(block.bytes()) + block.name().size);
    update_bounds();
}

void BlockIndex::update_bounds() {
    begin_.store(by_end_.empty() ? 0 : by_end_.begin()->second.address, std::memory_order_relaxed);
    end_.store(by_end_.empty() ? 0 : by_end_.rbegin()->first, std::memory_order_relaxed);
}

std::optional<PlacedBlock> BlockIndex::search(std::uint64_t address, std::size_t length) {
    const std::lock_guard lock(mutex_);
    const auto found = by_end_.upper_bound(address);
    if (found == by_end_.end() || !found->second.holds(address, length)) return std::nullopt;
    return found->second;
}

}  // namespace weft::memory
