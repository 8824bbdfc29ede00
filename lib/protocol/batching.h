// Sending many messages with one system call, on a lane that can hold them back.
#pragma once

#include "transport/interface.h"

namespace weft::protocol {

// While it lasts, the lane may keep what it takes.
class Hold {
public:
    // nullptr for a lane that holds nothing.
    explicit Hold(transport::Lane* lane) : lane_(lane) {
        if (lane_ != nullptr) lane_->hold(true);
    }
    Hold(const Hold&) = delete;
    Hold& operator=(const Hold&) = delete;
    ~Hold() {
        if (lane_ != nullptr) lane_->hold(false);
    }

private:
    transport::Lane* lane_;
};

// What the lane takes meanwhile leaves together, at its end.
class Gathering {
public:
    explicit Gathering(transport::Lane* lane) : lane_(lane) {
        if (lane_ != nullptr) lane_->gather(true);
    }
    Gathering(const Gathering&) = delete;
    Gathering& operator=(const Gathering&) = delete;
    ~Gathering() {
        if (lane_ != nullptr) lane_->gather(false);
    }

private:
    transport::Lane* lane_;
};

// Deferrable sends to one peer that follow each other closely, with no progress in between. The first few
// leave at once: most bursts end there, and their program may compute before it waits.
class Burst {
public:
    bool has_begun() const { return sends_ >= sent_at_once && Clock::now() - latest_ < longest_gap; }

    void note_sent() {
        sends_++;
        latest_ = Clock::now();
    }
    void end() { sends_ = 0; }

private:
    static constexpr unsigned sent_at_once = 2;
    static constexpr Clock::duration longest_gap = std::chrono::microseconds(10);

    unsigned sends_ = 0;
    Clock::time_point latest_;
};

}  // namespace weft::protocol
