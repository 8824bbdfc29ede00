// A context's registrations of GPU memory with its adapters. Each belongs to an allocation's id, so memory
// that was freed and allocated again is registered anew. Any thread may call it.
#pragma once

#include "base/log.h"
#include "memory/gpu/driver.h"

namespace weft::memory {

class Gpus;

class GpuPins {
public:
    // `most_bytes` holds for each adapter.
    GpuPins(Gpus& gpus, std::size_t most_bytes, Log& log) : gpus_(gpus), most_bytes_(most_bytes), log_(log) {}

    // For reads by a peer, and for this side's gets and puts. After nullptr, the caller stages instead.
    Pin pin(Adapter& adapter, Range range) noexcept;

    // Lets go of what the program has freed. Returns whether anything is still registered.
    bool sweep() noexcept;

private:
    static constexpr std::size_t most_entries = 1024;

    struct Entry {
        AdapterId adapter;
        Allocation allocation;
        Pin pin;  // nullptr if the adapter has refused the allocation
    };

    Pin enrol(Adapter& adapter, Gpu& gpu, Range pages);
    void drop_freed();

    Gpus& gpus_;
    const std::size_t most_bytes_;
    Log& log_;
    std::mutex mutex_;
    std::vector<Entry> entries_;  // the least recently used first
};

}  // namespace weft::memory
