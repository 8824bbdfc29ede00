// A peer whose active messages or streams break the protocol.
#include "support/am.h"
#include "support/connection.h"

namespace weft::test {
namespace {

namespace wire = protocol::wire;

struct Packet {
    wire::Id id;
    transport::Header header;
    std::string payload;
};

std::string words(std::initializer_list<std::uint64_t> values) {
    return {reinterpret_cast<const char*>(values.begin()), values.size() * sizeof(std::uint64_t)};
}

transport::Header label(std::size_t header_length) { return {0, wire::Label::of(0, header_length).bits}; }

std::map<std::string, std::vector<Packet>> invalid_sequences() {
    const Packet start{wire::am_start, label(0), words({4})};
    return {
        {"a header beyond the message", {{wire::am_whole, label(9), words({0})}}},
        {"a header beyond the limit", {{wire::am_whole, label(0x7fff), words({0})}}},
        {"a start without a length", {{wire::am_start, label(0), "abc"}}},
        {"a start without its header", {{wire::am_start, label(8), words({4})}}},
        {"a start of nothing", {{wire::am_start, label(0), words({0})}}},
        {"a start of more than memory", {{wire::am_start, label(0), words({UINT64_MAX})}}},
        {"a start beyond the limit", {{wire::am_start, label(0), words({wire::longest_am_start + 1})}}},
        {"a start within a message", {start, start}},
        {"a fragment without a start", {{wire::am_more, {}, "abc"}}},
        {"a fragment beyond the end", {start, {wire::am_more, {}, "abcde"}}},
        {"a short announcement", {{wire::am_announce, label(0), words({1, 1})}}},
        {"an announcement without its header", {{wire::am_announce, label(1), words({1, 1, 0})}}},
        {"an announcement of more than memory", {{wire::am_announce, label(0), words({1, UINT64_MAX, 0})}}},
        {"a drop of no send", {{wire::dropped, {12345, 0}, ""}}},
        {"a drop with no status", {{wire::dropped, {0, 1000}, ""}}},
        {"too much credit", {{wire::stream_grant, {0, UINT32_MAX}, ""}}},
    };
}

class InvalidPacketTest : public TransportTest {
protected:
    static void inject(const Node& from, const Packet& packet) {
        const Gate::Pass pass(from.inside().gate);
        EXPECT_TRUE(from.inside().peers.all.front().lane->send_short(
            packet.id, packet.header, packet.payload.data(), packet.payload.size()));
    }

    Node receiver{settings()};
    Recorder handler{receiver, 0};
};
ON_TRANSPORTS(InvalidPacketTest);

TEST_P(InvalidPacketTest, EndsOnlyItsSender) {
    Node sound(settings());
    weft_endpoint_t* from_sound = sound.reach(receiver.address());
    for (const auto& [name, packets] : invalid_sequences()) {
        SCOPED_TRACE(name);
        Node broken(settings());
        ASSERT_TRUE(delivers(broken, broken.reach(receiver.address()), receiver));
        const WatchedEndpoint to_broken(receiver, broken.address());
        for (const Packet& packet : packets) inject(broken, packet);

        ASSERT_EQ(to_broken.failure.wait(), WEFT_ERR_PROTOCOL);
        sound.send_am(from_sound, 0, {}, "sound");
        EXPECT_EQ(handler.next().header_copy, "sound");
        EXPECT_EQ(receiver.bytes_held(), 0);
    }
}

TEST_P(InvalidPacketTest, ClaimedLengthTakesBoundedMemoryAndHoldsUpNothing) {
    auto liar = std::make_unique<Node>(settings());
    ASSERT_TRUE(delivers(*liar, liar->reach(receiver.address()), receiver));
    inject(*liar, {wire::eager_start, {9, 0}, words({std::uint64_t{1} << 50})});
    inject(*liar, {wire::eager_more, {}, "abc"});
    EXPECT_EQ(arrival(receiver, exactly(9)).message_length, std::uint64_t{1} << 50);
    EXPECT_LE(receiver.bytes_held(), wire::most_on_trust + KiB);

    liar.reset();
    EXPECT_EQ(wait(receiver.receive({}, exactly(9))), WEFT_ERR_PEER_CLOSED);
    EXPECT_EQ(receiver.bytes_held(), 0);
}

TEST(EagerLength, TrueOneBeyondThatBoundArrivesWhole) {
    for (const char* transport : {"WEFT_TLS=shm", "WEFT_TLS=tcp"}) {
        Node receiver({transport});
        Node sender({transport, "WEFT_RNDV_THRESH=inf"});
        Buffer message(2 * wire::most_on_trust + 3 * MiB, 1);
        Buffer buffer(message.size());
        EXPECT_EQ(wait(sender.send(sender.reach(receiver.address()), message, 9)), WEFT_OK);
        progress_until([&] { return receiver.bytes_held() > message.size(); });
        EXPECT_EQ(wait(receiver.receive(buffer, exactly(9))), WEFT_OK);
        EXPECT_TRUE(buffer.holds(1));
        EXPECT_EQ(receiver.bytes_held(), 0);
    }
}

// They may have crossed a close.
TEST_P(InvalidPacketTest, ThoseForAStreamOrConnectionThatIsGoneAreIgnored) {
    Node peer(settings());
    weft_endpoint_t* endpoint = peer.reach(receiver.address());
    ASSERT_TRUE(delivers(peer, endpoint, receiver));
    constexpr std::uint64_t gone = wireup::connection_bit | 42;
    for (const Packet& packet : {Packet{wire::stream_grant, {3, 100}, ""},
                                 {wire::stream_select, {gone, 0}, ""},
                                 {wire::stream_bytes, {}, "abc"},
                                 {wire::stream_ask, {}, ""},
                                 {wire::am_whole, {gone, 0}, "abc"}})
        inject(peer, packet);

    EXPECT_TRUE(delivers(peer, endpoint, receiver));
    EXPECT_TRUE(handler.seen.empty());
    EXPECT_EQ(receiver.bytes_held(), 0);
}

}  // namespace
}  // namespace weft::test
