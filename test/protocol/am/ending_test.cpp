// Active messages whose endpoint closes, or whose peer ends.
#include "support/am.h"
#include "support/child.h"
#include "support/connection.h"

namespace weft::test {
namespace {

class AmEndingTest : public AmPairTest {
protected:
    // Returns once the first fragments of a long eager message have come.
    Operation& begin_to_send(weft_endpoint_t* from, Buffer& message) {
        auto& sent = sender().send_am(from, id, message, {}, WEFT_OP_EAGER);
        progress_until([&] { return receiver().bytes_held() != 0; });
        EXPECT_TRUE(handler.seen.empty());
        return sent;
    }

    void expect_nothing_left() {
        progress_a_while();
        EXPECT_EQ(receiver().bytes_held(), 0);
        for (const protocol::Peer& peer : receiver().inside().peers.all) EXPECT_TRUE(peer.inbox.empty());
    }

    Buffer message{medium, 1};
};
ON_PATHS(AmEndingTest, paths_between_two_workers());

TEST_P(AmEndingTest, CloseDropsAHalfArrivedMessageAndLaterOnesStillCome) {
    Buffer large(protocol::wire::longest_am_start, 1);
    for (const std::uint64_t flags : {0U, WEFT_OP_FORCE}) {
        weft_endpoint_t* paired = receiver().reach(sender().address());
        auto& sent = begin_to_send(endpoint(), large);
        auto& closed = receiver().close(paired, flags);
        send({}, 0, "later");

        EXPECT_EQ(handler.next().header_copy, "later");
        EXPECT_TRUE(wait(sent) == WEFT_OK && wait(closed) == WEFT_OK);
        expect_nothing_left();
    }
}

TEST_P(AmEndingTest, CloseCancelsKeptAndWaitingRendezvousButNotKeptDataOrABegunReceive) {
    for (const std::uint64_t flags : {0U, WEFT_OP_FORCE}) {
        weft_endpoint_t* paired = receiver().reach(sender().address());
        handler.serve(receiver(), id, WEFT_HANDLER_KEEP);
        handler.then = keep;
        wait(send(message, WEFT_OP_EAGER));
        const Delivery data = handler.next();
        const auto [kept, sent_kept] = announce(message);
        const auto [released, sent_released] = announce(message);
        const auto [begun, sent_begun] = announce(message);
        const std::uint64_t before = receiver().counters().received_rendezvous.messages;
        auto& sent_waiting = send(message, WEFT_OP_RENDEZVOUS);
        while (receiver().counters().received_rendezvous.messages == before) {
            weft_worker_arm(sender().worker);
            weft_worker_arm(receiver().worker);
        }
        Buffer buffer(medium);
        auto& received = receiver().receive_am(begun.handle, buffer);
        EXPECT_EQ(wait(receiver().close(paired, flags)), WEFT_OK);

        for (const Operation* sent : {&sent_kept, &sent_released, &sent_waiting})
            EXPECT_EQ(wait(*sent), WEFT_ERR_PEER_CLOSED);
        EXPECT_TRUE(wait(received) == WEFT_OK && wait(sent_begun) == WEFT_OK && buffer.holds(1));
        EXPECT_EQ(receiver().receive_am(kept.handle, buffer).status, WEFT_ERR_CANCELED);
        EXPECT_EQ(weft_am_release(receiver().worker, released.handle, WEFT_OK), WEFT_OK);
        Buffer copy(medium);
        EXPECT_TRUE(receiver().receive_am(data.handle, copy).status == WEFT_OK && copy.holds(1));
        EXPECT_TRUE(handler.seen.empty());
        EXPECT_EQ(weft_endpoint_status(endpoint()), WEFT_OK);
        expect_nothing_left();
    }
}

TEST_P(AmEndingTest, CloseDropsAMessageThatIsBeingFetchedForAWholeHandler) {
    handler.serve(receiver(), id, WEFT_HANDLER_WHOLE);
    weft_endpoint_t* paired = receiver().reach(sender().address());
    Buffer large(huge, 1);
    auto& sent = send(large);
    progress_until([&] { return receiver().counters().received_rendezvous.messages != 0; });
    receiver().close(paired);
    send({}, 0, "later");

    EXPECT_EQ(handler.next().header_copy, "later");
    EXPECT_EQ(wait(sent), WEFT_OK);
    expect_nothing_left();
}

TEST_P(AmEndingTest, CloseDropsNothingOfAnotherChannelOrWhileAnotherEndpointPairs) {
    weft_endpoint_t* first = receiver().reach(sender().address());
    receiver().reach(sender().address());
    weft_endpoint_t* elsewhere = receiver().reach_on(1, sender().address());
    const auto [kept, sent] = announce(message);
    for (weft_endpoint_t* each : {first, elsewhere}) wait(receiver().close(each));

    EXPECT_TRUE(brings(receiver(), kept, 1, medium));
    EXPECT_EQ(wait(sent), WEFT_OK);
}

TEST_P(AmEndingTest, SendersGracefulCloseWaitsForItsRendezvous) {
    const auto [kept, sent] = announce(message);
    auto& closed = sender().close(endpoint());
    progress_a_while();
    EXPECT_FALSE(closed.done());

    EXPECT_TRUE(brings(receiver(), kept, 1, medium));
    EXPECT_TRUE(wait(closed) == WEFT_OK && sent.status == WEFT_OK);
}

TEST_P(AmEndingTest, ServersCloseDropsWhatTheClientStillSends) {
    Server server(receiver());
    Failure failure;
    weft_endpoint_t* client = dial(sender(), server.address, &failure);
    weft_endpoint_t* accepted = accept(receiver(), server.next_caller());
    std::vector<Operation*> sends{&sender().send_am(client, id, message, {}, WEFT_OP_RENDEZVOUS)};
    const Delivery kept = handler.next();
    auto& closed = receiver().close(accepted);
    sender().send_am(client, id, {});
    sends.push_back(&sender().send_am(client, id, message, {}, WEFT_OP_RENDEZVOUS));

    EXPECT_EQ(failure.wait(), WEFT_ERR_PEER_CLOSED);
    for (const Operation* sent : sends) EXPECT_EQ(sent->status, WEFT_ERR_PEER_CLOSED);
    EXPECT_EQ(wait(closed), WEFT_OK);
    EXPECT_EQ(receiver().receive_am(kept.handle, {}).status, WEFT_ERR_CANCELED);
    EXPECT_TRUE(handler.seen.empty());
    expect_nothing_left();
}

TEST_P(AmEndingTest, ClientsCloseOvertakesNoneOfItsMessages) {
    Server server(receiver());
    Failure failure;
    weft_endpoint_t* client = dial(sender(), server.address);
    accept(receiver(), server.next_caller(), &failure);
    handler.serve(receiver(), id, WEFT_HANDLER_KEEP | WEFT_HANDLER_REPLY);
    handler.then = [](const Delivery& delivery) {
        EXPECT_NE(weft_endpoint_status(delivery.reply), WEFT_ERR_PEER_CLOSED);
        return WEFT_OK;
    };
    for (int count = 0; count < 20; count++) sender().send_am(client, id, {});
    sender().close(client);

    EXPECT_EQ(failure.wait(), WEFT_ERR_PEER_CLOSED);
    EXPECT_EQ(handler.seen.size(), 20);
    expect_nothing_left();
}

TEST_P(AmEndingTest, KeptDataOutlastsItsSenderAndAKeptRendezvousOrHalfAMessageDoesNot) {
    const WatchedEndpoint paired(receiver(), sender().address());
    handler.then = keep;
    wait(send(message, WEFT_OP_EAGER));
    const Delivery data = handler.next();
    const auto [kept, sent] = announce(message);
    Buffer large(protocol::wire::longest_am_start, 1);
    auto& half_sent = begin_to_send(endpoint(), large);
    sender().destroy_worker();
    const Status end = paired.failure.wait();

    EXPECT_TRUE(sent.status == WEFT_ERR_CANCELED && half_sent.status == WEFT_ERR_CANCELED);
    Buffer buffer(medium);
    EXPECT_EQ(receiver().receive_am(kept.handle, buffer).status, end);
    EXPECT_TRUE(receiver().receive_am(data.handle, buffer).status == WEFT_OK && buffer.holds(1));
    expect_nothing_left();
    EXPECT_TRUE(handler.seen.empty());
}

TEST_P(AmEndingTest, EitherWorkerMayBeDestroyedAtAnyStep) {
    Buffer large(1 * MiB, 1);
    for (int round = 0; round < 16; round++) {
        connect({"WEFT_TCP_LINGER=0"});
        warm_up();
        Recorder whole(receiver(), id + 1, WEFT_HANDLER_WHOLE);
        Buffer buffer(1 * MiB);
        const auto [kept, sent] = announce(large);
        const std::array operations{&sent, &receiver().receive_am(kept.handle, buffer),
                                    &sender().send_am(endpoint(), id + 1, large),
                                    &sender().send_am(endpoint(), id + 1, large, "header", WEFT_OP_EAGER)};
        progress_until([steps = round / 2 * (round / 2)]() mutable { return steps-- == 0; });
        const WatchedEndpoint paired(receiver(), sender().address());
        (round % 2 == 0 ? sender() : receiver()).destroy_worker();

        for (const Operation* operation : operations) wait(*operation);
        EXPECT_TRUE(operations[1]->status != WEFT_OK || buffer.holds(1));
        if (round % 2 == 0) {
            paired.failure.wait();
            expect_nothing_left();
        }
        for (const Delivery& delivery : whole.seen) EXPECT_TRUE(delivery.data_copy == large.bytes());
    }
}

class AmKilledPeerTest : public KillingTest {};
ON_TRANSPORTS(AmKilledPeerTest);

TEST_P(AmKilledPeerTest, DeathAtAnyStepEndsEachOperationAndHandlersGetOnlyWholeMessages) {
    for (int steps = 0; steps < 60; steps += 7) {
        Child child([](const Line& line) {
            Node node(settings());
            const Recorder keeper(node, 0);
            line.say(node.address());
            weft_endpoint_t* endpoint = node.reach(line.hear());
            Buffer message(1 * MiB, 1);
            node.send_am(endpoint, 0, message);
            for (bool eager = true;; eager = !eager)
                wait(node.send_am(endpoint, 1, message, {}, eager ? WEFT_OP_EAGER : 0));
        });
        Buffer message(1 * MiB, 1);
        Buffer buffer(1 * MiB);
        Node node(settings());
        Recorder plain(node, 0);
        Recorder whole(node, 1, WEFT_HANDLER_WHOLE);
        const WatchedEndpoint endpoint(node, child.hear());
        child.say(node.address());
        auto& never_fetched = node.send_am(endpoint, 0, message);
        auto& received = node.receive_am(plain.next().handle, buffer);
        progress_until([left = steps]() mutable { return left-- == 0; });
        child.kill();

        EXPECT_EQ(endpoint.failure.wait(), WEFT_ERR_PEER_FAILED);
        EXPECT_EQ(never_fetched.status, WEFT_ERR_PEER_FAILED);
        EXPECT_TRUE(wait(received) == WEFT_ERR_PEER_FAILED || buffer.holds(1));
        progress_a_while();
        for (const Delivery& delivery : whole.seen) EXPECT_TRUE(delivery.data_copy == message.bytes());
        EXPECT_EQ(node.bytes_held(), 0);
        EXPECT_TRUE(node.inside().peers.all.front().inbox.empty());
    }
}

}  // namespace
}  // namespace weft::test
