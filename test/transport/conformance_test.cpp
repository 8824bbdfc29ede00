// What every transport must do, shown on its interface alone.
#include <gtest/gtest.h>
#include <poll.h>

#include <algorithm>

#include "support/node.h"

namespace weft::transport {
namespace {

struct Received {
    std::uint64_t word;
    std::uint32_t extra;
    std::vector<std::byte> payload;

    bool operator==(const Received&) const = default;
};

// An interface that is connected to itself, which every transport allows.
class Conformance : public testing::TestWithParam<const Transport*>, public Sink {
protected:
    static constexpr MessageId id = message_ids - 1;

    void SetUp() override {
        handlers[id] = [](void* owner, Header header, const std::byte* payload, std::size_t size) {
            static_cast<Conformance*>(owner)->received.push_back(
                {header.word, header.extra, {payload, payload + size}});
            return Then::go_on;
        };
        interface = GetParam()->open(device, {context.settings, context.log, context.topology, events,
                                              backstop, identity, *this, true});
        lane = &interface->connect(identity, interface->address(), 0);
    }

    void* lane_opened(Lane& /*lane*/, const Device& /*device*/, std::uint64_t worker) override {
        EXPECT_EQ(worker, identity.worker);
        return this;
    }
    void lane_ready(void* /*owner*/, Lane& ready) noexcept override { ready_lanes.push_back(&ready); }
    void lane_ended(void* /*owner*/, Lane& /*lane*/, const Ending& ending) noexcept override {
        ADD_FAILURE() << ending.reason();
    }
    void expect_work() noexcept override { work_expected = true; }

    bool try_send(std::size_t size, bool buffered) {
        Received message{sent.size() << 32, static_cast<std::uint32_t>(~sent.size()),
                         std::vector(size, static_cast<std::byte>(sent.size()))};
        if (buffered) {
            const std::span<std::byte> room = lane->reserve(size);
            if (room.empty()) return false;
            EXPECT_EQ(room.size(), size);
            lane->fill(room, message.payload.data());
            lane->commit(id, {message.word, message.extra}, size);
        } else if (!lane->send_short(id, {message.word, message.extra}, message.payload.data(), size)) {
            return false;
        }
        sent.push_back(std::move(message));
        return true;
    }

    void progress() {
        events.dispatch();
        interface->progress();
    }

    void drain() {
        while (received.size() < sent.size()) progress();
    }

    const std::array<const char*, 3> overrides{"WEFT_CONFIG_FILE=", test::test_devices(), nullptr};
    protocol::Context context{load_settings(nullptr, overrides.data()), table()};
    Events events{context.helper};
    Gate gate{false};
    Backstop backstop{context.helper, gate, [] { return Assisted::finished; }};
    const Identity identity = wireup::new_identity(context.host);
    const Device& device = *std::ranges::find(context.inventory.devices, GetParam(), &Device::transport);
    const Profile& profile = device.profile;
    std::vector<Lane*> ready_lanes;
    bool work_expected = false;
    std::unique_ptr<Interface> interface;
    Lane* lane = nullptr;
    std::vector<Received> sent;
    std::vector<Received> received;
};

std::vector<const Transport*> with_devices() {
    std::vector all(table().begin(), table().end());
    if (test::rdma_ports().empty())
        std::erase_if(all, [](const Transport* each) { return each->connection_manager != nullptr; });
    return all;
}

INSTANTIATE_TEST_SUITE_P(Transports, Conformance, testing::ValuesIn(with_devices()),
                         [](const auto& info) { return info.param->name; });

TEST_P(Conformance, ShortAndBufferedMessagesArriveInOrderUpToTheirLimits) {
    for (std::size_t size = 0; size <= profile.max_short; size++) {
        while (!try_send(size, false)) progress();
        while (!try_send(profile.max_buffered - size * 31 % profile.max_buffered, true)) progress();
    }
    drain();
    EXPECT_TRUE(received == sent);
}

TEST_P(Conformance, FullLaneRefusesLosesNothingAndWorksAgain) {
    for (const bool buffered : {false, true}) {
        const std::size_t size = buffered ? profile.max_buffered : 8;
        while (!try_send(size, buffered)) progress();
        for (std::size_t count = 0; try_send(size, buffered); count++) ASSERT_LT(count, 10'000'000);
        drain();
        // A lane with credits has to hear of the room first.
        if (device.adapter == nullptr) {
            EXPECT_TRUE(try_send(size, buffered));
        }
        while (!try_send(size, buffered)) progress();
    }
    drain();
    EXPECT_TRUE(received == sent);
}

TEST_P(Conformance, NoHandlerRunsOutsideProgressAndUncommittedRoomIsNotSent) {
    while (!try_send(8, false)) progress();
    EXPECT_FALSE(lane->reserve(profile.max_buffered).empty());
    EXPECT_TRUE(try_send(100, true));
    EXPECT_TRUE(received.empty());
    drain();
    EXPECT_TRUE(received == sent);
}

TEST_P(Conformance, LaneIsReportedReadyOnceBeforeItTakesMessages) {
    while (!try_send(8, false)) progress();
    EXPECT_EQ(std::ranges::count(ready_lanes, lane), 1);
    drain();
    EXPECT_EQ(std::ranges::count(ready_lanes, lane), 1);
    EXPECT_EQ(&interface->connect(identity, interface->address(), 0), lane);
    EXPECT_GE(lane->traffic().sent, 8);
}

TEST_P(Conformance, ArmedInterfaceTellsOfItsNextMessage) {
    while (!try_send(8, false)) progress();
    drain();
    for (int round = 0; round < 20; round++) {
        pollfd readable{.fd = events.descriptor(), .events = POLLIN, .revents = 0};
        while (!interface->arm() || poll(&readable, 1, 3) != 0) progress();
        work_expected = false;
        ASSERT_TRUE(try_send(8, round % 2 == 0));
        EXPECT_TRUE(work_expected || poll(&readable, 1, 10'000) == 1);
        drain();
    }
}

TEST_P(Conformance, DirectCopyWorksAsTheCapabilitiesSay) {
    while (!try_send(0, false)) progress();
    drain();
    std::vector<std::byte> from(100'000);
    for (std::size_t i = 0; i < from.size(); i++) from[i] = static_cast<std::byte>(i % 251);
    std::vector<std::byte> to(from.size());
    const bool can_copy = (profile.capabilities & WEFT_DEVICE_DIRECT_COPY) != 0;
    ASSERT_EQ(lane->can_read_peer(), can_copy);
    ASSERT_EQ(lane->can_write_peer(), can_copy);
    if (!can_copy) return;
    const std::array source{iovec{from.data(), 30'000}, iovec{&from[30'000], 70'000}};
    const std::array target{iovec{to.data(), 5}, iovec{&to[5], 60'000}, iovec{&to[60'005], 39'995}};
    EXPECT_TRUE(lane->read_peer(target, source, to.size()) && to == from);
    std::ranges::fill(to, std::byte{});
    EXPECT_TRUE(lane->write_peer(source, target, to.size()) && to == from);
    if ((profile.capabilities & WEFT_DEVICE_SHARED_COPY) == 0) return;
    lane->shared_word(Side::local)->store(5);
    EXPECT_EQ(lane->shared_word(Side::peer)->load(), 5);
}

}  // namespace
}  // namespace weft::transport
