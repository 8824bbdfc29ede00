// The caller's side of a handshake. It tries the peer's addresses in turn, and gives none up merely for being
// slow: a stranger may never answer, but neither does a peer while it computes.
#pragma once

#include <list>

#include "base/conversation.h"
#include "transport/interface.h"
#include "transport/tcp/handshake.h"
#include "transport/tcp/location.h"

namespace weft::transport::tcp {

class Call {
public:
    Call(const Surroundings& surroundings, bool& alert, std::uint64_t callee,
         const Introduction& introduction, std::vector<Target> targets);

    // Never waits. Returns whether the callee has admitted this side, and throws once it never will.
    bool advance();

    bool has_introduced_itself() const { return introduced_; }

    // After the admission.
    Descriptor take_socket() { return attempts_.front().talk.take_socket(); }
    std::uint64_t keepalive_milliseconds() const { return admission_->keepalive_milliseconds; }

private:
    struct Attempt {
        Attempt(Events& events, const Target& where, bool& alert)
            : target(where), talk(events, where.to, where.from, alert) {}

        const Target& target;
        Conversation talk;
        Clock::time_point since = Clock::now();
        bool is_watched = false;
    };

    void dial_next();
    bool has_failed(Attempt& attempt);
    void listen_to(Attempt& attempt);
    void note_failure(const Target& target, const Error& error);

    const Surroundings& surroundings_;
    bool& alert_;
    Alarm alarm_;
    std::uint64_t callee_;
    Note introduction_;  // made in advance: a greeting cannot be heard a second time
    std::vector<Target> targets_;
    std::size_t dialled_ = 0;
    unsigned redials_ = 0;
    std::list<Attempt> attempts_;
    bool introduced_ = false;  // in the one attempt that is left
    std::optional<Admission> admission_;
    std::string failures_;
};

}  // namespace weft::transport::tcp
