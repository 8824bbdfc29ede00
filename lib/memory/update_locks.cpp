// Waiting for a lock, whose holder may have lost its CPU or its life.
#include "memory/update_locks.h"

#include <poll.h>
#include <sched.h>
#include <sys/syscall.h>

#include <cerrno>
#include <csignal>

#include "base/descriptor.h"

namespace weft::memory {
namespace {

// Only a pidfd tells of a process that its parent has yet to wait for.
bool has_ended(std::int32_t process) {
    const Descriptor handle(static_cast<int>(syscall(SYS_pidfd_open, process, 0)));
    if (!handle) return kill(process, 0) != 0 && errno == ESRCH;
    pollfd end{handle.get(), POLLIN, 0};
    return poll(&end, 1, 0) == 1;
}

}  // namespace

[[gnu::noinline]] void Guard::Turn::wait(std::int32_t process) {
    constexpr unsigned looks_per_yield = 4096;
    constexpr unsigned looks_per_check = 256 * looks_per_yield;
    for (unsigned looks = 1;; looks++) {
        std::int32_t found = holder_.load(std::memory_order_relaxed);
        const bool is_free = found == 0 || (looks % looks_per_check == 0 && has_ended(found));
        if (is_free && holder_.compare_exchange_strong(found, process)) return;
        if (looks % looks_per_yield == 0) sched_yield();
    }
}

}  // namespace weft::memory
