// How closely a reader follows a writer. Each look at the ring's end takes the line away that the writer is
// about to store to, so a reader that keeps catching up slows a stream to one line transfer a message. In a
// long one-way run it therefore leaves the lane alone for a moment, and then finds a batch. In a dialogue it
// does the opposite, since the time between two looks adds to each answer's latency.
#pragma once

#include <algorithm>

#include "base/units.h"

namespace weft::transport::shm {

class Pace {
public:
    bool is_resting() {
        if (is_resting_) [[unlikely]]
            is_resting_ = Clock::now() < rest_end_;
        return is_resting_;
    }

    // Reading ahead would then take lines that the writer has yet to fill.
    bool is_in_long_run() const { return run_ >= shortest_run; }

    // A stream has its acknowledgements too, so an answer does not end the run.
    void note_answered() {
        run_ -= run_ / 4;
        vigils_ = vigils_per_turn;
    }

    // Whether a poll should stay on the lane for a moment, after this side has sent a single message.
    bool take_vigil() {
        if (vigils_ == 0) return false;
        vigils_--;
        return true;
    }

    // About a tenth of a microsecond.
    static constexpr unsigned looks_per_vigil = 4;

    // Looks that overlap take the line back before the writer's store is through, which costs a further
    // transfer. This lets each end before the next begins.
    static void wait_between_looks() {
#ifdef __x86_64__
        __builtin_ia32_pause();
#elif defined(__aarch64__)
        asm volatile("isb");
#endif
    }

    // The program has what it was waiting for, or the message took long to write anyway.
    void end_run() { run_ = 0; }

    // A poll has delivered `count` messages, and found no more.
    void note_caught_up(unsigned count) {
        run_ = std::min(run_ + count, longest_run);
        if (!is_in_long_run()) [[likely]]
            return;
        is_resting_ = true;
        rest_end_ = Clock::now() + run_ * rest_per_message;
    }

private:
    // A run's last message is late by a fraction of the run's own time, and by a microsecond at most.
    static constexpr unsigned shortest_run = 96;
    static constexpr unsigned longest_run = 200;
    static constexpr std::chrono::nanoseconds rest_per_message{5};

    // Together, a round trip between distant cores.
    static constexpr unsigned vigils_per_turn = 6;

    bool is_resting_ = false;
    unsigned vigils_ = 0;
    unsigned run_ = 0;
    Clock::time_point rest_end_;
};

}  // namespace weft::transport::shm
