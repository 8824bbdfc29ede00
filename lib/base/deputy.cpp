// The timing of the helper's visits to a worker or an interface.
#include "base/deputy.h"

#include <algorithm>

namespace weft {
namespace {

constexpr Clock::duration first_wait = std::chrono::milliseconds(1);

// Each look may take the owner's core for some microseconds, and it takes two to see that the owner has gone.
constexpr Clock::duration longest_wait = std::chrono::milliseconds(2);

// An owner puts the timer off that often, since it takes a system call, and by this much.
constexpr Clock::duration respite = longest_wait + first_wait;
constexpr Clock::duration second_look = std::chrono::microseconds(500);

// Lets in an owner that waits at the gate.
constexpr Clock::duration breath = std::chrono::microseconds(50);

}  // namespace

Deputy::Deputy(Helper& helper, Gate& gate, Events& events, std::function<Assisted()> work)
    : helper_(helper), gate_(gate), events_(events), work_(std::move(work)) {
    helper.watch(timer_.descriptor(), [this] {
        timer_.acknowledge();
        helper_.rearm(timer_.descriptor());
        visit();
    });
    events.relay([this] {
        if (is_resting_.load(std::memory_order_relaxed)) visit();
    });
}

void Deputy::stop() {
    if (std::exchange(has_stopped_, true)) return;
    events_.relay(nullptr);
    helper_.forget(timer_.descriptor());
}

// Sequentially consistent, as is is_dismissed: either the helper sees the duty, or this sees it gone.
void Deputy::add_duty() {
    if (duties_.fetch_add(1) == 0 && !is_engaged_.exchange(true)) timer_.set(Clock::now() + first_wait);
}

[[gnu::noinline]] void Deputy::report_in() {
    polled_.store(true, std::memory_order_relaxed);
    note_work();
    if (polls_ != 0 || duties_.load(std::memory_order_relaxed) == 0) return;
    const Clock::time_point now = Clock::now();
    if (now - put_off_at_ < longest_wait) return;
    put_off_at_ = now;
    was_put_off_.store(true, std::memory_order_relaxed);
    timer_.set(now + respite);
}

[[gnu::noinline]] void Deputy::call_back() {
    is_resting_.store(false, std::memory_order_relaxed);
    timer_.set(Clock::now() + first_wait);
}

bool Deputy::is_dismissed() {
    if (duties_.load() != 0) return false;
    is_engaged_.store(false);
    return duties_.load() == 0 || is_engaged_.exchange(true);
}

void Deputy::visit() {
    if (is_dismissed()) return;
    if (polled_.exchange(false, std::memory_order_relaxed) || !gate_.try_enter_as_helper()) {
        pause_ = was_put_off_.exchange(false, std::memory_order_relaxed)
                     ? second_look
                     : std::clamp(2 * pause_, first_wait, longest_wait);
        return timer_.set(Clock::now() + pause_);
    }
    pause_ = {};
    is_resting_.store(false, std::memory_order_relaxed);
    const Assisted result = work_();
    if (result == Assisted::finished) {
        is_resting_.store(true, std::memory_order_relaxed);
        // The owner may have polled since the look above, and its next poll must not pass unnoticed.
        polled_.store(false, std::memory_order_relaxed);
    } else {
        timer_.set(Clock::now() + (result == Assisted::moved ? breath : first_wait));
    }
    gate_.leave_as_helper();
}

}  // namespace weft
