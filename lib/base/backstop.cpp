// The timing of the helper's visits.
#include "base/backstop.h"

#include <algorithm>

namespace weft {
namespace {

constexpr Clock::duration delay = std::chrono::milliseconds(1);

// A peer may take nothing for hours.
constexpr Clock::duration longest_pause = std::chrono::milliseconds(256);

}  // namespace

Backstop::Backstop(Helper& helper, Gate& gate, std::function<Assisted()> assist)
    : helper_(helper), gate_(gate), assist_(std::move(assist)) {
    helper.watch(timer_.descriptor(), [this] { expire(); });
}

void Backstop::start() {
    if (!makes_rounds_) return;
    round_timer_.emplace().set(Clock::now() + longest_pause);
    helper_.watch(round_timer_->descriptor(), [this] { make_round(); });
}

void Backstop::stop() {
    if (round_timer_) helper_.forget(round_timer_->descriptor());
    helper_.forget(timer_.descriptor());
}

// An owner that is inside does the work itself.
void Backstop::make_round() {
    round_timer_->set(Clock::now() + longest_pause);
    helper_.rearm(round_timer_->descriptor());
    if (!gate_.try_enter_as_helper()) return;
    if (assist_() != Assisted::finished) request();
    gate_.leave_as_helper();
}

// Sequentially consistent, as is expire: either the helper sees the time, or this sees that the timer is off.
void Backstop::schedule() {
    const Clock::time_point due = Clock::now() + delay;
    due_.store(due);
    if (!ticking_.exchange(true)) timer_.set(due);
}

void Backstop::expire() {
    timer_.acknowledge();
    helper_.rearm(timer_.descriptor());
    ticking_.store(false);
    const Clock::time_point due = due_.load();
    const Clock::time_point now = Clock::now();
    if (due == never && pause_.count() == 0) return;
    const bool early = due != never && due > now;
    if (early || !gate_.try_enter_as_helper()) {
        if (!ticking_.exchange(true)) timer_.set(early ? due : now + delay);
        return;
    }
    const Assisted result = assist_();
    withdraw();
    ticking_.store(false);
    pause_ = result == Assisted::stuck ? std::clamp(2 * pause_, delay, longest_pause)
                                       : (result == Assisted::moved ? delay : Clock::duration());
    if (pause_.count() != 0) timer_.set(now + pause_);
    gate_.leave_as_helper();
}

}  // namespace weft
