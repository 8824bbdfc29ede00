// The clock and the allocator of a simulation.
#pragma once

#include <chrono>

namespace weft::simulation {

// The clock moves only so. It stands far in the future, so that no timer wakes the helper thread.
void start_time();
void pass_time(std::chrono::nanoseconds time);

long live_allocations();

}  // namespace weft::simulation
