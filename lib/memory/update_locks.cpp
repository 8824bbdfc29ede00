// Waiting for a lock, whose holder may have lost its CPU or its life.
#include "memory/update_locks.h"

#include <sched.h>

#include "base/process.h"

namespace weft::memory {

[[gnu::noinline]] void Guard::Turn::wait(std::int32_t process) {
    constexpr unsigned looks_per_yield = 4096;
    constexpr unsigned looks_per_check = 256 * looks_per_yield;
    for (unsigned looks = 1;; looks++) {
        std::int32_t found = holder_.load(std::memory_order_relaxed);
        const bool is_free = found == 0 || (looks % looks_per_check == 0 && process_has_ended(found));
        if (is_free && holder_.compare_exchange_strong(found, process)) return;
        if (looks % looks_per_yield == 0) sched_yield();
    }
}

}  // namespace weft::memory
