// Listens on TCP sockets, and holds each caller until its first note is whole. Anyone can call, so noise and
// silence cost a caller its connection and the others nothing.
#pragma once

#include <functional>
#include <list>

#include "base/conversation.h"
#include "base/log.h"

namespace weft {

class Reception {
public:
    // Returns false to be asked again at the next advance. Throws Error to have the caller dropped.
    using Take = std::function<bool(Conversation& caller, const Note& note)>;

    // `greeting` goes to each caller at once. One that stays silent for `patience` is dropped.
    Reception(Events& events, Log& log, bool& alert, std::optional<Note> greeting, Clock::duration patience);

    void add(Descriptor listener) { listeners_.emplace_back(events_, std::move(listener), alert_); }

    // Call it after each alert. Returns how many callers have left.
    unsigned advance(const Take& take);

private:
    struct Caller {
        Caller(Events& events, Descriptor socket, bool& alert) : talk(events, std::move(socket), alert) {}

        Conversation talk;
        Clock::time_point since = Clock::now();
        std::optional<Note> note;
    };

    void accept_from(const Watch& listener, const Take& take);
    bool serve(Caller& caller, const Take& take);
    bool make_room();
    void postpone();

    Events& events_;
    Log& log_;
    bool& alert_;
    Alarm alarm_;
    std::optional<Note> greeting_;
    Clock::duration patience_;
    std::list<Watch> listeners_;
    Descriptor accepted_;        // greeted, and waiting for memory
    std::list<Caller> callers_;  // the oldest first
    bool postponed_ = false;
    unsigned left_ = 0;
};

}  // namespace weft
