// The endpoint that a handler gets to reply on.
#include "support/am.h"
#include "support/connection.h"

namespace weft::test {
namespace {

class AmReplyTest : public AmPairTest {
protected:
    void SetUp() override {
        AmPairTest::SetUp();
        handler.serve(receiver(), id, WEFT_HANDLER_REPLY | WEFT_HANDLER_WHOLE);
        answers.serve(sender(), id + 1, WEFT_HANDLER_REPLY | WEFT_HANDLER_WHOLE);
    }

    // The reply endpoint for a message on `from`, whose answer must lead back there.
    weft_endpoint_t* round_trip(weft_endpoint_t* from) {
        sender().send_am(from, id, {});
        weft_endpoint_t* reply = handler.next().reply;
        receiver().send_am(reply, id + 1, {});
        EXPECT_EQ(answers.next().reply, from);
        return reply;
    }

    Recorder answers;
};
ON_PATHS(AmReplyTest, main_paths());

class AmReplyApartTest : public AmReplyTest {};
ON_PATHS(AmReplyApartTest, (std::vector<Path>{{"shm", {}}, {"tcp", {"WEFT_TLS=tcp"}}}));

TEST_P(AmReplyTest, HandlerAnswersAtAnySizeAlthoughItsProgramMadeNoEndpoint) {
    for (const std::size_t size : {small, medium, 1 * MiB}) {
        Buffer question(size, 1);
        Buffer answer(size, 2);
        const Operation* answered = nullptr;
        handler.then = [&](const Delivery& delivery) {
            answered = &receiver().send_am(delivery.reply, id + 1, answer, delivery.header_copy);
            return WEFT_OK;
        };
        auto& asked = send(question, 0, "call 1");
        const Delivery delivery = answers.next();

        EXPECT_TRUE(delivery.holds(2, size) && delivery.header_copy == "call 1");
        EXPECT_TRUE(handler.next().holds(1, size));
        EXPECT_TRUE(wait(asked) == WEFT_OK && wait(*answered) == WEFT_OK);
    }
}

TEST_P(AmReplyTest, NoneIsGivenOrMadeUnlessAskedFor) {
    handler.serve(receiver(), id);
    send({});
    EXPECT_EQ(handler.next().reply, nullptr);
    EXPECT_EQ(receiver().inside().endpoints.all.empty(), !GetParam().same_worker);
}

TEST_P(AmReplyApartTest, ProgramsOwnEndpointTakesOverFromTheOneThatWeftMade) {
    weft_endpoint_t* made = round_trip(endpoint());
    weft_endpoint_t* own = receiver().reach(sender().address());

    EXPECT_NE(own, made);
    EXPECT_EQ(round_trip(endpoint()), own);
}

TEST_P(AmReplyApartTest, ReplyEndpointCanBeWatchedBeforeOrAfterItsFailure) {
    weft_endpoint_t* reply = round_trip(endpoint());
    EXPECT_EQ(weft_endpoint_user_data(reply), nullptr);
    Failure early;
    ASSERT_EQ(weft_endpoint_watch(reply, early.params().on_error, &early), WEFT_OK);
    EXPECT_EQ(weft_endpoint_user_data(reply), &early);
    sender().destroy_worker();
    EXPECT_EQ(early.wait(), WEFT_ERR_PEER_CLOSED);

    Failure late;
    ASSERT_EQ(weft_endpoint_watch(reply, late.params().on_error, &late), WEFT_OK);
    EXPECT_EQ(late.wait(), WEFT_ERR_PEER_CLOSED);
    EXPECT_EQ(late.error, early.error);
    EXPECT_EQ(early.callbacks, 1);
    EXPECT_EQ(weft_endpoint_watch(nullptr, nullptr, nullptr), WEFT_ERR_INVALID_ARGUMENT);
}

TEST_P(AmReplyApartTest, LastMessagesReachTheirHandlerBeforeTheErrorCallback) {
    weft_endpoint_t* reply = round_trip(endpoint());
    Failure failure;
    std::size_t seen_by_then = 0;
    failure.then = [&] { seen_by_then = handler.seen.size(); };
    ASSERT_EQ(weft_endpoint_watch(reply, failure.params().on_error, &failure), WEFT_OK);
    ASSERT_EQ(send({}).status, WEFT_OK);
    sender().destroy_worker();
    // Arming takes in both the message and the end, and runs no handler.
    while (weft_endpoint_status(reply) == WEFT_OK) weft_worker_arm(receiver().worker);

    // Whichever thread runs callbacks next must not find this one yet.
    EXPECT_FALSE(receiver().inside().requests.has_callbacks());
    EXPECT_EQ(failure.wait(), WEFT_ERR_PEER_CLOSED);
    EXPECT_EQ(seen_by_then, 1);
}

TEST_P(AmReplyTest, EachChannelHasItsOwnAndKeepsIt) {
    weft_endpoint_t* highest = sender().reach_on(UINT32_MAX, receiver().address());
    weft_endpoint_t* first = round_trip(endpoint());
    weft_endpoint_t* second = round_trip(highest);

    EXPECT_NE(first, second);
    EXPECT_EQ(round_trip(endpoint()), first);
    EXPECT_EQ(round_trip(highest), second);
    EXPECT_EQ(weft_endpoint_user_data(first), nullptr);
    EXPECT_TRUE(delivers(receiver(), second, sender(), medium));
}

TEST_P(AmReplyTest, ClientAndServerEachGetTheirEndOfTheConnection) {
    Server server(receiver());
    weft_endpoint_t* plain = round_trip(endpoint());
    for (int count = 0; count < 2; count++) {
        weft_endpoint_t* client = dial(sender(), server.address);
        Buffer early(medium, 1);
        auto& sent = sender().send_am(client, id, early, std::string("before the acceptance"));
        weft_endpoint_t* accepted = accept(receiver(), server.next_caller());
        const Delivery delivery = handler.next();

        EXPECT_TRUE(delivery.holds(1, medium) && delivery.header_copy == "before the acceptance");
        EXPECT_EQ(delivery.reply, accepted);
        EXPECT_EQ(round_trip(client), accepted);
        EXPECT_EQ(wait(sent), WEFT_OK);
    }
    EXPECT_EQ(round_trip(endpoint()), plain);
}

class AmReplyToOtherTest : public AmReplyTest {};
ON_PATHS(AmReplyToOtherTest, paths_between_two_workers());

TEST_P(AmReplyToOtherTest, ProgramsOwnEndpointServesEvenIfItWasNeverUsed) {
    const Node third;
    receiver().reach(third.address());
    receiver().reach_on(1, sender().address());
    weft_endpoint_t* own = receiver().reach(sender().address());
    EXPECT_EQ(round_trip(endpoint()), own);

    // These come after the first search.
    wait(receiver().close(receiver().reach_on(2, sender().address())));
    weft_endpoint_t* later = receiver().reach_on(2, sender().address());
    EXPECT_EQ(round_trip(sender().reach_on(2, receiver().address())), later);
}

TEST_P(AmReplyToOtherTest, ClosedOneIsMadeAnew) {
    for (const std::uint64_t flags : {0U, WEFT_OP_FORCE}) {
        weft_endpoint_t* reply = round_trip(endpoint());
        progress_a_while();
        EXPECT_EQ(wait(receiver().close(reply, flags)), WEFT_OK);
        EXPECT_TRUE(receiver().inside().endpoints.all.empty());
    }
    EXPECT_NE(round_trip(endpoint()), nullptr);
}

TEST_P(AmReplyToOtherTest, OneToASenderThatHasGoneHasFailedAndCanBeClosed) {
    weft_endpoint_t* watching = round_trip(endpoint());
    ASSERT_EQ(wait(sender().send_am(sender().reach_on(1, receiver().address()), id + 2, {})), WEFT_OK);
    weft_endpoint_t* last = sender().reach_on(2, receiver().address());
    while (sender().send_am(last, id, {}, "last words", WEFT_OP_IMMEDIATE).status != WEFT_OK) continue;
    sender().destroy_worker();
    while (weft_endpoint_status(watching) == WEFT_OK) weft_worker_arm(receiver().worker);
    const Delivery delivery = handler.next();

    EXPECT_EQ(delivery.header_copy, "last words");
    EXPECT_EQ(receiver().send_am(delivery.reply, id, {}).status, weft_endpoint_status(watching));
    EXPECT_EQ(receiver().close(delivery.reply).status, WEFT_OK);
}

}  // namespace
}  // namespace weft::test
