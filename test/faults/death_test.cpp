// Peers that are killed, stopped or gone.
#include <csignal>

#include "support/child.h"
#include "support/node.h"

namespace weft::test {
namespace {

// Sends and receives messages of `size` bytes until it is killed.
void keep_exchanging(const Line& line, const Strings& settings, std::size_t size) {
    Node node(settings);
    line.say(node.address());
    weft_endpoint_t* endpoint = node.reach(line.hear());
    Buffer message(size, 2);
    Buffer buffer(size);
    for (;;) {
        auto& sent = node.send(endpoint, message, 0, 0, WEFT_OP_SYNC);
        wait(node.receive(buffer, anything));
        wait(sent);
    }
}

class Death : public testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(Settings, Death,
                         testing::Values("WEFT_RNDV_COPY=both", "WEFT_RNDV_COPY=receiver",
                                         "WEFT_RNDV_COPY=staged"));

TEST_P(Death, PeerKilledAtAnyStepCompletesEachOperationAndOthersGoOn) {
    constexpr std::size_t size = 3 * MiB;
    for (int steps = 0; steps < 40; steps += 3) {
        Child child([](const Line& line) { keep_exchanging(line, {GetParam()}, size); });
        Node node({GetParam()});
        Node other;
        weft_endpoint_t* endpoint = node.reach(child.hear(), "the child");
        child.say(node.address());
        Buffer message(size, 1);
        Buffer buffer(size);
        arrival(node, anything);
        auto& received = node.receive(buffer, anything);
        auto& sent = node.send(endpoint, message, 0);
        auto& never_received = node.send(endpoint, message, 0);
        auto& nor_this = node.send(endpoint, message, 0);
        progress_until([&, left = steps]() mutable { return left-- == 0; });
        child.kill();

        EXPECT_TRUE(wait(received) == WEFT_ERR_PEER_FAILED ||
                    (received.status == WEFT_OK && buffer.holds(2)));
        EXPECT_TRUE(wait(sent) == WEFT_ERR_PEER_FAILED || sent.status == WEFT_OK);
        wait(never_received);
        EXPECT_EQ(wait(nor_this), WEFT_ERR_PEER_FAILED);
        EXPECT_TRUE(contains(nor_this.error, "the child: its process ended")) << nor_this.error;
        EXPECT_EQ(node.send(endpoint, {}, 0).status, WEFT_ERR_PEER_FAILED);
        EXPECT_EQ(node.close(endpoint).status, WEFT_OK);

        other.send(other.reach(node.address()), {}, 9);
        EXPECT_EQ(wait(node.receive({}, exactly(9))), WEFT_OK);
    }
}

TEST(DeadPeer, MessagesThatArrivedAreDeliveredAndTheRestFail) {
    Child child([](const Line& line) {
        Node node({"WEFT_RNDV_THRESH=8m"});
        weft_endpoint_t* endpoint = node.reach(line.hear());
        Buffer small(5000, 1);
        Buffer announced(8 * MiB, 2);
        Buffer half_sent(4 * MiB, 3);
        node.send(endpoint, small, 1);
        node.send(endpoint, announced, 2);
        node.send(endpoint, half_sent, 3);
        line.say("sent");
        pause();
    });
    Node node;
    child.say(node.address());
    ASSERT_EQ(child.hear(), "sent");
    child.kill();

    Buffer small(5000);
    Buffer large(8 * MiB);
    EXPECT_EQ(wait(node.receive(small, exactly(1))), WEFT_OK);
    EXPECT_TRUE(small.holds(1));
    EXPECT_EQ(wait(node.receive(large, exactly(2))), WEFT_ERR_PEER_FAILED);
    EXPECT_EQ(wait(node.receive(large, exactly(3))), WEFT_ERR_PEER_FAILED);
}

TEST(DeadPeer, OneThatEndedBeforeTheFirstSendIsUnreachable) {
    Child child([](const Line& line) { line.say(Node().address()); });
    const std::string address = child.hear();
    ASSERT_TRUE(child.succeeds());
    Node node;

    auto& sent = node.send(node.reach(address), {}, 0);
    EXPECT_EQ(wait(sent), WEFT_ERR_UNREACHABLE);
    EXPECT_TRUE(contains(sent.error, "it has ended")) << sent.error;
}

TEST(DeadPeer, OneThatDestroyedItsWorkerHasClosedAndNotFailed) {
    Node node;
    Node peer;
    Buffer message(1 * MiB, 1);
    Buffer buffer(1 * MiB);
    auto& sent = node.send(node.reach(peer.address()), message, 0);
    peer.send(peer.reach(node.address()), message, 0);
    arrival(peer, anything);
    arrival(node, anything);
    peer.destroy_worker();

    EXPECT_EQ(wait(node.receive(buffer, anything)), WEFT_ERR_PEER_CLOSED)
        << "its buffer is no longer to be trusted";
    EXPECT_EQ(wait(sent), WEFT_ERR_PEER_CLOSED);
}

TEST(DeadPeer, OneWhoseForkedChildHoldsItsSocketIsNoticed) {
    Child child([](const Line& line) {
        const Node node;
        if (fork() == 0) _exit(line.hear().empty() ? 1 : 0);
        line.say(node.address());
        pause();
    });
    Node node;
    auto& sent = node.send(node.reach(child.hear()), {}, 0, 0, WEFT_OP_SYNC);
    child.kill();

    EXPECT_EQ(wait(sent), WEFT_ERR_UNREACHABLE);
    child.say("go");
}

TEST(DeadPeer, OneThatNeverAnsweredGivesItsPoolBlocksBack) {
    Node node({"WEFT_SHM_POOL_SIZE=64k"});
    Buffer message(16 * KiB, 1);
    for (int round = 0; round < 3; round++) {
        Node peer;
        weft_endpoint_t* endpoint = node.reach(peer.address());
        for (int i = 0; i < 4; i++) ASSERT_EQ(node.send(endpoint, message, 0).status, WEFT_OK);
        auto& waiting = node.send(endpoint, message, 0);
        peer.destroy_worker();
        EXPECT_EQ(wait(waiting), WEFT_ERR_UNREACHABLE);
    }
}

TEST(StoppedPeer, IsAlive) {
    Child child([](const Line& line) { keep_exchanging(line, {}, 8); });
    Node node;
    weft_endpoint_t* endpoint = node.reach(child.hear());
    child.say(node.address());
    arrival(node, anything);
    child.signal(SIGSTOP);
    auto& sent = node.send(endpoint, {}, 0, 0, WEFT_OP_SYNC);
    for (int polls = 0; polls < 200'000; polls++) weft_worker_progress(node.worker);
    child.signal(SIGCONT);

    EXPECT_EQ(wait(sent), WEFT_OK);
}

}  // namespace
}  // namespace weft::test
