// A hash table of first-in, first-out queues, one for each masked tag and source. A slot holds only the
// oldest item of its queue; the items hold the keys and the links, which run in a circle.
#pragma once

#include <weft/weft.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

namespace weft::protocol {

// Also serves as a pair of masks.
struct Key {
    std::uint64_t tag;
    std::uint32_t source;

    bool operator==(const Key&) const = default;
    Key operator&(Key mask) const { return {tag & mask.tag, source & mask.source}; }
};

inline Key key_of(const weft_tag_filter_t& filter) { return {filter.tag, filter.source}; }
inline Key mask_of(const weft_tag_filter_t& filter) { return {filter.tag_mask, filter.source_mask}; }

inline bool matches(const weft_tag_filter_t& filter, Key key) {
    return (((filter.tag ^ key.tag) & filter.tag_mask) |
            ((filter.source ^ key.source) & filter.source_mask)) == 0;
}

// MPI needs four: with and without a source, with and without a tag.
constexpr std::size_t hashed_masks = 4;

// `Items` gives: a Handle that is false when it is none; key; next and previous; and link(a, b).
template <class Items>
class KeyedQueues {
public:
    using Handle = typename Items::Handle;

    explicit KeyedQueues(Items items = {}) : items_(items) {}

    bool empty() const { return queues_ == 0; }

    // May change only while the table is empty.
    Key mask{};

    Handle oldest(Key key) const { return empty() ? Handle{} : slots_[slot_of(key & mask)]; }

    // For emptying the table: takes constant time on average when called over and over.
    Handle any() {
        while (!empty() && !slots_[cursor_ % slots_.size()]) cursor_++;
        return empty() ? Handle{} : slots_[cursor_ % slots_.size()];
    }

    template <class Visit>
    void for_each(Visit visit) const {
        for (const Handle first : slots_) {
            for (Handle item = first; item; item = items_.next(item) != first ? items_.next(item) : Handle{})
                visit(item);
        }
    }

    // After this, one push cannot fail.
    void reserve() {
        if (slots_per_queue * queues_ >= last_slot_) [[unlikely]]
            grow();
    }

    void push(Handle item) {
        Handle& first = slots_[slot_of(masked_key(item))];
        if (!first) {
            first = item;
            queues_++;
            return items_.link(item, item);
        }
        items_.link(items_.previous(first), item);
        items_.link(item, first);
    }

    void remove(Handle item) { remove(item, slot_of(masked_key(item))); }

    // Where `oldest` would look, for a caller that goes on to remove what it finds. Not for an empty table.
    std::size_t find(Key key) const { return slot_of(key & mask); }
    Handle at(std::size_t slot) const { return slots_[slot]; }

    void remove(Handle item, std::size_t slot) {
        const Handle next = items_.next(item);
        if (next == item) return vacate(slot);
        items_.link(items_.previous(item), next);
        if (slots_[slot] == item) slots_[slot] = next;
    }

private:
    // Each step of a search reads an item, which may miss the cache, so the table stays sparse.
    static constexpr std::size_t slots_per_queue = Items::slots_per_queue;

    Key masked_key(Handle item) const { return items_.key(item) & mask; }
    std::size_t wrapped(std::size_t slot) const { return slot & last_slot_; }

    // Multiplying by the golden ratio spreads runs of tags evenly over the top bits.
    std::size_t home_of(Key key) const {
        return ((key.tag + key.source * 0xd6e8feb86659fd93) * 0x9e3779b97f4a7c15) >> shift_;
    }

    // The key's slot, or the free one that it would take.
    std::size_t slot_of(Key key) const {
        std::size_t slot = home_of(key);
        while (slots_[slot] && masked_key(slots_[slot]) != key) slot = wrapped(slot + 1);
        return slot;
    }

    // Moves later queues up, so that no search stops at the hole.
    void vacate(std::size_t hole) {
        for (std::size_t slot = wrapped(hole + 1); slots_[slot]; slot = wrapped(slot + 1)) {
            if (wrapped(slot - home_of(masked_key(slots_[slot]))) < wrapped(slot - hole)) continue;
            slots_[hole] = slots_[slot];
            hole = slot;
        }
        slots_[hole] = {};
        queues_--;
    }

    [[gnu::noinline]] void grow() {
        std::vector<Handle> old(std::max<std::size_t>(64, 2 * slots_.size()));
        old.swap(slots_);
        last_slot_ = slots_.size() - 1;
        shift_ = 64 - std::countr_zero(slots_.size());
        for (const Handle first : old) {
            if (first) slots_[slot_of(masked_key(first))] = first;
        }
    }

    [[no_unique_address]] Items items_;
    std::vector<Handle> slots_;
    std::size_t last_slot_ = 0;
    std::size_t queues_ = 0;
    std::size_t cursor_ = 0;
    unsigned shift_ = 0;
};

// The table for a mask, taking over an empty one if need be; nullptr if all are in use for other masks.
template <class Tables>
auto* table_for(Tables& tables, Key mask) {
    typename Tables::value_type* unused = nullptr;
    for (auto& table : tables) {
        if (table.mask == mask) return &table;
        if (unused == nullptr && table.empty()) unused = &table;
    }
    return unused;
}

}  // namespace weft::protocol
