// Dialling a peer's addresses until one of them leads to it.
#include "transport/tcp/call.h"

#include "base/text.h"

namespace weft::transport::tcp {
namespace {

// Before the next address is tried as well.
constexpr Clock::duration head_start = std::chrono::seconds(1);

// A callee hangs up on callers that are slow to introduce themselves, as a stopped process is.
constexpr unsigned most_redials = 8;

}  // namespace

Call::Call(const Surroundings& surroundings, bool& alert, std::uint64_t callee,
           const Introduction& introduction, std::vector<Target> targets)
    : surroundings_(surroundings),
      alert_(alert),
      alarm_(surroundings.events, alert),
      callee_(callee),
      introduction_(Note::of(Note::introduction, introduction)),
      targets_(std::move(targets)) {}

bool Call::advance() {
    while (!admission_) {
        for (auto next = attempts_.begin(); next != attempts_.end();) {
            const auto attempt = next++;
            if (has_failed(*attempt)) {
                attempts_.erase(attempt);
            } else if (introduced_) {
                attempts_.remove_if([&](const Attempt& other) { return &other != &*attempt; });
                return admission_.has_value();
            }
        }
        if (dialled_ == targets_.size() && attempts_.empty()) throw Error(WEFT_ERR_UNREACHABLE, failures_);
        if (dialled_ == targets_.size()) return false;
        if (!attempts_.empty() && Clock::now() < attempts_.back().since + head_start) {
            alarm_.set(attempts_.back().since + head_start);
            return false;
        }
        dial_next();
    }
    return true;
}

void Call::dial_next() {
    try {
        attempts_.emplace_back(surroundings_.events, targets_[dialled_], alert_);
    } catch (const Error& error) {
        note_failure(targets_[dialled_], error);
    }
    dialled_++;
}

bool Call::has_failed(Attempt& attempt) {
    try {
        listen_to(attempt);
        return false;
    } catch (const HungUp& error) {
        if (std::exchange(introduced_, false) && ++redials_ <= most_redials) {
            dialled_ = 0;
            failures_.clear();
        } else {
            note_failure(attempt.target, error);
        }
    } catch (const Error& error) {
        introduced_ = false;
        note_failure(attempt.target, error);
    }
    return true;
}

void Call::listen_to(Attempt& attempt) {
    const Clock::time_point deadline = attempt.since + surroundings_.settings.keepalive_time;
    const bool overdue = Clock::now() >= deadline;
    if (!overdue) alarm_.set(deadline);
    if (!attempt.talk.is_connected()) {
        if (!overdue) return;
        throw Error(WEFT_ERR_UNREACHABLE,
                    "no answer: the host is down, or a firewall drops it (see WEFT_TCP_PORT_RANGE)");
    }
    if (!std::exchange(attempt.is_watched, true))
        attempt.talk.watch_host(surroundings_.settings.keepalive_time);
    const std::optional<Note> note = attempt.talk.hear();
    if (!note) {
        if (overdue) {
            surroundings_.log.warn_once(
                "a peer's address has taken a connection, but has not answered for WEFT_KEEPALIVE_TIME; weft "
                "goes on waiting: the peer may be busy, or another program holds its port");
        }
    } else if (!introduced_) {
        if (note->read<Greeting>(Note::greeting).worker != callee_) {
            throw Error(WEFT_ERR_UNREACHABLE,
                        "another worker answers there: it has ended, or the address is not unique");
        }
        introduced_ = true;
        attempt.talk.say(introduction_);
    } else if (note->kind == Note::refusal) {
        throw Error(WEFT_ERR_UNREACHABLE, "it refused the token in its address, which must be damaged");
    } else {
        admission_ = note->read<Admission>(Note::admission);
    }
}

// Another address would not help against a limit of this process.
void Call::note_failure(const Target& target, const Error& error) {
    if (is_exhaustion(error.status())) throw error;
    failures_ += format("%s%s: %s", failures_.empty() ? "" : "; ", target.to.text().c_str(), error.what());
}

}  // namespace weft::transport::tcp
