// The checks on an access's arguments that both levels share.
#pragma once

#include "api/boundary.h"
#include "protocol/rma/memory_wait.h"

namespace weft::api {

// For the hot paths: the bytes that the atomic touches, or 0 if it is wrong.
inline std::size_t width_if_valid(const weft_atomic_t& atomic, std::uint64_t address) {
    if (!memory::Update::is_valid(atomic.op, atomic.element)) return 0;
    const memory::Update update = memory::Update::of(atomic.op, atomic.element);
    return update.is_aligned(address) ? update.width() : 0;
}

// Returns the bytes that `count` elements take.
inline std::size_t check_update(const weft_atomic_t& atomic, std::size_t count, std::uint64_t address,
                                const memory::Key& key) {
    if (atomic.op > WEFT_ATOMIC_LOGICAL_XOR || atomic.element > WEFT_FLOAT) {
        throw Error(WEFT_ERR_UNSUPPORTED,
                    "the operation or the element is unknown; use a weft_atomic_op_t and a weft_element_t");
    }
    require(memory::Update::is_valid(atomic.op, atomic.element),
            "bitwise and logical operations are for integers; pass an integer element");
    const std::size_t width = width_if_valid(atomic, address);
    require(width != 0, "the address of an atomic must be a multiple of its element's size");
    std::size_t length = 0;
    if (__builtin_mul_overflow(count, width, &length)) length = SIZE_MAX;
    key.check(memory::may_update, address, length);
    return length;
}

inline protocol::rma::Word read_word(const void* address, std::size_t width, std::uint64_t value) {
    require(width <= sizeof value && std::has_single_bit(width), "width must be 1, 2, 4 or 8");
    require(address != nullptr && reinterpret_cast<std::uintptr_t>(address) % width == 0,
            "the address to wait on must be a multiple of width, and not NULL");
    return {address, width, value};
}

}  // namespace weft::api
