// Polling a worker's TCP lanes.
#include "transport/tcp/interface.h"

#include <sys/epoll.h>

namespace weft::transport::tcp {
namespace {

// Some hundreds of microseconds. Changing the hot lane takes two slow system calls.
constexpr unsigned idle_polls = 1024;

// While only the hot lane has had messages lately.
constexpr unsigned polls_per_epoll = 4;

}  // namespace

unsigned Interface::progress() {
    unsigned count = 0;
    if (alert_) [[unlikely]]
        count += attend();
    if (is_calling_) surroundings_.backstop.request();
    if (!unfinished_.empty()) count += finish_lanes();
    // After a backlog the socket has just been read, or a handler has asked for a pause.
    if (hot_ != nullptr && !std::exchange(hot_->was_read, false)) {
        const unsigned received = receive(*hot_);
        hot_idle_polls_ = received != 0 ? 0 : std::min(hot_idle_polls_ + 1, idle_polls);
        count += received;
    }
    if (cold_lanes_ != 0 &&
        (++cold_idle_polls_ < idle_polls || cold_idle_polls_ % polls_per_epoll == 0 || hot_ == nullptr))
        count += poll_cold_lanes();
    if (armed_ && count != 0) [[unlikely]] {
        armed_ = false;
        epoll_.change(Watch::For::nothing);
    }
    return count;
}

unsigned Interface::receive(Lane& lane) {
    if (lane.ending) return 0;
    unsigned count = 0;
    try {
        count = lane.input.receive(lane.socket(), surroundings_.sink, lane.owner);
        if (lane.input.state() != Input::State::open) lane.end_with_input();
    } catch (const Error& error) {
        lane.ending.note(WEFT_ERR_PROTOCOL, error.what());
    } catch (const std::bad_alloc&) {
        surroundings_.log.warn_of_current_exception();
    }
    if (lane.input.has_backlog()) mark_unfinished(lane);
    if (lane.is_muted != lane.input.is_stalled()) [[unlikely]] {
        lane.is_muted = !lane.is_muted;
        if (&lane != hot_) control(EPOLL_CTL_MOD, lane);
    }
    alert_ = alert_ || lane.ending;
    return count + (lane.ending ? 1 : 0);
}

// Handlers may add lanes to the list meanwhile.
unsigned Interface::finish_lanes() {
    unsigned count = 0;
    for (std::size_t done = 0; done < unfinished_.size();) {
        Lane& lane = *unfinished_[done++];
        if (lane.write()) count++;
        lane.was_read = lane.input.has_backlog();
        if (lane.was_read) count += receive(lane);
    }
    std::erase_if(unfinished_, [&](Lane* lane) {
        if (lane->has_output()) surroundings_.backstop.request();
        lane->is_unfinished = lane->has_output() || lane->input.has_backlog();
        return !lane->is_unfinished;
    });
    return count;
}

unsigned Interface::poll_cold_lanes() {
    std::array<epoll_event, 32> events;
    const int ready = epoll_wait(epoll_.descriptor(), events.data(), events.size(), 0);
    if (ready <= 0) return 0;
    cold_idle_polls_ = 0;
    for (const epoll_event& event : std::span(events).first(ready)) {
        Lane& lane = *static_cast<Lane*>(event.data.ptr);
        if (std::exchange(lane.awaits_room, false)) control(EPOLL_CTL_MOD, lane);
        if (!lane.input.has_backlog()) receive(lane);
    }
    // A worker that sleeps between its messages would only move the lane back and forth.
    if (!armed_ && (hot_ == nullptr || hot_idle_polls_ == idle_polls))
        heat(*static_cast<Lane*>(events[0].data.ptr));
    return ready;
}

void Interface::note_sent(Lane& lane) {
    if (lane.has_output()) {
        mark_unfinished(lane);
        surroundings_.backstop.request();
    }
    if (!std::exchange(lane.needs_checks, true) && next_check_ == never) [[unlikely]] {
        next_check_ = Clock::now() + surroundings_.settings.keepalive_time / 10;
        alarm_.set(next_check_);
    }
    surroundings_.sink.expect_work();
}

void Interface::mark_unfinished(Lane& lane) {
    if (!std::exchange(lane.is_unfinished, true)) unfinished_.push_back(&lane);
}

void Interface::heat(Lane& lane) {
    if (!cool()) return;
    control(EPOLL_CTL_DEL, lane);
    cold_lanes_--;
    hot_ = &lane;
    hot_idle_polls_ = 0;
}

// Fails if the kernel has no memory.
bool Interface::cool() {
    if (hot_ == nullptr) return true;
    if (!control(EPOLL_CTL_ADD, *hot_)) return false;
    cold_lanes_++;
    hot_ = nullptr;
    return true;
}

// epoll reports a hang-up whatever it is asked for, so a muted lane is edge-triggered.
bool Interface::control(int operation, Lane& lane) {
    epoll_event event{.events = lane.is_muted ? EPOLLET : EPOLLIN, .data = {.ptr = &lane}};
    if (lane.awaits_room) event.events |= EPOLLOUT;
    return epoll_ctl(epoll_.descriptor(), operation, lane.socket(), &event) == 0;
}

bool Interface::arm() {
    if (alert_ || !cool()) return false;
    for (Lane* lane : unfinished_) {
        if (lane->input.has_backlog() && !lane->input.is_stalled()) return false;
        if (lane->has_output() && !std::exchange(lane->awaits_room, true)) control(EPOLL_CTL_MOD, *lane);
    }
    // Each time, since only this makes the watch fire for what it has fired for before.
    epoll_.change(Watch::For::reading);
    armed_ = true;
    return true;
}

Assisted Interface::assist() noexcept {
    Assisted result = Assisted::finished;
    for (Lane* lane : unfinished_) {
        const bool moved = lane->write();
        if (moved) attend_soon();  // an owner that sleeps has sends to complete
        if (lane->has_output()) result = std::max(result, moved ? Assisted::moved : Assisted::stuck);
    }
    if (!std::exchange(is_calling_, false)) return result;
    for (auto& [key, lane] : lanes_) {
        if (lane.call && (advance_call(lane) || lane.ending)) attend_soon();
    }
    return std::max(result, is_calling_ ? Assisted::stuck : Assisted::finished);
}

}  // namespace weft::transport::tcp
