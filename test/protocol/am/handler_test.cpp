// Setting handlers, what they are given, and when they run.
#include "support/am.h"
#include "support/temporary_file.h"

namespace weft::test {
namespace {

class AmHandlerTest : public AmPairTest {
protected:
    void connect_with_log() { connect({"WEFT_LOG_LEVEL=warn", "WEFT_LOG_FILE=" + log.path}); }
    std::size_t warnings() const { return std::ranges::count(text_of(log.path), '\n'); }

    // Arming takes it in, and runs no handler.
    void store_message() {
        const std::uint64_t before = receiver().counters().received_eager.messages;
        send({});
        while (receiver().counters().received_eager.messages == before) {
            weft_worker_arm(sender().worker);
            weft_worker_arm(receiver().worker);
        }
    }

    TemporaryFile log;
};
ON_PATHS(AmHandlerTest, main_paths());

TEST_P(AmHandlerTest, EachIdHasItsOwnWhichCanBeReplacedAndRemoved) {
    for (const std::uint16_t each : {0, 65535}) {
        Recorder first(receiver(), each);
        sender().send_am(endpoint(), each, {});
        EXPECT_EQ(first.next().id, each);

        Recorder second(receiver(), each);
        sender().send_am(endpoint(), each, {});
        EXPECT_EQ(second.next().id, each);

        EXPECT_EQ(weft_am_set_handler(receiver().worker, each, nullptr, nullptr), WEFT_OK);
        sender().send_am(endpoint(), each, {});
        send({});
        EXPECT_EQ(handler.next().id, id);
        EXPECT_TRUE(first.seen.empty() && second.seen.empty());
    }
}

TEST_P(AmHandlerTest, MessagesWithoutOneAreDroppedWithOneWarningForEachId) {
    connect_with_log();
    for (const std::uint16_t unknown : {id - 1, 60000}) {
        for (const std::size_t size : {small, medium}) {
            Buffer message(size, 1);
            EXPECT_EQ(wait(sender().send_am(endpoint(), unknown, message, "header", WEFT_OP_EAGER)), WEFT_OK);
            EXPECT_EQ(wait(sender().send_am(endpoint(), unknown, message, "header", WEFT_OP_RENDEZVOUS)),
                      WEFT_ERR_NO_HANDLER);
        }
    }
    send({});

    EXPECT_EQ(handler.next().id, id);
    EXPECT_EQ(warnings(), 2);
    EXPECT_TRUE(contains(text_of(log.path), "id 60000 have no handler"));
    EXPECT_EQ(receiver().counters().unexpected.messages, 8);
    EXPECT_EQ(receiver().bytes_held(), 0);
}

TEST_P(AmHandlerTest, KeepingWhatIsNotKeepableWarnsOnceAndLeavesNoHandle) {
    connect_with_log();
    warm_up();
    handler.then = keep;
    for (int count = 0; count < 2; count++) {
        send({});
        const Delivery delivery = handler.next();
        ASSERT_FALSE(delivery.is_keepable());
        EXPECT_EQ(weft_am_release(receiver().worker, delivery.handle, WEFT_OK), WEFT_ERR_INVALID_ARGUMENT);
    }
    EXPECT_EQ(warnings(), 1);
    EXPECT_TRUE(contains(text_of(log.path), "WEFT_HANDLER_KEEP"));
}

TEST_P(AmHandlerTest, WholeOneGetsEachRendezvousWithItsData) {
    handler.serve(receiver(), id, WEFT_HANDLER_WHOLE);
    for (const std::size_t size : {std::size_t{0}, small, medium, 1 * MiB}) {
        for (const Layout layout : layouts) {
            Buffer message(size, 1, layout);
            const auto [delivery, sent] = announce(message);
            EXPECT_TRUE(!delivery.is_rendezvous() && delivery.holds(1, size));
            EXPECT_EQ(wait(sent), WEFT_OK);
        }
    }
}

TEST_P(AmHandlerTest, DataHasTheWorkersAlignmentHoweverItCame) {
    for (const std::size_t alignment : {1, 8, 16, 64, 4096}) {
        connect({}, alignment);
        handler.serve(receiver(), id, WEFT_HANDLER_WHOLE);
        for (const std::size_t size : {std::size_t{1}, small, 5 * KiB, medium}) {
            for (const std::uint64_t flags : {WEFT_OP_EAGER, WEFT_OP_RENDEZVOUS}) {
                for (const char* header : {"", "odd", "of nine b"}) {
                    Buffer message(size, 1);
                    auto& sent = send(message, flags, header);
                    const Delivery delivery = handler.next();
                    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(delivery.data) % alignment, 0);
                    EXPECT_TRUE(delivery.holds(1, size) && delivery.header_copy == header);
                    ASSERT_EQ(wait(sent), WEFT_OK);
                }
            }
        }
    }
}

TEST_P(AmHandlerTest, ArmingRunsNoneAndForbidsSleepWhileAMessageWaits) {
    warm_up();
    store_message();
    for (int count = 0; count < 20; count++) EXPECT_EQ(weft_worker_arm(receiver().worker), WEFT_IN_PROGRESS);
    EXPECT_EQ(weft_worker_wait(receiver().worker, 30), WEFT_OK);
    EXPECT_TRUE(handler.seen.empty());

    EXPECT_NE(weft_worker_progress(receiver().worker), 0);
    EXPECT_EQ(handler.seen.size(), 1);
}

TEST_P(AmHandlerTest, NewOneTakesTheMessagesThatWait) {
    warm_up();
    store_message();
    Recorder replacement(receiver(), id);

    EXPECT_EQ(replacement.next().id, id);
    EXPECT_TRUE(handler.seen.empty());
}

TEST_P(AmHandlerTest, SendThatTakesMessagesInRunsNone) {
    warm_up();
    weft_endpoint_t* back = receiver().reach(sender().address());
    while (send({}, WEFT_OP_IMMEDIATE, "first").status != WEFT_OK) continue;
    // A sender polls each time that it has spent its allowance.
    for (int count = 0; receiver().bytes_held() == 0; count++) {
        ASSERT_LT(count, 100'000);
        if (protocol::Peer* peer = reinterpret_cast<protocol::Endpoint*>(back)->working_peer())
            peer->allowance = 0;
        receiver().send_am(back, id + 1, {});
    }

    EXPECT_TRUE(handler.seen.empty());
    EXPECT_EQ(weft_worker_arm(receiver().worker), WEFT_IN_PROGRESS);
    EXPECT_EQ(handler.next().header_copy, "first");
}

TEST_P(AmHandlerTest, WaitingForARequestRunsThem) {
    warm_up();
    store_message();
    auto& received = receive({}, anything);
    handler.then = [&](const Delivery& /*message*/) {
        weft_request_cancel(received.request);
        return WEFT_OK;
    };
    EXPECT_EQ(weft_request_wait(received.request), WEFT_ERR_CANCELED);
}

}  // namespace
}  // namespace weft::test
