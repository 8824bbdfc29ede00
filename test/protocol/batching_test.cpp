// Deferrable sends, and TCP beside a busy shared-memory peer.
#include <thread>

#include "support/connection.h"

namespace weft::test {
namespace {

using namespace std::chrono_literals;

class Batching : public testing::Test {
protected:
    void SetUp() override { ASSERT_TRUE(delivers(sender, endpoint, receiver)); }

    // Sends until one is held back, and then three more. A burst needs its sends close together, so a slow
    // moment only makes it longer.
    void send_burst() {
        weft_worker_progress(sender.worker);
        const std::uint64_t first = sent;
        while (send(WEFT_OP_DEFER) == WEFT_OK) ASSERT_LT(sent, first + 20'000);
        ASSERT_GT(sent, first + 2);
        for (int i = 0; i < 3; i++) ASSERT_EQ(send(WEFT_OP_DEFER), WEFT_IN_PROGRESS);
    }

    Status send(std::uint64_t flags) {
        const weft_op_params_t params{sizeof params, flags, nullptr, nullptr, nullptr, nullptr};
        weft_request_t* request = nullptr;
        const Status status = weft_tag_send(endpoint, nullptr, 0, sent++, 0, &params, &request);
        if (request != nullptr) weft_request_free(std::exchange(latest, request));
        return status;
    }

    bool has_written_all() const {
        const Gate::Pass pass(sender.inside().gate);
        const transport::Lane& lane = *sender.inside().peers.all.front().lane;
        return lane.traffic().sent >= lane.latest_ticket();
    }

    // The sender makes no call meanwhile.
    void expect_all_in_order() {
        const Clock::time_point deadline = Clock::now() + 20s;
        for (; received < sent; received++) {
            auto& receive = receiver.receive({}, anything);
            while (!receive.done() && Clock::now() < deadline) weft_worker_progress_or_yield(receiver.worker);
            ASSERT_TRUE(receive.status == WEFT_OK && receive.info.tag == received);
        }
    }

    Node sender{{"WEFT_TLS=tcp"}};
    Node receiver{{"WEFT_TLS=tcp"}};
    weft_endpoint_t* endpoint = sender.reach(receiver.address());
    weft_request_t* latest = nullptr;
    std::uint64_t sent = 0;
    std::uint64_t received = 0;
};

TEST_F(Batching, HeldSendsLeaveAndCompleteAtTheNextProgress) {
    for (int round = 0; round < 3; round++) {
        send_burst();
        EXPECT_EQ(weft_request_test(latest), WEFT_IN_PROGRESS);
        weft_worker_progress(sender.worker);
        EXPECT_EQ(weft_request_test(latest), WEFT_OK);
        expect_all_in_order();
    }
}

TEST_F(Batching, HeldSendsThatHaveLeftSucceedAlthoughThePeerEndsBeforeTheNextProgress) {
    send_burst();
    expect_all_in_order();
    receiver.destroy_worker();
    // As sends to other peers do now and then.
    while (weft_endpoint_status(endpoint) == WEFT_OK) {
        const Gate::Pass pass(sender.inside().gate);
        sender.inside().poll();
    }
    EXPECT_EQ(weft_request_test(latest), WEFT_OK);
}

TEST_F(Batching, HeldSendsLeaveAheadOfOneThatMayNotWait) {
    send_burst();
    EXPECT_EQ(send(0), WEFT_OK);
    EXPECT_TRUE(has_written_all());
    expect_all_in_order();
}

TEST_F(Batching, HeldSendsLeaveAtEitherKindOfClose) {
    for (const std::uint64_t flags : {0U, WEFT_OP_FORCE}) {
        send_burst();
        EXPECT_EQ(wait(sender.close(endpoint, flags)), WEFT_OK);
        EXPECT_EQ(weft_request_test(latest), WEFT_OK);
        expect_all_in_order();
        endpoint = sender.reach(receiver.address());
    }
}

TEST_F(Batching, HeldSendsLeaveThroughTheHelperIfTheProgramMakesNoCall) {
    for (int round = 0; round < 5; round++) {
        send_burst();
        expect_all_in_order();
    }
    EXPECT_EQ(weft_request_wait(latest), WEFT_OK);
}

TEST(Deferring, HasNoEffectOnSharedMemory) {
    Node sender;
    Node receiver;
    weft_endpoint_t* endpoint = sender.reach(receiver.address());
    ASSERT_TRUE(delivers(sender, endpoint, receiver));
    for (int i = 0; i < 50; i++) ASSERT_EQ(sender.send(endpoint, {}, 0, 0, WEFT_OP_DEFER).status, WEFT_OK);
}

class Polling : public testing::Test {
protected:
    void SetUp() override { ASSERT_TRUE(delivers(near, from_near, node) && delivers(far, from_far, node)); }

    // Every poll finds a message in shared memory.
    void poll_busily() {
        weft_tag_recv(node.worker, nullptr, 0, &local, nullptr, nullptr, nullptr);
        weft_tag_send(from_near, nullptr, 0, local.tag, 0, nullptr, nullptr);
        weft_worker_progress(node.worker);
    }

    const weft_tag_filter_t local = exactly(1);
    Node node;
    Node near;
    Node far{{"WEFT_TLS=tcp"}};
    weft_endpoint_t* from_near = near.reach(node.address());
    weft_endpoint_t* from_far = far.reach(node.address());
};

TEST_F(Polling, TcpMessageArrivesBesideABusyLocalPeerWithinFewPollsAfterAnySilence) {
    for (const int silence : {0, 100, 3000, 100'000}) {
        for (int i = 0; i < silence; i++) poll_busily();
        auto& received = node.receive({}, exactly(2));
        ASSERT_EQ(far.send(from_far, {}, 2).status, WEFT_OK);
        for (int polls = 0; !received.done(); polls++) {
            ASSERT_LT(polls, 200) << "after a silence of " << silence;
            std::this_thread::sleep_for(polls * 100us);
            poll_busily();
        }
    }
}

TEST_F(Polling, LargeLocalMessagesAreStagedDuringATcpDialogueOnly) {
    weft_endpoint_t* to_near = node.reach(near.address());
    weft_endpoint_t* to_far = node.reach(far.address());
    Buffer message(1 * MiB, 1);
    const auto offers_direct_copy = [&] {
        auto& sent = node.send(to_near, message, 0);
        weft_message_t* announced = nullptr;
        arrival(near, anything, &announced);
        const bool offered = reinterpret_cast<protocol::Unexpected*>(announced)->address != 0;
        Buffer buffer(message.size());
        EXPECT_TRUE(wait(near.receive(buffer, announced)) == WEFT_OK && wait(sent) == WEFT_OK &&
                    buffer.holds(1));
        return offered;
    };
    // A slow moment ends the dialogue, and then it starts again.
    for (const Clock::time_point deadline = Clock::now() + 60s;
         !node.inside().is_in_dialogue() || offers_direct_copy();)
        ASSERT_TRUE(delivers(node, to_far, far) && Clock::now() < deadline);
    std::this_thread::sleep_for(5ms);
    EXPECT_TRUE(offers_direct_copy());
}

}  // namespace
}  // namespace weft::test
