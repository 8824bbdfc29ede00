// A context's way to GPU memory. It uses the driver that the program has loaded, and never loads one itself.
// Any thread may call it.
#pragma once

#include "base/library_watch.h"
#include "base/log.h"
#include "memory/gpu/pins.h"

namespace weft::memory {

class Gpus {
public:
    // `given` takes the place of CUDA's driver.
    Gpus(const Settings& settings, Log& log, std::unique_ptr<Driver> given);

    // Otherwise every buffer that is not said to be a GPU's is the host's.
    bool detects() const { return detects_; }

    // While this is false, the same holds.
    bool may_be_in_use() const { return detects_ && watch_.has_news(); }

    // nullptr until the program has loaded it.
    Driver* driver() noexcept;

    // The second is for memory that is known or said to be a GPU's.
    Allocation detect(const void* address) noexcept {
        return may_be_in_use() ? look_up(address) : Allocation{};
    }
    Allocation look_up(const void* address) noexcept;

    // The one that copies those bytes, or nullptr for the host's. Throws if they are a GPU's, but none can.
    Gpu* gpu_of(const void* address) { return may_be_in_use() ? copier_of(look_up(address)) : nullptr; }
    static Gpu* copier_of(const Allocation& allocation);

    // Whether the program still has it.
    bool is_live(const Allocation& allocation) noexcept {
        return look_up(reinterpret_cast<const void*>(allocation.range.begin)).id == allocation.id;
    }

    // Tells this context's allocations from those of all others.
    const std::uint64_t token;

private:
    LibraryWatch watch_;
    bool detects_;
    Log& log_;
    std::mutex mutex_;
    std::unique_ptr<Driver> driver_;
    std::atomic<Driver*> found_;

public:
    GpuPins pins;  // they go before the driver
};

}  // namespace weft::memory
