// What the program around weft does to its process.
#include <fcntl.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>

#include <cfenv>
#include <csignal>
#include <filesystem>

#include "base/quiet_thread.h"
#include "faults/exchange.h"
#include "support/temporary_file.h"

namespace weft::test {
namespace {

// On each transport, with a child that has done this first.
void exchange_after(const std::function<void()>& habit, const std::function<void()>& in_between = {}) {
    for (const char* transports : {"WEFT_TLS=shm", "WEFT_TLS=tcp"}) {
        Child child([&](const Line& line) {
            habit();
            play_child(line, in_between, {transports});
        });
        play_parent(child, {transports});
    }
}

TEST(HostProgram, KeepsItsSignalsAndMayForkAndExec) {
    Node node;
    Node peer;
    weft_endpoint_t* endpoint = node.reach(peer.address());
    peer.receive({}, anything);
    ASSERT_EQ(wait(node.send(endpoint, {}, 0, 0, WEFT_OP_SYNC)), WEFT_OK);
    int helpers = 0;
    for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
        if (text_of(task.path() / "comm") != "weft\n") continue;
        helpers++;
        EXPECT_TRUE(contains(text_of(task.path() / "status"), "SigBlk:\tfffffffe7ffbfeff"));
    }
    EXPECT_GE(helpers, 1);

    EXPECT_EQ(std::system("! ls -l /proc/self/fd/ | grep -E 'memfd|pidfd|eventpoll|eventfd'"), 0);
    peer.receive({}, anything);
    EXPECT_EQ(wait(node.send(endpoint, {}, 0, 0, WEFT_OP_SYNC)), WEFT_OK);
}

// Whatever the program or the log then prints would land in a socket, or in shared memory.
TEST(HostProgram, MayCloseItsStandardStreams) {
    const auto close_all = [] {
        for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) close(stream);
    };
    exchange_after(close_all, [] {
        for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
            EXPECT_EQ(fcntl(stream, F_GETFD), -1);
    });
}

// As a profiler's are. They interrupt every system call that may wait.
TEST(HostProgram, MayTakeThousandsOfSignalsASecond) {
    exchange_after([] {
        struct sigaction action {};
        action.sa_handler = [](int /*number*/) {};
        const itimerval often{{0, 200}, {0, 200}};
        ASSERT_EQ(sigaction(SIGALRM, &action, nullptr), 0);
        ASSERT_EQ(setitimer(ITIMER_REAL, &often, nullptr), 0);
    });
}

// As a Fortran program that is built for debugging does.
TEST(HostProgram, MayTrapFloatingPointExceptions) {
    exchange_after([] { feenableexcept(FE_DIVBYZERO | FE_INVALID | FE_OVERFLOW); });
}

TEST(HostProgram, ThatTrapsGetsAnErrorForASettingThatIsNoNumber) {
    Child child([](const Line& /*line*/) {
        feenableexcept(FE_DIVBYZERO | FE_INVALID | FE_OVERFLOW);
        for (const char* setting :
             {"WEFT_TCP_LINGER=nan", "WEFT_TCP_LINGER=1e308m", "WEFT_MULTI_LANE_MAX_RATIO=nan"})
            EXPECT_ANY_THROW(Node({setting}));
    });
    EXPECT_TRUE(child.succeeds());
}

TEST(HostProgram, DoesNotPassItsTrapsOnToTheHelper) {
    int traps = -1;
    feenableexcept(FE_INVALID);
    start_quiet_thread("start a thread", [&] { traps = fegetexcept(); }).join();
    fedisableexcept(FE_INVALID);
    EXPECT_EQ(traps, 0);
}

// Without capabilities, since root could look into it all the same.
TEST(HostProgram, MayHideFromDebuggersAndChangeItsDirectory) {
    Child parent([](const Line& /*line*/) {
        __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
        std::array<__user_cap_data_struct, 2> none{};
        ASSERT_EQ(syscall(SYS_capset, &header, none.data()), 0);
        exchange_after([] { ASSERT_EQ(prctl(PR_SET_DUMPABLE, 0), 0); }, [] { ASSERT_EQ(chdir("/"), 0); });
    });
    EXPECT_TRUE(parent.succeeds());
}

}  // namespace
}  // namespace weft::test
