// Yielding, and what it teaches.
#include "base/backoff.h"

#include <sched.h>
#include <sys/resource.h>

#include <algorithm>

namespace weft {

void Backoff::yield() {
    sched_yield();
    // The kernel counts a yield that ran another thread as an involuntary switch, like a preemption.
    rusage usage{};
    getrusage(RUSAGE_THREAD, &usage);
    const bool contended =
        switches_seen_.exchange(usage.ru_nivcsw, std::memory_order_relaxed) != usage.ru_nivcsw;
    const unsigned patience = patience_.load(std::memory_order_relaxed);
    // The scheduler often declines a yield although others wait, so patience comes back slowly.
    patience_.store(std::clamp(contended ? patience / 4 : patience + patience / 8 + 1, 1U, most_patience),
                    std::memory_order_relaxed);
    note_work();
}

}  // namespace weft
