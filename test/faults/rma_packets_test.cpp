// A peer whose accesses or replies break the protocol.
#include "support/connection.h"
#include "support/rma.h"

namespace weft::test {
namespace {

namespace wire = protocol::wire;

struct RmaPacket {
    wire::Id id;
    transport::Header header;
    std::string payload;
};

template <class Body>
std::string bytes_of(const Body& body) {
    return {reinterpret_cast<const char*>(&body), sizeof body};
}

RmaPacket update(transport::Header where, std::uint32_t op, std::uint32_t element, std::uint32_t count,
                 std::size_t operand_size, unsigned reply = 0) {
    wire::Update body{};
    body.update = memory::Update::of(op, element);
    body.reply = static_cast<wire::Update::Reply>(reply);
    body.count = count;
    return {wire::rma_update, where, bytes_of(body) + std::string(operand_size, '\1')};
}

std::map<std::string, RmaPacket> invalid_rma_packets(transport::Header where) {
    constexpr std::uint32_t add = WEFT_ATOMIC_ADD;
    return {
        {"a get without a length", {wire::rma_get, where, "abc"}},
        {"a get of nothing", {wire::rma_get, where, bytes_of(wire::Get{0})}},
        {"an update without a body", {wire::rma_update, where, "abc"}},
        {"an unknown operation", update(where, 200, WEFT_INT64, 1, 8)},
        {"an unknown element", update(where, add, 200, 1, 8)},
        {"an unknown reply", update(where, add, WEFT_INT64, 1, 8, 200)},
        {"a bitwise operation on floats", update(where, WEFT_ATOMIC_OR, WEFT_DOUBLE, 1, 8)},
        {"an update of nothing", update(where, add, WEFT_INT64, 0, 0)},
        {"too few operands", update(where, add, WEFT_INT64, 2, 8)},
        {"too many operands", update(where, add, WEFT_INT64, 1, 16)},
        {"a read beyond the limit", update(where, WEFT_ATOMIC_READ, WEFT_INT64, UINT32_MAX, 0, 2)},
        {"a compare-and-swap of two", update(where, WEFT_ATOMIC_COMPARE_SWAP, WEFT_INT64, 2, 16)},
        {"a misaligned update", update({where.word + 1, where.extra}, add, WEFT_INT64, 1, 8)},
        {"an acknowledgement of nothing", {wire::rma_ack, {0, 0}, ""}},
        {"an acknowledgement of the future", {wire::rma_ack, {7, 0}, ""}},
        {"a result of no access", {wire::rma_result, {}, "abcdefgh"}},
        {"a failure of no access", {wire::rma_failed, {}, ""}},
    };
}

class InvalidAccessTest : public TransportTest {
protected:
    static bool inject(const Node& from, const RmaPacket& packet) {
        return from.inside().peers.all.front().lane->send_short(packet.id, packet.header,
                                                                packet.payload.data(), packet.payload.size());
    }

    transport::Header where() const {
        const memory::Extent& extent = reinterpret_cast<const memory::Key*>(window.key)->extent;
        return {extent.address, extent.number};
    }

    Node target{settings()};
    Node node{settings()};
    Accessor sound{node, target.address()};
    Window window{node, target, Backing::registered, 1 * MiB};
};
ON_TRANSPORTS(InvalidAccessTest);

TEST_P(InvalidAccessTest, EndsOnlyItsSenderWhetherTheTargetPollsOrIsBusy) {
    for (const bool is_busy : {false, true}) {
        for (const auto& [name, packet] : invalid_rma_packets(where())) {
            SCOPED_TRACE(name);
            Node broken(settings());
            ASSERT_TRUE(delivers(broken, broken.reach(target.address()), target));
            const WatchedEndpoint to_broken(target, broken.address());
            {
                const Stall stall(broken);
                ASSERT_TRUE(inject(broken, packet));
            }
            std::uint64_t word = 1;
            const Operation& got = sound.get(data_of(word), window.at(0));

            EXPECT_EQ(is_busy ? wait_alone(node, got) : wait(got), WEFT_OK);
            ASSERT_EQ(to_broken.failure.wait(), WEFT_ERR_PROTOCOL);
        }
    }
    EXPECT_TRUE(window.is_blank());
}

TEST_P(InvalidAccessTest, OriginThatAsksWithoutEndIsEnded) {
    if (is_on_rdma()) GTEST_SKIP() << "a stalled origin gets no credit to ask without end";
    Node broken(settings());
    ASSERT_TRUE(delivers(broken, broken.reach(target.address()), target));
    const WatchedEndpoint to_broken(target, broken.address());
    const Stall stall(broken);
    progress_alone_until(target, [&] {
        inject(broken, {wire::rma_get, where(), bytes_of(wire::Get{window.size})});
        return to_broken.failure.done();
    });
    EXPECT_EQ(to_broken.failure.status, WEFT_ERR_PROTOCOL);
}

TEST_P(InvalidAccessTest, ReplyThatDoesNotFitItsGetFailsItAndStaysInItsBuffer) {
    for (const RmaPacket& reply :
         {RmaPacket{wire::rma_result, {}, std::string(17, 'x')}, {wire::rma_ack, {1, 0}, ""}}) {
        Node broken(settings());
        const Accessor origin(node, broken.address());
        ASSERT_TRUE(delivers(node, origin.endpoint, broken));
        const Stall stall(broken);
        Buffer result(16);
        const Operation& got = origin.get(result, window.at(0));
        ASSERT_TRUE(inject(broken, reply));

        EXPECT_EQ(wait_alone(node, got), WEFT_ERR_PROTOCOL);
        EXPECT_TRUE(result.is_untouched_beyond(16));
    }
}

}  // namespace
}  // namespace weft::test
