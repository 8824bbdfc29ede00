// The transport of simulated lanes. It is like shared memory, or like a network with some rails.
#pragma once

#include "simulation/cable.h"
#include "transport/table.h"

namespace weft::simulation {

struct Fabric {
    unsigned rails = 0;  // 0: within one host
    std::size_t max_short = 0;
    std::size_t max_buffered = 0;
    std::size_t max_bulk = 0;
    Weather weather;
    bool is_crashing = false;  // an interface that is destroyed now says no goodbye

    static Fabric current;
};

// That one and `self`.
transport::Table transports();

}  // namespace weft::simulation
