// Counters by protocol, their printing, and the log's trace level.
#include "support/am.h"
#include "support/connection.h"
#include "support/stream.h"
#include "support/temporary_file.h"

namespace weft::test {
namespace {

using Tallies = std::map<std::string, std::pair<std::uint64_t, std::uint64_t>>;

// Those that have grown, with their messages and bytes.
Tallies growth(const weft_counters_t& before, const weft_counters_t& after) {
    using Counters = weft_counters_t;
    Tallies grown;
    for (const auto& [name, member] : {std::pair{"short", &Counters::sent_short},
                                       {"buffered", &Counters::sent_buffered},
                                       {"zero-copy", &Counters::sent_zero_copy},
                                       {"rendezvous", &Counters::sent_rendezvous},
                                       {"got eager", &Counters::received_eager},
                                       {"got rendezvous", &Counters::received_rendezvous},
                                       {"unexpected", &Counters::unexpected}}) {
        const auto [old, now] = std::pair(before.*member, after.*member);
        if (now.messages != old.messages) grown[name] = {now.messages - old.messages, now.bytes - old.bytes};
    }
    return grown;
}

class CountersTest : public AmPairTest {
protected:
    // On both sides together.
    Tallies counted(const std::function<void()>& traffic) {
        const auto before = std::pair(sender().counters(), receiver().counters());
        traffic();
        Tallies grown = growth(before.first, sender().counters());
        grown.merge(growth(before.second, receiver().counters()));
        return grown;
    }

    static bool is_on_rdma() { return transport() == "rc" || transport() == "ud"; }
    static bool lends() { return transport() == "tcp" || transport() == "rc"; }

    static std::string_view transport() {
        for (const std::string_view setting : GetParam().settings) {
            if (setting.starts_with("WEFT_TLS=")) return setting.substr(setting.find('=') + 1);
        }
        return GetParam().same_worker ? "self" : "shm";
    }

    // On one port, which device() then is.
    void SetUp() override { connect({}); }
    void connect(Strings more) {
        if (is_on_rdma()) more.push_back("WEFT_NET_DEVICES=" + rdma_ports().front());
        AmPairTest::connect(more);
    }

    weft_device_info_t device() {
        weft_device_info_t info{};
        info.size = sizeof info;
        for (std::size_t index = 0; weft_context_query_device(sender().context, index, &info) == WEFT_OK &&
                                    info.transport != transport();)
            index++;
        return info;
    }

    std::string protocol_for(std::size_t size, Layout layout) {
        if (size >= device().rendezvous_threshold) return "rendezvous";
        if (size <= device().max_short) return "short";
        return lends() && layout == Layout::contiguous ? "zero-copy" : "buffered";
    }

