// What a worker says about a hang.
#include <fstream>

#include "support/am.h"
#include "support/connection.h"
#include "support/rma.h"
#include "support/temporary_file.h"

namespace weft::test {
namespace {

std::string pending_of(const Node& node) {
    std::array<char, 4096> text{};
    std::size_t length = 0;
    EXPECT_EQ(weft_worker_describe_pending(node.worker, text.data(), text.size(), &length), WEFT_OK);
    EXPECT_EQ(length, std::strlen(text.data()));
    return text.data();
}

void expect_pending(const Node& node, const char* part) { EXPECT_PRED2(contains, pending_of(node), part); }

class StallReport : public TransportTest {
protected:
    Node sender{settings()};
    Node receiver{settings({"WEFT_UNEXPECTED_BUDGET=4k"})};
    weft_endpoint_t* endpoint = sender.reach(receiver.address(), "rank 7");
    Buffer buffer{3 * MiB, 1};
};
ON_TRANSPORTS(StallReport);

TEST_P(StallReport, ShowsTagsThatDoNotMatchOnBothSidesAndThenNothing) {
    Buffer room(100);
    Operation& receive = receiver.receive(room, exactly(0x22, 3));
    Operation& send = sender.send(endpoint, buffer, 0x21, 3);
    arrival(receiver, anything);

    expect_pending(sender,
                   "  rank 7\n    a send of 3145728 bytes with tag 0x21 and source 3 waits for the peer to "
                   "receive it\n");
    expect_pending(sender, " is connected");
    expect_pending(receiver,
                   "posted receives\n    100 bytes, tag 0x22 under mask 0xffffffffffffffff, source 3 ");
    expect_pending(receiver,
                   "of a budget of 4096 bytes\n    3145728 bytes, tag 0x21, source 3, from worker ");

    weft_request_cancel(receive.request);
    EXPECT_EQ(wait(receiver.receive({}, anything)), WEFT_ERR_TRUNCATED);
    EXPECT_EQ(wait(send), WEFT_OK);
    EXPECT_EQ(pending_of(sender) + pending_of(receiver), "");
}

TEST_P(StallReport, ShowsAThrottleAndCountsWhatItDoesNotList) {
    Buffer message(1000, 1);
    for (unsigned tag = 0; tag < 25; tag++) sender.send(endpoint, message, tag);
    arrival(receiver, exactly(24));
    progress_until([&] { return sender.inside().peers.all.front().advice_taken.throttle; });
    sender.send(endpoint, message, 0);

    expect_pending(receiver, "    and 15 more\n");
    expect_pending(receiver, "to it are allowed, and from it throttled");
    expect_pending(sender, "to it are throttled, and from it allowed");
}

TEST_P(StallReport, ShowsAStreamWithoutCreditAndAMessageThatIsKept) {
    sender.write(endpoint, buffer);
    progress_until(
        [&] { return contains(pending_of(sender), "credit for 0; a send waits for the peer to read"); });
    progress_until([&] { return contains(pending_of(receiver), " unread bytes"); });

    ASSERT_EQ(
        weft_am_set_handler(
            receiver.worker, 5, [](void*, const weft_am_message_t*) { return WEFT_IN_PROGRESS; }, nullptr),
        WEFT_OK);
    sender.send_am(endpoint, 5, buffer, {}, WEFT_OP_RENDEZVOUS);
    progress_until(
        [&] { return contains(pending_of(receiver), "3145728 bytes with id 5 waits for weft_am_recv"); });
    expect_pending(sender, "an active message of 3145728 bytes with id 5 waits for the peer to receive it");
}

TEST_P(StallReport, ShowsAnAccessThatIsNotAnswered) {
    const Window window(sender, receiver, Backing::registered, 8);
    std::uint64_t word = 0;
    Operation& get = Accessor(sender, endpoint).get(data_of(word), window.at(0));
    expect_pending(sender, "accesses or a flush wait for the peer to answer");
    EXPECT_EQ(wait(get), WEFT_OK);
    EXPECT_EQ(pending_of(sender), "");
}

TEST(StallWatch, LogsOncePerStallAlsoFromASleepAndNeverWhileIdle) {
    const TemporaryFile log;
    Node node({"WEFT_STALL_REPORT=20ms", "WEFT_LOG_FILE=" + log.path});
    const auto reports_after = [&](double seconds) {
        for (const auto end = Clock::now() + Seconds(seconds); Clock::now() < end;) {
            weft_worker_wait(node.worker, 0.01);
            weft_worker_progress(node.worker);
        }
        std::ifstream file(log.path);
        unsigned count = 0;
        for (std::string line; std::getline(file, line);)
            count += contains(line, " has moved nothing for ") ? 1 : 0;
        return count;
    };
    EXPECT_EQ(reports_after(0.1), 0);
    node.receive({}, exactly(1));
    for (const unsigned stalls : {1, 2}) {
        progress_until([&] { return reports_after(0.01) >= stalls; });
        EXPECT_EQ(reports_after(0.1), stalls);
        node.send(node.reach(node.address()), {}, 2);
    }
}

TEST(StallWatch, DescriptionNamesACloseThatWaitsForItsSend) {
    Node node;
    Node peer;
    weft_endpoint_t* endpoint = node.reach(peer.address());
    node.send(endpoint, {}, 0, 0, WEFT_OP_SYNC);
    const Operation& closing = node.close(endpoint);
    EXPECT_TRUE(contains(pending_of(node), "an endpoint is closing"));
    peer.receive({}, anything);
    EXPECT_EQ(wait(closing), WEFT_OK);
    EXPECT_EQ(pending_of(node), "");
}

TEST(StallWatch, DescriptionNeedsAWorkerAndIsCutToItsSize) {
    Node node;
    node.receive({}, anything);
    std::array<char, 9> text{};
    std::size_t length = 0;
    EXPECT_EQ(weft_worker_describe_pending(nullptr, nullptr, 0, nullptr), invalid);
    EXPECT_EQ(weft_worker_describe_pending(node.worker, nullptr, 1, nullptr), invalid);
    EXPECT_EQ(weft_worker_describe_pending(node.worker, text.data(), text.size(), &length), WEFT_OK);
    EXPECT_STREQ(text.data(), "  posted");
    EXPECT_EQ(length, pending_of(node).size());
}

}  // namespace
}  // namespace weft::test
