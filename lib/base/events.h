// A worker's descriptors for rare events, such as a new peer or a dead one. Until something happens,
// checking them costs one load.
#pragma once

#include <atomic>

#include "base/descriptor.h"
#include "base/helper.h"

namespace weft {

class Events {
public:
    explicit Events(Helper& helper) : helper_(helper) {}
    ~Events();

    bool pending() const { return pending_.load(std::memory_order_relaxed); }

    // Fires the watches whose descriptors have news.
    [[gnu::cold]] void dispatch();

private:
    friend class Watch;

    Helper& helper_;
    Descriptor epoll_;
    std::atomic<bool> pending_ = false;
};

// Owns a descriptor, and sets `alert` each time it gets more to read or is hung up.
class Watch {
public:
    Watch(Events& events, Descriptor descriptor, bool& alert);
    Watch(const Watch&) = delete;
    Watch& operator=(const Watch&) = delete;
    ~Watch() { release(); }

    int descriptor() const { return descriptor_.get(); }
    bool fired() const { return fired_; }

    // Stops watching, and gives the descriptor back.
    Descriptor release();

private:
    friend class Events;

    Events& events_;
    Descriptor descriptor_;
    bool& alert_;
    bool fired_ = false;
};

}  // namespace weft
