// The locks of a region with WEFT_REGION_LOCKED. Under one, an accumulate is a loop of vector instructions
// and not of CPU atomics. Each covers every 16th stripe of the memory, so that updates of different parts
// overlap.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "base/units.h"

namespace weft::memory {

// All zero while they are free.
struct UpdateLocks {
    static constexpr std::size_t stripe = 16 * KiB;

    struct alignas(false_sharing_distance) Lock {
        std::atomic<std::int32_t> holder;  // a process
    };
    std::array<Lock, 16> all;
};

// One process's way to them.
struct Guard {
    UpdateLocks* locks = nullptr;  // none: updates are CPU atomics
    std::uintptr_t origin = 0;     // of the stripes
    std::int32_t process = 0;

    // Holds the lock of one byte's stripe.
    class Turn {
    public:
        Turn(const Guard& guard, std::size_t offset)
            : holder_(guard.locks->all[offset / UpdateLocks::stripe % guard.locks->all.size()].holder) {
            std::int32_t nobody = 0;
            // Sequentially consistent, as a CPU atomic would be.
            if (!holder_.compare_exchange_strong(nobody, guard.process)) [[unlikely]]
                wait(guard.process);
        }
        Turn(const Turn&) = delete;
        Turn& operator=(const Turn&) = delete;
        ~Turn() { holder_.store(0, std::memory_order_release); }  // pairs with the next turn

    private:
        void wait(std::int32_t process);

        std::atomic<std::int32_t>& holder_;
    };
};

}  // namespace weft::memory
