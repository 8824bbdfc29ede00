// The transport level: caps, pending queues, asynchronous handlers and sleep.
#include <poll.h>
#include <sys/resource.h>

#include <future>

#include "raw/sides.h"

namespace weft::test {
namespace {

using namespace std::chrono_literals;

weft_interface_params_t capped(std::size_t send_buffers, std::size_t receive_buffers) {
    weft_interface_params_t params{};
    params.max_send_buffers = send_buffers;
    params.max_receive_buffers = receive_buffers;
    return params;
}

Side::Pending sending(unsigned id, std::uint64_t header, std::size_t size = 8) {
    return [=](weft_lane_t* lane, Status status) {
        return status == WEFT_OK ? try_send(lane, id, header, size) : status;
    };
}

// Whether the process's threads come to rest: none spins, and no timer keeps waking one.
bool comes_to_rest() {
    const auto usage = [] {
        rusage used{};
        getrusage(RUSAGE_SELF, &used);
        return std::pair(used.ru_nvcsw, std::clock());
    };
    for (int attempt = 0; attempt < 100; attempt++) {
        const auto before = usage();
        std::this_thread::sleep_for(30ms);
        const auto after = usage();
        if (after.first - before.first <= 3 && after.second - before.second < CLOCKS_PER_SEC / 1000)
            return true;
    }
    return false;
}

TEST_P(Raw, UsedUpSendBuffersRefuseLoseNothingAndWorkAgain) {
    open_connected(capped(1, 0));
    receiver->record(0);
    const std::size_t size = sender->info.max_buffered;
    const std::uint64_t taken = fill(lane, 0, size);
    EXPECT_TRUE(is_on("shm") ? taken == 1 : taken > 0);
    EXPECT_GT(sender->counters().retries, 0);
    for (std::uint64_t header = taken; header < taken + 5; header++) send(0, header, size);
    until_received(taken + 5);
    EXPECT_TRUE(receiver->has_sequence(taken + 5));
}

TEST_P(RawApart, PeersShareTheSendBuffersAndAFreedOneWakesTheSender) {
    open_connected(capped(1, 0));
    Side& third = add_side();
    weft_lane_t* other = sender->connect(third.address());
    drive({sender, &third}, [&] { return weft_lane_status(other) == WEFT_OK; });
    receiver->record(0);
    third.record(0);
    const std::size_t size = sender->info.max_buffered;
    std::uint64_t taken = 0;
    // A delayed acknowledgement makes room in a socket that seemed full.
    while (const std::uint64_t more = fill(lane, taken, size) - taken) {
        taken += more;
        std::this_thread::sleep_for(60ms);
    }
    ASSERT_EQ(fill(other, 0, size), 0);

    auto reader = std::async(std::launch::async, [&] {
        std::this_thread::sleep_for(20ms);
        drive({receiver, &third}, [&] { return receiver->count() == taken && third.count() == 1; });
    });
    sender->enqueue(other, sending(0, 0, size));
    while (sender->counters().sent_buffered.messages == taken) {
        ASSERT_EQ(weft_interface_wait(sender->interface, 20), WEFT_OK);
        weft_interface_progress(sender->interface);
    }
    drive({sender}, [&] { return reader.wait_for(0s) == std::future_status::ready; });
    EXPECT_TRUE(receiver->has_sequence(taken) && third.has_sequence(1));
}

TEST_P(Raw, UsedUpReceiveBuffersHoldTheSenderBackAndLoseNothing) {
    open_connected(capped(0, 3));
    receiver->record(0, WEFT_HANDLER_KEEP);
    const std::uint64_t taken = fill(lane, 0, sender->info.max_buffered, [&] {
        for (const Side* side : {sender, receiver}) weft_interface_progress(side->interface);
    });
    until_received(3);
    a_while();
    ASSERT_EQ(receiver->count(), 3);
    ASSERT_EQ(weft_interface_release(receiver->interface, receiver->arrivals()[1].packet.data), WEFT_OK);
    until_received(4);
    a_while();
    EXPECT_EQ(receiver->count(), 4);

    receiver->record(0);
    send(0, taken);
    until_received(taken + 1);
    EXPECT_TRUE(receiver->has_sequence(taken + 1));
}

TEST_P(Raw, BudgetIsTheDefaultCapOnReceiveBuffers) {
    open_connected({}, {"WEFT_UNEXPECTED_BUDGET=1"});
    receiver->record(0, WEFT_HANDLER_KEEP);
    send(0, 0);
    send(0, 1);
    until_received(1);
    a_while();
    ASSERT_EQ(receiver->count(), 1);
    weft_interface_release(receiver->interface, receiver->arrivals()[0].packet.data);
    EXPECT_TRUE(until_received(2) && receiver->has_sequence(2));
}

TEST_P(Raw, PendingEntriesKeepTheirOrderAndNoSendOvertakesThem) {
    open();
    receiver->record(0);
    lane = sender->connect(receiver->address());
    std::uint64_t header = 0;
    for (; header < 300; header++) ASSERT_EQ(sender->enqueue(lane, sending(0, header, 1000)), WEFT_OK);
    sender->enqueue(lane, [next = header](weft_lane_t* on, Status) mutable {
        if (const Status status = try_send(on, 0, next); status != WEFT_OK) return status;
        return ++next < 900 ? WEFT_IN_PROGRESS : WEFT_OK;
    });
    EXPECT_EQ(try_send(lane, 0, 900), WEFT_ERR_NO_RESOURCE);
    send(0, 900);
    until_received(901);
    EXPECT_TRUE(receiver->has_sequence(901));
}

TEST_P(Raw, LanesToOnePeerTakeStrictTurns) {
    open_connected(capped(1, 0));
    receiver->record(0);
    for (std::uint64_t first = 0; first < 3; first++) {
        weft_lane_t* each = sender->connect(receiver->address());
        for (std::uint64_t header = first; header < 90; header += 3)
            sender->enqueue(each, sending(0, header, sender->info.max_buffered));
    }
    until_received(90);
    EXPECT_TRUE(receiver->has_sequence(90));
}

TEST_P(Raw, NeitherAGreedyNorAStuckEntryHoldsUpOtherLanes) {
    open_connected();
    Side& third = is_on("self") ? *sender : add_side();
    third.record(0);
    receiver->handle(1, 0, [](const weft_packet_t&) { return WEFT_OK; });
    sender->enqueue(lane, [](weft_lane_t*, Status) { return WEFT_ERR_NO_RESOURCE; });
    sender->enqueue(sender->connect(receiver->address()), [](weft_lane_t* on, Status status) {
        for (int sent = 0; status == WEFT_OK && sent < 4; sent++) status = try_send(on, 1, 0, 1000);
        return status == WEFT_OK ? WEFT_IN_PROGRESS : status;
    });
    weft_lane_t* modest = sender->connect(third.address());
    for (std::uint64_t header = 0; header < 20; header++) sender->enqueue(modest, sending(0, header));
    EXPECT_TRUE(drive({sender, receiver, &third}, [&] { return third.has_sequence(20); }));
    EXPECT_GT(sender->counters().sent_buffered.messages, 20);
}

TEST_P(Raw, AsynchronousHandlerTakesAFirstConnectionAndAnswersWithoutACall) {
    open();
    receiver->handle(0, WEFT_HANDLER_ASYNC, [&](const weft_packet_t& packet) {
        EXPECT_TRUE(is_helper_thread());
        if (packet.header % 2 == 0 && try_send(packet.lane, 1, packet.header) == WEFT_OK) return WEFT_OK;
        return receiver->enqueue(packet.lane, sending(1, packet.header, 2000), WEFT_PENDING_ASYNC);
    });
    sender->record(1, WEFT_HANDLER_ASYNC);
    lane = sender->connect(receiver->address());
    for (std::uint64_t header = 0; header < 100; header++) send_unheard(0, header);
    EXPECT_TRUE(eventually([&] { return sender->count() == 100; }) && sender->has_sequence(100));
}

TEST_P(Raw, AsynchronousEntryRunsWithoutACallAndOthersDoNot) {
    open();
    receiver->record(0, WEFT_HANDLER_ASYNC);
    lane = sender->connect(receiver->address());
    sender->enqueue(lane, sending(0, 0), WEFT_PENDING_ASYNC);
    sender->enqueue(lane, sending(0, 1));
    sender->enqueue(lane, sending(0, 2), WEFT_PENDING_ASYNC);
    eventually([&] { return receiver->count() != 0; });
    std::this_thread::sleep_for(10ms);
    EXPECT_EQ(receiver->count(), 1);
    EXPECT_TRUE(until_received(3) && receiver->has_sequence(3));
}

TEST_P(Raw, SynchronousPacketsWaitForProgressWhileAsynchronousOnesPass) {
    open_connected(capped(0, 4));
    receiver->record(0);
    receiver->record(1, WEFT_HANDLER_ASYNC);
    for (std::uint64_t header = 1; header <= 4; header++) send_unheard(0, header, 100);
    send_unheard(1, 0);
    eventually([&] { return receiver->count() != 0; });
    // The buffers are used up, so this one stays in the lane, and holds up the next.
    send_unheard(0, 5);
    send_unheard(1, 6);
    std::this_thread::sleep_for(10ms);
    EXPECT_TRUE(receiver->has_sequence(1));
    EXPECT_TRUE(until_received(7) && receiver->has_sequence(7));
    for (const Arrival& arrival : receiver->arrivals())
        EXPECT_FALSE(arrival.packet.id == 0 && arrival.on_helper);
}

TEST_P(Raw, AsynchronousPacketDoesNotPassAFence) {
    for (const bool of_interface : {false, true}) {
        open_connected();
        receiver->record(0);
        receiver->record(1, WEFT_HANDLER_ASYNC);
        receiver->record(2, WEFT_HANDLER_ASYNC);
        send_unheard(0, 1);
        send_unheard(1, 0);
        EXPECT_EQ(of_interface ? weft_interface_fence(sender->interface) : weft_lane_fence(lane), WEFT_OK);
        send_unheard(1, 2);
        send_unheard(2, 3);
        eventually([&] { return receiver->count() != 0; });
        std::this_thread::sleep_for(10ms);
        EXPECT_TRUE(receiver->has_sequence(1));
        EXPECT_TRUE(until_received(4) && receiver->has_sequence(4));
    }
}

TEST_P(Raw, ReplacingAHandlerWaitsUntilTheOldOneHasReturned) {
    open_connected();
    std::atomic<int> stage = 0;
    receiver->handle(0, WEFT_HANDLER_ASYNC, [&](const weft_packet_t&) {
        stage = 1;
        std::this_thread::sleep_for(20ms);
        stage = 2;
        return WEFT_OK;
    });
    send_unheard(0, 0);
    eventually([&] { return stage != 0; });
    weft_interface_set_handler(receiver->interface, 0, nullptr, nullptr);
    EXPECT_EQ(stage, 2);
}

TEST_P(Raw, OwnerAndHelperTakeOverFromEachOtherWithoutLosingOrder) {
    open_connected();
    receiver->record(0, WEFT_HANDLER_ASYNC);
    std::uint64_t header = 0;
    for (int round = 0; round < 10; round++) {
        for (int each = 0; each < 20; each++) send(0, header++);
        if (round % 2 == 0) until_received(header);
        send_unheard(0, header++);
        eventually([&] { return receiver->count() == header; });
    }
    EXPECT_TRUE(receiver->has_sequence(header));
}

TEST_P(RawAsleep, HelperRestsWhileIdleOrOutOfBuffersAndAReleaseCallsItBack) {
    open_connected(capped(0, 1));
    receiver->record(0, WEFT_HANDLER_ASYNC | WEFT_HANDLER_KEEP);
    EXPECT_TRUE(comes_to_rest());
    send_unheard(0, 0);
    send_unheard(0, 1);
    eventually([&] { return receiver->count() == 1; });
    std::this_thread::sleep_for(5ms);
    send_unheard(0, 2);
    EXPECT_TRUE(comes_to_rest());
    for (std::size_t count = 1; count < 3; count++) {
        ASSERT_EQ(receiver->count(), count);
        weft_interface_release(receiver->interface, receiver->arrivals().back().packet.data);
        eventually([&] { return receiver->count() > count; });
    }
    EXPECT_TRUE(receiver->has_sequence(3));
}

TEST_P(RawAsleep, PacketReleaseAndSignalEachMakeTheDescriptorReadable) {
    open_connected(capped(0, 1));
    receiver->record(0, WEFT_HANDLER_KEEP);
    pollfd watched{-1, POLLIN, 0};
    ASSERT_EQ(weft_interface_descriptor(receiver->interface, &watched.fd), WEFT_OK);
    a_while();
    ASSERT_TRUE(receiver->falls_asleep());
    send_unheard(0, 0);
    EXPECT_EQ(poll(&watched, 1, 10'000), 1);
    EXPECT_EQ(weft_interface_arm(receiver->interface), WEFT_IN_PROGRESS);
    EXPECT_EQ(receiver->count(), 0);

    send(0, 1);
    until_received(1);
    a_while();
    send(0, 2);
    ASSERT_TRUE(receiver->falls_asleep());
    weft_interface_release(receiver->interface, receiver->arrivals()[0].packet.data);
    EXPECT_EQ(poll(&watched, 1, 0), 1);
    until_received(2);

    ASSERT_TRUE(receiver->falls_asleep());
    EXPECT_EQ(weft_interface_signal(receiver->interface), WEFT_OK);
    EXPECT_EQ(poll(&watched, 1, 0), 1);
    EXPECT_EQ(weft_interface_wait(receiver->interface, 10), WEFT_OK);
}

TEST_P(Raw, SleepersMissNeitherRoomNorPacketsThatTheHelperSetsAside) {
    weft_interface_params_t params = capped(2, 8);
    params.thread_mode = is_on("self") ? WEFT_THREAD_MULTI : WEFT_THREAD_SERIALIZED;
    open(params);
    constexpr std::size_t total = 400;
    receiver->record(0);
    receiver->record(1, WEFT_HANDLER_ASYNC);
    lane = sender->connect(receiver->address());
    for (std::uint64_t header = 0; header < total; header++)
        sender->enqueue(lane, sending(0, header, sender->info.max_buffered));
    const auto serve = [&](const Side* side) {
        while (receiver->count() < total) {
            if (weft_interface_progress(side->interface) != 0) continue;
            ASSERT_EQ(weft_interface_wait(side->interface, 20), WEFT_OK);
        }
        weft_interface_signal(sender->interface);
    };
    std::thread other(serve, receiver);
    if (sender != receiver) serve(sender);
    other.join();
    EXPECT_TRUE(receiver->has_sequence(total));
}

TEST_P(Raw, ThreadsShareAnInterfaceInMultiMode) {
    weft_interface_params_t params{};
    params.thread_mode = WEFT_THREAD_MULTI;
    open(params);
    constexpr std::uint64_t each = 300;
    std::array<std::uint64_t, 3> next{};
    std::atomic<std::uint64_t> total = 0;
    std::vector<std::thread> threads;
    for (unsigned id = 0; id < next.size(); id++) {
        receiver->handle(id, id == 0 ? WEFT_HANDLER_ASYNC : 0, [&](const weft_packet_t& packet) {
            EXPECT_EQ(packet.header, next[packet.id]++);
            total++;
            return WEFT_OK;
        });
        threads.emplace_back([&, id] {
            weft_lane_t* own = sender->connect(receiver->address());
            for (std::uint64_t header = 0; header < each; header++)
                insist([&] { return try_send(own, id, header, header * 5); });
            weft_lane_close(own);
            until([&] { return total == next.size() * each; });
        });
    }
    for (std::thread& thread : threads) thread.join();
    EXPECT_EQ(next, (std::array{each, each, each}));
}

}  // namespace
}  // namespace weft::test
