// Copying payload, which mostly goes to or comes from another core's cache.
#pragma once

#include <cstddef>
#include <cstring>

#include "base/units.h"

namespace weft {

// The bytes go to memory, and are visible before any later store.
void copy_past_cache(std::byte* to, const std::byte* from, std::size_t size);

// `size` is at least a cache line.
void copy_long(std::byte* to, const std::byte* from, std::size_t size);

// Two moves of `width` bytes that overlap cover any size from `width` to twice that.
template <std::size_t width>
inline void copy_ends(std::byte* to, const std::byte* from, std::size_t size) {
    std::memcpy(to, from, width);
    std::memcpy(to + size - width, from + size - width, width);
}

constexpr std::size_t most_inline_copy = 64;

// As memcpy, but with no call for a small size. Both pointers may be null if `size` is 0.
[[gnu::always_inline]] inline void copy_bytes(void* destination, const void* source, std::size_t size) {
    auto* to = static_cast<std::byte*>(destination);
    const auto* from = static_cast<const std::byte*>(source);
    if (size <= 16) {
        if (size >= 8) return copy_ends<8>(to, from, size);
        if (size >= 4) return copy_ends<4>(to, from, size);
        if (size >= 2) return copy_ends<2>(to, from, size);
        if (size == 1) *to = *from;
        return;
    }
    if (size <= 32) return copy_ends<16>(to, from, size);
    if (size <= most_inline_copy) return copy_ends<32>(to, from, size);
    copy_long(to, from, size);
}

// Starts the first lines of a long payload on their way, while its destination is being looked up.
inline void prefetch_start(const std::byte* payload, std::size_t size) {
    constexpr std::size_t start = 1 * KiB;
    if (size <= start) return;
    for (std::size_t at = 0; at < start; at += cache_line) __builtin_prefetch(payload + at);
}

// Starts taking a line away from other cores, ahead of a store to it.
inline void prefetch_for_writing(const void* line) {
#ifdef __x86_64__
    // The compiler emits this only for a named CPU, though every x86-64 runs it or takes it as a no-op.
    asm volatile("prefetchw %0" : : "m"(*static_cast<const char*>(line)));
#else
    __builtin_prefetch(line, 1);
#endif
}

}  // namespace weft
