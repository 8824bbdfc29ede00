// A peer's process.
#include "transport/shm/process.h"

#include <sys/prctl.h>
#include <sys/uio.h>

#include <cerrno>

namespace weft::transport::shm {
namespace {

// A short count, EFAULT and ENOMEM are about this one buffer; any other refusal will be repeated.
bool copied(ssize_t result, std::size_t size, bool& is_allowed) {
    if (result < 0 && errno != EFAULT && errno != ENOMEM) is_allowed = false;
    return result == static_cast<ssize_t>(size);
}

}  // namespace

void allow_siblings_to_copy() {
    // Every process descends from process 1. A kernel without Yama refuses the call, and needs none.
    const pid_t parent = getppid();
    if (parent > 1) prctl(PR_SET_PTRACER, parent, 0, 0, 0);
}

bool Process::is_proven(const Owner& owner) {
    if (!is_proven_) {
        Token token{};
        const iovec local{&token, sizeof token};
        const iovec remote{reinterpret_cast<void*>(owner.token_address), sizeof token};
        is_proven_ = read({&local, 1}, {&remote, 1}, sizeof token) && token == owner.identity.token;
    }
    return *is_proven_;
}

bool Process::read(Runs local, Runs remote, std::size_t size) {
    check_life();
    return may_read_ &&
           copied(process_vm_readv(id_, local.data(), local.size(), remote.data(), remote.size(), 0), size,
                  may_read_);
}

bool Process::write(Runs local, Runs remote, std::size_t size) {
    check_life();
    return may_write_ &&
           copied(process_vm_writev(id_, local.data(), local.size(), remote.data(), remote.size(), 0), size,
                  may_write_);
}

// A dead process's id is given to a stranger once the kernel has gone round all others, which takes far
// longer than a tick.
void Process::check_life() {
    if (tick_.passed() && dies_within({})) may_read_ = may_write_ = false;
}

}  // namespace weft::transport::shm
