// The test program's operator new.
#include "support/allocations.h"

#include <cstdlib>
#include <new>

weft::test::Allocations& weft::test::allocations() {
    thread_local Allocations mine;
    return mine;
}

void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
    weft::test::Allocations& mine = weft::test::allocations();
    mine.count++;
    mine.bytes += size;
    return mine.fail_every != 0 && mine.count % mine.fail_every == 0 ? nullptr
                                                                     : std::malloc(size != 0 ? size : 1);
}

void* operator new(std::size_t size) {
    if (void* memory = operator new(size, std::nothrow)) return memory;
    throw std::bad_alloc();
}

// Inlined, they look to GCC like a free of what new has made.
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }
