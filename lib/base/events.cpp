// A worker's descriptors and timers for rare events.
#include "base/events.h"

#include <sys/epoll.h>

#include <array>

namespace weft {

Events::Events(Helper& helper)
    : helper_(helper), epoll_(epoll_create1(EPOLL_CLOEXEC), "create an epoll descriptor") {
    epoll_event event{.events = EPOLLIN | EPOLLET, .data = {.ptr = nullptr}};
    if (epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, timer_.descriptor(), &event) != 0) {
        throw system_error("watch a timer");
    }
    helper.watch(epoll_.get(), [this] { set_pending(); });
}

void Events::relay(std::function<void()> react) {
    helper_.replace(epoll_.get(), [this] { set_pending(); });
    relay_ = std::move(react);
    if (!relay_) return;
    helper_.replace(epoll_.get(), [this] {
        set_pending();
        relay_();
    });
}

bool Events::dispatch() {
    pending_.store(false, std::memory_order_relaxed);
    std::array<epoll_event, 64> events{};
    const int count = epoll_wait(epoll_.get(), events.data(), events.size(), 0);
    for (int i = 0; i < count; i++) {
        auto* watch = static_cast<Watch*>(events[i].data.ptr);
        if (watch == nullptr) {
            fire_alarms();
            continue;
        }
        watch->fired_ = true;
        watch->alert_ = true;
    }
    helper_.rearm(epoll_.get());
    return count > 0;
}

void Events::wake_at(Clock::time_point time) {
    if (time >= due_) return;
    due_ = time;
    timer_.set(time);
}

void Events::fire_alarms() {
    const Clock::time_point now = Clock::now();
    Clock::time_point next_due = due_ = never;
    for (Alarm* next = alarms_.first(); next != nullptr;) {
        Alarm& alarm = *std::exchange(next, alarms_.after(*next));
        if (alarm.due_ <= now) {
            alarm.due_ = never;
            alarm.alert_ = true;
            alarm.unlink();
        }
        next_due = std::min(next_due, alarm.due_);
    }
    wake_at(next_due);
}

Watch::Watch(Events& events, Descriptor descriptor, bool& alert, For interest)
    : events_(events), descriptor_(std::move(descriptor)), alert_(alert) {
    if (!control(EPOLL_CTL_ADD, interest)) throw system_error("watch a descriptor");
}

void Watch::change(For interest) { control(EPOLL_CTL_MOD, interest); }

bool Watch::control(int operation, For interest) {
    constexpr std::array<std::uint32_t, 3> kinds{0, EPOLLIN, EPOLLIN | EPOLLOUT};
    epoll_event event{.events = kinds[static_cast<std::size_t>(interest)] | EPOLLET, .data = {.ptr = this}};
    return epoll_ctl(events_.epoll_.get(), operation, descriptor_.get(), &event) == 0;
}

// Closing alone would leave the entry behind while a forked child holds the descriptor too.
Descriptor Watch::release() {
    if (descriptor_) control(EPOLL_CTL_DEL, For::nothing);
    return std::move(descriptor_);
}

void Alarm::set(Clock::time_point time) {
    if (time >= due_) return;
    if (due_ == never) events_.alarms_.push_back(*this);
    due_ = time;
    events_.wake_at(time);
}

}  // namespace weft
