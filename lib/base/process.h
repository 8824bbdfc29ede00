// Whether another process of this host lives.
#pragma once

#include <sys/syscall.h>

#include <cerrno>
#include <csignal>

#include "base/descriptor.h"

namespace weft {

// A pidfd, which becomes readable when the process ends. None if the process is gone, if `id` is 0, which the
// kernel gives for a process in another PID namespace, or if the kernel is older than 5.3.
inline Descriptor open_process(pid_t id) {
    return Descriptor(static_cast<int>(syscall(SYS_pidfd_open, id, 0)));
}

// Only a pidfd tells of a process that its parent has yet to wait for.
inline bool process_has_ended(pid_t id) {
    const Descriptor process = open_process(id);
    return process ? becomes_ready(process.get(), POLLIN) : kill(id, 0) != 0 && errno == ESRCH;
}

}  // namespace weft
