// Graceful and forced closes.
#include "support/child.h"
#include "support/connection.h"

namespace weft::test {
namespace {

class ClosingTest : public TransportTest {
protected:
    void SetUp() override { ASSERT_TRUE(delivers(sender, endpoint, receiver)); }

    Buffer large{1 * MiB, 1};
    Buffer small{500, 2};
    Node sender{settings()};
    Node receiver{settings()};
    weft_endpoint_t* endpoint = sender.reach(receiver.address());
};
ON_TRANSPORTS(ClosingTest);

TEST_P(ClosingTest, GracefulCloseWaitsForItsOwnSendsOnly) {
    auto& foreign = sender.send(sender.reach(receiver.address()), large, 2);
    auto& sent = sender.send(endpoint, large, 1);
    EXPECT_EQ(sender.close(endpoint, WEFT_OP_IMMEDIATE).status, WEFT_ERR_WOULD_BLOCK);
    auto& closing = sender.close(endpoint);
    progress_a_while();
    EXPECT_FALSE(closing.done());

    Buffer buffer(large.size());
    auto& received = receiver.receive(buffer, exactly(1));
    EXPECT_EQ(wait(closing), WEFT_OK);
    EXPECT_EQ(sent.status, WEFT_OK);
    EXPECT_TRUE(wait(received) == WEFT_OK && buffer.holds(1));
    EXPECT_FALSE(foreign.done());
}

TEST_P(ClosingTest, GracefulCloseEndsWhenThePeerDoes) {
    auto& sent = sender.send(endpoint, large, 1);
    auto& closing = sender.close(endpoint);
    receiver.destroy_worker();
    wait(closing);
    EXPECT_EQ(sent.status, WEFT_ERR_PEER_CLOSED);
}

TEST_P(ClosingTest, ForcedCloseCancelsQueuedSendsAndHarmsNoOtherEndpoint) {
    std::size_t count = 0;
    for (; sender.inside().peers.all.front().envelopes.empty(); count++) sender.send(endpoint, small, 1);
    weft_endpoint_t* closed = sender.reach(receiver.address());
    auto& canceled = sender.send(closed, large, 2);
    auto& behind = sender.send(endpoint, {}, 3);
    EXPECT_EQ(sender.close(closed, WEFT_OP_FORCE).status, WEFT_OK);

    EXPECT_EQ(wait(canceled), WEFT_ERR_CANCELED);
    EXPECT_EQ(wait(behind), WEFT_OK);
    EXPECT_EQ(wait(receiver.receive({}, exactly(3))), WEFT_OK);
    Buffer buffer(small.size());
    for (; count != 0; count--) ASSERT_EQ(receiver.receive(buffer, exactly(1)).status, WEFT_OK);
    EXPECT_EQ(weft_tag_probe(receiver.worker, &anything, nullptr, nullptr), WEFT_NONE);
}

TEST_P(ClosingTest, ForcedCloseOfABegunSendBreaksTheConnectionOffAndFreesTheBuffer) {
    for (const int polls : {0, 1, 2, 3, 5}) {
        Failure sibling;
        Failure far_end;
        weft_endpoint_t* near = reach_watched(sender, receiver.address(), sibling);
        weft_endpoint_t* far = reach_watched(receiver, sender.address(), far_end);
        ASSERT_TRUE(delivers(sender, near, receiver));
        std::vector<char> message(16 * MiB, 'm');
        std::vector<char> buffer(message.size());
        weft_endpoint_t* closed = sender.reach(receiver.address());
        auto& sent = sender.send(closed, {message.data(), message.size()}, 1);
        arrival(receiver, exactly(1));
        auto& received = receiver.receive({buffer.data(), buffer.size()}, exactly(1));
        for (int i = 0; i < polls; i++) weft_worker_progress((i % 2 == 0 ? receiver : sender).worker);
        ASSERT_FALSE(sent.done());
        ASSERT_EQ(sender.close(closed, WEFT_OP_FORCE).status, WEFT_OK);
        std::memset(message.data(), 'x', message.size());

        EXPECT_EQ(wait(sent), WEFT_ERR_CANCELED);
        EXPECT_LT(wait(received), 0);
        EXPECT_EQ(std::memchr(buffer.data(), 'x', buffer.size()), nullptr);
        EXPECT_EQ(sibling.wait(), WEFT_ERR_CANCELED);
        EXPECT_TRUE(contains(sibling.error, "closed by force")) << sibling.error;
        EXPECT_LT(far_end.wait(), 0);
        sender.close(near);
        receiver.close(far);
    }
}

TEST_P(ClosingTest, NewEndpointRightAfterABreakCarriesEachMessageOnce) {
    for (std::uint64_t round = 0; round < 30; round++) {
        sender.send(endpoint, large, 1000);
        ASSERT_EQ(sender.close(endpoint, WEFT_OP_FORCE).status, WEFT_OK);
        endpoint = sender.reach(receiver.address());
        auto& sent = sender.send(endpoint, {}, round, 1, WEFT_OP_SYNC);
        auto& received = receiver.receive({}, {0, 0, 1, UINT32_MAX});
        ASSERT_EQ(wait(sent), WEFT_OK) << sent.error;
        ASSERT_TRUE(wait(received) == WEFT_OK && received.info.tag == round);
    }
    // What was announced before a break is an error at the receiver, and never data.
    Buffer buffer(large.size());
    while (weft_tag_probe(receiver.worker, &anything, nullptr, nullptr) == WEFT_OK)
        ASSERT_LT(receiver.receive(buffer, anything).status, 0);
    EXPECT_TRUE(delivers(receiver, receiver.reach(sender.address()), sender, 1 * MiB));
}

TEST(Closing, BreakInTheMiddleOfCrossedHandshakesSparesTheNextEndpoint) {
    Buffer large(1 * MiB, 1);
    for (const bool both_break : {false, true}) {
        for (const bool peer_polls_first : {false, true}) {
            Node node;
            Node peer;
            weft_endpoint_t* back = peer.reach(node.address());
            weft_endpoint_t* out = node.reach(peer.address());
            peer.send(back, large, 1);
            node.send(out, large, 1);
            ASSERT_EQ(node.close(out, WEFT_OP_FORCE).status, WEFT_OK);
            if (both_break) peer.close(back, WEFT_OP_FORCE);
            auto& sent = node.send(node.reach(peer.address()), {}, 2, 0, WEFT_OP_SYNC);
            weft_worker_arm((peer_polls_first ? peer : node).worker);
            peer.receive({}, exactly(2));
            // The peer's own break may hit any endpoint that was made before it was noticed.
            EXPECT_TRUE(wait(sent) == WEFT_OK || both_break) << sent.error;
            EXPECT_TRUE(delivers(node, node.reach(peer.address()), peer));
        }
    }
}

TEST(Closing, WorkerMayBreakOffAndReachItselfAgain) {
    for (const char* transports : {"WEFT_TLS=self", "WEFT_TLS=shm", "WEFT_TLS=tcp"}) {
        Buffer large(1 * MiB, 1);
        Node node({transports});
        for (int round = 0; round < 5; round++) {
            weft_endpoint_t* endpoint = node.reach(node.address());
            ASSERT_TRUE(delivers(node, endpoint, node)) << transports;
            node.send(endpoint, large, 1);
            ASSERT_EQ(node.close(endpoint, WEFT_OP_FORCE).status, WEFT_OK);
        }
    }
}

TEST(Closing, GracefulCloseOverTcpWaitsUntilThePeersHostHasTheBytes) {
    Buffer message(1000, 1);
    Node sender({"WEFT_TLS=tcp"});
    Node receiver({"WEFT_TLS=tcp"});
    weft_endpoint_t* filler = sender.reach(receiver.address());
    weft_endpoint_t* endpoint = sender.reach(receiver.address());
    ASSERT_TRUE(delivers(sender, endpoint, receiver));
    std::size_t count = 0;
    while (sender.send(endpoint, message, 1, 0, WEFT_OP_IMMEDIATE).status == WEFT_OK) count++;
    auto& closing = sender.close(endpoint);
    for (int i = 0; i < 500; i++) weft_worker_progress(sender.worker);
    ASSERT_FALSE(closing.done());
    ASSERT_EQ(wait(closing), WEFT_OK);

    // A reset discards whatever the sender's kernel still holds.
    sender.send(filler, {}, 2, 0, WEFT_OP_SYNC);
    sender.close(filler, WEFT_OP_FORCE);
    Buffer buffer(message.size());
    for (; count != 0; count--) ASSERT_EQ(wait(receiver.receive(buffer, exactly(1))), WEFT_OK);
}

// A sender without pool blocks cannot finish a message of this size at once.
bool has_pool_blocks(Node& sender) {
    Buffer message(16 * KiB, 1);
    Node receiver;
    weft_endpoint_t* endpoint = sender.reach(receiver.address());
    return delivers(sender, endpoint, receiver) &&
           sender.send(endpoint, message, 0, 0, WEFT_OP_IMMEDIATE).status == WEFT_OK;
}

void fill_and_break_off(Node& sender, weft_endpoint_t* endpoint) {
    Buffer message(16 * KiB, 1);
    sender.send(endpoint, {}, 0, 0, WEFT_OP_SYNC);
    for (int i = 0; i < 8; i++) sender.send(endpoint, message, 1);
    EXPECT_EQ(sender.close(endpoint, WEFT_OP_FORCE).status, WEFT_OK);
}

Strings small_pool() { return {"WEFT_SHM_POOL_SIZE=128k", "WEFT_RNDV_THRESH=inf"}; }

TEST(Closing, RepeatedBreaksDoNotUseUpTheSharedMemoryPool) {
    for (const bool answered : {true, false}) {
        Node sender(small_pool());
        Node receiver;
        for (int round = 0; round < 10; round++) {
            weft_endpoint_t* endpoint = sender.reach(receiver.address());
            ASSERT_TRUE(!answered || delivers(sender, endpoint, receiver));
            fill_and_break_off(sender, endpoint);
        }
        ASSERT_TRUE(delivers(sender, sender.reach(receiver.address()), receiver));
        EXPECT_TRUE(has_pool_blocks(sender)) << answered;
    }
}

TEST(Closing, PeerThatDiesWithoutEverPollingGivesThePoolBack) {
    Child child([](const Line& line) {
        const Node node;
        line.say(node.address());
        line.hear();
    });
    Node sender(small_pool());
    fill_and_break_off(sender, sender.reach(child.hear()));
    child.kill();
    EXPECT_TRUE(has_pool_blocks(sender));
}

}  // namespace
}  // namespace weft::test
