// Updates in an adapter's atomic domain.
#include "memory/adapter_atomics.h"

#include <atomic>
#include <cstring>

namespace weft::memory {

std::optional<WordUpdate> as_word_update(Update update, const void* operands) {
    if (update.element != WEFT_UINT64 && update.element != WEFT_INT64) return std::nullopt;
    if (update.op == WEFT_ATOMIC_READ) return WordUpdate{false, 0, 0};
    if (update.op != WEFT_ATOMIC_ADD && update.op != WEFT_ATOMIC_COMPARE_SWAP) return std::nullopt;
    std::array<std::uint64_t, 2> values{};
    std::memcpy(values.data(), operands, update.operand_size(1));
    return WordUpdate{update.op == WEFT_ATOMIC_COMPARE_SWAP, values[0], values[1]};
}

std::optional<std::uint64_t> AtomicUnit::apply_to_one(Update update, std::byte* element,
                                                      const std::byte* operands) const {
    const auto address = reinterpret_cast<std::uint64_t>(element);
    if (const auto direct = as_word_update(update, operands)) return adapter->update(*direct, address, key);
    const std::size_t offset = address % sizeof(std::uint64_t);
    std::uint64_t seen = std::atomic_ref(*reinterpret_cast<std::uint64_t*>(element - offset)).load();
    for (;;) {
        alignas(std::uint64_t) std::array<std::byte, sizeof seen> word;
        std::memcpy(word.data(), &seen, sizeof seen);
        update.apply({}, &word[offset], operands, nullptr, 1);
        const auto found =
            adapter->update({true, std::bit_cast<std::uint64_t>(word), seen}, address - offset, key);
        if (!found) return std::nullopt;
        if (*found == seen) return seen >> 8 * offset;
        seen = *found;
    }
}

bool AtomicUnit::apply(Update update, std::byte* elements, const std::byte* operands, void* results,
                       std::size_t count) const {
    const std::size_t width = update.width();
    for (std::size_t offset = 0; offset < count * width; offset += width) {
        const std::optional<std::uint64_t> old = apply_to_one(update, elements + offset, operands + offset);
        if (!old) return false;
        if (results != nullptr) std::memcpy(static_cast<std::byte*>(results) + offset, &*old, width);
    }
    return true;
}

}  // namespace weft::memory
