// A peer's process.
#include "transport/shm/process.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <cerrno>

namespace weft::transport::shm {

Descriptor open_process(pid_t id) { return Descriptor(static_cast<int>(syscall(SYS_pidfd_open, id, 0))); }

void allow_siblings_to_copy() {
    // Every process descends from process 1. A kernel without Yama refuses the call, and needs none.
    const pid_t parent = getppid();
    if (parent > 1) prctl(PR_SET_PTRACER, parent, 0, 0, 0);
}

bool Process::dies_within(std::chrono::milliseconds time) const {
    pollfd sign{.fd = watch_.descriptor(), .events = POLLIN, .revents = 0};
    return poll(&sign, 1, static_cast<int>(time.count())) > 0;
}

bool Process::is_accessible(const Owner& owner) {
    if (access_ == Access::unknown) {
        Token token{};
        const bool proven = read(&token, owner.token_address, sizeof token) && token == owner.identity.token;
        access_ = proven ? Access::granted : Access::refused;
    }
    return access_ == Access::granted;
}

bool Process::read(void* to, std::uint64_t from, std::size_t size) {
    const iovec local{to, size};
    const iovec remote{reinterpret_cast<void*>(from), size};
    return may_copy() && copied(process_vm_readv(id_, &local, 1, &remote, 1, 0), size);
}

bool Process::write(std::uint64_t to, const void* from, std::size_t size) {
    const iovec local{const_cast<void*>(from), size};
    const iovec remote{reinterpret_cast<void*>(to), size};
    return may_copy() && copied(process_vm_writev(id_, &local, 1, &remote, 1, 0), size);
}

// A dead process's id is given to a stranger once the kernel has gone round all others, which takes far
// longer than a tick.
bool Process::may_copy() {
    if (tick_.passed() && dies_within({})) access_ = Access::refused;
    return access_ != Access::refused;
}

// A short count, EFAULT and ENOMEM are about this one buffer; any other refusal will be repeated.
bool Process::copied(ssize_t result, std::size_t size) {
    if (result < 0 && errno != EFAULT && errno != ENOMEM) access_ = Access::refused;
    return result == static_cast<ssize_t>(size);
}

}  // namespace weft::transport::shm
