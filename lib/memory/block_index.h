// Finds the block that holds a buffer, among those that a context has allocated. Any thread may use it.
#pragma once

#include <map>
#include <mutex>

#include "memory/block.h"

namespace weft::memory {

struct PlacedBlock {
    std::uint64_t address;  // in its owner's process
    BlockName name;

    bool holds(std::uint64_t at, std::size_t length) const {
        return at - address <= name.size && length <= name.size - (at - address);
    }
};
static_assert(sizeof(PlacedBlock) == 40);

class BlockIndex {
public:
    void add(const Block& block);
    void remove(const Block& block);

    // Whoever has a block's address has seen it added, and each later value of a bound covers it too.
    std::optional<PlacedBlock> find(std::uint64_t address, std::size_t length) {
        if (address >= end_.load(std::memory_order_relaxed) ||
            address < begin_.load(std::memory_order_relaxed))
            return std::nullopt;
        return search(address, length);
    }

private:
    std::optional<PlacedBlock> search(std::uint64_t address, std::size_t length);
    void update_bounds();

    std::atomic<std::uint64_t> begin_ = 0;
    std::atomic<std::uint64_t> end_ = 0;
    std::mutex mutex_;
    std::map<std::uint64_t, PlacedBlock> by_end_;
};

}  // namespace weft::memory
