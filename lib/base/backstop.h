// Has the helper thread do urgent work, such as writing out a batch, for an owner that has stopped polling.
#pragma once

#include <functional>
#include <optional>

#include "base/gate.h"
#include "base/helper.h"
#include "base/timer.h"

namespace weft {

// Ordered, so that the maximum sums up several.
enum class Assisted { finished, stuck, moved };

class Backstop {
public:
    // `assist` runs inside the gate, and is repeated until it has finished.
    Backstop(Helper& helper, Gate& gate, std::function<Assisted()> assist);
    Backstop(const Backstop&) = delete;
    Backstop& operator=(const Backstop&) = delete;
    ~Backstop() { stop(); }

    // The owner calls these two inside the gate: when it leaves work undone, and before it sees to that work.
    void request() {
        if (due_.load(std::memory_order_relaxed) == never) schedule();
    }
    void withdraw() { due_.store(never, std::memory_order_relaxed); }

    // For a transport whose peers need answers whatever the owner does: from `start` on, the helper also
    // comes by unasked, about four times a second.
    void want_rounds() { makes_rounds_ = true; }
    void start();

    // Returns once the helper has left for good.
    void stop();

private:
    void schedule();
    void expire();
    void make_round();

    std::atomic<Clock::time_point> due_ = never;
    std::atomic<bool> ticking_ =
        false;                 // setting a timer is slow, so one serves all requests until it expires
    Clock::duration pause_{};  // the helper's own; 0 once it has finished
    bool makes_rounds_ = false;
    Helper& helper_;
    Gate& gate_;
    std::function<Assisted()> assist_;
    Timer timer_;
    std::optional<Timer> round_timer_;
};

}  // namespace weft
