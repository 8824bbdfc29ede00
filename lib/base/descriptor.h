// An owned file descriptor, and a look at whether one is ready.
#pragma once

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <chrono>
#include <utility>

#include "base/status.h"

namespace weft {

class Descriptor {
public:
    Descriptor() = default;

    // In a program that has closed its standard streams, weft keeps off their numbers: whatever is printed
    // would land in a socket or in shared memory.
    explicit Descriptor(int number) : number_(number) {
        if (number < 0 || number > STDERR_FILENO) return;
        number_ = fcntl(number, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        close(number);
    }

    // Takes the result of a system call, and throws if that failed.
    Descriptor(int number, const char* action) : Descriptor(number) {
        if (number_ < 0) throw system_error(action);
    }

    Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
    Descriptor& operator=(Descriptor other) noexcept {
        std::swap(number_, other.number_);
        return *this;
    }
    ~Descriptor() {
        if (number_ >= 0) close(number_);
    }

    int get() const { return number_; }
    explicit operator bool() const { return number_ >= 0; }

private:
    int number_ = -1;
};

// `events` are those of poll. An error or a hang-up counts too.
inline bool becomes_ready(int descriptor, short events, std::chrono::milliseconds within = {}) {
    pollfd state{.fd = descriptor, .events = events, .revents = 0};
    return poll(&state, 1, static_cast<int>(within.count())) > 0;
}

}  // namespace weft
