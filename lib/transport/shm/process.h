// A peer's process: whether it lives, and copies to and from its private memory.
#pragma once

#include "base/process.h"
#include "transport/interface.h"
#include "transport/shm/layout.h"

namespace weft::transport::shm {

// Yama forbids copies between siblings. This allows them to the launcher's descendants.
void allow_siblings_to_copy();

class Process {
public:
    // `sign_of_life` becomes readable when the process ends: a pidfd, or a socket that it holds open.
    Process(pid_t id, Descriptor sign_of_life, Events& events, bool& alert)
        : id_(id), watch_(events, std::move(sign_of_life), alert) {}

    bool reported_dead() const { return watch_.fired(); }
    bool dies_within(std::chrono::milliseconds time) const {
        return becomes_ready(watch_.descriptor(), POLLIN, time);
    }

    // The first call proves that the id names the segment's owner, by reading its token.
    bool is_proven(const Owner& owner);

    // A filter may forbid one of the two system calls alone.
    bool may_read() const { return may_read_; }
    bool may_write() const { return may_write_; }

    bool read(Runs local, Runs remote, std::size_t size);
    bool write(Runs local, Runs remote, std::size_t size);

private:
    void check_life();

    pid_t id_;
    Watch watch_;
    std::optional<bool> is_proven_;
    bool may_read_ = true;
    bool may_write_ = true;
    Tick tick_;
};

}  // namespace weft::transport::shm
