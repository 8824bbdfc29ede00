// The flags that demand, forbid or defer an operation's completion in its call.
#include "support/am.h"
#include "support/stream.h"

namespace weft::test {
namespace {

class ImmediacyTest : public AmPairTest {
protected:
    // A lane may refuse any one try.
    static Status try_often(const std::function<Operation&()>& start) {
        Status status = WEFT_ERR_WOULD_BLOCK;
        for (int tries = 0; tries < 50 && status == WEFT_ERR_WOULD_BLOCK; tries++) status = start().status;
        return status;
    }

    static void expect_completion(const Operation& operation) {
        EXPECT_TRUE(operation.first_outcome == WEFT_IN_PROGRESS && operation.callbacks == 0);
        EXPECT_EQ(wait(operation), WEFT_OK);
    }

    weft_endpoint_t* far_end() {
        return GetParam().same_worker ? endpoint() : receiver().reach(sender().address());
    }
};
ON_PATHS(ImmediacyTest, main_paths());

TEST_P(ImmediacyTest, ImmediateActiveMessageLeavesNowOrNotAtAll) {
    warm_up();
    Buffer little(small, 1);
    Buffer large(medium, 2);
    EXPECT_EQ(send(large, WEFT_OP_IMMEDIATE | WEFT_OP_EAGER).status, WEFT_ERR_WOULD_BLOCK);
    EXPECT_EQ(send(little, WEFT_OP_IMMEDIATE | WEFT_OP_RENDEZVOUS).status, WEFT_ERR_WOULD_BLOCK);
    std::size_t accepted = 0;
    while (accepted < 2000 && try_often([&]() -> Operation& {
                                  return send(little, WEFT_OP_IMMEDIATE, std::to_string(accepted));
                              }) == WEFT_OK)
        accepted++;
    send({}, 0, "end");

    EXPECT_NE(accepted, 0);
    for (std::size_t index = 0; index < accepted; index++)
        ASSERT_EQ(handler.next().header_copy, std::to_string(index));
    EXPECT_EQ(handler.next().header_copy, "end");
}

TEST_P(ImmediacyTest, ImmediateReceiveOfARendezvousLeavesItsHandle) {
    Buffer message(small, 1);
    Buffer buffer(small);
    const auto [delivery, sent] = announce(message);
    EXPECT_EQ(receiver().receive_am(delivery.handle, buffer, WEFT_OP_IMMEDIATE).status, WEFT_ERR_WOULD_BLOCK);
    EXPECT_TRUE(brings(receiver(), delivery, 1, small));
    EXPECT_EQ(wait(sent), WEFT_OK);
}

TEST_P(ImmediacyTest, ImmediateStreamOperationMovesAllOrNothing) {
    warm_up();
    weft_endpoint_t* far = far_end();
    Buffer large(medium, 1);
    Buffer buffer(4);
    EXPECT_EQ(receiver().read(far, buffer, WEFT_OP_IMMEDIATE).status, WEFT_ERR_WOULD_BLOCK);
    EXPECT_EQ(sender().write(endpoint(), large, WEFT_OP_IMMEDIATE).status, WEFT_ERR_WOULD_BLOCK);
    EXPECT_EQ(
        try_often([&]() -> Operation& { return sender().write(endpoint(), text("abc"), WEFT_OP_IMMEDIATE); }),
        WEFT_OK);
    await_bytes(receiver(), 3);

    auto& refused = receiver().read(far, buffer, WEFT_OP_IMMEDIATE | WEFT_OP_WAIT_ALL);
    EXPECT_TRUE(refused.status == WEFT_ERR_WOULD_BLOCK && refused.length == 0);
    EXPECT_EQ(receiver().read(far, buffer, WEFT_OP_IMMEDIATE).length, 3);
    EXPECT_TRUE(buffer.bytes().starts_with("abc"));
}

TEST_P(ImmediacyTest, SuccessThatMustNotBeImmediateComesAsACompletion) {
    constexpr std::uint64_t later = WEFT_OP_NOT_IMMEDIATE;
    warm_up();
    weft_endpoint_t* far = far_end();
    handler.serve(receiver(), id, WEFT_HANDLER_KEEP);
    handler.then = keep;
    for (const std::size_t size : {std::size_t{0}, small, 5 * KiB}) {
        Buffer message(size, 1);
        Buffer from_am(size);
        expect_completion(send(message, later));
        expect_completion(receiver().receive_am(handler.next().handle, from_am, later));

        Buffer from_stream(size);
        expect_completion(sender().write(endpoint(), message, later));
        progress_a_while();
        expect_completion(receiver().read(far, from_stream, later | WEFT_OP_WAIT_ALL));

        Buffer from_tag(size);
        expect_completion(sender().send(endpoint(), message, 0, 0, later));
        arrival(receiver(), anything);
        expect_completion(
            receiver().start(nullptr, later, [&](Operation& operation, const weft_op_params_t& params) {
                return weft_tag_recv(receiver().worker, Data(from_tag).buffer, size, &anything, nullptr,
                                     &params, &operation.request);
            }));
        EXPECT_TRUE(from_am.holds(1) && from_stream.holds(1) && from_tag.holds(1));
    }
    expect_completion(sender().close(sender().reach(receiver().address()), later));
    expect_completion(sender().close(endpoint(), later | WEFT_OP_FORCE));
}

TEST_P(ImmediacyTest, FailureStillComesFromTheCall) {
    EXPECT_EQ(receiver().receive_am(1, {}, WEFT_OP_NOT_IMMEDIATE).status, WEFT_ERR_INVALID_ARGUMENT);
    EXPECT_TRUE(contains(weft_last_error(), "names no message"));
}

TEST_P(ImmediacyTest, DeferredSendsArriveInOrderAndComplete) {
    warm_up();
    weft_endpoint_t* far = far_end();
    Buffer message(small, 1);
    std::vector<Operation*> sends;
    std::string written;
    for (int index = 0; index < 500; index++) {
        sends.push_back(&send(message, WEFT_OP_DEFER, std::to_string(index)));
        sends.push_back(&sender().write(endpoint(), message, WEFT_OP_DEFER));
        written += message.bytes();
    }
    for (int index = 0; index < 500; index++) {
        const Delivery delivery = handler.next();
        ASSERT_TRUE(delivery.header_copy == std::to_string(index) && delivery.holds(1, small));
    }
    EXPECT_TRUE(read_exactly(receiver(), far, written.size()) == written);
    for (const Operation* sent : sends) ASSERT_EQ(wait(*sent), WEFT_OK);
}

}  // namespace
}  // namespace weft::test
