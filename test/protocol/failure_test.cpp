// Error callbacks, and receives that fail with their endpoint.
#include "support/child.h"
#include "support/connection.h"

namespace weft::test {
namespace {

class FailureTest : public TransportTest {
protected:
    void SetUp() override { ASSERT_TRUE(delivers(node, endpoint, peer)); }

    Failure failure;
    Buffer large{1 * MiB, 1};
    Node node{settings()};
    Node peer{settings()};
    weft_endpoint_t* endpoint = reach_watched(node, peer.address(), failure, "rank 7");
};
ON_TRANSPORTS(FailureTest);

TEST_P(FailureTest, CallbackRunsOnceAfterTheEndpointsOperationsAndKnowsTheCause) {
    auto& sent = node.send(endpoint, large, 0);
    auto& received = node.receive_from(endpoint, {}, anything);
    failure.then = [&] { EXPECT_TRUE(sent.done() && received.done()); };
    peer.destroy_worker();
    EXPECT_EQ(failure.wait(), WEFT_ERR_PEER_CLOSED);
    for (const std::string& error : {failure.error, sent.error, received.error})
        EXPECT_TRUE(contains(error, "rank 7") && contains(error, "destroyed its worker")) << error;
    EXPECT_EQ(node.send(endpoint, {}, 0).status, WEFT_ERR_PEER_CLOSED);
    EXPECT_EQ(weft_endpoint_status(endpoint), WEFT_ERR_PEER_CLOSED);
    progress_a_while();
    EXPECT_EQ(failure.callbacks, 1);
}

TEST_P(FailureTest, CallbackMayCloseItsEndpointAndOnlyAForcedCloseSilencesOneThatIsDue) {
    Failure graceful;
    Failure forced;
    weft_endpoint_t* second = reach_watched(node, peer.address(), graceful);
    weft_endpoint_t* third = reach_watched(node, peer.address(), forced);
    const Operation* closing = nullptr;
    failure.then = [&] {
        EXPECT_EQ(node.close(endpoint).status, WEFT_OK);
        closing = &node.close(second);
        EXPECT_EQ(node.close(third, WEFT_OP_FORCE).status, WEFT_OK);
    };
    graceful.then = [&] { EXPECT_FALSE(closing->done()); };
    peer.destroy_worker();
    failure.wait();
    EXPECT_EQ(wait(*closing), WEFT_OK);
    EXPECT_EQ(graceful.callbacks, 1);
    EXPECT_EQ(forced.callbacks, 0);
    EXPECT_TRUE(node.inside().endpoints.all.empty());
}

TEST_P(FailureTest, CallbackNeverRunsAfterAForcedClose) {
    node.send(endpoint, large, 0);
    EXPECT_EQ(node.close(endpoint, WEFT_OP_FORCE).status, WEFT_OK);
    peer.destroy_worker();
    progress_a_while();
    EXPECT_EQ(failure.callbacks, 0);
}

TEST_P(FailureTest, CallbackNeverRunsAtTheWorkersDestructionEvenIfItIsDue) {
    const Node living(settings());
    Failure second;
    reach_watched(node, living.address(), second);
    peer.destroy_worker();
    // Arming takes events in, and runs no callback.
    while (weft_endpoint_status(endpoint) == WEFT_OK) weft_worker_arm(node.worker);
    node.destroy_worker();
    EXPECT_EQ(failure.callbacks + second.callbacks, 0);
}

TEST_P(FailureTest, OnlyTheReceivesThatNameTheEndpointFailEvenInADeepQueue) {
    Node living(settings());
    weft_endpoint_t* to_living = node.reach(living.address());
    std::vector<Operation*> doomed;
    std::vector<Operation*> kept;
    const auto post = [&] {
        for (std::uint64_t i = 0; i < 200; i++) {
            // More masks than are hashed.
            const weft_tag_filter_t filter{i % 50, ~(std::uint64_t{1} << (20 + i % 9)), 0, UINT32_MAX};
            doomed.push_back(&node.receive_from(endpoint, {}, filter));
            kept.push_back(i % 2 == 0 ? &node.receive({}, filter)
                                      : &node.receive_from(to_living, {}, filter));
        }
    };
    post();
    // A message that matches none of them has them indexed.
    weft_endpoint_t* from_living = living.reach(node.address());
    ASSERT_TRUE(delivers(living, from_living, node));
    post();
    peer.destroy_worker();
    failure.wait();

    for (const Operation* receive : doomed) ASSERT_EQ(receive->status, WEFT_ERR_PEER_CLOSED);
    for (std::size_t i = 0; i < kept.size(); i++) {
        ASSERT_FALSE(kept[i]->done());
        living.send(from_living, {}, i % 50);
        ASSERT_EQ(wait(*kept[i]), WEFT_OK);
    }
}

TEST_P(FailureTest, ReceiveFromAFailedEndpointTakesAStoredMessageFirst) {
    ASSERT_EQ(wait(peer.send(peer.reach(node.address()), {}, 5)), WEFT_OK);
    peer.destroy_worker();
    failure.wait();
    EXPECT_EQ(node.receive_from(endpoint, {}, exactly(5)).status, WEFT_OK);
    EXPECT_EQ(node.receive_from(endpoint, {}, exactly(5)).status, WEFT_ERR_PEER_CLOSED);
}

TEST_P(FailureTest, ClosingCancelsTheReceivesThatNameTheEndpoint) {
    auto& kept = node.receive({}, anything);
    for (const std::uint64_t flags : {0U, WEFT_OP_FORCE}) {
        weft_endpoint_t* closed = node.reach(peer.address());
        auto& named = node.receive_from(closed, {}, anything);
        EXPECT_EQ(wait(node.close(closed, flags)), WEFT_OK);
        EXPECT_EQ(wait(named), WEFT_ERR_CANCELED);
    }
    EXPECT_FALSE(kept.done());
}

class KilledPeerTest : public KillingTest {};
ON_TRANSPORTS(KilledPeerTest);

TEST_P(KilledPeerTest, EndpointThatWasNeverUsedHearsOfTheDeath) {
    Child child([](const Line& line) {
        const Node node(settings());
        line.say(node.address());
        progress_until([] { return false; });
    });
    Failure failure;
    const Node node(settings());
    weft_endpoint_t* endpoint = reach_watched(node, child.hear(), failure);
    progress_until([&] { return weft_endpoint_status(endpoint) == WEFT_OK; });
    child.kill();
    // A peer that dies in mid-handshake was never reached.
    EXPECT_TRUE(failure.wait() == WEFT_ERR_PEER_FAILED || failure.status == WEFT_ERR_UNREACHABLE);
}

}  // namespace
}  // namespace weft::test
