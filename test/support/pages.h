// A mapping of its own, and the ways in which a program can take its pages away.
#pragma once

#include <sys/mman.h>

#include <cstring>
#include <functional>

#include "support/node.h"

namespace weft::test {

// It lies between pages without access, so it merges with no other: only one context can watch a mapping.
class Pages {
public:
    explicit Pages(std::size_t length, std::uint64_t seed = 0)
        : size(length), bytes(map(nullptr, size + 2 * margin, PROT_NONE) + margin) {
        map(bytes, size);
        fill(seed);
    }
    Pages(const Pages&) = delete;
    Pages& operator=(const Pages&) = delete;
    ~Pages() { munmap(bytes - margin, size + 2 * margin); }

    static char* map(void* at, std::size_t size, int protection = PROT_READ | PROT_WRITE) {
        void* pages =
            mmap(at, size, protection, MAP_PRIVATE | MAP_ANONYMOUS | (at != nullptr ? MAP_FIXED : 0), -1, 0);
        if (pages == MAP_FAILED) throw system_error("map pages");
        return static_cast<char*>(pages);
    }

    void fill(std::uint64_t seed) const { pattern(size, seed).copy(bytes, size); }
    bool holds(std::uint64_t seed) const { return std::string_view(bytes, size) == pattern(size, seed); }
    memory::Range range() const { return memory::Range::of(bytes, size); }
    operator Data() const { return {bytes, size, nullptr}; }

    const std::size_t size;
    char* const bytes;

private:
    static constexpr std::size_t margin = 64 * KiB;
};

// After each, all the addresses work again, and some have other pages.
struct PageChange {
    const char* name;
    void (*apply)(const Pages& pages);
};

inline constexpr std::array page_changes = std::to_array<PageChange>({
    {"unmapped",
     [](const Pages& pages) {
         munmap(pages.bytes, pages.size);
         Pages::map(pages.bytes, pages.size);
     }},
    {"moved away",
     [](const Pages& pages) {
         const Pages other(pages.size);
         EXPECT_EQ(mremap(pages.bytes, pages.size, pages.size, MREMAP_MAYMOVE | MREMAP_FIXED, other.bytes),
                   other.bytes);
         Pages::map(pages.bytes, pages.size);
     }},
    {"moved onto",
     [](const Pages& pages) {
         const Pages other(pages.size);
         EXPECT_EQ(mremap(other.bytes, pages.size, pages.size, MREMAP_MAYMOVE | MREMAP_FIXED, pages.bytes),
                   pages.bytes);
     }},
    {"shrunk",
     [](const Pages& pages) {
         EXPECT_EQ(mremap(pages.bytes, pages.size, pages.size / 2, 0), pages.bytes);
         EXPECT_EQ(mremap(pages.bytes, pages.size / 2, pages.size, 0), pages.bytes);
     }},
    {"dropped",
     [](const Pages& pages) {
         EXPECT_EQ(madvise(pages.bytes + pages.size / 2, pages.size / 4, MADV_DONTNEED), 0);
     }},
    // Last, since the kernel may then keep it as several mappings, which mremap refuses.
    {"mapped over", [](const Pages& pages) { Pages::map(pages.bytes + pages.size / 2, pages.size / 4); }},
});

}  // namespace weft::test
