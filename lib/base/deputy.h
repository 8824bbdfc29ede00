// Has the helper thread stand in for an owner that has stopped polling, while there are duties: regions,
// asynchronous handlers and pending entries. A timer sends it to look at a flag that each poll sets. An owner
// that polls often keeps putting that timer off, since waking the helper would take its core for far longer.
// Once the helper has done the work and armed the transports it rests, until an event or the owner calls it
// back.
#pragma once

#include "base/backstop.h"
#include "base/events.h"

namespace weft {

class Deputy {
public:
    // `work` runs inside the gate, and dispatches the events. It has finished if one will tell of the next
    // work.
    Deputy(Helper& helper, Gate& gate, Events& events, std::function<Assisted()> work);
    Deputy(const Deputy&) = delete;
    Deputy& operator=(const Deputy&) = delete;
    ~Deputy() { stop(); }

    // Outside the gate. Returns once the helper has left for good.
    void stop();

    // From any thread.
    void add_duty();
    void remove_duty() { duties_.fetch_sub(1, std::memory_order_relaxed); }

    // The rest is called inside the gate.
    void note_poll() {
        if (++polls_ == 0 || !polled_.load(std::memory_order_relaxed)) [[unlikely]]
            report_in();
    }

    // No event may tell of it.
    void note_work() {
        if (is_resting_.load(std::memory_order_relaxed)) [[unlikely]]
            call_back();
    }

private:
    void report_in();
    void call_back();
    bool is_dismissed();
    void visit();

    std::uint8_t polls_ = 0;
    std::atomic<bool> was_put_off_ = false;
    std::atomic<bool> polled_ = false;      // since the last visit
    std::atomic<bool> is_resting_ = false;  // changes inside the gate
    bool has_stopped_ = false;
    std::atomic<bool> is_engaged_ = false;  // it rests, or its timer runs
    std::atomic<std::size_t> duties_ = 0;
    Clock::time_point put_off_at_{};
    Clock::duration pause_{};  // the helper's own
    Helper& helper_;
    Gate& gate_;
    Events& events_;
    std::function<Assisted()> work_;
    Timer timer_;
};

}  // namespace weft
