// A worker's descriptors for rare events.
#include "base/events.h"

#include <sys/epoll.h>

#include <array>

namespace weft {

Events::~Events() {
    if (epoll_) helper_.forget(epoll_.get());
}

void Events::dispatch() {
    pending_.store(false, std::memory_order_relaxed);
    std::array<epoll_event, 64> events{};
    const int count = epoll_wait(epoll_.get(), events.data(), events.size(), 0);
    for (int i = 0; i < count; i++) {
        auto& watch = *static_cast<Watch*>(events[i].data.ptr);
        watch.fired_ = true;
        watch.alert_ = true;
    }
    helper_.rearm(epoll_.get());
}

Watch::Watch(Events& events, Descriptor descriptor, bool& alert)
    : events_(events), descriptor_(std::move(descriptor)), alert_(alert) {
    if (!events.epoll_) {
        Descriptor epoll(epoll_create1(EPOLL_CLOEXEC), "create an epoll descriptor");
        events.helper_.watch(epoll.get(), events.pending_);
        events.epoll_ = std::move(epoll);
    }
    epoll_event event{.events = EPOLLIN | EPOLLET, .data = {.ptr = this}};
    if (epoll_ctl(events.epoll_.get(), EPOLL_CTL_ADD, descriptor_.get(), &event) != 0) {
        throw system_error("watch a descriptor");
    }
}

// Closing alone would leave the entry behind while a forked child holds the descriptor too.
Descriptor Watch::release() {
    if (descriptor_) epoll_ctl(events_.epoll_.get(), EPOLL_CTL_DEL, descriptor_.get(), nullptr);
    return std::move(descriptor_);
}

}  // namespace weft
