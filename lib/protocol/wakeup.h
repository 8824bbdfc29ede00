// Sleeping until a worker or an interface has something to do. Its descriptor is readable while their events
// are, and after a signal.
#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>

#include "base/events.h"
#include "base/gate.h"

namespace weft::protocol {

class Wakeup {
public:
    // `prepare` runs inside the gate. It returns false if there was something to do, or still is; otherwise
    // an event will tell of the next work.
    Wakeup(Gate& gate, std::function<bool()> prepare, const Events& events, bool enabled, bool shared);

    bool is_enabled() const { return static_cast<bool>(epoll_); }
    int descriptor() const { return epoll_.get(); }

    // Safe in any thread, and in a signal handler.
    void signal();

    // Inside the gate. Progress has done something that another thread may be sleeping for.
    void note_progress() {
        if (armed_) [[unlikely]]
            disarm(shared_);
    }

    // Inside the gate. There is new work, of which no event will tell.
    void note_work() {
        if (armed_) [[unlikely]]
            disarm(true);
    }

    // The rest is called outside the gate. These two take a signal that has come.
    bool arm();
    Status wait(std::optional<Seconds> timeout);

    // These two sleep once at most, and leave a signal for others.
    void wait_for(const std::atomic<Status>& outcome);
    void nap(Clock::time_point end, const std::function<bool()>& is_needless) { sleep(end, is_needless); }

private:
    void disarm(bool wake);
    bool try_arm();  // with the mutex
    bool sleep(Clock::time_point deadline, const std::function<bool()>& is_needless);

    bool armed_ = false;
    const bool shared_;
    std::atomic<bool> signalled_ = false;
    Gate& gate_;
    std::function<bool()> prepare_;
    const Events& events_;
    Descriptor bell_;
    Descriptor signal_bell_;  // only if shared: a thread that waits for a request must not silence a signal
    Descriptor epoll_;

    // Of several threads, one sleeps on the descriptor, and the others until it wakes.
    std::mutex mutex_;
    std::condition_variable woken_;
    bool has_sleeper_ = false;
    std::uint64_t wakings_ = 0;
};

}  // namespace weft::protocol
