// A context's one helper thread. It sleeps on the workers' descriptors and raises a flag when one is
// readable, so that polling for rare events takes no system call.
#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <thread>

#include "base/descriptor.h"

namespace weft {

class Helper {
public:
    Helper() = default;
    ~Helper();

    // Sets `flag` once when `descriptor` is readable, and once more after each rearm. The first call
    // starts the thread.
    void watch(int descriptor, std::atomic<bool>& flag);
    void rearm(int descriptor);
    void forget(int descriptor);

private:
    void start();
    void run();
    bool arm(int operation, int descriptor);

    std::mutex mutex_;
    std::map<int, std::atomic<bool>*> flags_;
    Descriptor epoll_;
    Descriptor stop_;
    std::thread thread_;
};

}  // namespace weft
