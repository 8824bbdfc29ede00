// A context's helper thread.
#include "base/helper.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>

#include "base/quiet_thread.h"

namespace weft {

Helper::~Helper() {
    if (!thread_.joinable()) return;
    eventfd_write(stop_.get(), 1);
    thread_.join();
}

void Helper::watch(int descriptor, std::function<void()> react) {
    const std::lock_guard lock(mutex_);
    if (!thread_.joinable()) start();
    if (!arm(EPOLL_CTL_ADD, descriptor)) throw system_error("watch a descriptor");
    reactions_[descriptor] = std::move(react);
}

void Helper::rearm(int descriptor) { arm(EPOLL_CTL_MOD, descriptor); }

void Helper::replace(int descriptor, std::function<void()> react) {
    const std::lock_guard lock(mutex_);
    reactions_.at(descriptor) = std::move(react);
}

void Helper::forget(int descriptor) {
    const std::lock_guard lock(mutex_);
    epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, descriptor, nullptr);
    reactions_.erase(descriptor);
}

bool Helper::arm(int operation, int descriptor) {
    epoll_event event{.events = EPOLLIN | EPOLLONESHOT, .data = {.fd = descriptor}};
    return epoll_ctl(epoll_.get(), operation, descriptor, &event) == 0;
}

void Helper::start() {
    constexpr const char* action = "start weft's helper thread";
    epoll_ = Descriptor(epoll_create1(EPOLL_CLOEXEC), action);
    stop_ = Descriptor(eventfd(0, EFD_CLOEXEC), action);
    if (!arm(EPOLL_CTL_ADD, stop_.get())) throw system_error(action);
    thread_ = start_quiet_thread(action, [this] { run(); });
}

void Helper::run() {
    pthread_setname_np(pthread_self(), "weft");
    for (;;) {
        epoll_event event{};
        if (epoll_wait(epoll_.get(), &event, 1, -1) != 1) {
            if (errno == EINTR) continue;
            return;
        }
        const std::lock_guard lock(mutex_);
        const int descriptor = event.data.fd;
        if (descriptor == stop_.get()) return;
        if (const auto found = reactions_.find(descriptor); found != reactions_.end()) found->second();
    }
}

}  // namespace weft
