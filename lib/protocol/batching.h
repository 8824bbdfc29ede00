// Sending many messages with one system call, on a lane that can hold them back.
#pragma once

#include "transport/interface.h"

namespace weft::protocol {

// Keeps one of a lane's switches on while it lasts.
template <void (transport::Lane::*set)(bool)>
class LaneSwitch {
public:
    // nullptr for a lane that holds nothing back.
    explicit LaneSwitch(transport::Lane* lane) : lane_(lane) {
        if (lane_ != nullptr) (lane_->*set)(true);
    }
    LaneSwitch(const LaneSwitch&) = delete;
    LaneSwitch& operator=(const LaneSwitch&) = delete;
    ~LaneSwitch() {
        if (lane_ != nullptr) (lane_->*set)(false);
    }

private:
    transport::Lane* lane_;
};

// What the lane takes meanwhile may stay there, until a flush, a progress or the backstop.
using Hold = LaneSwitch<&transport::Lane::hold>;

// What the lane takes meanwhile leaves together, at its end.
using Gathering = LaneSwitch<&transport::Lane::gather>;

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
