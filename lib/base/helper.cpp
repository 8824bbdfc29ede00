// A context's helper thread.
#include "base/helper.h"

#include <pthread.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <cerrno>
#include <csignal>
#include <system_error>

namespace weft {
namespace {

// A new thread inherits its creator's mask, so it never takes a signal that is meant for the program.
class SignalsBlocked {
public:
    SignalsBlocked() {
        sigset_t all;
        sigfillset(&all);
        pthread_sigmask(SIG_SETMASK, &all, &before_);
    }
    ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

private:
    sigset_t before_{};
};

}  // namespace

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
    const SignalsBlocked blocked;
    try {
        thread_ = std::thread(&Helper::run, this);
    } catch (const std::system_error& error) {
        errno = error.code().value();
        throw system_error(action);
    }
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
