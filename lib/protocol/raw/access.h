// An interface's gate, made re-entrant. Callbacks run inside it, so that a handler gets its payload where it
// lies; their own calls then find that their thread holds the gate already.
#pragma once

#include <cstdint>

#include "base/gate.h"
#include "base/status.h"

namespace weft::protocol::raw {

// Who is moving an interface on, which decides the callbacks that may run: all, the asynchronous ones, none.
enum class Runner : std::uint8_t { progress, helper, arming };

class Access {
public:
    explicit Access(bool shared) : gate(shared) {}

    // Inside the gate, around callbacks. Sealed ones interrupt a send, and so may call nothing.
    class Calling {
    public:
        enum Kind : std::uintptr_t { open, sealed };

        explicit Calling(Access& access, Kind kind = open)
            : caller_(access.caller_), before_(caller_.load(std::memory_order_relaxed)) {
            caller_.store(this_thread() | kind, std::memory_order_relaxed);
        }
        Calling(const Calling&) = delete;
        Calling& operator=(const Calling&) = delete;
        ~Calling() { caller_.store(before_, std::memory_order_relaxed); }

    private:
        std::atomic<std::uintptr_t>& caller_;
        std::uintptr_t before_;
    };

    // Relaxed will do, since a thread only looks for what it has stored itself.
    bool is_in_callback() const {
        return (caller_.load(std::memory_order_relaxed) & ~Calling::sealed) == this_thread();
    }

    // As Gate::try_enter, and false in a callback.
    bool try_enter() { return caller_.load(std::memory_order_relaxed) == 0 && gate.try_enter(); }

    // Runs `call` inside the gate.
    template <class Call>
    [[gnu::always_inline]] Status enter(Call call) {
        if (!try_enter()) [[unlikely]]
            return enter_slowly(call);
        const Leaving leaving{gate};
        return call();
    }

    Gate gate;

private:
    struct Leaving {
        Gate& gate;
        ~Leaving() { gate.leave(); }
    };

    // One instruction. It is aligned, which leaves a bit for the seal.
    static std::uintptr_t this_thread() {
        return reinterpret_cast<std::uintptr_t>(__builtin_thread_pointer());
    }

    template <class Call>
    [[gnu::noinline]] Status enter_slowly(Call call) {
        if (caller_.load(std::memory_order_relaxed) == this_thread()) return call();
        if (is_in_callback()) {
            return report(WEFT_ERR_INVALID_ARGUMENT,
                          "a pack or unpack callback or a tracer has called its own interface; make the call "
                          "outside it");
        }
        const Gate::Pass pass(gate);
        return call();
    }

    std::atomic<std::uintptr_t> caller_ = 0;
};

}  // namespace weft::protocol::raw
