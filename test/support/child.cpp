// Child processes for tests.
#include "support/child.h"

#include <gtest/gtest.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

namespace weft::test {
namespace {

void filter_calls(std::initializer_list<int> calls, std::uint32_t if_listed, std::uint32_t otherwise) {
    std::vector<sock_filter> code{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr))};
    for (const int call : calls) {
        code.push_back(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, static_cast<std::uint32_t>(call), 0, 1));
        code.push_back(BPF_STMT(BPF_RET | BPF_K, if_listed));
    }
    code.push_back(BPF_STMT(BPF_RET | BPF_K, otherwise));
    const sock_fprog program{static_cast<unsigned short>(code.size()), code.data()};
    ASSERT_EQ(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
    if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0) FAIL() << "no seccomp";
}

}  // namespace

void Line::say(const std::string& text) const { send(socket_.get(), text.data(), text.size(), MSG_NOSIGNAL); }

std::string Line::hear() const {
    std::array<char, 4096> text{};
    ssize_t size = TEMP_FAILURE_RETRY(recv(socket_.get(), text.data(), text.size(), 0));
    // A packet socket may report its end ahead of the last packet.
    if (size == 0) size = recv(socket_.get(), text.data(), text.size(), MSG_DONTWAIT);
    return {text.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))};
}

bool Line::has_news() const {
    pollfd news{socket_.get(), POLLIN, 0};
    return poll(&news, 1, 0) > 0;
}

Child::Child(const std::function<void(const Line&)>& body) {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends.data()) != 0) throw system_error("create a socket pair");
    std::ignore = std::fflush(nullptr);
    id_ = fork();
    if (id_ < 0) throw system_error("fork");
    const int side = id_ == 0 ? 1 : 0;
    close(ends[1 - side]);
    static_cast<Line&>(*this) = Line(Descriptor(ends[side]));
    if (id_ != 0) return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    try {
        body(*this);
    } catch (const std::exception& error) {
        ADD_FAILURE() << error.what();
    }
    std::ignore = std::fflush(nullptr);
    _exit(testing::Test::HasFailure() ? 1 : 0);
}

void Child::signal(int number) const { ::kill(id_, number); }

void Child::kill() {
    if (id_ <= 0) return;
    signal(SIGKILL);
    succeeds();
}

bool Child::succeeds() {
    int status = -1;
    waitpid(std::exchange(id_, 0), &status, 0);
    return status == 0;
}

void forbid(std::initializer_list<int> calls) {
    filter_calls(calls, SECCOMP_RET_ERRNO | EPERM, SECCOMP_RET_ALLOW);
}

void allow_only(std::initializer_list<int> calls) {
    filter_calls(calls, SECCOMP_RET_ALLOW, SECCOMP_RET_KILL_PROCESS);
}

}  // namespace weft::test
