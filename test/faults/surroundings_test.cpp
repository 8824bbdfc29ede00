// Containers, filters and limits around a process.
#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>
#include <filesystem>
#include <fstream>

#include "base/text.h"
#include "faults/exchange.h"
#include "support/allocations.h"
#include "support/descriptors.h"
#include "support/temporary_file.h"

namespace weft::test {
namespace {

// A new user namespace gives the child the same ids, as a rootless container does.
bool enter_namespaces(int namespaces) {
    const std::string user = format("%d %d 1", geteuid(), geteuid());
    const std::string group = format("%d %d 1", getegid(), getegid());
    if (unshare(namespaces) != 0) return false;
    if ((namespaces & CLONE_NEWUSER) != 0) {
        std::ofstream("/proc/self/setgroups") << "deny";
        std::ofstream("/proc/self/uid_map") << user;
        std::ofstream("/proc/self/gid_map") << group;
    }
    return (namespaces & CLONE_NEWNS) == 0 || mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0;
}

void expect_shm_in_container(
    int namespaces, const std::function<void()>& furnish = [] {}) {
    Child child([&](const Line& line) {
        if (!enter_namespaces(namespaces)) return line.say("no");
        // Only children enter a new PID namespace.
        if (const pid_t inner = (namespaces & CLONE_NEWPID) != 0 ? fork() : 0; inner != 0) {
            int status = -1;
            waitpid(inner, &status, 0);
            _exit(status == 0 ? 0 : 1);
        }
        furnish();
        play_child(line);
    });
    play_parent(child, {}, "shm");
}

int own_mounts() { return geteuid() == 0 ? CLONE_NEWNS : CLONE_NEWNS | CLONE_NEWUSER; }

void cover(const char* directory, const char* options) {
    ASSERT_EQ(mount("tmpfs", directory, "tmpfs", 0, options), 0);
}

TEST(Containers, PeerInAnotherNetworkNamespaceIsReachedThroughProc) {
    expect_shm_in_container(CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWNS);
}

TEST(Containers, PeerInAnotherPidNamespaceIsReachedThroughTheSocket) {
    expect_shm_in_container(CLONE_NEWPID | CLONE_NEWIPC | CLONE_NEWNS);
}

TEST(Containers, PeerInAnotherUserNamespaceSharesMemory) { expect_shm_in_container(CLONE_NEWUSER); }

TEST(Containers, PeerInARootlessContainerOnTheHostsNetworkSharesMemory) {
    expect_shm_in_container(CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWIPC | CLONE_NEWNS | CLONE_NEWUTS);
}

TEST(Containers, DevShmMayBeSmall) {
    expect_shm_in_container(own_mounts(), [] { cover("/dev/shm", "size=1m"); });
}

TEST(Containers, DevShmAndSysMayBeMissing) {
    expect_shm_in_container(own_mounts(), [] {
        cover("/dev", "size=4k");
        cover("/sys", "size=4k");
    });
}

TEST(Filters, DirectCopiesRefusedFromTheStartAreStaged) {
    Child child([](const Line& line) {
        forbid({SYS_process_vm_readv, SYS_process_vm_writev, SYS_pidfd_open, SYS_membarrier});
        play_child(line);
    });
    play_parent(child);
}

TEST(Filters, DirectCopiesRefusedInMidRunAreStaged) {
    for (const int call : {SYS_process_vm_readv, SYS_process_vm_writev}) {
        Child child([&](const Line& line) { play_child(line, [&] { forbid({call}); }); });
        play_parent(child);
    }
}

TEST(Filters, PeerThatMayMakeNoSharedMemoryIsReachedOverTcp) {
    Child child([](const Line& line) {
        forbid({SYS_memfd_create});
        play_child(line);
    });
    play_parent(child, {}, "tcp");
}

TEST(Limits, RunningOutOfDescriptorsNamesUlimitAndLosesNothing) {
#ifdef __SANITIZE_ADDRESS__
    GTEST_SKIP() << "the sanitizers need descriptors of their own";
#endif
    const TemporaryFile log;
    Node node({"WEFT_LOG_LEVEL=warn", "WEFT_LOG_FILE=" + log.path});
    Node connected;
    Node caller;
    const Node other;
    weft_endpoint_t* old_endpoint = node.reach(connected.address());
    connected.receive({}, anything);
    ASSERT_EQ(wait(node.send(old_endpoint, {}, 0, 0, WEFT_OP_SYNC)), WEFT_OK);
    ASSERT_EQ(caller.send(caller.reach(node.address()), {}, 5).status, WEFT_OK);
    {
        const NoDescriptors limit;
        auto& refused = node.send(node.reach(other.address()), {}, 0);
        EXPECT_EQ(wait(refused), WEFT_ERR_LIMIT);
        EXPECT_TRUE(contains(refused.error, "ulimit -n")) << refused.error;
        weft_worker_t* worker = nullptr;
        EXPECT_EQ(weft_worker_create(node.context, nullptr, &worker), WEFT_ERR_LIMIT);
        connected.receive({}, anything);
        EXPECT_EQ(wait(node.send(old_endpoint, {}, 0, 0, WEFT_OP_SYNC)), WEFT_OK);
        progress_until([&] { return std::filesystem::file_size(log.path) != 0; });
    }
    EXPECT_TRUE(contains(text_of(log.path), "ulimit -n"));
    EXPECT_EQ(wait(node.receive({}, exactly(5))), WEFT_OK);
    EXPECT_EQ(wait(node.send(node.reach(other.address()), {}, 0)), WEFT_OK) << "a new endpoint tries afresh";
}

TEST(Limits, FileSizeLimitIsAnErrorAndNotASignal) {
    Child child([](const Line& /*line*/) {
        const Node node;
        rlimit before{};
        getrlimit(RLIMIT_FSIZE, &before);
        const rlimit small{64 * KiB, before.rlim_max};
        setrlimit(RLIMIT_FSIZE, &small);
        weft_worker_t* worker = nullptr;
        const Status status = weft_worker_create(node.context, nullptr, &worker);
        setrlimit(RLIMIT_FSIZE, &before);
        EXPECT_EQ(status, WEFT_ERR_LIMIT);
        EXPECT_TRUE(contains(weft_last_error(), "ulimit -f"));
    });
    EXPECT_TRUE(child.succeeds());
}

TEST(Limits, FailedAllocationsInProgressDelayMessagesAndLoseNone) {
    for (const bool same_worker : {false, true}) {
        Node sender;
        Node other;
        Node& receiver = same_worker ? sender : other;
        weft_endpoint_t* endpoint = sender.reach(receiver.address());
        std::deque<Buffer> messages;
        for (std::size_t i = 0; i < 600; i++) sender.send(endpoint, messages.emplace_back(i * 131, i + 1), i);
        const weft_tag_filter_t last = exactly(599);
        for (std::size_t polls = 0; weft_tag_probe(receiver.worker, &last, nullptr, nullptr) != WEFT_OK;
             polls++) {
            allocations().fail_every = 1 + polls % 41;
            weft_worker_progress(receiver.worker);
            allocations().fail_every = 0;
            weft_worker_progress(sender.worker);
            ASSERT_LT(polls, 50'000'000);
        }
        for (std::size_t i = 0; i < 600; i++) {
            Buffer buffer(i * 131);
            ASSERT_EQ(wait(receiver.receive(buffer, anything)), WEFT_OK);
            ASSERT_TRUE(buffer.holds(i + 1));
        }
        progress_a_while();
    }
}

}  // namespace
}  // namespace weft::test
