// Runs a few threads in every way that C++ allows its relaxed, acquiring and releasing operations: in each
// order of their steps, and with each value that a load may return. Sequential consistency counts as no more
// than acquire and release. A load never returns a store that is yet to come, and a place may have several
// writers only if they read, modify and write.
#pragma once

#include <atomic>
#include <cstdint>
#include <cstring>
#include <functional>
#include <vector>

namespace weft::test::model {

struct Program {
    std::function<void()> prelude;  // happens before all threads

    // Each is run from its start again for every step, so it may keep nothing from one run to the next.
    std::vector<std::function<void()>> threads;

    // Asked once all threads have ended.
    std::function<bool()> is_wrong;
};

struct Findings {
    std::size_t runs = 0;
    std::size_t wrong = 0;
    std::size_t races = 0;
};

// To show that a program needs its orders.
enum class Flaw { none, nothing_releases, nothing_acquires };

Findings explore(const Program& program, Flaw flaw = Flaw::none);

// A plain access. It races unless each earlier one to that place happens before it.
void touch(const void* place);

// Every place starts as zero.
std::uint64_t load(const void* place, std::memory_order order);
void store(const void* place, std::uint64_t value, std::memory_order order);

// Stores (old & kept) | set, and returns old.
std::uint64_t modify(const void* place, std::uint64_t kept, std::uint64_t set, std::memory_order order);

template <class Value>
class Atomic {
public:
    static constexpr bool is_always_lock_free = true;

    Value load(std::memory_order order) const {
        const std::uint64_t word = model::load(&place_, order);
        Value value;
        std::memcpy(&value, &word, sizeof value);
        return value;
    }
    void store(Value value, std::memory_order order) {
        std::uint64_t word = 0;
        std::memcpy(&word, &value, sizeof value);
        model::store(&place_, word, order);
    }
    Value exchange(Value value, std::memory_order order) { return modify(&place_, 0, value, order); }
    Value fetch_or(Value bits, std::memory_order order) { return modify(&place_, UINT64_MAX, bits, order); }

private:
    Value place_;
};

}  // namespace weft::test::model
