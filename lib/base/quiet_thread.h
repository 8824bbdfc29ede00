// Threads of weft's own, which never take a signal that is meant for the program.
#pragma once

#include <pthread.h>

#include <cerrno>
#include <cfenv>
#include <csignal>
#include <system_error>
#include <thread>

#include "base/status.h"

namespace weft {

// A new thread inherits its creator's mask, and also its floating-point traps, which would be fatal here.
template <class Body>
std::thread start_quiet_thread(const char* action, Body body) {
    struct Blocked {
        Blocked() {
            sigset_t all;
            sigfillset(&all);
            pthread_sigmask(SIG_SETMASK, &all, &before);
        }
        ~Blocked() { pthread_sigmask(SIG_SETMASK, &before, nullptr); }

        sigset_t before{};
    } const blocked;
    try {
        return std::thread([body] {
            fedisableexcept(FE_ALL_EXCEPT);
            body();
        });
    } catch (const std::system_error& error) {
        errno = error.code().value();
        throw system_error(action);
    }
}

}  // namespace weft
