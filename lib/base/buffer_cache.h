// Heap buffers that are kept for reuse, so that steady traffic does not call the allocator.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <new>

#include "base/units.h"

namespace weft {

class BufferCache {
public:
    BufferCache() = default;
    BufferCache(const BufferCache&) = delete;
    BufferCache& operator=(const BufferCache&) = delete;
    ~BufferCache() {
        for (Spare* spare : spares_) {
            while (spare != nullptr) {
                Spare* next = spare->next;
                ::operator delete(spare);
                spare = next;
            }
        }
    }

    // The memory that a buffer of `size` bytes takes.
    static std::size_t capacity_for(std::size_t size) {
        return size > largest_kept ? size : std::bit_ceil(std::max(size, smallest));
    }

    std::byte* take(std::size_t size) {
        const std::size_t capacity = capacity_for(size);
        if (capacity > largest_kept || spares_of(capacity) == nullptr) {
            return static_cast<std::byte*>(::operator new(capacity));
        }
        Spare* spare = spares_of(capacity);
        spares_of(capacity) = spare->next;
        kept_ -= capacity;
        return reinterpret_cast<std::byte*>(spare);
    }

    void give_back(std::byte* buffer, std::size_t size) {
        const std::size_t capacity = capacity_for(size);
        if (capacity > largest_kept || kept_ + capacity > most_kept) return ::operator delete(buffer);
        spares_of(capacity) = new (buffer) Spare{spares_of(capacity)};
        kept_ += capacity;
    }

private:
    struct Spare {
        Spare* next;
    };

    static constexpr std::size_t smallest = 32;
    static constexpr std::size_t largest_kept = 64 * KiB;
    static constexpr std::size_t most_kept = 4 * MiB;

    Spare*& spares_of(std::size_t capacity) { return spares_[std::countr_zero(capacity)]; }

    std::array<Spare*, std::countr_zero(largest_kept) + 1> spares_{};
    std::size_t kept_ = 0;
};

}  // namespace weft
