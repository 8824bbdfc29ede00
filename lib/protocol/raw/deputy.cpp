// The timing of the helper's visits to an interface.
#include "protocol/raw/deputy.h"

#include <fcntl.h>

#include <algorithm>

namespace weft::protocol::raw {
namespace {

constexpr Clock::duration delay = std::chrono::milliseconds(1);

// Each look may take the owner's core for some microseconds.
constexpr Clock::duration longest_pause = std::chrono::milliseconds(4);

// Lets in an owner that waits at the gate.
constexpr Clock::duration breath = std::chrono::microseconds(50);

}  // namespace

void Deputy::start() {
    if (!timer_) timer_.emplace();
    Descriptor news(fcntl(events_.descriptor(), F_DUPFD_CLOEXEC, 0), "duplicate a descriptor");
    try {
        helper_.watch(timer_->descriptor(), [this] { visit(); });
        helper_.watch(news.get(), [this] { visit(); });
    } catch (...) {
        helper_.forget(timer_->descriptor());
        helper_.forget(news.get());
        throw;
    }
    news_ = std::move(news);
}

void Deputy::stop() {
    if (std::exchange(has_stopped_, true) || !news_) return;
    helper_.forget(timer_->descriptor());
    helper_.forget(news_.get());
}

void Deputy::add_duty() {
    if (!news_ && !has_stopped_) start();
    if (const std::size_t before = duties_.load(std::memory_order_relaxed); before != 0) {
        duties_.store(before + 1, std::memory_order_relaxed);
    } else {
        // Sequentially consistent, as is is_dismissed: either the helper sees the duty, or this sees it gone.
        duties_.store(1);
        if (!is_engaged_.exchange(true) && !has_stopped_) call_back();
    }
    note_work();
}

[[gnu::noinline]] void Deputy::call_back() {
    is_resting_ = false;
    timer_->set(Clock::now() + delay);
}

bool Deputy::is_dismissed() {
    if (duties_.load() != 0) return false;
    is_engaged_.store(false);
    return duties_.load() == 0 || is_engaged_.exchange(true);
}

void Deputy::visit() {
    timer_->acknowledge();
    helper_.rearm(timer_->descriptor());
    if (is_dismissed()) return;
    if (polled_.exchange(false, std::memory_order_relaxed) || !gate_.try_enter_as_helper()) {
        pause_ = std::clamp(2 * pause_, delay, longest_pause);
        return timer_->set(Clock::now() + pause_);
    }
    pause_ = {};
    is_resting_ = false;
    const Assisted result = work_();
    if (result == Assisted::finished) {
        is_resting_ = true;
        // The owner may have polled since the look above, and its next poll must not pass unnoticed.
        polled_.store(false, std::memory_order_relaxed);
        helper_.rearm(news_.get());
    } else {
        timer_->set(Clock::now() + (result == Assisted::moved ? breath : delay));
    }
    gate_.leave_as_helper();
}

}  // namespace weft::protocol::raw
