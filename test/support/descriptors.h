// The process's descriptors: counting them, and having none.
#pragma once

#include <sys/resource.h>

#include <filesystem>

#include "base/descriptor.h"

namespace weft::test {

inline std::ptrdiff_t open_descriptors() {
    return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
}

// Until its end, the process has no descriptor to spare.
class NoDescriptors {
public:
    NoDescriptors() {
        getrlimit(RLIMIT_NOFILE, &before_);
        const rlimit none{static_cast<rlim_t>(Descriptor(dup(0)).get()), before_.rlim_max};
        setrlimit(RLIMIT_NOFILE, &none);
    }
    ~NoDescriptors() { setrlimit(RLIMIT_NOFILE, &before_); }

private:
    rlimit before_{};
};

}  // namespace weft::test
