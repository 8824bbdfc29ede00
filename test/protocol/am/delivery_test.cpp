// Active messages on every path: sizes, headers, datatypes and order.
#include <random>
#include <set>

#include "support/am.h"

namespace weft::test {
namespace {

class AmTest : public AmPairTest {};
INSTANTIATE_TEST_SUITE_P(Paths, AmTest, every_path(), testing::PrintToStringParamName());

TEST_P(AmTest, MessagesOfEverySizeAndDatatypeArriveWhole) {
    // Only a message that was kept can go into a datatype after its handler.
    Recorder keeper(receiver(), id + 1, WEFT_HANDLER_KEEP);
    keeper.then = keep;
    std::uint64_t seed = 0;
    for (const std::size_t size : sizes()) {
        for (std::size_t from = 0; from < 3; from++) {
            SCOPED_TRACE(testing::Message() << size << " bytes, layout " << from);
            Buffer message(size, ++seed, layouts[from]);
            auto& sent = send(message);
            ASSERT_TRUE(brings(receiver(), handler.next(), seed, size, layouts[(from + size) % 3]));
            ASSERT_EQ(wait(sent), WEFT_OK);
            if (size > 1 * MiB) continue;

            Buffer second(size, seed, layouts[from]);
            Buffer buffer(size + 5, 0, layouts[(from + size + 1) % 3]);
            auto& sent_to_keep = sender().send_am(endpoint(), id + 1, second);
            ASSERT_EQ(wait(receiver().receive_am(keeper.next().handle, buffer)), WEFT_OK);
            ASSERT_EQ(wait(sent_to_keep), WEFT_OK);
            ASSERT_TRUE(buffer.holds(seed, size));
        }
    }
    EXPECT_EQ(receiver().bytes_held(), 0);
}

TEST_P(AmTest, HeaderAndPayloadArriveOnBothSidesOfTheLimitsThatTheyShare) {
    weft_device_info_t device{};
    device.size = sizeof device;
    std::set<std::size_t> limits;
    for (std::size_t index = 0; weft_context_query_device(sender().context, index, &device) == WEFT_OK;
         index++)
        limits.insert({device.max_short, device.max_buffered, device.rendezvous_threshold});
    std::uint64_t seed = 0;
    for (const std::size_t header_length : {0, 1, 7, 8, 1023, 1024}) {
        std::set<std::size_t> lengths{0, 1};
        for (const std::size_t limit : limits) {
            for (const std::size_t edge :
                 {limit, limit - header_length, limit - round_up(header_length, 8)}) {
                if (edge != 0 && edge <= 1 * MiB) lengths.insert({edge - 1, edge, edge + 1});
            }
        }
        for (const std::size_t size : lengths) {
            SCOPED_TRACE(testing::Message() << header_length << " + " << size << " bytes");
            const std::string header = pattern(header_length, ++seed + 1000);
            Buffer message(size, seed, layouts[seed % 4 % 3]);
            auto& sent = send(message, 0, header);
            const Delivery delivery = handler.next();

            ASSERT_EQ(delivery.header_copy, header);
            ASSERT_TRUE(brings(receiver(), delivery, seed, size));
            ASSERT_EQ(wait(sent), WEFT_OK);
        }
    }
}

TEST_P(AmTest, MessagesKeepTheirOrderWhateverTheirSizesProtocolsAndHandlers) {
    constexpr std::array<std::uint32_t, 3> handler_flags{0, WEFT_HANDLER_KEEP, WEFT_HANDLER_WHOLE};
    constexpr std::array<std::uint32_t, 5> send_flags{0, 0, WEFT_OP_EAGER, WEFT_OP_RENDEZVOUS, WEFT_OP_DEFER};
    for (std::uint16_t each = 0; each < 3; each++) handler.serve(receiver(), each, handler_flags[each]);
    std::mt19937 random(4);
    std::deque<Buffer> messages;
    std::vector<Operation*> sends;
    for (std::uint64_t index = 0; index < 300; index++) {
        const std::size_t scale = std::size_t{2} << random() % 19;
        Buffer& message = messages.emplace_back(random() % scale, index + 1, layouts[random() % 3]);
        const std::uint64_t flags = send_flags[random() % send_flags.size()];
        sends.push_back(&sender().send_am(endpoint(), random() % 3, message, std::to_string(index), flags));
        if (random() % 16 == 0) progress_until([steps = random() % 8]() mutable { return steps-- == 0; });
    }

    for (std::uint64_t index = 0; index < messages.size(); index++) {
        const Delivery delivery = handler.next();
        ASSERT_EQ(delivery.header_copy, std::to_string(index));
        ASSERT_TRUE(brings(receiver(), delivery, index + 1, messages[index].size(), layouts[index % 3]));
    }
    for (const Operation* sent : sends) EXPECT_EQ(wait(*sent), WEFT_OK);
    EXPECT_EQ(receiver().bytes_held(), 0);
}

TEST_P(AmTest, FlagsForceEagerOrRendezvousAtAnySize) {
    for (const std::size_t size : {std::size_t{0}, small, medium, 1 * MiB}) {
        Buffer message(size, 1);
        EXPECT_EQ(wait(send(message, WEFT_OP_EAGER)), WEFT_OK);
        const Delivery eager = handler.next();
        EXPECT_TRUE(!eager.is_rendezvous() && eager.holds(1, size));

        const auto [announced, sent] = announce(message);
        progress_a_while();
        EXPECT_TRUE(announced.is_rendezvous() && !sent.done());
        EXPECT_TRUE(brings(receiver(), announced, 1, size));
        EXPECT_EQ(wait(sent), WEFT_OK);
    }
}

class AmSendTest : public AmPairTest {};
ON_PATHS(AmSendTest, main_paths());

TEST_P(AmSendTest, HeaderMayBeReusedAtOnceAlthoughItsSendIsQueued) {
    Buffer ahead(huge, 1);
    Buffer message(5000, 2);
    std::vector<Operation*> sends{&send(ahead, WEFT_OP_EAGER)};
    std::string header;
    for (char letter = 'a'; letter <= 'z'; letter++) {
        header.assign(letter * 8, letter);
        sends.push_back(&send(letter % 3 == 0 ? Data{} : message, letter % 2 * WEFT_OP_RENDEZVOUS, header));
        ASSERT_FALSE(sends.back()->done());
    }
    std::ranges::fill(header, 0);
    weft_request_cancel(sends.back()->request);

    EXPECT_EQ(handler.next().length, huge);
    for (char letter = 'a'; letter < 'z'; letter++) {
        const Delivery delivery = handler.next();
        EXPECT_EQ(delivery.header_copy, std::string(letter * 8, letter));
        EXPECT_TRUE(brings(receiver(), delivery, 2, letter % 3 == 0 ? 0 : 5000));
    }
    for (const Operation* sent : sends)
        EXPECT_EQ(wait(*sent), sent == sends.back() ? WEFT_ERR_CANCELED : WEFT_OK);
    progress_a_while();
    EXPECT_TRUE(handler.seen.empty());
}

TEST_P(AmSendTest, AnnouncedSendIsPastCanceling) {
    Buffer message(medium, 1);
    const auto [delivery, sent] = announce(message);
    weft_request_cancel(sent.request);
    progress_a_while();

    EXPECT_TRUE(brings(receiver(), delivery, 1, medium));
    EXPECT_EQ(wait(sent), WEFT_OK);
}

TEST_P(AmSendTest, MessageWhosePackFailsNeverReachesAHandlerThatExpectsData) {
    handler.serve(receiver(), id, WEFT_HANDLER_WHOLE);
    for (const std::uint64_t flags : {WEFT_OP_EAGER, WEFT_OP_RENDEZVOUS}) {
        for (const std::size_t size : {small, medium}) {
            for (const std::size_t fail_at : {std::size_t{0}, size - 1}) {
                Buffer broken(size, 1, Layout::generic);
                broken.fail_at = fail_at;
                auto& failed = send(broken, flags, "broken");
                send({}, 0, "next");

                EXPECT_EQ(handler.next().header_copy, "next");
                EXPECT_EQ(wait(failed), WEFT_ERR_DATATYPE);
            }
        }
    }
    EXPECT_EQ(receiver().bytes_held(), 0);
}

TEST_P(AmSendTest, PastTheBudgetEagerMessagesAreAnnouncedAndTheHandlerSeesNoDifference) {
    connect({"WEFT_UNEXPECTED_BUDGET=32k"});
    Buffer message(8 * KiB, 1);
    std::vector<Operation*> sends;
    // Tagged messages that nobody receives, until the first is announced.
    while (sender().counters().sent_rendezvous.messages == 0) {
        const Operation& sent = *sends.emplace_back(&sender().send(endpoint(), message, 0));
        ASSERT_TRUE(
            progress_until([&] { return sent.done() || sender().counters().sent_rendezvous.messages != 0; }));
        progress_a_while();
    }
    const std::size_t tagged = sends.size();
    for (const std::uint64_t flags : {0U, WEFT_OP_EAGER}) {
        sends.push_back(&send(message, flags, "header"));
        const Delivery delivery = handler.next();
        EXPECT_TRUE(!delivery.is_rendezvous() && delivery.holds(1, 8 * KiB) &&
                    delivery.header_copy == "header");
    }

    EXPECT_EQ(sender().counters().sent_rendezvous.messages, 3);
    for (std::size_t count = 0; count < tagged; count++) wait(receive({}, anything));
    for (const Operation* sent : sends) EXPECT_EQ(wait(*sent), WEFT_OK);
}

TEST_P(AmSendTest, MessagesThatWaitForTheirHandlersStayWithinTheBudget) {
    connect({"WEFT_UNEXPECTED_BUDGET=256k"});
    warm_up();
    Buffer message(4 * KiB, 1);
    constexpr std::size_t count = 2000;
    std::vector<Operation*> sends;
    for (std::size_t index = 0; index < count; index++) {
        sends.push_back(&send(message, 0, std::to_string(index)));
        // Both take messages in, and run no handler.
        weft_worker_arm(sender().worker);
        weft_worker_arm(receiver().worker);
    }
    EXPECT_GT(receiver().bytes_held(), 256 * KiB);
    EXPECT_LT(receiver().bytes_held(), 1 * MiB);

    for (std::size_t index = 0; index < count; index++) {
        const Delivery delivery = handler.next();
        ASSERT_TRUE(delivery.header_copy == std::to_string(index) && delivery.data_copy == message.bytes());
    }
    for (const Operation* sent : sends) ASSERT_EQ(wait(*sent), WEFT_OK);
    EXPECT_EQ(receiver().bytes_held(), 0);
}

class AmLongEagerTest : public AmPairTest {};
ON_PATHS(AmLongEagerTest, main_paths());

TEST_P(AmLongEagerTest, IsAnnouncedOnlyAboveTheLimitAndItsHandlerSeesNoDifference) {
    for (const std::size_t beyond : {0, 1}) {
        const std::size_t size = protocol::wire::longest_am_start + beyond;
        Buffer message(size, 1);
        auto& sent = send(message, WEFT_OP_EAGER);
        const Delivery delivery = handler.next();

        EXPECT_EQ(wait(sent), WEFT_OK);
        EXPECT_TRUE(!delivery.is_rendezvous() && delivery.holds(1, size));
        EXPECT_EQ(delivery.size, sizeof(weft_am_message_t));
        EXPECT_EQ(sender().inside().counters().sent_rendezvous.messages, beyond);
    }
}

}  // namespace
}  // namespace weft::test
