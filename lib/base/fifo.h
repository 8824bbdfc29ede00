// A queue of values that keeps its memory, so that steady traffic does not call the allocator.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

namespace weft {

template <class Item>
class Fifo {
public:
    bool empty() const { return size_ == 0; }
    std::size_t size() const { return size_; }
    Item& operator[](std::size_t index) { return items_[(first_ + index) & (items_.size() - 1)]; }
    Item& front() { return items_[first_]; }

    // Comes before each push, and before whatever cannot be undone if memory runs out.
    void make_room() {
        if (size_ == items_.size()) [[unlikely]]
            grow();
    }

    void make_room(std::size_t count) {
        while (size_ + count > items_.size()) [[unlikely]] grow();
    }

    void push(Item item) { (*this)[size_++] = std::move(item); }

    Item pop() {
        Item item = std::move(front());
        first_ = (first_ + 1) & (items_.size() - 1);
        size_--;
        return item;
    }

private:
    [[gnu::noinline]] void grow() {
        std::vector<Item> larger(std::max<std::size_t>(2 * items_.size(), 4));
        for (std::size_t index = 0; index < size_; index++) larger[index] = std::move((*this)[index]);
        items_ = std::move(larger);
        first_ = 0;
    }

    std::size_t size_ = 0;
    std::size_t first_ = 0;
    std::vector<Item> items_;  // none, or a power of two
};

}  // namespace weft
