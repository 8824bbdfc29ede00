// The budget for unexpected messages.
#include "support/allocations.h"
#include "support/pair.h"
#include "support/temporary_file.h"

namespace weft::test {
namespace {

class FlowControlTest : public PairTest {};
INSTANTIATE_TEST_SUITE_P(Paths, FlowControlTest,
                         testing::Values(Path{"self", {}, true}, Path{"shm", {}},
                                         Path{"faulty", {}, false, true}),
                         testing::PrintToStringParamName());

TEST_P(FlowControlTest, FloodStaysWithinTheBudgetAndALaterMessageGetsThrough) {
    constexpr std::size_t count = 6000;
    const TemporaryFile log;
    connect({"WEFT_UNEXPECTED_BUDGET=1m", "WEFT_LOG_LEVEL=warn", "WEFT_LOG_FILE=" + log.path});
    std::deque<Buffer> messages;
    std::vector<Operation*> sends;
    for (std::size_t i = 0; i < count; i++) sends.push_back(&send(messages.emplace_back(1 * KiB, i + 1), 1));
    Buffer last(8, 7);
    Buffer into_last(8);
    send(last, 2);

    EXPECT_EQ(wait(receive(into_last, exactly(2))), WEFT_OK);
    EXPECT_TRUE(into_last.holds(7));
    EXPECT_LE(receiver().inside().unexpected.bytes_held(), 1 * MiB + 128 * KiB);
    EXPECT_FALSE(sends.back()->done());

    for (std::size_t i = 0; i < count; i++) {
        Buffer buffer(1 * KiB);
        ASSERT_EQ(wait(receive(buffer, exactly(1))), WEFT_OK);
        ASSERT_TRUE(buffer.holds(i + 1));
    }
    for (const Operation* sent : sends) ASSERT_EQ(wait(*sent), WEFT_OK);
    progress_a_while();
    EXPECT_EQ(wait(send(last, 3)), WEFT_OK) << "sends are eager again";
    EXPECT_EQ(std::ranges::count(text_of(log.path), '\n'), 1);
    EXPECT_TRUE(contains(text_of(log.path), "WEFT_UNEXPECTED_BUDGET"));
}

TEST(FlowControl, SenderThatNeverMakesProgressStillHearsTheThrottle) {
    Node sender;
    Node receiver({"WEFT_UNEXPECTED_BUDGET=1m"});
    weft_endpoint_t* endpoint = sender.reach(receiver.address());
    Buffer message(1 * KiB, 1);
    sender.send(endpoint, message, 0);
    arrival(receiver, anything);
    progress_until([&] { return receiver.send(receiver.reach(sender.address()), {}, 0).done(); });
    arrival(sender, anything);

    std::size_t accepted = 0;
    while (accepted < 10'000 && sender.send(endpoint, message, 1).done()) {
        accepted++;
        weft_worker_progress(receiver.worker);
    }
    EXPECT_GT(accepted, 800);
    EXPECT_LT(receiver.inside().unexpected.bytes_held(), 1 * MiB + 320 * KiB);
}

TEST(FlowControl, AnnouncedMessageCostsItsReceiverAtMost128Bytes) {
    constexpr std::size_t count = 100'000;
    protocol::UnexpectedMessages store;
    const std::size_t before = allocations().bytes;
    for (std::size_t i = 0; i < count; i++)
        store.add({i, 0}, protocol::Unexpected::Kind::announced, 1 * MiB, nullptr);
    ASSERT_NE(store.find(exactly(count - 1)), nullptr);

    // This even counts the smaller tables that were outgrown.
    EXPECT_LE(allocations().bytes - before, 128 * count);
    EXPECT_EQ(store.bytes_held(), 0);
}

}  // namespace
}  // namespace weft::test
