// Waiting for a word to change, at both levels. A mapped store wakes nobody, so a long wait takes naps.
#pragma once

#include "memory/atomics.h"
#include "protocol/wakeup.h"

namespace weft::protocol::rma {

struct Word {
    const void* address;
    std::size_t width;
    std::uint64_t value;
};

// `progress` gives the CPU away when it stays idle.
template <class Progress>
Status wait_for_change(Word word, std::optional<Seconds> timeout, Wakeup& wakeup, Progress progress) {
    constexpr unsigned polls_per_look = 64;
    constexpr Clock::duration patience = std::chrono::milliseconds(1);
    constexpr Clock::duration longest_nap = std::chrono::milliseconds(8);
    const auto has_changed = [&] { return memory::differs(word.address, word.width, word.value); };
    const Clock::time_point deadline =
        timeout ? Clock::now() + std::chrono::ceil<Clock::duration>(*timeout) : never;
    Clock::time_point idle_since = never;
    for (unsigned polls = timeout ? polls_per_look - 1 : 0; !has_changed();) {
        if (progress() != 0) idle_since = never;
        if (++polls < polls_per_look) continue;
        const Clock::time_point now = Clock::now();
        if (now >= deadline) return has_changed() ? WEFT_OK : WEFT_NONE;
        idle_since = std::min(idle_since, now);
        // The change is then seen late by a small part of the wait.
        if (now - idle_since >= patience && wakeup.is_enabled())
            wakeup.nap(std::min(deadline, now + std::min((now - idle_since) / 8, longest_nap)), has_changed);
        else
            polls = 0;
    }
    return WEFT_OK;
}

}  // namespace weft::protocol::rma
