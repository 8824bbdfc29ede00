// Workers that leave, or take a send back, on each transport.
#include "support/child.h"
#include "support/connection.h"

namespace weft::test {
namespace {

using namespace std::chrono_literals;

class Leaving : public KillingTest {
protected:
    static Strings settings() {
        return KillingTest::settings(
            {"WEFT_TLS=" + GetParam(), "WEFT_TCP_LINGER=20s", "WEFT_RNDV_THRESH=256k"});
    }
};
ON_TRANSPORTS(Leaving);

TEST_P(Leaving, WhileUnreadDataArrivesLosesNothingAndIsNoFailure) {
    constexpr std::size_t size = 10 * KiB;
    for (const std::uint64_t messages : {1, 20, 600}) {
        SCOPED_TRACE(messages);
        Child child([&](const Line& line) {
            Node node(settings());
            line.say(node.address());
            weft_endpoint_t* endpoint = node.reach(line.hear());
            arrival(node, anything);
            Buffer message(size, 1);
            for (std::uint64_t tag = 0; tag < messages; tag++)
                ASSERT_EQ(wait(node.send(endpoint, message, tag)), WEFT_OK);
        });
        Buffer unread(size, 2);
        Node node(settings());
        const WatchedEndpoint endpoint(node, child.hear());
        child.say(node.address());
        // Polling seldom keeps the child's last messages in its kernel.
        progress_until([&] {
            for (int count = 0; count < 8; count++) node.send(endpoint, unread, 0);
            usleep(1000);
            return endpoint.failure.done();
        });

        EXPECT_EQ(endpoint.failure.status, WEFT_ERR_PEER_CLOSED) << endpoint.failure.error;
        for (std::uint64_t tag = 0; tag < messages; tag++) {
            Buffer buffer(size);
            auto& received = node.receive(buffer, anything);
            ASSERT_EQ(received.status, WEFT_OK);
            ASSERT_TRUE(received.info.tag == tag && buffer.holds(1));
        }
        EXPECT_TRUE(child.succeeds());
    }
}

TEST_P(Leaving, AfterThePeerWasKilledIsPrompt) {
    for (const bool closes_first : {false, true}) {
        Child child([](const Line& line) {
            Node node(settings());
            line.say(node.address());
            wait(node.receive({}, anything));
            pause();
        });
        Buffer message(200 * KiB, 1);
        Node node(settings());
        weft_endpoint_t* endpoint = node.reach(child.hear());
        ASSERT_EQ(wait(node.send(endpoint, {}, 0, 0, WEFT_OP_SYNC)), WEFT_OK);
        for (int count = 0; count < 100; count++) node.send(endpoint, message, 0);
        child.kill();
        const Clock::time_point killed = Clock::now();

        if (closes_first) wait(node.close(endpoint));
        node.destroy_worker();
        EXPECT_LT(Clock::now() - killed, is_on_rdma() ? 10s : 3s);
    }
}

TEST_P(Leaving, AfterThePeerHasLeftIsPrompt) {
    Node node(settings());
    Node peer(settings());
    weft_endpoint_t* endpoint = node.reach(peer.address());
    peer.receive({}, anything);
    ASSERT_EQ(wait(node.send(endpoint, {}, 0, 0, WEFT_OP_SYNC)), WEFT_OK);
    const Clock::time_point start = Clock::now();
    peer.destroy_worker();
    node.send(endpoint, {}, 0);

    wait(node.close(endpoint));
    node.destroy_worker();
    EXPECT_LT(Clock::now() - start, 3s);
}

// The message after it shows when the cancelled one would have come.
void cancel_after(int steps, Node& sender, weft_endpoint_t* endpoint, Node& receiver, std::size_t size,
                  bool is_expected) {
    Buffer message(size, 1);
    Buffer buffer(size);
    Operation* received = is_expected ? &receiver.receive(buffer, exactly(1)) : nullptr;
    auto& sent = sender.send(endpoint, message, 1, 0, steps % 2 == 0 ? WEFT_OP_SYNC : WEFT_OP_DEFER);
    progress_until([&, left = steps / 2]() mutable { return left-- == 0; });
    if (!sent.done()) weft_request_cancel(sent.request);
    sender.send(endpoint, {}, 2);
    ASSERT_EQ(wait(receiver.receive({}, exactly(2))), WEFT_OK);
    if (!is_expected) received = &receiver.receive(buffer, exactly(1));

    if (wait(sent) == WEFT_OK) {
        EXPECT_EQ(wait(*received), WEFT_OK);
        EXPECT_TRUE(buffer.holds(1));
        return;
    }
    EXPECT_EQ(sent.status, WEFT_ERR_CANCELED);
    ASSERT_FALSE(received->done());
    weft_request_cancel(received->request);
    EXPECT_EQ(wait(*received), WEFT_ERR_CANCELED);
    EXPECT_TRUE(buffer.holds(0));
}

TEST_P(Leaving, CancelledSendIsCancelledOrDeliveredAndNeverBoth) {
    Node sender(settings());
    Node receiver(settings());
    weft_endpoint_t* endpoint = sender.reach(receiver.address());
    for (const std::size_t size : {std::size_t{8}, 100 * KiB, 1 * MiB}) {
        for (int round = 0; round < 16; round++) {
            SCOPED_TRACE(testing::Message() << size << " bytes in round " << round);
            cancel_after(round / 2, sender, endpoint, receiver, size, round % 2 == 0);
        }
    }
}

}  // namespace
}  // namespace weft::test
