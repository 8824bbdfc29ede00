// What a worker is waiting for, in words, for whoever has to explain a hang.
#pragma once

#include <string>

#include "base/events.h"

namespace weft::protocol {

class Worker;

// Empty if it waits for nothing, and holds no message.
std::string describe_pending(Worker& worker);

// Logs that once no byte has moved for WEFT_STALL_REPORT, and again only after some have.
class StallWatch {
public:
    explicit StallWatch(Worker& worker);

    void attend() {
        if (is_due_) look();
    }

private:
    void look();

    Worker& worker_;
    bool is_due_ = false;
    Alarm alarm_;
    std::uint64_t bytes_moved_ = 0;
    Clock::time_point quiet_since_ = never;  // with something pending
    bool has_reported_ = false;
};

}  // namespace weft::protocol
