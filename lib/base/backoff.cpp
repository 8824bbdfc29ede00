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
    patience_.store(std::clamp(contended ? patience / 4 : patience * 2, 1U, most_patience),
                    std::memory_order_relaxed);
    note_work();
}

}  // namespace weft
