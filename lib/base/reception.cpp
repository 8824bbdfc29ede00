// Accepting callers, and getting rid of strangers.
#include "base/reception.h"

#include <algorithm>

namespace weft {
namespace {

using namespace std::chrono_literals;

// Further ones wait in the kernel, and cost no descriptor.
constexpr std::size_t most_callers = 128;

// What a silent caller gets while others wait for its place.
constexpr Clock::duration least_patience = 100ms;

constexpr Clock::duration retry_after = 10ms;

}  // namespace

Reception::Reception(Events& events, Log& log, bool& alert, std::optional<Note> greeting,
                     Clock::duration patience)
    : events_(events),
      log_(log),
      alert_(alert),
      alarm_(events, alert),
      greeting_(std::move(greeting)),
      patience_(patience) {}

unsigned Reception::advance(const Take& take) {
    const bool retry = std::exchange(postponed_, false);
    left_ = callers_.remove_if([&](Caller& caller) {
        const bool due = caller.talk.socket.take_fired() || retry || caller.note ||
                         Clock::now() >= caller.since + patience_;
        return due && serve(caller, take);
    });
    for (Watch& listener : listeners_) {
        if (listener.take_fired() || retry) accept_from(listener, take);
    }
    const auto silent = std::ranges::find_if(callers_, [](const Caller& caller) { return !caller.note; });
    if (silent != callers_.end()) alarm_.set(silent->since + patience_);
    return left_;
}

void Reception::accept_from(const Watch& listener, const Take& take) {
    try {
        while (callers_.size() < most_callers || make_room()) {
            if (!accepted_) {
                Descriptor socket = accept_caller(listener.descriptor());
                if (!socket) return;
                if (greeting_ && !send_note(socket.get(), *greeting_)) continue;
                accepted_ = std::move(socket);
            }
            if (!serve(callers_.emplace_back(events_, std::move(accepted_), alert_), take)) continue;
            callers_.pop_back();
            left_++;
        }
    } catch (...) {
        report_current_exception();
        if (!make_room()) log_.warn_once(last_error());
    }
    postpone();
}

// Returns whether the caller has been dealt with.
bool Reception::serve(Caller& caller, const Take& take) {
    try {
        if (!caller.note) caller.note = caller.talk.hear();
        if (caller.note)
            return is_hung_up(caller.talk.socket.descriptor()) || take(caller.talk, *caller.note);
        if (Clock::now() < caller.since + patience_) return false;
        log_.write(LogLevel::info, "dropped a caller that said nothing");
    } catch (const Error& error) {
        log_.write(LogLevel::info, "dropped a caller: %s", error.what());
    } catch (const std::bad_alloc&) {
        postpone();
        return caller.talk.socket.descriptor() < 0;
    }
    return true;
}

bool Reception::make_room() {
    const auto silent = std::ranges::find_if(callers_, [](const Caller& caller) { return !caller.note; });
    if (silent == callers_.end() || Clock::now() < silent->since + least_patience) return false;
    callers_.erase(silent);
    left_++;
    return true;
}

void Reception::postpone() {
    postponed_ = true;
    alarm_.set(Clock::now() + retry_after);
}

}  // namespace weft
