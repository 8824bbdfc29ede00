// Keeps the handshakes that are under way, and decides what their failures mean.
#include "transport/shm/handshakes.h"

#include <algorithm>

#include "base/socket.h"
#include "transport/shm/interface.h"
#include "transport/shm/mailbox.h"
#include "transport/shm/socket.h"

namespace weft::transport::shm {

Handshakes::Handshakes(Interface& interface)
    : interface_(interface),
      listener_(interface.surroundings().events, listen_as(interface.surroundings().identity.worker),
                interface.alert()),
      alarm_(interface.surroundings().events, interface.alert()) {}

void Handshakes::start(Lane& lane, const Address& address) {
    try {
        auto handshake = call_socket(interface_, lane);
        if (!handshake) handshake = call_mailbox(interface_, lane, address);
        open_.push_back(std::move(handshake));
        if (advance(*open_.back())) open_.pop_back();
    } catch (...) {
        const Status status = report_current_exception();
        lane.ending.note(status, last_error());
        interface_.alert() = true;
    }
}

unsigned Handshakes::advance() {
    blocked_ = false;
    take_callers();
    const unsigned ended = open_.remove_if([this](const auto& handshake) { return advance(*handshake); });
    drop_silent_callers();
    return ended;
}

// Each holds two descriptors, so the oldest of a crowd get little time. A peer greets as soon as it connects.
void Handshakes::drop_silent_callers() {
    constexpr std::ptrdiff_t crowd = 128;
    constexpr std::chrono::milliseconds least_patience{100};
    std::ptrdiff_t silent = std::ranges::count_if(open_, &Handshake::is_silent);
    open_.remove_if([&](const auto& handshake) {
        if (!handshake->is_silent) return false;
        const Clock::time_point deadline =
            handshake->since +
            (silent-- > crowd ? least_patience : interface_.surroundings().settings.keepalive_time);
        if (Clock::now() >= deadline) return true;
        alarm_.set(deadline);
        return false;
    });
}

void Handshakes::hurry(const Lane& lane) noexcept {
    open_.remove_if([&](const auto& handshake) { return handshake->lane == &lane && advance(*handshake); });
}

void Handshakes::forget(const Lane& lane) {
    open_.remove_if([&](const auto& handshake) {
        if (handshake->lane == &lane) handshake->abandon();
        return handshake->lane == &lane;
    });
}

// Each caller is served before the next is taken, so that a crowd needs few descriptors.
void Handshakes::take_callers() {
    try {
        while (caller_ || (caller_ = accept_caller(listener_.descriptor()))) {
            std::list<std::unique_ptr<Handshake>> answering(1);
            answering.front() = answer_socket(interface_, std::move(caller_));
            if (!advance(*answering.front())) open_.splice(open_.end(), answering);
        }
        if (!answer_mailbox(interface_)) blocked_ = true;
    } catch (...) {
        report_current_exception();
        postpone();
    }
}

// Returns whether the handshake is over.
bool Handshakes::advance(Handshake& handshake) {
    handshake.is_silent = false;
    try {
        const Handshake::State state = handshake.advance();
        handshake.is_silent = state == Handshake::State::waiting && handshake.lane == nullptr;
        blocked_ = blocked_ || state == Handshake::State::blocked;
        return state == Handshake::State::done;
    } catch (...) {
        const Status status = report_current_exception();
        if (is_exhaustion(status)) {
            postpone();
            return false;
        }
        if (handshake.lane != nullptr) {
            handshake.lane->ending.note(status, last_error());
            interface_.alert() = true;
        } else {
            interface_.surroundings().log.write(LogLevel::info, "dropped a caller: %s", last_error());
        }
        return true;
    }
}

// The peer may have messages in its channel already, so giving up would lose them.
void Handshakes::postpone() {
    blocked_ = true;
    interface_.surroundings().log.warn_once(last_error());
}

}  // namespace weft::transport::shm
