// What an access does to the memory itself. The origin runs this on mapped memory and the target on any
// other, which is what makes the CPU one atomic domain.
#pragma once

#include <weft/weft.h>

#include <array>
#include <bit>

#include "base/copy.h"
#include "memory/update_locks.h"

namespace weft::memory {

static_assert(std::endian::native == std::endian::little,
              "a value's low bits stand in for a narrower element");

// An operation on elements of one type.
struct Update {
    std::uint8_t op;
    std::uint8_t element;

    static bool is_valid(std::uint32_t op, std::uint32_t element) {
        return element <= WEFT_FLOAT &&
               op <= (element < WEFT_DOUBLE ? WEFT_ATOMIC_LOGICAL_XOR : WEFT_ATOMIC_MULTIPLY);
    }
    static Update of(std::uint32_t op, std::uint32_t element) {
        return {static_cast<std::uint8_t>(op), static_cast<std::uint8_t>(element)};
    }

    std::size_t width() const {
        static constexpr std::array<std::uint8_t, WEFT_FLOAT + 1> widths{8, 8, 4, 4, 2, 2, 1, 1, 8, 4};
        return widths[element];
    }
    bool is_aligned(std::uint64_t address) const { return (address & (width() - 1)) == 0; }

    // A compare-and-swap has one element, and its two values stand as in weft_atomic_t.
    std::size_t operand_size(std::size_t count) const {
        if (op == WEFT_ATOMIC_COMPARE_SWAP) return 2 * sizeof(std::uint64_t);
        return op == WEFT_ATOMIC_READ ? 0 : count * width();
    }

    // Only `elements` has to be aligned. `results` may be nullptr.
    void apply(const Guard& guard, std::byte* elements, const void* operands, void* results,
               std::size_t count) const;
};

inline const std::byte* operands_of(const weft_atomic_t& atomic) {
    return reinterpret_cast<const std::byte*>(&atomic) + offsetof(weft_atomic_t, operand);
}

// A put or a get. Programs wait on a word and then reset it, so a word is stored just once, which memcpy does
// not promise.
[[gnu::always_inline]] inline void transfer(void* to, const void* from, std::size_t size) {
    if (size == 8) {
        std::memcpy(to, from, 8);
    } else if (size == 4) {
        std::memcpy(to, from, 4);
    } else if (size == 2) {
        std::memcpy(to, from, 2);
    } else {
        copy_bytes(to, from, size);
    }
}

// The same for a mapped access. Its source is often in this core's cache, and then memcpy is the faster,
// except where both sides fit in the first level: its string instruction is slow to start.
[[gnu::always_inline]] inline void transfer_mapped(void* to, const void* from, std::size_t size) {
    if (size <= most_inline_copy || (size > 2 * KiB && size <= 16 * KiB))
        transfer(to, from, size);
    else
        std::memcpy(to, from, size);
}

// With acquire order. `width` is 1, 2, 4 or 8.
bool differs(const void* address, std::size_t width, std::uint64_t value);

}  // namespace weft::memory
