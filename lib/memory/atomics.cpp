// Updates on each type of element, by CPU atomics or under a lock.
#include "memory/atomics.h"

#include <algorithm>
#include <atomic>

namespace weft::memory {
namespace {

template <class Element>
Element element_at(const void* bytes, std::size_t offset) {
    Element element;
    std::memcpy(&element, static_cast<const std::byte*>(bytes) + offset, sizeof element);
    return element;
}

// Every operation but a read and a compare-and-swap.
template <class Element>
[[gnu::always_inline]] inline Element combine(unsigned op, Element old, Element operand) {
    if (op == WEFT_ATOMIC_SWAP) return operand;
    if (op == WEFT_ATOMIC_MIN) return operand < old ? operand : old;
    if (op == WEFT_ATOMIC_MAX) return operand > old ? operand : old;
    if constexpr (std::is_floating_point_v<Element>) {
        return op == WEFT_ATOMIC_ADD ? old + operand : old * operand;
    } else {
        using Wrapping = std::make_unsigned_t<decltype(+old)>;
        switch (op) {
        case WEFT_ATOMIC_ADD: return static_cast<Element>(Wrapping(old) + Wrapping(operand));
        case WEFT_ATOMIC_AND: return old & operand;
        case WEFT_ATOMIC_OR: return old | operand;
        case WEFT_ATOMIC_XOR: return old ^ operand;
        case WEFT_ATOMIC_LOGICAL_AND: return old != 0 && operand != 0;
        case WEFT_ATOMIC_LOGICAL_OR: return old != 0 || operand != 0;
        case WEFT_ATOMIC_LOGICAL_XOR: return (old != 0) != (operand != 0);
        default: return static_cast<Element>(Wrapping(old) * Wrapping(operand));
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

struct Arrays {
    std::byte* elements;
    const std::byte* operands;
    std::byte* results;
};

template <class Element, unsigned op>
[[gnu::always_inline]] inline void combine_all(std::byte* bytes, const std::byte* operands,
                                               std::size_t count) {
    auto* elements = reinterpret_cast<Element*>(bytes);
#pragma omp simd
    for (std::size_t index = 0; index < count; index++)
        elements[index] =
            combine(op, elements[index], element_at<Element>(operands, index * sizeof(Element)));
}

// Each operation gets a loop of its own, which the compiler turns into vector instructions.
template <class Element, unsigned... ops>
[[gnu::always_inline]] inline void combine_by(unsigned op, std::byte* elements, const std::byte* operands,
                                              std::size_t count,
                                              std::integer_sequence<unsigned, ops...> /*all*/) {
    ((op == ops ? combine_all<Element, ops>(elements, operands, count) : void()), ...);
}

template <class Element>
using Ops = std::make_integer_sequence<unsigned, 1 + (std::is_integral_v<Element> ? WEFT_ATOMIC_LOGICAL_XOR
                                                                                  : WEFT_ATOMIC_MULTIPLY)>;

#ifdef __x86_64__
template <class Element>
[[gnu::target("avx2")]] void combine_with_avx2(unsigned op, std::byte* elements, const std::byte* operands,
                                               std::size_t count) {
    combine_by<Element>(op, elements, operands, count, Ops<Element>());
}
#endif

template <class Element>
void update_at_once(unsigned op, Arrays arrays, std::size_t offset, std::size_t end) {
    std::byte* elements = arrays.elements + offset;
    const std::size_t count = (end - offset) / sizeof(Element);
    if (arrays.results != nullptr) std::memcpy(arrays.results + offset, elements, end - offset);
    if (op == WEFT_ATOMIC_READ) return;
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2"))
        return combine_with_avx2<Element>(op, elements, arrays.operands + offset, count);
#endif
    combine_by<Element>(op, elements, arrays.operands + offset, count, Ops<Element>());
}

template <class Element>
[[gnu::always_inline]] inline void update_range(unsigned op, Arrays arrays, std::size_t offset,
                                                std::size_t end) {
    for (; offset < end; offset += sizeof(Element)) {
        const Element old =
            update(op, *reinterpret_cast<Element*>(arrays.elements + offset), arrays.operands, offset);
        if (arrays.results != nullptr) std::memcpy(arrays.results + offset, &old, sizeof old);
    }
}

template <class Element>
[[gnu::noinline]] void update_stripes(unsigned op, const Guard& guard, Arrays arrays, std::size_t length) {
    const bool is_in_place = op != WEFT_ATOMIC_READ && arrays.results == arrays.operands;
    const std::size_t start = reinterpret_cast<std::uintptr_t>(arrays.elements) - guard.origin;
    for (std::size_t offset = 0, end = 0; offset < length; offset = end) {
        end = std::min(length, offset + UpdateLocks::stripe - (start + offset) % UpdateLocks::stripe);
        const Guard::Turn turn(guard, start + offset);
        if (is_in_place)
            update_range<Element>(op, arrays, offset, end);
        else
            update_at_once<Element>(op, arrays, offset, end);
    }
}

template <class Element>
void update_each(unsigned op, const Guard& guard, std::byte* elements, const void* operands, void* results,
                 std::size_t count) {
    const Arrays arrays{elements, static_cast<const std::byte*>(operands), static_cast<std::byte*>(results)};
    if (guard.locks == nullptr) return update_range<Element>(op, arrays, 0, count * sizeof(Element));
    if (count != 1) return update_stripes<Element>(op, guard, arrays, count * sizeof(Element));
    // The lock keeps accumulates out. It is still a CPU atomic, since the program may use those too.
    const Guard::Turn turn(guard, reinterpret_cast<std::uintptr_t>(elements) - guard.origin);
    update_range<Element>(op, arrays, 0, sizeof(Element));
}

template <class Word>
bool word_differs(const void* address, std::uint64_t value) {
    return __atomic_load_n(static_cast<const Word*>(address), __ATOMIC_ACQUIRE) != static_cast<Word>(value);
}

}  // namespace

void Update::apply(const Guard& guard, std::byte* elements, const void* operands, void* results,
                   std::size_t count) const {
    static constexpr std::array by_element{update_each<std::uint64_t>, update_each<std::int64_t>,
                                           update_each<std::uint32_t>, update_each<std::int32_t>,
                                           update_each<std::uint16_t>, update_each<std::int16_t>,
                                           update_each<std::uint8_t>,  update_each<std::int8_t>,
                                           update_each<double>,        update_each<float>};
    by_element[element](op, guard, elements, operands, results, count);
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
