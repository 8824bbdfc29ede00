// Copying more than a cache line.
#include "base/copy.h"

#include <algorithm>
#include <cstdint>

#include "base/units.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace weft {

#ifdef __x86_64__
namespace {

[[gnu::target("avx2")]] inline void copy_line_in_halves(std::byte* to, const std::byte* from) {
    const __m256i low = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from));
    const __m256i high = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from) + 1);
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(to), low);
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(to) + 1, high);
}

[[gnu::target("avx512f")]] inline void copy_line_at_once(std::byte* to, const std::byte* from) {
    _mm512_storeu_si512(to, _mm512_loadu_si512(from));
}

template <auto copy_line>
[[gnu::always_inline]] inline void copy_with_prefetch(std::byte* to, const std::byte* from,
                                                      std::size_t size) {
    constexpr std::size_t lead = 16 * cache_line;
    for (std::size_t at = 0; at < lead && at < size; at += cache_line) __builtin_prefetch(from + at);
    for (std::size_t at = 0; at + cache_line < size; at += cache_line) {
        if (at + lead < size) __builtin_prefetch(from + at + lead);
        copy_line(to + at, from + at);
    }
    copy_line(to + size - cache_line, from + size - cache_line);
}

[[gnu::target("avx2"), gnu::flatten]] void copy_with_avx2(std::byte* to, const std::byte* from,
                                                          std::size_t size) {
    copy_with_prefetch<copy_line_in_halves>(to, from, size);
}

[[gnu::target("avx512f"), gnu::flatten]] void copy_with_avx512(std::byte* to, const std::byte* from,
                                                               std::size_t size) {
    copy_with_prefetch<copy_line_at_once>(to, from, size);
}

}  // namespace

// On AMD's cores before Zen 5, memcpy's string instruction asks for too few lines of another core's cache at
// a time. From Zen 5 on, which alone among them has VP2INTERSECT, it is a third faster than these loops on
// long copies.
void copy_long(std::byte* to, const std::byte* from, std::size_t size) {
    // Whole lines at once gain about a twentieth on short copies, and nothing on long ones.
    constexpr std::size_t longest_wide_copy = 16 * KiB;
    constexpr std::size_t shortest_string_copy = 8 * KiB;
    if (__builtin_cpu_is("amd") && __builtin_cpu_supports("avx2") &&
        (size < shortest_string_copy || !__builtin_cpu_supports("avx512vp2intersect"))) {
        const bool is_wide = size <= longest_wide_copy && __builtin_cpu_supports("avx512f");
        return is_wide ? copy_with_avx512(to, from, size) : copy_with_avx2(to, from, size);
    }
    std::memcpy(to, from, size);
}

void copy_past_cache(std::byte* to, const std::byte* from, std::size_t size) {
    const std::size_t to_line = std::min(-reinterpret_cast<std::uintptr_t>(to) % cache_line, size);
    copy_bytes(to, from, to_line);
    to += to_line;
    from += to_line;
    size -= to_line;
    const std::size_t whole_lines = size / cache_line * cache_line;
#pragma GCC unroll 4
    for (std::size_t at = 0; at < whole_lines; at += sizeof(__m128i)) {
        _mm_stream_si128(reinterpret_cast<__m128i*>(to + at),
                         _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + at)));
    }
    std::memcpy(to + whole_lines, from + whole_lines, size - whole_lines);
    // A release store does not wait for these stores.
    _mm_sfence();
}

#else

void copy_long(std::byte* to, const std::byte* from, std::size_t size) { std::memcpy(to, from, size); }
void copy_past_cache(std::byte* to, const std::byte* from, std::size_t size) { std::memcpy(to, from, size); }

#endif

}  // namespace weft
