// Decides when a waiting thread gives its CPU away. It learns from its own yields whether another thread
// wants that CPU, so a job with more ranks than cores needs no setting.
#pragma once

#include <atomic>

namespace weft {

class Backoff {
public:
    void note_work() { idle_polls_.store(0, std::memory_order_relaxed); }

    // `weight` is the poll's time, in polls that only read memory.
    void note_idle(unsigned weight = 1) {
        const unsigned polls = idle_polls_.load(std::memory_order_relaxed) + weight;
        idle_polls_.store(polls, std::memory_order_relaxed);
        if (polls >= patience_.load(std::memory_order_relaxed)) yield();
    }

private:
    // Some tens of microseconds: long enough that a peer on another core answers first.
    static constexpr unsigned most_patience = 8192;

    void yield();

    // Threads that share a worker update these outside its gate. A lost update only moves a yield.
    std::atomic<unsigned> idle_polls_ = 0;
    std::atomic<unsigned> patience_ = most_patience;
    std::atomic<long> switches_seen_ = 0;
};

}  // namespace weft
