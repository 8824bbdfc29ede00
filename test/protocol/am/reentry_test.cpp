// Handlers that call weft, from inside a poll and for a stored message.
#include <thread>

#include "support/am.h"
#include "support/connection.h"
#include "support/stream.h"

namespace weft::test {
namespace {

using namespace std::chrono_literals;

class AmReentryTest : public AmPairTest {
protected:
    using Body = std::function<void(const Delivery&)>;

    // Has the handler run `body` once, with more messages right behind. A handler that may keep its messages
    // runs after the poll, and any other inside it.
    void in_handler(std::uint64_t flags, const Body& body) {
        handler.serve(receiver(), id, flags | WEFT_HANDLER_REPLY);
        bool has_run = false;
        handler.then = [&](const Delivery& delivery) {
            if (!std::exchange(has_run, true)) body(delivery);
            return WEFT_OK;
        };
        for (int count = 0; count < 3; count++) send({});
        progress_until([&] { return has_run; });
        handler.then = nullptr;
        progress_a_while();
        handler.seen.clear();
    }

    static constexpr std::array<std::uint64_t, 2> places{0, WEFT_HANDLER_KEEP};
};
ON_PATHS(AmReentryTest, main_paths());

TEST_P(AmReentryTest, HandlerMaySendMoreThanTheLaneTakesAndNoOtherRunsMeanwhile) {
    Recorder answers(sender(), id + 1);
    Buffer message(3000, 1);
    for (const std::uint64_t place : places) {
        in_handler(place, [&](const Delivery& delivery) {
            for (int index = 0; index < 1500; index++)
                receiver().send_am(delivery.reply, id + 1, message, std::to_string(index));
            EXPECT_TRUE(handler.seen.size() == 1 && answers.seen.empty());
        });
        for (int index = 0; index < 1500; index++) {
            const Delivery answer = answers.next();
            ASSERT_TRUE(answer.header_copy == std::to_string(index) && answer.data_copy == message.bytes());
        }
    }
}

TEST_P(AmReentryTest, HandlerMayUseTagsAndStreams) {
    for (const std::uint64_t place : places) {
        Buffer message(1 * MiB, 1);
        Buffer buffer(1 * MiB);
        std::vector<Operation*> operations;
        in_handler(place, [&](const Delivery& delivery) {
            operations = {&receiver().send(delivery.reply, message, 1),
                          &receiver().write(delivery.reply, message)};
        });
        EXPECT_EQ(wait(sender().receive(buffer, exactly(1))), WEFT_OK);
        EXPECT_TRUE(buffer.holds(1) && read_exactly(sender(), endpoint(), 1 * MiB) == message.bytes());
        for (const Operation* operation : operations) EXPECT_EQ(wait(*operation), WEFT_OK);
    }
}

TEST_P(AmReentryTest, HandlerMayConnectToAThirdWorkerOrAServerAndAcceptAClient) {
    for (const std::uint64_t place : places) {
        Node third(GetParam().settings);
        Recorder thirds(third, id);
        Server server(third);
        Server own(receiver());
        dial(third, own.address);
        weft_caller_t* caller = own.next_caller();
        server.on_caller = [&](weft_caller_t* each) { accept(third, each); };
        in_handler(place, [&](const Delivery& /*message*/) {
            for (weft_endpoint_t* each : {receiver().reach(third.address()), dial(receiver(), server.address),
                                          accept(receiver(), caller)})
                EXPECT_EQ(receiver().send_am(each, id, {}, std::string("passed on")).status,
                          WEFT_IN_PROGRESS);
        });
        for (int count = 0; count < 3; count++) EXPECT_EQ(thirds.next().header_copy, "passed on");
    }
}

TEST_P(AmReentryTest, HandlerMayReplaceItselfAndSetOthers) {
    std::uint16_t far_id = 30000;
    for (const std::uint64_t place : places) {
        Recorder successor;
        in_handler(place, [&](const Delivery& /*message*/) {
            successor.serve(receiver(), far_id += 10000);
            successor.serve(receiver(), id);
        });
        sender().send_am(endpoint(), far_id, {});
        for (const std::uint16_t expected : {id, id, far_id}) EXPECT_EQ(successor.next().id, expected);
    }
}

TEST_P(AmReentryTest, HandlerMakesNoProgressAndCannotWait) {
    for (const std::uint64_t place : places) {
        auto& received = receive({}, anything);
        in_handler(place, [&](const Delivery& /*message*/) {
            EXPECT_EQ(weft_worker_progress(receiver().worker), 0);
            EXPECT_EQ(weft_worker_progress_or_yield(receiver().worker), 0);
            EXPECT_EQ(weft_worker_arm(receiver().worker), WEFT_IN_PROGRESS);
            EXPECT_EQ(weft_worker_wait(receiver().worker, -1), WEFT_OK);
            EXPECT_EQ(weft_request_wait(received.request), WEFT_ERR_WOULD_BLOCK);
            EXPECT_EQ(handler.seen.size(), 1);
        });
        sender().send(endpoint(), {}, 0);
        EXPECT_EQ(wait(received), WEFT_OK);
    }
}

// The helper thread steps in for a worker that makes no progress.
TEST_P(AmReentryTest, SlowHandlerOutlastsCallsThatArriveAndLeaveMeanwhile) {
    for (const std::uint64_t place : places) {
        std::deque<Node> others;
        for (int count = 0; count < 4; count++)
            others.emplace_back(GetParam().settings.empty() ? Strings{"WEFT_TLS=tcp"} : GetParam().settings);
        Recorder callers(receiver(), id + 1);
        Recorder called(others[0], id);
        receiver().send_am(receiver().reach(others[0].address()), id, {});
        in_handler(place, [&](const Delivery& /*message*/) {
            for (Node& other : others) other.send_am(other.reach(receiver().address()), id + 1, {});
            for (int round = 0; round < 20; round++) {
                for (const Node& other : others) weft_worker_progress(other.worker);
                std::this_thread::sleep_for(1ms);
            }
        });
        EXPECT_EQ(called.next().id, id);
        for (int count = 0; count < 4; count++) EXPECT_EQ(callers.next().id, id + 1);
    }
}

class AmClosingHandlerTest : public AmReentryTest {};
ON_PATHS(AmClosingHandlerTest, paths_between_two_workers());

TEST_P(AmClosingHandlerTest, GracefulCloseStillDeliversTheAnswer) {
    Recorder answers(sender(), id + 1);
    Buffer answer(1 * MiB, 1);
    for (const std::uint64_t place : places) {
        const Operation* closed = nullptr;
        in_handler(place, [&](const Delivery& delivery) {
            receiver().send_am(delivery.reply, id + 1, answer);
            closed = &receiver().close(delivery.reply);
        });
        EXPECT_FALSE(closed->done());
        EXPECT_TRUE(brings(sender(), answers.next(), 1, 1 * MiB));
        EXPECT_EQ(wait(*closed), WEFT_OK);
    }
}

TEST_P(AmClosingHandlerTest, ForcedCloseWithNothingBegunLeavesTheConnection) {
    for (const std::uint64_t place : places) {
        in_handler(place, [&](const Delivery& delivery) {
            EXPECT_EQ(receiver().close(delivery.reply, WEFT_OP_FORCE).status, WEFT_OK);
        });
        EXPECT_TRUE(delivers(sender(), endpoint(), receiver()));
    }
}

TEST_P(AmReentryTest, ForcedCloseWithABegunSendBreaksTheConnectionOffAfterTheHandler) {
    Buffer answer(huge, 1);
    for (const std::uint64_t place : places) {
        for (const std::uint64_t flags : {WEFT_OP_EAGER, WEFT_OP_RENDEZVOUS}) {
            connect({});
            warm_up();
            WatchedEndpoint other(sender(), receiver().address());
            const Operation* sent = nullptr;
            in_handler(place, [&](const Delivery& delivery) {
                // The lane may refuse the first try.
                for (const auto before = receiver().counters(); sent == nullptr;) {
                    const Operation& tried = receiver().send_am(delivery.reply, id + 1, answer, {}, flags);
                    const auto after = receiver().counters();
                    if (std::memcmp(&before.sent_short, &after.sent_short, 4 * sizeof(weft_tally_t)) != 0)
                        sent = &tried;
                    else
                        weft_request_cancel(tried.request);
                }
                EXPECT_EQ(receiver().close(delivery.reply, WEFT_OP_FORCE).status, WEFT_OK);
            });
            EXPECT_EQ(wait(*sent), WEFT_ERR_CANCELED);
            EXPECT_LT(other.failure.wait(), 0);
            progress_a_while();
            EXPECT_TRUE(delivers(sender(), sender().reach(receiver().address()), receiver()));
            EXPECT_EQ(sender().bytes_held() + receiver().bytes_held(), 0);
        }
    }
}

}  // namespace
}  // namespace weft::test
