// Sizes and times.
#pragma once

#include <chrono>
#include <cstddef>
#include <ctime>

namespace weft {

constexpr std::size_t KiB = 1024;
constexpr std::size_t MiB = 1024 * KiB;
constexpr std::size_t cache_line = 64;

// Some CPUs fetch lines in pairs, so words with different writers stand this far apart.
constexpr std::size_t false_sharing_distance = 2 * cache_line;

constexpr std::size_t divide_up(std::size_t size, std::size_t unit) { return (size + unit - 1) / unit; }
constexpr std::size_t round_up(std::size_t size, std::size_t unit) { return divide_up(size, unit) * unit; }

using Seconds = std::chrono::duration<double>;
using Clock = std::chrono::steady_clock;
constexpr Clock::time_point never = Clock::time_point::max();

// Tells cheaply whether the kernel's timer has ticked, which it does every 1 to 10 ms.
class Tick {
public:
    bool passed() {
        timespec now{};
        clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
        const bool changed = now.tv_nsec != last_.tv_nsec || now.tv_sec != last_.tv_sec;
        last_ = now;
        return changed;
    }

private:
    timespec last_{};
};

}  // namespace weft
