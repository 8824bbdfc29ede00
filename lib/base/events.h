// A worker's descriptors and timers for rare events, such as a new peer or a dead one. Until something
// happens, checking them costs one load.
#pragma once

#include <atomic>

#include "base/helper.h"
#include "base/list.h"
#include "base/timer.h"

namespace weft {

class Alarm;

class Events {
public:
    explicit Events(Helper& helper);
    ~Events() { helper_.forget(epoll_.get()); }

    // Readable while dispatch has something to do.
    int descriptor() const { return epoll_.get(); }

    bool pending() const { return pending_.load(std::memory_order_relaxed); }

    // For an owner that cannot wait for the helper to notice.
    void set_pending() { pending_.store(true, std::memory_order_relaxed); }

    // Has the helper call `react` too, if any, when there is something to dispatch.
    void relay(std::function<void()> react);

    // Fires the watches whose descriptors have news, and the alarms that are due. Returns whether any did.
    [[gnu::cold]] bool dispatch();

private:
    friend class Watch;
    friend class Alarm;

    void wake_at(Clock::time_point time);
    void fire_alarms();

    std::atomic<bool> pending_ = false;
    Helper& helper_;
    std::function<void()> relay_;
    Descriptor epoll_;
    Timer timer_;
    Clock::time_point due_ = never;
    List<Alarm> alarms_;
};

// Owns a descriptor, and sets `alert` each time it gets more to read or is hung up.
class Watch {
public:
    enum class For { nothing, reading, reading_and_writing };

    Watch(Events& events, Descriptor descriptor, bool& alert, For interest = For::reading);
    Watch(const Watch&) = delete;
    Watch& operator=(const Watch&) = delete;
    ~Watch() { release(); }

    int descriptor() const { return descriptor_.get(); }
    bool fired() const { return fired_; }
    bool take_fired() { return std::exchange(fired_, false); }

    // It fires if the descriptor is ready already.
    void change(For interest);

    // Stops watching, and gives the descriptor back.
    Descriptor release();

private:
    friend class Events;

    bool control(int operation, For interest);

    Events& events_;
    Descriptor descriptor_;
    bool& alert_;
    bool fired_ = false;
};

// Sets `alert` at the earliest of the times that it was given, and then forgets them all.
class Alarm : public ListNode {
public:
    Alarm(Events& events, bool& alert) : ListNode(), events_(events), alert_(alert) {}
    Alarm(const Alarm&) = delete;
    Alarm& operator=(const Alarm&) = delete;
    ~Alarm() {
        if (due_ != never) unlink();
    }

    void set(Clock::time_point time);

private:
    friend class Events;

    Events& events_;
    bool& alert_;
    Clock::time_point due_ = never;
};

}  // namespace weft
