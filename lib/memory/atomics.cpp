// Atomics on each type of element.
#include "memory/atomics.h"

#include <atomic>

namespace weft::memory {
namespace {

template <class Element>
Element element_at(const void* bytes, std::size_t offset) {
    Element element;
    std::memcpy(&element, static_cast<const std::byte*>(bytes) + offset, sizeof element);
    return element;
}

// The operations that a CPU has no instruction for.
template <class Element>
Element combine(unsigned op, Element old, Element operand) {
    if (op == WEFT_ATOMIC_MIN) return operand < old ? operand : old;
    if (op == WEFT_ATOMIC_MAX) return operand > old ? operand : old;
    if constexpr (std::is_floating_point_v<Element>) {
        return op == WEFT_ATOMIC_ADD ? old + operand : old * operand;
    } else {
        switch (op) {
        case WEFT_ATOMIC_LOGICAL_AND: return old != 0 && operand != 0;
        case WEFT_ATOMIC_LOGICAL_OR: return old != 0 || operand != 0;
        case WEFT_ATOMIC_LOGICAL_XOR: return (old != 0) != (operand != 0);
        default: __builtin_mul_overflow(old, operand, &old); return old;
        }
    }
}

// Sequentially consistent, so that an atomic can serve as a lock or a signal.
template <class Element>
[[gnu::always_inline]] inline Element update(unsigned op, Element& element, const void* operands,
                                             std::size_t offset) {
    const std::atomic_ref target(element);
    if (op == WEFT_ATOMIC_READ) return target.load();
    const auto operand = element_at<Element>(operands, offset);
    if constexpr (std::is_integral_v<Element>) {
        if (op == WEFT_ATOMIC_ADD) return target.fetch_add(operand);
        if (op == WEFT_ATOMIC_AND) return target.fetch_and(operand);
        if (op == WEFT_ATOMIC_OR) return target.fetch_or(operand);
        if (op == WEFT_ATOMIC_XOR) return target.fetch_xor(operand);
    }
    if (op == WEFT_ATOMIC_SWAP) return target.exchange(operand);
    if (op == WEFT_ATOMIC_COMPARE_SWAP) {
        auto found = element_at<Element>(operands, sizeof(std::uint64_t));
        target.compare_exchange_strong(found, operand);
        return found;
    }
    Element old = target.load(std::memory_order_relaxed);
    while (!target.compare_exchange_weak(old, combine(op, old, operand))) {
    }
    return old;
}

template <class Element>
void update_each(unsigned op, std::byte* elements, const void* operands, void* results, std::size_t count) {
    for (std::size_t offset = 0; offset < count * sizeof(Element); offset += sizeof(Element)) {
        const Element old = update(op, *reinterpret_cast<Element*>(elements + offset), operands, offset);
        if (results != nullptr) std::memcpy(static_cast<std::byte*>(results) + offset, &old, sizeof old);
    }
}

template <class Word>
bool word_differs(const void* address, std::uint64_t value) {
    return __atomic_load_n(static_cast<const Word*>(address), __ATOMIC_ACQUIRE) != static_cast<Word>(value);
}

}  // namespace

void Update::apply(std::byte* elements, const void* operands, void* results, std::size_t count) const {
    static constexpr std::array by_element{update_each<std::uint64_t>, update_each<std::int64_t>,
                                           update_each<std::uint32_t>, update_each<std::int32_t>,
                                           update_each<std::uint16_t>, update_each<std::int16_t>,
                                           update_each<std::uint8_t>,  update_each<std::int8_t>,
                                           update_each<double>,        update_each<float>};
    by_element[element](op, elements, operands, results, count);
}

bool differs(const void* address, std::size_t width, std::uint64_t value) {
    switch (width) {
    case 1: return word_differs<std::uint8_t>(address, value);
    case 2: return word_differs<std::uint16_t>(address, value);
    case 4: return word_differs<std::uint32_t>(address, value);
    default: return word_differs<std::uint64_t>(address, value);
    }
}

}  // namespace weft::memory
