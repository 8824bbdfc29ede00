// The transport level: accesses behind fences, at a target that makes no call, and between sleepers.
#include "raw/window.h"

namespace weft::test {
namespace {

// Long enough for several visits of the helper.
void compute() { std::this_thread::sleep_for(std::chrono::milliseconds(20)); }

weft_interface_params_t with_flags(std::uint64_t flags) {
    weft_interface_params_t params{};
    params.flags = flags;
    return params;
}

TEST_P(Raw, MappedAccessWaitsForEmulatedOnesOnlyBehindAFence) {
    open_connected();
    const RawWindow data(*receiver, *sender, 8);
    const RawWindow flag(*receiver, *sender, 8, RawWindow::allocated);
    ASSERT_EQ(insist([&] { return data.put(lane, 5); }), WEFT_OK);
    if (flag.is_mapped) {
        EXPECT_EQ(flag.put(lane, 1), WEFT_OK);
        weft_interface_fence(sender->interface);
        EXPECT_EQ(flag.put(lane, 2), WEFT_ERR_NO_RESOURCE);
    }
    weft_lane_fence(lane);
    sender->enqueue(lane, [&](weft_lane_t* on, Status /*status*/) { return flag.put(on, 2); });
    until([&] { return flag.word() == 2; });
    EXPECT_EQ(data.word(), 5);
}

TEST_P(RawApart, RefusalFailsTheFlushThatCoversIt) {
    open_connected();
    const RawWindow sound(*receiver, *sender, 8);
    RawWindow gone(*receiver, *sender, 8);
    gone.destroy_region();
    std::array<Outcome, 3> flushes;
    for (std::size_t index = 0; index < flushes.size(); index++) {
        const weft_send_params_t params = flushes[index].for_send();
        ASSERT_EQ(insist_unheard([&] { return (index == 1 ? gone : sound).put(lane, 1); }), WEFT_OK);
        ASSERT_EQ(weft_lane_flush(lane, &params), WEFT_IN_PROGRESS);
    }
    until([&] { return flushes.back().calls != 0; });
    // If the lane refused a question, one answer serves several.
    EXPECT_TRUE((flushes[0].status == WEFT_OK && flushes[2].status == WEFT_OK) || GetParam().is_faulty);
    EXPECT_EQ(flushes[1].status, WEFT_ERR_ACCESS);
}

TEST_P(Raw, NothingPassesAFencedGet) {
    open_connected();
    const RawWindow window(*receiver, *sender, MiB);
    window.write(0, pattern(MiB, 1));
    receiver->handle(0, 0, [&](const weft_packet_t& /*packet*/) {
        window.write(MiB - 16, "a handler");
        return WEFT_OK;
    });
    send(1, 0);
    Buffer result(MiB);
    without_helper([&] {
        ASSERT_EQ(insist([&] { return window.get(lane, result); }), WEFT_IN_PROGRESS);
        weft_lane_fence(lane);
        EXPECT_EQ(try_send(lane, 0, 0), WEFT_ERR_NO_RESOURCE);
        EXPECT_EQ(window.put(lane, 1, MiB - 8), WEFT_ERR_NO_RESOURCE);
    });
    send(0, 0);
    EXPECT_EQ(insist([&] { return window.put(lane, 1, MiB - 8); }), WEFT_OK);
    EXPECT_EQ(flush(), WEFT_OK);
    EXPECT_TRUE(result.holds(1));
}

TEST_P(RawApart, AccessPassesAPacketThatIsSetAsideUnlessAFenceStandsBetween) {
    open_connected();
    for (const auto kind : RawWindow::kinds) {
        const RawWindow window(*receiver, *sender, 8, kind);
        std::vector<std::uint64_t> seen;
        receiver->handle(0, 0, [&](const weft_packet_t& /*packet*/) {
            seen.push_back(window.word());
            return WEFT_OK;
        });
        send_unheard(0, 0);
        EXPECT_EQ(insist_unheard([&] { return window.put(lane, 1); }), WEFT_OK);
        EXPECT_EQ(flush_unheard(), WEFT_OK);
        EXPECT_EQ(window.word(), 1);

        weft_lane_fence(lane);
        sender->enqueue(lane, [&](weft_lane_t* on, Status /*status*/) { return window.put(on, 2); });
        for (int round = 0; round < 100; round++) weft_interface_progress(sender->interface);
        compute();
        for (int round = 0; round < 100; round++) weft_interface_progress(sender->interface);
        EXPECT_EQ(window.word(), 1);
        until([&] { return window.word() == 2; });
        EXPECT_EQ(seen, std::vector<std::uint64_t>{1});
    }
}

TEST_P(RawApart, BusyTargetServesAccessesAndLosesNoPacket) {
    for (const std::uint64_t flags : {0U, WEFT_INTERFACE_NO_WAKEUP}) {
        open(with_flags(flags));
        const RawWindow window(*receiver, *sender, 300 * KiB);
        lane = sender->connect(receiver->address());
        Buffer source(window.length, 1);
        Buffer result(window.length);
        std::uint64_t old = 0;
        send_unheard(0, 0);
        insist_unheard([&] { return window.put(lane, source); });
        EXPECT_EQ(flush_unheard(), WEFT_OK);
        compute();
        send_unheard(0, 1);
        insist_unheard([&] { return window.get(lane, result); });
        EXPECT_EQ(flush_unheard(), WEFT_OK);
        insist_unheard([&] { return window.add_one(lane, &old); });
        EXPECT_EQ(flush_unheard(), WEFT_OK);
        EXPECT_TRUE(result.holds(1));
        EXPECT_EQ(window.word(), old + 1);

        receiver->record(0);
        EXPECT_TRUE(until_received(2) && receiver->has_sequence(2));
        for (const Arrival& arrival : receiver->arrivals()) EXPECT_FALSE(arrival.on_helper);
    }
}

TEST_P(RawApart, BusyOriginStillServesItsPeerAndUnpacksOnlyInItsOwnProgress) {
    open_connected();
    const RawWindow there(*receiver, *sender, 100 * KiB);
    const RawWindow here(*sender, *receiver, 8);
    there.write(0, pattern(there.length, 1));
    std::string result;
    const weft_unpack_t append = [](void* text, std::size_t offset, const void* bytes, std::size_t length) {
        EXPECT_FALSE(is_helper_thread());
        EXPECT_EQ(offset, static_cast<std::string*>(text)->size());
        static_cast<std::string*>(text)->append(static_cast<const char*>(bytes), length);
        return WEFT_OK;
    };
    Outcome get;
    const weft_send_params_t params = get.for_send();
    insist([&] {
        return weft_lane_get_buffered(lane, append, &result, there.length, there.address, there.key, &params);
    });
    std::swap(sender, receiver);
    lane = sender->connect(receiver->address());
    drive({sender}, [&] { return receiver->counters().bytes_received > there.length / 2; });
    insist_unheard([&] { return here.put(lane, 1); });
    EXPECT_EQ(flush_unheard(), WEFT_OK);
    EXPECT_TRUE(result.empty() && get.calls == 0);
    until([&] { return get.calls != 0; });
    EXPECT_TRUE(get.status == WEFT_OK && result == pattern(there.length, 1));
}

TEST_P(RawApart, FlushDoesNotWaitForRepliesToThePeer) {
    open_connected();
    const RawWindow window(*receiver, *sender, 8);
    std::uint64_t old = 0;
    weft_lane_t* back = receiver->connect(sender->address());
    for (int round = 0; round < 20; round++) {
        insist([&] { return window.add_one(lane, &old); });
        ASSERT_EQ(flush(), WEFT_OK);
        EXPECT_EQ(weft_lane_flush(back, nullptr), WEFT_OK);
    }
}

TEST_P(RawAsleep, SleepersWakeForEachStepOfAnAccess) {
    open_connected();
    const RawWindow window(*receiver, *sender, 2 * MiB);
    const RawWindow flag(*receiver, *sender, 8, RawWindow::allocated);
    Buffer source(window.length, 1, Layout::vector);
    Buffer result(window.length);
    Outcome flushed;
    const weft_send_params_t params = flushed.for_send();
    const std::vector<std::function<Status()>> steps{
        [&] { return window.put(lane, source); }, [&] { return flag.put(lane, 1); },
        [&] { return window.get(lane, result); }, [&] { return window.add_one(lane); },
        [&] { return weft_lane_flush(lane, &params); }};
    for (const auto& step : steps) {
        sender->enqueue(lane, [&](weft_lane_t* on, Status /*status*/) {
            return step() == WEFT_ERR_NO_RESOURCE ? WEFT_ERR_NO_RESOURCE : weft_lane_fence(on);
        });
    }
    while (flushed.calls == 0) {
        if (weft_interface_progress(sender->interface) != 0) continue;
        ASSERT_EQ(weft_interface_wait(sender->interface, 20), WEFT_OK);
    }
    EXPECT_TRUE(flushed.status == WEFT_OK && result.holds(1) && flag.word() == 1);
    EXPECT_TRUE(sender->falls_asleep() && receiver->falls_asleep());
}

TEST_P(RawApart, WaitForMemoryEndsWithAPeersAtomicOrItsTimeout) {
    for (const std::uint64_t flags : {0U, WEFT_INTERFACE_NO_WAKEUP}) {
        open_connected(with_flags(flags));
        for (const auto kind : RawWindow::kinds) {
            const RawWindow window(*receiver, *sender, 8, kind);
            EXPECT_EQ(weft_interface_wait_memory(receiver->interface, window.bytes(), 8, 0, 0.003),
                      WEFT_NONE);
            std::thread origin([&] {
                std::this_thread::sleep_for(std::chrono::milliseconds(5));
                EXPECT_EQ(insist_unheard([&] { return window.add_one(lane); }), WEFT_OK);
                EXPECT_EQ(flush_unheard(), WEFT_OK);
            });
            EXPECT_EQ(weft_interface_wait_memory(receiver->interface, window.bytes(), 4, 0, 20), WEFT_OK);
            origin.join();
            EXPECT_EQ(window.word(), 1);
        }
    }
}

TEST_P(Raw, HandlerMayAccessItsPeerButNotWaitForMemory) {
    open_connected();
    const RawWindow window(*sender, *receiver, 8);
    receiver->handle(0, 0, [&](const weft_packet_t& packet) {
        const std::uint64_t zero = 0;
        EXPECT_EQ(weft_interface_wait_memory(receiver->interface, &zero, 8, 0, -1), WEFT_ERR_WOULD_BLOCK);
        if (window.put(packet.lane, 9) != WEFT_ERR_NO_RESOURCE) return WEFT_OK;
        return receiver->enqueue(packet.lane,
                                 [&](weft_lane_t* on, Status /*status*/) { return window.put(on, 9); });
    });
    send(0, 0);
    EXPECT_TRUE(until([&] { return window.word() == 9; }));
}

}  // namespace
}  // namespace weft::test
