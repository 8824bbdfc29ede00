// A context's one helper thread. It sleeps on the workers' descriptors and reacts when one is
// readable, so that polling for rare events takes no system call.
#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <thread>

#include "base/descriptor.h"

namespace weft {

class Helper {
public:
    Helper() = default;
    ~Helper();

    // Calls `react` once when `descriptor` is readable, and once more after each rearm. It must not wait. The
    // first call starts the thread.
    void watch(int descriptor, std::function<void()> react);
    void rearm(int descriptor);

    // Both wait for a reaction that is under way.
    void replace(int descriptor, std::function<void()> react);
    void forget(int descriptor);

private:
    void start();
    void run();
    bool arm(int operation, int descriptor);

    std::mutex mutex_;
    std::map<int, std::function<void()>> reactions_;
    Descriptor epoll_;
    Descriptor stop_;
    std::thread thread_;
};

}  // namespace weft
