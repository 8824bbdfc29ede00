// What a message costs on rc, counted in work requests, completions, registrations and copies.
#include "rdma/ports.h"
#include "support/pages.h"

namespace weft::test {
namespace {

class WorkTest : public RdmaTest {
protected:
    // One at a time, so that none has to wait for credit.
    static void send_words(Node& sender, weft_endpoint_t* endpoint, Node& receiver, std::uint64_t count) {
        for (std::uint64_t seed = 1; seed <= count; seed++) {
            Buffer message(8, seed);
            Buffer buffer(8);
            auto& received = receiver.receive(buffer, anything);
            ASSERT_EQ(wait(sender.send(endpoint, message, 0)), WEFT_OK);
            ASSERT_TRUE(wait(received) == WEFT_OK && buffer.holds(seed));
        }
    }

    // No keepalive adds a request while a test counts.
    const std::string quiet = "WEFT_KEEPALIVE_TIME=600m";
};
ON_RDMA(WorkTest, true, "rc");

TEST_P(WorkTest, ShortSendIsOneInlineRequestAndFewAreSignalled) {
    constexpr std::uint64_t count = 512;
    for (const char* ring : {"WEFT_RC_RING=n", "WEFT_RC_RING=y"}) {
        Node sender(near({quiet, ring}));
        Node receiver(far({quiet, ring}));
        weft_endpoint_t* endpoint = sender.reach(receiver.address());
        send_words(sender, endpoint, receiver, 300);
        EXPECT_EQ(rings_of(receiver), ring == std::string("WEFT_RC_RING=y") ? 1 : 0);
        const RequestCounts before = requests_of(sender);
        send_words(sender, endpoint, receiver, count);
        const RequestCounts after = requests_of(sender);

        EXPECT_EQ(after.requests - before.requests, count);
        EXPECT_EQ(after.inlined - before.inlined, count);
        EXPECT_EQ(after.bytes_buffered, before.bytes_buffered);
        EXPECT_NEAR(after.completions - before.completions, count / 32.0, 1);
    }
}

TEST_P(WorkTest, LongMessageBetweenCachedBuffersMakesNoRegistrationAndNoCopy) {
    for (const char* scheme : {"WEFT_RNDV_SCHEME=auto", "WEFT_RNDV_SCHEME=put_zcopy"}) {
        Node sender(near({quiet, scheme}));
        Node receiver(far({quiet, scheme}));
        weft_endpoint_t* endpoint = sender.reach(receiver.address());
        const Pages from(1 * MiB, 1);
        const Pages to(1 * MiB);
        const auto transfer = [&] {
            to.fill(0);
            auto& received = receiver.receive(to, anything);
            EXPECT_EQ(wait(sender.send(endpoint, from, 0)), WEFT_OK);
            EXPECT_TRUE(wait(received) == WEFT_OK && to.holds(1));
        };
        const auto registrations = [&] {
            return pins_of(sender).registrations + pins_of(receiver).registrations;
        };
        const auto copied = [&] {
            return requests_of(sender).bytes_buffered + requests_of(receiver).bytes_buffered;
        };
        transfer();
        const auto before = std::pair(registrations(), copied());
        transfer();

        EXPECT_EQ(registrations(), before.first);
        EXPECT_LT(copied() - before.second, 256) << "more than the notices";
    }
}

TEST_P(WorkTest, MessagesThatHadToWaitArePostedInChains) {
    Node sender(near({quiet}));
    Node receiver(far({quiet}));
    weft_endpoint_t* endpoint = sender.reach(receiver.address());
    Buffer message(8, 1);
    for (int count = 0; count < 200; count++) sender.send(endpoint, message, 0);
    ASSERT_TRUE(delivers(sender, endpoint, receiver));

    EXPECT_LT(requests_of(sender).posts, requests_of(sender).requests / 2);
}

TEST_P(WorkTest, MessagesKeepTheirOrderWhileARingComesAndGoes) {
    Node sender(near({"WEFT_RC_RING=y"}));
    Node receiver(far({"WEFT_RC_RING=y"}));
    weft_endpoint_t* endpoint = sender.reach(receiver.address());
    const auto size_of = [](std::uint64_t seed) { return seed % 7 == 0 ? 1000 : seed % 201; };
    std::size_t rings_seen = 0;
    for (std::uint64_t first = 1; first < 1200; first += 100) {
        std::deque<Buffer> messages;
        for (std::uint64_t seed = first; seed < first + 100; seed++)
            sender.send(endpoint, messages.emplace_back(size_of(seed), seed), seed);
        for (std::uint64_t seed = first; seed < first + 100; seed++) {
            Buffer buffer(size_of(seed));
            auto& received = receiver.receive(buffer, anything);
            ASSERT_TRUE(wait(received) == WEFT_OK && received.info.tag == seed && buffer.holds(seed));
        }
        if (rings_of(receiver) == 0) continue;
        rings_seen++;
        progress_until([&] { return weft_worker_arm(receiver.worker) >= 0 && rings_of(receiver) == 0; });
    }
    EXPECT_GE(rings_seen, 2);
}

class RdmaRailsTest : public RdmaTest {};
ON_RDMA(RdmaRailsTest, rdma_ports().size() >= 2, "rc");

TEST_P(RdmaRailsTest, LongMessagesUseBoth) {
    for (const char* scheme : {"WEFT_RNDV_SCHEME=get_zcopy", "WEFT_RNDV_SCHEME=put_zcopy"}) {
        Node sender(settings({scheme}));
        Node receiver(settings({scheme}));
        weft_endpoint_t* endpoint = sender.reach(receiver.address());
        const auto busy_ports = [&] {
            std::size_t count = 0;
            weft_traffic_info_t sent{};
            weft_traffic_info_t received{};
            sent.size = received.size = sizeof sent;
            for (std::size_t index = 0;
                 weft_worker_query_traffic(sender.worker, index, &sent) == WEFT_OK &&
                 weft_worker_query_traffic(receiver.worker, index, &received) == WEFT_OK;
                 index++)
                count += sent.bytes_sent + received.bytes_received >= 256 * KiB ? 1 : 0;
            return count;
        };
        for (int round = 0; round < 20 && busy_ports() < 2; round++)
            ASSERT_TRUE(delivers(sender, endpoint, receiver, 1 * MiB + round));
        EXPECT_GE(busy_ports(), 2) << scheme;
    }
}

TEST_P(RdmaRailsTest, LargeJobSendsShortMessagesOverUdAndLongOnesOverRc) {
    Node sender({"WEFT_TLS=ib", "WEFT_RC_MAX_PEERS=1"}, transport::table(), WEFT_THREAD_SINGLE, 0, 1000);
    Node receiver({"WEFT_TLS=ib", "WEFT_RC_MAX_PEERS=1"}, transport::table(), WEFT_THREAD_SINGLE, 0, 1000);
    weft_endpoint_t* endpoint = sender.reach(receiver.address());
    ASSERT_TRUE(delivers(sender, endpoint, receiver));
    EXPECT_GT(bytes_sent(sender, "ud"), 0);
    EXPECT_EQ(bytes_sent(sender, "rc") + bytes_sent(receiver, "rc"), 0);

    std::uint64_t by_datagram = SIZE_MAX;
    for (int round = 0; round < 20 && by_datagram > 1 * KiB; round++) {
        const std::uint64_t before = bytes_sent(sender, "ud");
        ASSERT_TRUE(delivers(sender, endpoint, receiver, 1 * MiB));
        by_datagram = bytes_sent(sender, "ud") - before;
    }
    EXPECT_LE(by_datagram, 1 * KiB);
}

}  // namespace
}  // namespace weft::test
