// Has the helper thread stand in for an owner that has stopped polling, while there are duties: asynchronous
// handlers and pending entries. As long as the owner polls, a timer looks at one flag now and then. Once the
// helper has done the work and armed the transport it rests, until an event or the owner calls it back.
#pragma once

#include <optional>

#include "base/backstop.h"
#include "base/events.h"

namespace weft::protocol::raw {

class Deputy {
public:
    // `work` runs inside the gate. It has finished if an event will tell of the next work.
    Deputy(Helper& helper, Gate& gate, const Events& events, std::function<Assisted()> work)
        : helper_(helper), gate_(gate), events_(events), work_(std::move(work)) {}
    Deputy(const Deputy&) = delete;
    Deputy& operator=(const Deputy&) = delete;
    ~Deputy() { stop(); }

    // Outside the gate. Returns once the helper has left for good.
    void stop();

    // The rest is called inside the gate. The first duty takes two descriptors, and may throw.
    void add_duty();
    void remove_duty() {
        duties_.store(duties_.load(std::memory_order_relaxed) - 1, std::memory_order_relaxed);
    }

    void note_poll() {
        if (polled_.load(std::memory_order_relaxed)) [[likely]]
            return;
        polled_.store(true, std::memory_order_relaxed);
        note_work();
    }

    // No event may tell of it.
    void note_work() {
        if (is_resting_) [[unlikely]]
            call_back();
    }

private:
    void start();
    void call_back();
    bool is_dismissed();
    void visit();

    std::atomic<bool> polled_ = false;  // since the last visit
    bool is_resting_ = false;
    bool has_stopped_ = false;
    std::atomic<std::size_t> duties_ = 0;
    std::atomic<bool> is_engaged_ = false;  // it rests, or its timer runs
    Clock::duration pause_{};               // the helper's own
    Helper& helper_;
    Gate& gate_;
    const Events& events_;
    std::function<Assisted()> work_;
    std::optional<Timer> timer_;
    Descriptor news_;  // a duplicate, since the helper watches the events' descriptor for the owner already
};

}  // namespace weft::protocol::raw
