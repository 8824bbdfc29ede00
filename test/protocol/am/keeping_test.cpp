// What becomes of an active message's data: kept, received, released or dropped.
#include "support/allocations.h"
#include "support/am.h"

namespace weft::test {
namespace {

class AmKeepingTest : public AmPairTest {
protected:
    Status release(weft_handle_t handle, Status status = WEFT_OK) {
        return weft_am_release(receiver().worker, handle, status);
    }

    void expect_used_up(weft_handle_t handle) {
        EXPECT_EQ(receiver().receive_am(handle, {}).status, WEFT_ERR_INVALID_ARGUMENT);
        EXPECT_EQ(release(handle), WEFT_ERR_INVALID_ARGUMENT);
    }

    static void for_each_protocol(const std::function<void(std::size_t size, std::uint64_t flags)>& check) {
        for (const std::size_t size : {small, medium}) {
            for (const std::uint64_t flags : {WEFT_OP_EAGER, WEFT_OP_RENDEZVOUS}) {
                SCOPED_TRACE(testing::Message() << size << " bytes, flags " << flags);
                check(size, flags);
            }
        }
    }
};
ON_PATHS(AmKeepingTest, main_paths());

TEST_P(AmKeepingTest, KeptDataStaysInPlaceOutsideTheBudgetUntilItsRelease) {
    handler.serve(receiver(), id, WEFT_HANDLER_KEEP | WEFT_HANDLER_WHOLE);
    handler.then = keep;
    std::vector<Delivery> kept;
    for (std::uint64_t seed = 1; seed <= 200; seed++) {
        Buffer message(seed % 20 == 0 ? 300 * KiB : seed * seed, seed);
        ASSERT_EQ(wait(send(message)), WEFT_OK);
        kept.push_back(handler.next());
    }
    EXPECT_EQ(receiver().bytes_held(), 0);

    for (std::uint64_t seed = kept.size(); seed != 0; seed--) {
        const Delivery& each = kept[seed - 1];
        ASSERT_TRUE(each.is_keepable());
        ASSERT_TRUE(std::string_view(static_cast<const char*>(each.data), each.length) ==
                    pattern(each.length, seed));
        // Destroying the worker releases the rest.
        if (seed % 2 == 0) continue;
        EXPECT_EQ(release(each.handle), WEFT_OK);
        expect_used_up(each.handle);
    }
}

TEST_P(AmKeepingTest, HandlerMayReceiveAnyMessageOnceAndItsResultThenDoesNotCount) {
    for_each_protocol([&](std::size_t size, std::uint64_t flags) {
        for (std::size_t combination = 0; combination < 9; combination++) {
            Buffer message(size, 1, layouts[combination / 3]);
            Buffer buffer(size + 5, 0, layouts[combination % 3]);
            const Operation* received = nullptr;
            handler.then = [&](const Delivery& delivery) {
                received = &receiver().receive_am(delivery.handle, buffer);
                expect_used_up(delivery.handle);
                EXPECT_EQ(std::string_view(static_cast<const char*>(delivery.header), 6), "header");
                return combination % 2 == 0 ? WEFT_IN_PROGRESS : WEFT_ERR_LIMIT;
            };
            auto& sent = send(message, flags, "header");
            expect_used_up(handler.next().handle);

            EXPECT_EQ(received->first_outcome, flags == WEFT_OP_EAGER ? WEFT_OK : WEFT_IN_PROGRESS);
            EXPECT_EQ(wait(*received), WEFT_OK);
            EXPECT_EQ(wait(sent), WEFT_OK);
            EXPECT_TRUE(buffer.holds(1, size));
        }
    });
}

TEST_P(AmKeepingTest, DataReleasedInTheHandlerLastsForTheCall) {
    for_each_protocol([&](std::size_t size, std::uint64_t flags) {
        Buffer message(size, 1);
        handler.then = [&](const Delivery& delivery) {
            EXPECT_EQ(release(delivery.handle, WEFT_ERR_LIMIT), WEFT_OK);
            expect_used_up(delivery.handle);
            EXPECT_TRUE(delivery.is_rendezvous() ||
                        std::string_view(static_cast<const char*>(delivery.data), size) == message.bytes());
            return WEFT_IN_PROGRESS;
        };
        EXPECT_EQ(wait(send(message, flags)), flags == WEFT_OP_EAGER ? WEFT_OK : WEFT_ERR_LIMIT);
        expect_used_up(handler.next().handle);
    });
}

TEST_P(AmKeepingTest, DroppingARendezvousCompletesItsSenderWithTheStatus) {
    Buffer message(medium, 1);
    for (const Status status :
         {WEFT_OK, WEFT_ERR_LIMIT, WEFT_ERR_CANCELED, WEFT_ERR_PEER_FAILED, WEFT_ERR_NO_RESOURCE}) {
        handler.then = [&](const Delivery& /*message*/) { return status; };
        const auto [dropped, sent] = announce(message);
        EXPECT_EQ(wait(sent), status);
        EXPECT_TRUE(status == WEFT_OK || contains(sent.error, "dropped the message")) << sent.error;
        expect_used_up(dropped.handle);

        handler.then = keep;
        const auto [kept, sent_later] = announce(message);
        EXPECT_EQ(release(kept.handle, WEFT_IN_PROGRESS), WEFT_ERR_INVALID_ARGUMENT);
        EXPECT_EQ(release(kept.handle, status), WEFT_OK);
        EXPECT_EQ(wait(sent_later), status);
    }
    for (const int foreign : {2, 30, -30}) {
        handler.then = [&](const Delivery& /*message*/) { return static_cast<Status>(foreign); };
        EXPECT_EQ(wait(announce(message).second), WEFT_ERR_REJECTED);
    }
    EXPECT_EQ(weft_endpoint_status(endpoint()), WEFT_OK);
}

TEST_P(AmKeepingTest, KeptRendezvousCanBeReceivedInAnyOrder) {
    std::deque<Buffer> messages;
    std::vector<std::pair<Delivery, Operation&>> kept;
    for (std::uint64_t seed = 1; seed <= 6; seed++)
        kept.push_back(announce(messages.emplace_back(medium, seed)));

    for (const std::size_t index : {3, 0, 5, 1, 4, 2}) {
        EXPECT_FALSE(kept[index].second.done());
        EXPECT_TRUE(brings(receiver(), kept[index].first, index + 1, medium));
        EXPECT_EQ(wait(kept[index].second), WEFT_OK);
        expect_used_up(kept[index].first.handle);
    }
}

TEST_P(AmKeepingTest, TruncatedReceiveHoldsTheStartAndItsSenderSucceeds) {
    handler.serve(receiver(), id, WEFT_HANDLER_KEEP);
    handler.then = keep;
    for_each_protocol([&](std::size_t size, std::uint64_t flags) {
        for (std::size_t combination = 0; combination < 9; combination++) {
            for (const std::size_t room : {std::size_t{0}, size / 3, size - 1}) {
                Buffer message(size, 1, layouts[combination / 3]);
                Buffer buffer(room, 0, layouts[combination % 3]);
                auto& sent = send(message, flags);
                const weft_handle_t handle = handler.next().handle;

                EXPECT_EQ(wait(receiver().receive_am(handle, buffer)), WEFT_ERR_TRUNCATED);
                EXPECT_EQ(wait(sent), WEFT_OK);
                EXPECT_TRUE(buffer.holds(1));
                expect_used_up(handle);
            }
        }
    });
}

TEST_P(AmKeepingTest, FailingUnpackEndsTheReceiveAndFailingPackEndsBothSides) {
    handler.serve(receiver(), id, WEFT_HANDLER_KEEP);
    handler.then = keep;
    for_each_protocol([&](std::size_t size, std::uint64_t flags) {
        Buffer good(size, 1);
        Buffer broken(size, 1, Layout::generic);
        broken.fail_at = size / 2;
        auto& sent = send(good, flags);
        EXPECT_EQ(wait(receiver().receive_am(handler.next().handle, broken)), WEFT_ERR_DATATYPE);
        EXPECT_EQ(wait(sent), WEFT_OK);
    });
    Buffer broken(medium, 1, Layout::generic);
    broken.fail_at = medium / 2;
    Buffer buffer(medium);
    const auto [delivery, sent] = announce(broken);
    EXPECT_EQ(wait(receiver().receive_am(delivery.handle, buffer)), WEFT_ERR_DATATYPE);
    EXPECT_EQ(wait(sent), WEFT_ERR_DATATYPE);
}

TEST_P(AmKeepingTest, HandleMeansNothingToAnotherWorker) {
    Node other;
    Recorder others(other, id);
    Buffer message(small, 1);
    auto& sent_to_other = other.send_am(other.reach(other.address()), id, message, {}, WEFT_OP_RENDEZVOUS);
    const auto [delivery, sent] = announce(message);

    EXPECT_EQ(weft_am_release(other.worker, delivery.handle, WEFT_OK), WEFT_ERR_INVALID_ARGUMENT);
    EXPECT_EQ(weft_stream_release(receiver().worker, delivery.handle), WEFT_ERR_INVALID_ARGUMENT);
    EXPECT_TRUE(brings(receiver(), delivery, 1, small) && brings(other, others.next(), 1, small));
    EXPECT_TRUE(wait(sent) == WEFT_OK && wait(sent_to_other) == WEFT_OK);
}

TEST_P(AmKeepingTest, WholeMessageThatFindsNoMemoryFailsOnlyItsSender) {
    warm_up();
    handler.serve(receiver(), id, WEFT_HANDLER_WHOLE);
    Buffer message(1 * MiB, 1);
    auto& sent = send(message);
    while (receiver().counters().received_rendezvous.bytes == 0) {
        weft_worker_arm(sender().worker);
        weft_worker_arm(receiver().worker);
    }
    allocations().fail_every = 1;
    weft_worker_progress(receiver().worker);
    allocations().fail_every = 0;

    EXPECT_EQ(wait(sent), WEFT_ERR_NO_MEMORY);
    EXPECT_EQ(wait(send(message)), WEFT_OK);
    EXPECT_TRUE(handler.next().holds(1, 1 * MiB));
}

}  // namespace
}  // namespace weft::test
