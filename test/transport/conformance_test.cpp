// What every transport must do, shown on its interface alone.
#include <gtest/gtest.h>

#include "protocol/context.h"
#include "wireup/address.h"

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
        interface = GetParam()->open(
            device, {context.settings, context.log, context.topology, events, identity, *this});
        interface->connect(identity, interface->address());
    }

    void* lane_opened(Lane& opened, const Device& /*device*/, std::uint64_t worker) override {
        EXPECT_EQ(worker, identity.worker);
        lane = &opened;
        return this;
    }
    void lane_ended(void* /*owner*/, Status /*status*/, const char* reason) noexcept override {
        ADD_FAILURE() << reason;
    }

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

    protocol::Context context{load_settings(nullptr, nullptr), table()};
    Events events{context.helper};
    const Identity identity = wireup::new_identity(context.host);
    const Device device = GetParam()->find_devices().front();
    std::unique_ptr<Interface> interface;
    Lane* lane = nullptr;
    std::vector<Received> sent;
    std::vector<Received> received;
};

INSTANTIATE_TEST_SUITE_P(Transports, Conformance, testing::ValuesIn(table().begin(), table().end()),
                         [](const auto& info) { return info.param->name; });

TEST_P(Conformance, ShortAndBufferedMessagesArriveInOrderUpToTheirLimits) {
    for (std::size_t size = 0; size <= device.max_short; size++) {
        while (!try_send(size, false)) progress();
        while (!try_send(device.max_buffered - size * 31 % device.max_buffered, true)) progress();
    }
    drain();
    EXPECT_TRUE(received == sent);
}

TEST_P(Conformance, FullLaneRefusesLosesNothingAndWorksAgain) {
    for (const bool buffered : {false, true}) {
        const std::size_t size = buffered ? device.max_buffered : 8;
        while (!try_send(size, buffered)) progress();
        for (std::size_t count = 0; try_send(size, buffered); count++) ASSERT_LT(count, 100'000);
        drain();
        EXPECT_TRUE(try_send(size, buffered));
    }
    drain();
    EXPECT_TRUE(received == sent);
}

TEST_P(Conformance, NoHandlerRunsOutsideProgressAndUncommittedRoomIsNotSent) {
    while (!try_send(8, false)) progress();
    EXPECT_FALSE(lane->reserve(device.max_buffered).empty());
    EXPECT_TRUE(try_send(100, true));
    EXPECT_TRUE(received.empty());
    drain();
    EXPECT_TRUE(received == sent);
}

TEST_P(Conformance, DirectCopyWorksAsTheCapabilitiesSay) {
    while (!try_send(0, false)) progress();
    drain();
    const std::vector from(100'000, std::byte{7});
    std::vector<std::byte> to(from.size());
    ASSERT_EQ(lane->can_copy_directly(), (device.capabilities & WEFT_DEVICE_DIRECT_COPY) != 0);
    EXPECT_TRUE(lane->read_peer(to.data(), reinterpret_cast<std::uint64_t>(from.data()), to.size()) &&
                to == from);
    if ((device.capabilities & WEFT_DEVICE_SHARED_COPY) == 0) return;
    to.assign(to.size(), {});
    EXPECT_TRUE(lane->write_peer(reinterpret_cast<std::uint64_t>(to.data()), from.data(), to.size()) &&
                to == from);
    lane->shared_word(Side::local)->store(5);
    EXPECT_EQ(lane->shared_word(Side::peer)->load(), 5);
}

}  // namespace
}  // namespace weft::transport
