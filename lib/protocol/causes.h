// The sentences behind a worker's latest failures. A failed request may be looked at long after its peer has
// been forgotten, and from any thread, so it holds just a number.
#pragma once

#include <deque>
#include <mutex>

#include "base/status.h"

namespace weft::protocol {

using Cause = std::uint64_t;
constexpr Cause unknown_cause = 0;

class Causes {
public:
    Cause add(const std::string& sentence) {
        const std::lock_guard lock(mutex_);
        sentences_.push_back(sentence);
        if (sentences_.size() > most_kept) sentences_.pop_front();
        return ++latest_;
    }

    // An old cause gives way to the status's general sentence.
    Status report(Status status, Cause cause) noexcept {
        const std::lock_guard lock(mutex_);
        const Cause age = latest_ - cause;
        return age < sentences_.size() ? weft::report(status, sentences_[sentences_.size() - 1 - age])
                                       : weft::report(status);
    }

private:
    static constexpr std::size_t most_kept = 1024;

    std::mutex mutex_;
    std::deque<std::string> sentences_;
    Cause latest_ = unknown_cause;
};

}  // namespace weft::protocol
