// How two workers get each other's segments. They pass them over an abstract socket, which stops at a
// network namespace, or else open them through /proc, which stops at a PID or user namespace.
#pragma once

#include <list>

#include "transport/shm/lane.h"

namespace weft::transport::shm {

class Interface;

class Handshake {
public:
    enum class State {
        done,
        waiting,  // an event will follow
        blocked,  // nothing will tell when it can go on
    };

    explicit Handshake(Lane* to) : lane(to) {}
    Handshake(const Handshake&) = delete;
    Handshake& operator=(const Handshake&) = delete;
    virtual ~Handshake() = default;

    // Never waits. After throwing for lack of a resource it can be called again.
    virtual State advance() = 0;

    // Its lane is ending, and may still have to learn of the peer's death.
    virtual void abandon() noexcept {}

    Lane* lane;  // nullptr while the caller is unknown
    Clock::time_point since = Clock::now();
    bool is_silent = false;  // a caller that has said nothing yet
};

class Handshakes {
public:
    explicit Handshakes(Interface& interface);

    // A failure ends the lane.
    void start(Lane& lane, const Address& address);

    // Takes new callers, and moves all handshakes on. Returns how many ended.
    unsigned advance();

    // Moves one lane's handshake on, from inside a send.
    void hurry(const Lane& lane) noexcept;

    bool is_blocked() const { return blocked_; }
    bool retry_is_due() { return blocked_ && tick_.passed(); }
    void forget(const Lane& lane);

private:
    void take_callers();
    bool advance(Handshake& handshake);
    void drop_silent_callers();
    void postpone();

    Interface& interface_;
    Watch listener_;
    Alarm alarm_;
    Descriptor caller_;  // accepted, and waiting for memory
    std::list<std::unique_ptr<Handshake>> open_;
    bool blocked_ = false;
    Tick tick_;
};

}  // namespace weft::transport::shm
