// The entrance to a worker. It is biased: the owner passes with two plain stores and a load, and the rare
// helper pays for both with a membarrier. Where that cannot work, the gate is a lock.
#pragma once

#include <atomic>
#include <mutex>

namespace weft {

class Gate {
public:
    // `shared`: several owners may come at once.
    explicit Gate(bool shared);

    // An owner's stay.
    class Pass {
    public:
        explicit Pass(Gate& gate) : gate_(gate), locked_(!gate.try_enter()) {
            if (locked_) [[unlikely]]
                gate_.mutex_.lock();
        }
        Pass(const Pass&) = delete;
        Pass& operator=(const Pass&) = delete;
        ~Pass() { locked_ ? gate_.mutex_.unlock() : gate_.leave(); }

    private:
        Gate& gate_;
        bool locked_;
    };

    // An owner that has a Pass steps out, to run code that may come in by itself.
    class Absence {
    public:
        explicit Absence(Gate& gate)
            : gate_(gate), locked_(!gate.biased_ || !gate.owner_inside_.load(std::memory_order_relaxed)) {
            locked_ ? gate_.mutex_.unlock() : gate_.leave();
        }
        Absence(const Absence&) = delete;
        Absence& operator=(const Absence&) = delete;
        ~Absence() {
            if (locked_ || !gate_.try_enter()) [[unlikely]]
                gate_.come_back(locked_);
        }

    private:
        Gate& gate_;
        bool locked_;
    };

    // For a hot path that wants no call in it. After false, it takes a Pass instead.
    [[gnu::always_inline]] bool try_enter() {
        owner_inside_.store(true, std::memory_order_relaxed);
        // The helper's membarrier turns this into a full fence.
        std::atomic_signal_fence(std::memory_order_seq_cst);
        // Pairs with leave_as_helper's store.
        if (!wanted_.load(std::memory_order_acquire)) [[likely]]
            return true;
        leave();
        return false;
    }

    // Pairs with try_enter_as_helper's load.
    void leave() { owner_inside_.store(false, std::memory_order_release); }

    // The helper never waits: an owner that is inside does the work itself.
    bool try_enter_as_helper();
    void leave_as_helper();

private:
    void come_back(bool locked);

    std::atomic<bool> owner_inside_ = false;
    const bool biased_;
    std::atomic<bool> wanted_;  // always set in a gate that is a lock
    std::mutex mutex_;
};

}  // namespace weft
