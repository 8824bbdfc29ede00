// Arming, sleeping and waking.
#include "protocol/wakeup.h"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

namespace weft::protocol {
namespace {

void silence(const Descriptor& bell) {
    eventfd_t rings = 0;
    if (bell) eventfd_read(bell.get(), &rings);
}

}  // namespace

Wakeup::Wakeup(Gate& gate, std::function<bool()> prepare, const Events& events, bool enabled, bool shared)
    : shared_(shared), gate_(gate), prepare_(std::move(prepare)), events_(events) {
    if (!enabled) return;
    constexpr const char* action = "create a wake-up descriptor";
    bell_ = Descriptor(eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC), action);
    epoll_ = Descriptor(epoll_create1(EPOLL_CLOEXEC), action);
    if (shared) signal_bell_ = Descriptor(eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC), action);
    for (const int source : {bell_.get(), signal_bell_.get(), events.descriptor()}) {
        epoll_event event{.events = EPOLLIN, .data = {}};
        if (source >= 0 && epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, source, &event) != 0)
            throw system_error(action);
    }
}

// The flag comes first, and arm silences the bells before it looks at the flag.
void Wakeup::signal() {
    signalled_.store(true);
    if (shared_) eventfd_write(signal_bell_.get(), 1);
    eventfd_write(bell_.get(), 1);
}

[[gnu::noinline]] void Wakeup::disarm(bool wake) {
    armed_ = false;
    if (wake) eventfd_write(bell_.get(), 1);
}

bool Wakeup::try_arm() {
    const Gate::Pass pass(gate_);
    if (!prepare_()) {
        note_progress();
        return false;
    }
    // A sleeper that has yet to run would miss a ring that is taken back.
    if (!has_sleeper_) silence(bell_);
    armed_ = true;
    return true;
}

bool Wakeup::arm() {
    const std::lock_guard lock(mutex_);
    const bool armed = try_arm();
    silence(signal_bell_);
    return !signalled_.exchange(false) && armed;
}

// Returns false if the time ran out.
bool Wakeup::sleep(Clock::time_point deadline, const std::function<bool()>& is_needless) {
    std::unique_lock lock(mutex_);
    // Whatever happens after the look below then wakes the sleeper.
    if ((!has_sleeper_ && !try_arm()) || is_needless()) return true;
    if (has_sleeper_)
        return woken_.wait_until(lock, deadline, [this, before = wakings_] { return wakings_ != before; });
    has_sleeper_ = true;
    lock.unlock();
    std::array<pollfd, 2> sources{{{bell_.get(), POLLIN, 0}, {events_.descriptor(), POLLIN, 0}}};
    const timespec left = as_timespec(std::max(deadline - Clock::now(), {}));
    const bool woken =
        ppoll(sources.data(), sources.size(), deadline == never ? nullptr : &left, nullptr) != 0;
    lock.lock();
    has_sleeper_ = false;
    wakings_++;
    woken_.notify_all();
    return woken;
}

Status Wakeup::wait(std::optional<Seconds> timeout) {
    const Clock::time_point deadline =
        timeout ? Clock::now() + std::chrono::ceil<Clock::duration>(*timeout) : never;
    const bool woken = sleep(deadline, [this] { return signalled_.load(); });
    return signalled_.exchange(false) || woken ? WEFT_OK : WEFT_NONE;
}

// A signal is meant for another thread, and stays for it.
void Wakeup::wait_for(const std::atomic<Status>& outcome) {
    sleep(never, [&] { return outcome.load() != WEFT_IN_PROGRESS; });
}

}  // namespace weft::protocol
