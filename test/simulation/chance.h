// All that could differ between two runs comes from one seed: the choices, the time, the library's own random
// numbers, and which allocations fail.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <utility>

namespace weft::simulation {

void start_chance(std::uint64_t seed);

std::uint64_t below(std::uint64_t limit);
inline bool one_in(unsigned count) { return count != 0 && below(count) == 0; }

// Up to `most`, with each power of two as likely as the next, and often right beside one.
std::size_t size_up_to(std::size_t most);

template <class Value>
Value one_of(std::initializer_list<Value> values) {
    return values.begin()[below(values.size())];
}

// Within its scope, one in so many of this thread's allocations fails, or none for 0.
class Scarcity {
public:
    explicit Scarcity(unsigned one_in) : outer_(std::exchange(current, one_in)) {}
    Scarcity(const Scarcity&) = delete;
    Scarcity& operator=(const Scarcity&) = delete;
    ~Scarcity() { current = outer_; }

    static inline thread_local unsigned current = 0;

private:
    unsigned outer_;
};

}  // namespace weft::simulation
