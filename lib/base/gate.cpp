// The helper's side of the gate, and the owner's rare cases.
#include "base/gate.h"

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

// GCC says so by a macro, Clang by a feature.
#ifdef __has_feature
#if __has_feature(thread_sanitizer)
#define WEFT_UNDER_TSAN
#endif
#elif defined(__SANITIZE_THREAD__)
#define WEFT_UNDER_TSAN
#endif

namespace weft {
namespace {

bool membarrier(int command) { return syscall(SYS_membarrier, command, 0, 0) == 0; }

bool can_bias() {
#ifdef WEFT_UNDER_TSAN
    return false;  // it does not know that membarrier orders anything
#else
    const long commands = syscall(SYS_membarrier, MEMBARRIER_CMD_QUERY, 0, 0);
    return commands > 0 && (commands & MEMBARRIER_CMD_PRIVATE_EXPEDITED) != 0;
#endif
}

}  // namespace

Gate::Gate(bool shared) : biased_(!shared && can_bias()), wanted_(!biased_) {}

// In the way that the Pass expects. The helper holds the mutex for as long as it wants the gate.
void Gate::come_back(bool locked) {
    mutex_.lock();
    if (locked) return;
    owner_inside_.store(true, std::memory_order_relaxed);
    mutex_.unlock();
}

bool Gate::try_enter_as_helper() {
    // The first time this waits for the kernel's next RCU grace period, some milliseconds. So the helper does
    // it, and before it holds anybody up.
    if (biased_) membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
    if (!mutex_.try_lock()) return false;
    if (!biased_) return true;
    wanted_.store(true, std::memory_order_seq_cst);
    // After the fence, either the owner sees `wanted_` or this sees the owner. Pairs with leave's store.
    if (membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED) && !owner_inside_.load(std::memory_order_acquire))
        return true;
    leave_as_helper();
    return false;
}

void Gate::leave_as_helper() {
    // Pairs with try_enter's load.
    if (biased_) wanted_.store(false, std::memory_order_release);
    mutex_.unlock();
}

}  // namespace weft
