// The pending queues of an interface's lanes. The lanes take turns, one entry at a time, and a lane that was
// refused keeps its place at the front.
#pragma once

#include "protocol/raw/link.h"

namespace weft::protocol::raw {

class Turns {
public:
    explicit Turns(Interface& interface) : interface_(interface) {}

    Status enqueue(Lane& lane, PendingEntry entry);

    bool are_wanted() const { return !waiting_.empty(); }

    // Returns how many turns were used.
    unsigned run(Runner runner);

    // Of a lane that is closed or has failed. The helper stops at the first entry that is not its own.
    unsigned end_entries(Lane& lane, Runner runner);

private:
    bool may_run(Lane& lane, Runner runner) const;
    bool give_turn(Lane& lane);
    PendingEntry pop(Lane& lane);

    List<Lane> waiting_;
    std::uint64_t runs_ = 0;
    Interface& interface_;
};

}  // namespace weft::protocol::raw
