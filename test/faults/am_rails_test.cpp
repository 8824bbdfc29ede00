// Active messages over two cables of unequal pace.
#include "support/am.h"
#include "support/hosts.h"

namespace weft::test {
namespace {

class AmRails : public HostsTest {};

TEST_F(AmRails, LongMessagesAreStripedAndStillReachTheirHandlersWholeAndInOrder) {
    lay_cable(0);
    lay_cable(1);
    Resident& sender = settle(near());
    Resident& receiver = settle(far());
    weft_endpoint_t* endpoint = sender->reach(receiver.address());
    Recorder handler(*receiver, 0);
    handler.serve(*receiver, 1, WEFT_HANDLER_WHOLE);
    // The second rail connects while the first long messages go without it.
    Buffer first(1 * MiB, 1);
    for (int tries = 0; tries < 200 && sender.traffic("net1").sent == 0; tries++) {
        wait(sender->send_am(endpoint, 0, first, {}, WEFT_OP_EAGER));
        progress_until([&] { return !handler.seen.empty(); });
        handler.seen.clear();
    }
    slow_down(1, "400mbit");

    for (const std::uint16_t id : {0, 1}) {
        const std::uint64_t before = sender.traffic("net1").sent;
        std::deque<Buffer> messages;
        std::vector<Operation*> sends;
        for (const std::size_t size :
             {2 * MiB, 8 * KiB, 256 * KiB, 256 * KiB - 1, 1 * MiB + 7, 0 * KiB, 600 * KiB}) {
            Buffer& message = messages.emplace_back(size, size + 1,
                                                    size == 600 * KiB ? Layout::generic : Layout::contiguous);
            sends.push_back(&sender->send_am(endpoint, id, message, "header", id == 0 ? WEFT_OP_EAGER : 0));
        }
        ASSERT_TRUE(progress_until([&] { return handler.seen.size() == messages.size(); }));

        for (const Buffer& message : messages) {
            const Delivery delivery = handler.next();
            EXPECT_TRUE(delivery.header_copy == "header" && delivery.data_copy == message.bytes())
                << message.size();
        }
        for (const Operation* sent : sends) EXPECT_EQ(wait(*sent), WEFT_OK);
        EXPECT_GT(sender.traffic("net1").sent - before, 1 * MiB);
    }

    weft_counters_t rail{};
    rail.size = sizeof rail;
    ASSERT_EQ(weft_endpoint_query_counters(endpoint, 1, &rail), WEFT_OK);
    EXPECT_EQ(rail.bytes_sent, sender.traffic(rail.device).sent);
    EXPECT_EQ(rail.sent_rendezvous.messages, 0);
    EXPECT_EQ(weft_endpoint_query_counters(endpoint, 2, &rail), WEFT_NONE);
}

}  // namespace
}  // namespace weft::test
