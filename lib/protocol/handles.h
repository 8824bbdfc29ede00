// Numbers for what a program holds. A stale one names nothing, where a stale pointer would name freed memory.
#pragma once

#include <weft/weft.h>

#include <cstdint>
#include <new>
#include <utility>
#include <vector>

namespace weft::protocol {

template <class Item>
class Handles {
public:
    // With a random seed, one table's handles mean nothing to another.
    explicit Handles(std::uint64_t seed) : serial_(seed << index_bits) {}

    // After this, one add cannot fail.
    void reserve() {
        if (free_ != no_slot) return;
        if (slots_.size() + 1 == no_slot) throw std::bad_alloc();
        slots_.push_back({nullptr, no_slot});
        free_ = slots_.size() - 1;
    }

    weft_handle_t add(Item& item) {
        Slot& slot = slots_[free_];
        const weft_handle_t handle = next_serial() | (free_ + 1);
        free_ = std::exchange(slot, {&item, handle}).word;
        return handle;
    }

    // For an item that the caller keeps track of.
    weft_handle_t unlisted() { return next_serial() | no_slot; }

    Item* find(weft_handle_t handle) const {
        const std::size_t index = index_of(handle);
        return index < slots_.size() && slots_[index].word == handle ? slots_[index].item : nullptr;
    }

    void remove(weft_handle_t handle) {
        slots_[index_of(handle)] = {nullptr, std::exchange(free_, index_of(handle))};
    }

private:
    static constexpr unsigned index_bits = 28;
    static constexpr std::uint64_t no_slot = (std::uint64_t{1} << index_bits) - 1;

    struct Slot {
        Item* item;
        std::uint64_t word;  // the item's handle, or the next free slot
    };

    static std::size_t index_of(weft_handle_t handle) { return (handle & no_slot) - 1; }
    std::uint64_t next_serial() { return serial_ += no_slot + 1; }

    std::uint64_t serial_;
    std::uint64_t free_ = no_slot;
    std::vector<Slot> slots_;
};

}  // namespace weft::protocol
