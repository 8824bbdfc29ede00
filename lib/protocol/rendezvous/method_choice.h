// Chooses how large messages from one peer are copied, by timing the transfers themselves. Which method wins
// depends on the CPU, on how far apart the two cores are at the moment, and on what the program does with the
// buffers, so no table could know. Each size class has two contests: for one-way transfers and for exchanges.
#pragma once

#include <bit>
#include <vector>

#include "base/units.h"
#include "protocol/rendezvous/contest.h"

namespace weft::protocol {

// Sizes that differ by less than a factor of two, as bits of a mask.
using SizeClasses = std::uint32_t;

class MethodChoice {
public:
    // Below this, staging wins everywhere.
    static constexpr std::size_t least_length = 16 * KiB;

    static constexpr std::size_t class_of(std::size_t length) {
        return std::min<std::size_t>(std::bit_width(length / least_length / 2), size_classes - 1);
    }

    MethodChoice();

    // A transfer starts. Returns its method, which is `given` if the sender has left no choice.
    CopyMethod begin(std::size_t length, Traffic traffic, std::optional<CopyMethod> given,
                     Clock::time_point now);

    // The transfer that began at `start` has ended.
    void end(Clock::time_point start, Clock::time_point now) {
        if (start == latest_.start) latest_.end = now;
    }

    // The sizes that are being staged, and small enough that announcing them first would show.
    SizeClasses worth_sending_eagerly() const { return eager_sizes_; }

private:
    static constexpr std::size_t size_classes = 9;

    // Small transfers are added up until they are worth a sample.
    struct Kind {
        Contest contest;
        Seconds transfers{};
        Seconds periods{};
        std::size_t bytes = 0;
        bool warm = false;  // the first sample after a change finds the caches as another method left them
    };

    struct Timing {
        Kind* kind = nullptr;  // nullptr if it does not count
        std::size_t length = 0;
        Clock::time_point start;
        Clock::time_point end;
    };

    void count_latest(Clock::time_point now);

    std::vector<Kind> kinds_;
    Timing latest_;
    SizeClasses eager_sizes_ = 0;
};

}  // namespace weft::protocol