    TemporaryFile log;
};
ON_PATHS(CountersTest, main_paths());

TEST_P(CountersTest, EachSizeOfActiveMessageTakesItsProtocol) {
    connect({"WEFT_RNDV_THRESH=100k"});
    warm_up();
    for (const std::size_t edge :
         {device().max_short, device().max_buffered, device().rendezvous_threshold}) {
        for (const std::size_t size : {edge - 1, edge, edge + 1}) {
            for (const Layout layout : layouts) {
                Buffer message(size, 1, layout);
                Tallies grown = counted([&] {
                    auto& sent = send(message);
                    EXPECT_TRUE(brings(receiver(), handler.next(), 1, size) && wait(sent) == WEFT_OK);
                });
                const std::string protocol = protocol_for(size, layout);
                // One that fits a single message is copied if that lets it finish at once.
                if (protocol == "zero-copy" && size <= device().max_buffered && grown.contains("buffered"))
                    grown[protocol] = grown.extract("buffered").mapped();
                EXPECT_EQ(grown,
                          (Tallies{{protocol, {1, size}},
                                   {protocol == "rendezvous" ? "got rendezvous" : "got eager", {1, size}}}));
            }
        }
    }
}

TEST_P(CountersTest, MessageOfOnePieceThatHasToWaitIsNotCopiedOverALaneThatLends) {
    Buffer message(5 * KiB, 1);
    const Tallies grown = counted([&] {
        auto& sent = send(message, 0, "odd");
        const Delivery delivery = handler.next();
        EXPECT_TRUE(delivery.header_copy == "odd" && delivery.holds(1, 5 * KiB) && wait(sent) == WEFT_OK);
    });
    EXPECT_EQ(grown,
              (Tallies{{lends() ? "zero-copy" : "buffered", {1, 5 * KiB}}, {"got eager", {1, 5 * KiB}}}));
}

TEST_P(CountersTest, HeaderCountsTowardsTheLimitButNotAsPayload) {
    const std::size_t size = device().max_short - 7;
    Buffer message(size, 1, Layout::vector);
    const Tallies grown = counted([&] {
        send(message, 0, "h");
        handler.next();
    });
    // Over self, a message that is not short takes several fragments, which count by their payload.
    EXPECT_EQ(grown,
              (Tallies{{transport() == "self" ? "short" : "buffered", {1, size}}, {"got eager", {1, size}}}));
}

TEST_P(CountersTest, TaggedMessagesAndStreamsAreUnexpectedWithoutAReceive) {
    Buffer message(small, 1);
    Buffer buffer(small);
    const Tallies expected{{"short", {1, small}}, {"got eager", {1, small}}};
    Tallies unexpected = expected;
    unexpected["unexpected"] = {1, small};
    weft_endpoint_t* far = GetParam().same_worker ? endpoint() : receiver().reach(sender().address());

    EXPECT_EQ(counted([&] {
                  auto& received = receive(buffer, anything);
                  sender().send(endpoint(), message, 0);
                  wait(received);
              }),
              expected);
    EXPECT_EQ(counted([&] {
                  sender().send(endpoint(), message, 0);
                  arrival(receiver(), anything);
              }),
              unexpected);
    EXPECT_EQ(counted([&] {
                  auto& received = receiver().read(far, buffer);
                  sender().write(endpoint(), message);
                  wait(received);
              }),
              expected);
    EXPECT_EQ(counted([&] {
                  sender().write(endpoint(), message);
                  await_bytes(receiver(), 4 * small);
              }),
              unexpected);
}

TEST_P(CountersTest, RetriesCountTheTimesThatALaneWasFull) {
    warm_up();
    const std::uint64_t before = sender().counters().retries;
    Buffer message(huge, 1);
    auto& sent = send(message, WEFT_OP_EAGER);
    // A worker empties its lane to itself between fragments, so that takes whole messages.
    Buffer behind(1000, 2);
    const Operation* last = nullptr;
    for (int count = 0; count < 200; count++) last = &send(behind);
    for (int count = 0; count < 300; count++) weft_worker_progress(sender().worker);
    EXPECT_TRUE(wait(sent) == WEFT_OK && wait(*last) == WEFT_OK);
    EXPECT_GT(sender().counters().retries, before);
}

TEST_P(CountersTest, LaneHasItsPeersMessagesAndTheWorkerTheSumEvenAfterAnEnd) {
    weft_counters_t lane{};
    lane.size = sizeof lane;
    EXPECT_EQ(weft_endpoint_query_counters(endpoint(), 0, &lane), WEFT_NONE);
    send(text("abc"));
    handler.next();
    Node other(GetParam().settings);
    const WatchedEndpoint to_other(sender(), other.address());
    sender().send(to_other, text("defgh"), 0);
    arrival(other, anything);
    other.destroy_worker();
    to_other.failure.wait();

    ASSERT_EQ(weft_endpoint_query_counters(endpoint(), 0, &lane), WEFT_OK);
    EXPECT_TRUE(lane.transport == transport() && lane.device == std::string_view(device().name));
    EXPECT_EQ(lane.sent_short.bytes, 3);
    const std::uint64_t carried = lane.bytes_sent;
    ASSERT_EQ(weft_endpoint_query_counters(to_other, 0, &lane), WEFT_OK);
    EXPECT_EQ(lane.sent_short.bytes, 5);
    EXPECT_EQ(weft_endpoint_query_counters(to_other, 1, &lane), WEFT_NONE);
    const weft_counters_t sum = sender().counters();
    EXPECT_TRUE(sum.transport == nullptr && sum.sent_short.messages == 2 && sum.sent_short.bytes == 8);
    EXPECT_TRUE(carried > 3 && sum.bytes_sent == carried + lane.bytes_sent);
}

TEST_P(CountersTest, SettingPrintsThemAtTheEnd) {
    for (const std::string setting : {"n", "y"}) {
        connect({"WEFT_PRINT_COUNTERS=" + setting, "WEFT_LOG_FILE=" + log.path});
        send(text("abc"));
        handler.next();
        EXPECT_EQ(text_of(log.path), "");
        sender().destroy_worker();
    }
    const std::string printed = text_of(log.path);
    for (const std::string& part :
         Strings{"counters of the worker\n  sent short           1 messages, 3 bytes\n",
                 "counters of the lane to ",
                 " on " + std::string(transport()) + "/" + device().name +
                     "\n  sent short           1 messages, 3 bytes\n"})
        EXPECT_TRUE(contains(printed, part)) << part << " in " << printed;
}

TEST_P(CountersTest, TraceLevelPutsEachPacketIntoWordsOnBothSides) {
    connect({"WEFT_LOG_LEVEL=trace", "WEFT_LOG_FILE=" + log.path, "WEFT_RNDV_COPY=staged"});
    Buffer message(300 * KiB, 1);
    sender().send(endpoint(), text("abc"), 0xbeef, 9);
    send(text("abc"), 0, "header");
    EXPECT_EQ(handler.next().data_copy, "abc");
    wait(send(message, WEFT_OP_EAGER));
    EXPECT_TRUE(handler.next().holds(1, 300 * KiB));
    EXPECT_TRUE(brings(receiver(), announce(message).first, 1, 300 * KiB));
    wait(sender().send_am(endpoint(), id + 1, message));
    const std::uint64_t before = receiver().counters().received_eager.bytes;
    wait(sender().write(sender().reach_on(5, receiver().address()), message));
    await_bytes(receiver(), before + 300 * KiB);

    const Strings lines = [&] {
        Strings all;
        std::istringstream whole(text_of(log.path));
        for (std::string line; std::getline(whole, line);) all.push_back(line);
        return all;
    }();
    for (const char* words :
         {": eager tag 0xbeef source 9, 3 bytes", ": am_whole id 7 header 6 channel 0x0, 11 bytes",
          ": am_start id 7 header 0 channel 0x0 length 307200", ": am_more, ",
          ": am_announce id 7 header 0 channel 0x0 send 0x", ": answer send 0x", " status -17",
          ": stream_select channel 0x5", ": stream_bytes, ", ": stream_ask",
          ": stream_grant channel 0x5 credit "}) {
        for (const char* direction : {"trace: to ", "trace: from "}) {
            EXPECT_TRUE(std::ranges::any_of(
                lines,
                [&](const std::string& line) { return contains(line, direction) && contains(line, words); }))
                << direction << words;
        }
    }
}

}  // namespace
}  // namespace weft::test
