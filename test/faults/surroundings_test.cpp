// Containers, filters and limits around a process.
#include <fcntl.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>
#include <filesystem>

#include "base/text.h"
#include "support/allocations.h"
#include "support/child.h"
#include "support/descriptors.h"
#include "support/node.h"
#include "support/temporary_file.h"

namespace weft::test {
namespace {

void exchange(Node& node, weft_endpoint_t* endpoint) {
    for (const std::size_t size : {std::size_t{8}, 5 * KiB, 4 * MiB, 4 * MiB}) {
        Buffer message(size, size);
        Buffer buffer(size);
        auto& sent = node.send(endpoint, message, 0, 0, WEFT_OP_SYNC);
        ASSERT_EQ(wait(node.receive(buffer, anything)), WEFT_OK);
        ASSERT_EQ(wait(sent), WEFT_OK) << sent.error;
        ASSERT_TRUE(buffer.holds(size));
    }
}

// Exchanges twice, doing `in_between`, and then goes without a word.
void play_child(
    const Line& line, const std::function<void()>& in_between = [] {}) {
    Node node({"WEFT_RNDV_COPY=both"});
    line.say(node.address());
    weft_endpoint_t* endpoint = node.reach(line.hear());
    exchange(node, endpoint);
    in_between();
    exchange(node, endpoint);
    line.hear();
    std::ignore = std::fflush(nullptr);
    _exit(testing::Test::HasFailure() ? 1 : 0);
}

void play_parent(Child& child) {
    const std::string address = child.hear();
    if (address == "no") GTEST_SKIP() << "this process may not create namespaces";
    Node node({"WEFT_RNDV_COPY=both"});
    weft_endpoint_t* endpoint = node.reach(address);
    child.say(node.address());
    exchange(node, endpoint);
    exchange(node, endpoint);
    auto& unanswered = node.send(endpoint, {}, 0, 0, WEFT_OP_SYNC);
    child.say("go");
    EXPECT_TRUE(child.succeeds());
    EXPECT_EQ(wait(unanswered), WEFT_ERR_PEER_FAILED);
}

void play_in_namespaces(const Line& line, int namespaces) {
    if (unshare(namespaces) != 0) return line.say("no");
    // Only children enter a new PID namespace.
    if (const pid_t inner = (namespaces & CLONE_NEWPID) != 0 ? fork() : 0; inner != 0) {
        int status = -1;
        waitpid(inner, &status, 0);
        _exit(status == 0 ? 0 : 1);
    }
    play_child(line);
}

TEST(Containers, PeerInAnotherNetworkNamespaceIsReachedThroughProc) {
    Child child(
        [](const Line& line) { play_in_namespaces(line, CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWNS); });
    play_parent(child);
}

TEST(Containers, PeerInAnotherPidNamespaceIsReachedThroughTheSocket) {
    Child child(
        [](const Line& line) { play_in_namespaces(line, CLONE_NEWPID | CLONE_NEWIPC | CLONE_NEWNS); });
    play_parent(child);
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

}  // namespace
}  // namespace weft::test
