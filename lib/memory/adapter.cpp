// Naming adapters, and the limit on what they may register.
#include "memory/adapter.h"

#include <sys/resource.h>

#include <cerrno>

#include "base/random.h"
#include "base/text.h"
#include "base/units.h"

namespace weft::memory {

Adapter::Adapter(std::string device_name) : id(random_value<AdapterId>() | 1), name(std::move(device_name)) {}

std::size_t lockable_memory() {
    rlimit limit{};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    return limit.rlim_cur == RLIM_INFINITY ? SIZE_MAX : limit.rlim_cur;
}

// With a limit of 0 the kernel says EPERM.
Error locking_error(const char* action) {
    const bool is_limited = (errno == ENOMEM || errno == EPERM) && lockable_memory() != SIZE_MAX;
    if (!is_limited) return system_error(action);
    return {WEFT_ERR_LIMIT, format("cannot %s: the process may lock only %zu KiB; set ulimit -l unlimited",
                                   action, lockable_memory() / KiB)};
}

}  // namespace weft::memory
