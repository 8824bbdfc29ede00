// Registers regions with the adapters, so that peers reach them without this process.
#pragma once

#include <vector>

#include "memory/pin_cache.h"
#include "memory/region.h"

namespace weft::memory {

struct Pinner {
    // Does what the region's flags ask for, and clears those that cannot be met. It then works as any other.
    void pin(Region& region) const;

    PinCache& cache;
    Log& log;
    std::vector<Adapter*> adapters;  // the nearest first
};

}  // namespace weft::memory
