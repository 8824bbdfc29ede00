// A mapping keeps a destroyed region's pages, and its owner tells nobody; the same goes for GPU memory that
// is shared or registered. So a worker looks once a second, for as long as it has any.
#pragma once

#include <utility>

#include "base/events.h"

namespace weft::protocol {

class Sweeper {
public:
    explicit Sweeper(Events& events) : alarm_(events, is_due_) {}

    void note_mapping() { alarm_.set(Clock::now() + std::chrono::seconds(1)); }
    bool take_turn() { return std::exchange(is_due_, false); }

private:
    bool is_due_ = false;
    Alarm alarm_;
};

}  // namespace weft::protocol
