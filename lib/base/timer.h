// A descriptor that becomes readable at a given time.
#pragma once

#include <sys/timerfd.h>

#include "base/descriptor.h"
#include "base/units.h"

namespace weft {

inline timespec as_timespec(std::chrono::nanoseconds time) {
    return {time.count() / std::nano::den, time.count() % std::nano::den};
}

class Timer {
public:
    Timer() : descriptor_(timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC), "create a timer") {}

    int descriptor() const { return descriptor_.get(); }

    // Replaces the earlier time, also one that has passed.
    void set(Clock::time_point time) const {
        const itimerspec setting{.it_interval = {}, .it_value = as_timespec(time.time_since_epoch())};
        timerfd_settime(descriptor(), TFD_TIMER_ABSTIME, &setting, nullptr);
    }

    void acknowledge() const {
        std::uint64_t expiries = 0;
        std::ignore = read(descriptor(), &expiries, sizeof expiries);
    }

private:
    Descriptor descriptor_;
};

}  // namespace weft
