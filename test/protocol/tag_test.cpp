// Tagged messages on every path: sizes, datatypes, order, probes, truncation and cancelling.
#include "support/pair.h"

namespace weft::test {
namespace {

class TagTest : public PairTest {};
INSTANTIATE_TEST_SUITE_P(Paths, TagTest, every_path(), testing::PrintToStringParamName());

TEST_P(TagTest, MessagesOfEverySizeAndDatatypeArriveWhole) {
    std::uint64_t seed = 0;
    for (const std::size_t size : sizes()) {
        for (int combination = 0; combination < 9; combination++) {
            SCOPED_TRACE(testing::Message() << size << " bytes, combination " << combination);
            Buffer message(size, ++seed, layouts[combination / 3]);
            Buffer buffer(size + 5, 0, layouts[combination % 3]);
            auto& sent = send(message, seed << 40, UINT32_MAX, seed % 4 == 0 ? WEFT_OP_SYNC : 0);
            if (seed % 2 == 0) arrival(receiver(), anything);
            auto& received = receive(buffer, exactly(seed << 40, UINT32_MAX));

            ASSERT_EQ(wait(received), WEFT_OK);
            ASSERT_EQ(wait(sent), WEFT_OK);
            ASSERT_TRUE(buffer.holds(seed, size));
            ASSERT_EQ(received.info.length, size);
            ASSERT_EQ(received.info.tag, seed << 40);
            ASSERT_EQ(received.info.source, UINT32_MAX);
        }
    }
}

TEST_P(TagTest, TruncatedReceiveFailsAndItsSenderStillCompletes) {
    std::uint64_t seed = 0;
    for (const std::size_t size : sizes()) {
        for (const std::size_t room : {std::size_t{0}, size / 3, size - 1}) {
            if (size == 0) continue;
            seed++;
            Buffer message(size, seed, layouts[seed / 3 % 3]);
            Buffer small(room, 0, layouts[seed / 9 % 3]);
            auto& sent = send(message, 1);
            if (seed % 2 == 0) arrival(receiver(), anything);
            auto& received = receive(small, exactly(1));

            ASSERT_EQ(wait(received), WEFT_ERR_TRUNCATED) << size << " into " << room;
            ASSERT_EQ(wait(sent), WEFT_OK);
            ASSERT_TRUE(small.holds(seed));
            ASSERT_EQ(received.info.length, room);
            ASSERT_EQ(received.info.message_length, size);
            ASSERT_TRUE(contains(received.error, "longer than the receive buffer"));
        }
    }
}

TEST_P(TagTest, MessagesOfMixedSizesKeepTheirOrderWhileTheLaneIsFull) {
    const std::vector<std::size_t> choice{8, 700, 5000, 20'000, 40'000, 0, 300'000};
    std::deque<Buffer> messages;
    std::vector<Operation*> sends;
    for (std::size_t i = 0; i < 400; i++)
        sends.push_back(&send(messages.emplace_back(choice[i % 7], i + 1), i));
    for (std::size_t i = 0; i < 400; i++) {
        Buffer buffer(choice[i % 7]);
        auto& received = receive(buffer, anything);
        ASSERT_EQ(wait(received), WEFT_OK);
        ASSERT_EQ(received.info.tag, i);
        ASSERT_TRUE(buffer.holds(i + 1));
    }
    for (const Operation* sent : sends) EXPECT_EQ(wait(*sent), WEFT_OK);
}

TEST_P(TagTest, SynchronousSendWaitsForItsReceive) {
    for (const std::size_t size : {0, 8, 5000, 100'000}) {
        Buffer message(size, 1);
        Buffer buffer(size);
        auto& sent = send(message, 1, 0, WEFT_OP_SYNC);
        arrival(receiver(), exactly(1));
        progress_a_while();
        EXPECT_FALSE(sent.done());

        EXPECT_EQ(wait(receive(buffer, exactly(1))), WEFT_OK);
        EXPECT_EQ(wait(sent), WEFT_OK);
        EXPECT_TRUE(buffer.holds(1));
    }
}

TEST_P(TagTest, MatchedProbeTakesItsMessageOutOfMatching) {
    for (const std::size_t size : {8, 20'000, 1'000'000}) {
        Buffer first(size, 1);
        Buffer second(size, 2);
        Buffer into_first(size);
        Buffer into_second(size);
        auto& sent = send(first, 5, 9);
        auto& sent_later = send(second, 5, 9);
        weft_message_t* message = nullptr;
        const weft_tag_info_t info = arrival(receiver(), anything, &message);
        EXPECT_EQ(std::tuple(info.tag, info.source, info.length), std::tuple(5, 9, size));

        EXPECT_EQ(wait(receive(into_second, anything)), WEFT_OK);
        EXPECT_EQ(wait(receiver().receive(into_first, message)), WEFT_OK);
        EXPECT_EQ(receiver().receive(into_first, message).status, WEFT_ERR_INVALID_ARGUMENT);
        EXPECT_TRUE(into_first.holds(1) && into_second.holds(2));
        EXPECT_TRUE(wait(sent) == WEFT_OK && wait(sent_later) == WEFT_OK);
        EXPECT_EQ(weft_tag_probe(receiver().worker, &anything, nullptr, nullptr), WEFT_NONE);
    }
}

TEST_P(TagTest, CanceledReceiveLeavesItsMessageForTheNext) {
    Buffer message(8, 1);
    Buffer first(8);
    Buffer second(8);
    auto& canceled = receive(first, exactly(1));
    auto& kept = receive(second, exactly(1));
    weft_request_cancel(canceled.request);

    EXPECT_EQ(wait(send(message, 1)), WEFT_OK);
    EXPECT_EQ(wait(canceled), WEFT_ERR_CANCELED);
    EXPECT_EQ(wait(kept), WEFT_OK);
    EXPECT_TRUE(first.holds(0) && second.holds(1));
}

TEST_P(TagTest, OnlyAReceiveThatHasNotMatchedIsWithdrawnAndItNeverCompletes) {
    Buffer message(8, 1);
    Buffer first(8);
    Buffer second(8);
    auto& withdrawn = receive(first, exactly(1));
    auto& kept = receive(second, exactly(1));
    EXPECT_EQ(weft_request_withdraw(withdrawn.request), WEFT_OK);
    withdrawn.first_outcome = WEFT_OK;

    auto& sent = send(message, 1, 0, WEFT_OP_SYNC);
    EXPECT_EQ(weft_request_withdraw(sent.request), WEFT_NONE);
    EXPECT_EQ(wait(kept), WEFT_OK);
    EXPECT_EQ(weft_request_withdraw(kept.request), WEFT_NONE);
    EXPECT_EQ(wait(sent), WEFT_OK);
    EXPECT_TRUE(first.holds(0) && second.holds(1));
}

TEST_P(TagTest, UnmatchedSynchronousSendCanBeCanceled) {
    for (const std::size_t size : {8, 100'000}) {
        Buffer message(size, 1);
        auto& sent = send(message, 1, 0, WEFT_OP_SYNC);
        arrival(receiver(), exactly(1));
        weft_request_cancel(sent.request);
        weft_request_cancel(sent.request);

        EXPECT_EQ(wait(sent), WEFT_ERR_CANCELED);
        EXPECT_EQ(weft_tag_probe(receiver().worker, &anything, nullptr, nullptr), WEFT_NONE);
    }
}

TEST_P(TagTest, SendIsCanceledOrDeliveredButNeverBothOrNeither) {
    for (std::uint64_t round = 0; round < 120; round++) {
        const std::size_t size = std::array{8, 20'000, 1'500'000}[round % 3];
        Buffer message(size, 1);
        Buffer buffer(size);
        auto& sent = send(message, round, 0, WEFT_OP_SYNC);
        Operation* received = round % 2 == 0 ? &receive(buffer, exactly(round)) : nullptr;
        progress_until([steps = round / 12]() mutable { return steps-- == 0; });
        weft_request_cancel(sent.request);
        progress_until([steps = round / 6 % 2]() mutable { return steps-- == 0; });
        if (received == nullptr) received = &receive(buffer, exactly(round));

        if (wait(sent) == WEFT_ERR_CANCELED) {
            progress_a_while();
            weft_request_cancel(received->request);
        }
        ASSERT_EQ(wait(*received), sent.status);
        ASSERT_TRUE(buffer.holds(sent.status == WEFT_OK ? 1 : 0));
    }
}

TEST_P(TagTest, FailingPackCallbackEndsTheSendAndHangsNobody) {
    for (const std::size_t size : {100, 20'000, 1'000'000}) {
        Buffer broken(size, 1, Layout::generic);
        broken.fail_at = size - 1;
        Buffer good(8, 2);
        Buffer buffer(size);
        auto& received = receive(buffer, exactly(1));
        EXPECT_EQ(wait(send(broken, 1)), WEFT_ERR_DATATYPE);

        // The receive fails too if it has heard of the message; otherwise it takes the next.
        auto& next = send(good, 1);
        if (wait(received) != WEFT_OK) {
            EXPECT_EQ(received.status, WEFT_ERR_DATATYPE);
            EXPECT_EQ(wait(receive(buffer, exactly(1))), WEFT_OK);
        } else {
            EXPECT_TRUE(buffer.holds(2, 8));
        }
        EXPECT_EQ(wait(next), WEFT_OK);
    }
}

TEST_P(TagTest, FailingUnpackCallbackEndsOnlyTheReceive) {
    for (const std::size_t size : {100, 20'000, 1'000'000}) {
        Buffer message(size, 1);
        Buffer broken(size, 0, Layout::generic);
        broken.fail_at = size / 2;
        auto& received = receive(broken, exactly(1));

        EXPECT_EQ(wait(send(message, 1)), WEFT_OK);
        EXPECT_EQ(wait(received), WEFT_ERR_DATATYPE);
    }
}

TEST_P(TagTest, ClosingWaitsForTheEndpointsSends) {
    Buffer message(1 * MiB, 1);
    Buffer buffer(1 * MiB);
    auto& sent = send(message, 1, 0, WEFT_OP_SYNC);
    auto& closed = sender().close(endpoint());
    progress_a_while();
    EXPECT_FALSE(closed.done());

    EXPECT_EQ(wait(receive(buffer, exactly(1))), WEFT_OK);
    EXPECT_EQ(wait(closed), WEFT_OK);
    EXPECT_EQ(sent.status, WEFT_OK);
    EXPECT_TRUE(buffer.holds(1));
}

TEST_P(TagTest, DestroyingAWorkerCancelsWhatIsInProgress) {
    Buffer message(100'000, 1);
    Buffer buffer(8);
    auto& sent = send(message, 1, 0, WEFT_OP_SYNC);
    auto& hashed = sender().receive(buffer, exactly(2));
    arrival(receiver(), exactly(1));
    auto& recent = sender().receive(buffer, exactly(3));
    auto& closed = sender().close(endpoint());
    sender().destroy_worker();

    for (const Operation* operation : {&sent, &hashed, &recent})
        EXPECT_EQ(operation->status, WEFT_ERR_CANCELED);
    EXPECT_TRUE(closed.done());
}

}  // namespace
}  // namespace weft::test
