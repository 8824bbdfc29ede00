// Counts the calling thread's allocations, and makes them fail.
#pragma once

#include <cstddef>

namespace weft::test {

struct Allocations {
    std::size_t count = 0;
    std::size_t bytes = 0;
    std::size_t fail_every = 0;  // 0: none fails
};

Allocations& allocations();

}  // namespace weft::test
