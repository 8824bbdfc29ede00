// Streams whose receiver is past its budget.
#include "support/connection.h"
#include "support/stream.h"

namespace weft::test {
namespace {

class StreamCreditTest : public StreamPairTest {
protected:
    static constexpr std::size_t budget = 128 * KiB;

    void SetUp() override { connect({"WEFT_UNEXPECTED_BUDGET=" + std::to_string(budget)}); }

    // A send that has begun and waits for credit.
    Operation& stall(weft_endpoint_t* on) {
        auto& sent = sender().write(on, flood);
        const auto is_stalled = [&] {
            const protocol::stream::Stream& stream = *reinterpret_cast<protocol::Endpoint*>(on)->stream;
            return !stream.suspended.empty() && receiver().bytes_held() > budget;
        };
        progress_until([&, rounds = 0]() mutable { return (rounds = is_stalled() ? rounds + 1 : 0) > 500; });
        return sent;
    }

    Buffer flood{6 * MiB, 1};
};
ON_PATHS(StreamCreditTest, main_paths());

TEST_P(StreamCreditTest, UnreadStreamStopsInBoundedMemoryAndGoesOnAsItIsRead) {
    auto& sent = stall(endpoint());
    auto& behind = write(text("end"));
    EXPECT_EQ(write(text("no"), WEFT_OP_IMMEDIATE).status, WEFT_ERR_WOULD_BLOCK);
    for (std::size_t offset = 0; offset < flood.size(); offset += 64 * KiB) {
        ASSERT_LE(receiver().bytes_held(), budget + 4 * MiB);
        ASSERT_TRUE(read_text(64 * KiB) == flood.bytes().substr(offset, 64 * KiB));
    }
    EXPECT_EQ(read_text(3), "end");
    EXPECT_TRUE(wait(sent) == WEFT_OK && wait(behind) == WEFT_OK);
    EXPECT_EQ(receiver().bytes_held(), 0);
}

TEST_P(StreamCreditTest, StalledStreamHoldsUpNoOtherStreamOrMessage) {
    auto& stalled = stall(endpoint());
    EXPECT_TRUE(delivers(sender(), endpoint(), receiver(), 1 * MiB));
    const auto [near, far] = open_channel(1);
    Buffer message(3 * MiB, 2);
    auto& sent = sender().write(near, message);
    EXPECT_TRUE(read_exactly(receiver(), far, 3 * MiB) == message.bytes());
    EXPECT_EQ(wait(sent), WEFT_OK);
    EXPECT_EQ(wait(sender().send_am(endpoint(), 0, {}, {}, WEFT_OP_RENDEZVOUS)), WEFT_ERR_NO_HANDLER);

    EXPECT_FALSE(stalled.done());
    EXPECT_TRUE(read_text(flood.size()) == flood.bytes());
    EXPECT_EQ(wait(stalled), WEFT_OK);
}

TEST_P(StreamCreditTest, OnlyASendThatHasNotBegunCanBeCanceledAndLaterOnesCloseTheGap) {
    auto& begun = stall(endpoint());
    auto& canceled = write(text("gone"));
    auto& later = write(text("next"));
    progress_a_while();
    weft_request_cancel(begun.request);
    weft_request_cancel(canceled.request);

    EXPECT_EQ(wait(canceled), WEFT_ERR_CANCELED);
    EXPECT_TRUE(read_text(flood.size()) == flood.bytes());
    EXPECT_EQ(read_text(4), "next");
    EXPECT_TRUE(wait(begun) == WEFT_OK && wait(later) == WEFT_OK);
}

TEST_P(StreamCreditTest, StalledSendsEndWithAForcedCloseOrWithEitherWorker) {
    enum { forced, sender_ends, receiver_ends };
    for (const int how : {forced, sender_ends, receiver_ends}) {
        SetUp();
        auto& begun = stall(endpoint());
        auto& behind = write(text("behind"));
        if (how == forced)
            sender().close(endpoint(), WEFT_OP_FORCE);
        else
            (how == sender_ends ? sender() : receiver()).destroy_worker();

        const bool by_peer = how == receiver_ends && !GetParam().same_worker;
        EXPECT_EQ(wait(begun), by_peer ? WEFT_ERR_PEER_CLOSED : WEFT_ERR_CANCELED);
        EXPECT_EQ(wait(behind), begun.status);
    }
}

TEST_P(StreamCreditTest, ServersCloseEndsAStalledSendAndFreesItsBytes) {
    Server server(receiver());
    weft_endpoint_t* client = dial(sender(), server.address);
    weft_endpoint_t* accepted = accept(receiver(), server.next_caller());
    auto& begun = stall(client);
    auto& behind = sender().write(client, text("behind"));

    EXPECT_EQ(wait(receiver().close(accepted)), WEFT_OK);
    EXPECT_EQ(wait(begun), WEFT_ERR_PEER_CLOSED);
    EXPECT_EQ(wait(behind), WEFT_ERR_PEER_CLOSED);
    progress_a_while();
    EXPECT_EQ(receiver().bytes_held(), 0);
}

TEST_P(StreamCreditTest, BothEndsOfAConnectionCanCloseWithStalledSends) {
    Server server(receiver());
    weft_endpoint_t* client = dial(sender(), server.address);
    weft_endpoint_t* accepted = accept(receiver(), server.next_caller());
    auto& back = receiver().write(accepted, flood);
    auto& forth = stall(client);
    auto& closed = sender().close(client);

    EXPECT_EQ(wait(receiver().close(accepted)), WEFT_OK);
    EXPECT_EQ(wait(closed), WEFT_OK);
    EXPECT_TRUE(back.done() && forth.done());
    EXPECT_EQ(sender().bytes_held() + receiver().bytes_held(), 0);
}

TEST_P(StreamCreditTest, UnreadStreamGoesOnOnceOtherMessagesHaveLeftTheBudget) {
    connect({"WEFT_UNEXPECTED_BUDGET=1m"});
    const auto [near, far] = open_channel(1);
    stall(near);
    Buffer message(1 * MiB, 2);
    auto& sent = write(message);
    far_end();
    progress_until([&] { return poll_streams(receiver()).size() == 2; });
    progress_a_while();
    EXPECT_FALSE(sent.done());
    EXPECT_TRUE(read_exactly(receiver(), far, flood.size()) == flood.bytes());

    EXPECT_EQ(wait(sent), WEFT_OK);
    EXPECT_TRUE(read_text(1 * MiB) == message.bytes());
}

}  // namespace
}  // namespace weft::test
