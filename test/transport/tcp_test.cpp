// TCP's handshake and framing, over loopback.
#include <numeric>

#include "protocol/wire.h"
#include "support/descriptors.h"
#include "support/loopback.h"
#include "support/strangers.h"
#include "transport/tcp/lane.h"

namespace weft::test {
namespace {

using transport::tcp::Frame;

// Each bit of the schedule says whose turn it is. A turn is a send, and from the second on a step too.
TEST(TcpHandshake, CallsThatCrossLeaveOneSocketAndKeepTheOrder) {
    constexpr unsigned turns = 6;
    for (unsigned schedule = 0; schedule < 1U << turns; schedule++) {
        SCOPED_TRACE(schedule);
        std::array<Node, 2> nodes{Node(only_tcp()), Node(only_tcp())};
        const unsigned lower =
            identity_in(nodes[0].address()).worker < identity_in(nodes[1].address()).worker;
        const std::array endpoints{nodes[0].reach(nodes[1].address()), nodes[1].reach(nodes[0].address())};
        const std::ptrdiff_t before = open_descriptors();
        std::array<std::uint64_t, 2> sent{};
        for (unsigned turn = 0; turn < turns; turn++) {
            const unsigned side = (schedule >> turn & 1) ^ lower;
            if (sent[side] != 0) take_a_step(nodes[side]);
            nodes[side].send(endpoints[side], {}, sent[side]++);
        }
        for (const unsigned side : {0, 1}) nodes[side].send(endpoints[side], {}, sent[side]++);

        for (const unsigned side : {0, 1}) {
            for (std::uint64_t tag = 0; tag < sent[side]; tag++) {
                auto& received = nodes[1 - side].receive({}, anything);
                ASSERT_EQ(wait(received), WEFT_OK);
                ASSERT_EQ(received.info.tag, tag);
            }
        }
        ASSERT_TRUE(progress_until([&] { return open_descriptors() == before + 2; }));
    }
}

TEST(TcpHandshake, WrongTokenIsRefusedAndTheRightOneStillWorks) {
    Node node(only_tcp());
    Node callee(only_tcp());
    auto& sent = node.send(node.reach(with_wrong_token(callee.address())), {}, 0);

    EXPECT_EQ(wait(sent), WEFT_ERR_UNREACHABLE);
    EXPECT_PRED2(contains, sent.error, "refused the token");
    EXPECT_EQ(weft_tag_probe(callee.worker, &anything, nullptr, nullptr), WEFT_NONE);
    EXPECT_TRUE(delivers(node, node.reach(callee.address()), callee));
}

// As a callee does to a caller that was stopped before it could introduce itself.
TEST(TcpHandshake, CalleeThatHangsUpIsCalledAgainButNotForEver) {
    Node node(only_tcp());
    const std::string address = Node(only_tcp()).address();
    const Descriptor listener = listen_at({locations_in(address).at(0).version_4.ip, 0});
    const auto to_listener = [&](transport::tcp::Location& location) {
        location.version_4.port = SocketAddress::local_end_of(listener.get()).port();
    };
    auto& sent = node.send(node.reach(with_locations(address, to_listener)), {}, 0);
    unsigned calls = 0;
    progress_until([&] {
        if (const Descriptor caller = accept_caller(listener.get())) {
            send_note(caller.get(),
                      Note::of(Note::greeting, transport::tcp::Greeting{identity_in(address).worker}));
            calls++;
        }
        return sent.done();
    });

    EXPECT_GT(calls, 1);
    EXPECT_EQ(sent.status, WEFT_ERR_UNREACHABLE);
    EXPECT_PRED2(contains, sent.error, "it hung up");
}

Descriptor pose_as_peer(const Node& node) {
    Descriptor socket = call_port_of(node.address());
    send_note(socket.get(),
              Note::of(Note::introduction,
                       transport::tcp::Introduction{identity_in(node.address()).token, 1, 0, 0, 20'000}));
    return socket;
}

TEST(TcpFrames, CarryPayloadsFromEveryPlaceInACacheLine) {
    Node sender(only_tcp());
    Node receiver(only_tcp());
    weft_endpoint_t* endpoint = sender.reach(receiver.address());
    for (const std::size_t size : {2 * KiB, 40 * KiB}) {
        std::vector<char> message(size + cache_line);
        std::iota(message.begin(), message.end(), 0);
        for (std::size_t offset = 0; offset < cache_line; offset++)
            sender.send(endpoint, {&message[offset], size}, 0, 0, WEFT_OP_DEFER);
        for (std::size_t offset = 0; offset < cache_line; offset++) {
            std::vector<char> buffer(size);
            ASSERT_EQ(wait(receiver.receive({buffer.data(), size}, anything)), WEFT_OK);
            ASSERT_TRUE(std::ranges::equal(buffer, std::span(message).subspan(offset, size)));
        }
    }
}

// The cut between two writes falls in front of a frame, into it, and into its payload. Every other
// socket takes less than is offered.
TEST(TcpFrames, SurviveBeingCutBetweenWrites) {
    using transport::Bytes;
    using transport::tcp::Output;
    for (std::size_t first = Output::longest_write - 160; first < Output::longest_write + 16; first += 8) {
        SCOPED_TRACE(first);
        std::array<int, 2> ends{};
        ASSERT_EQ(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data()), 0);
        const Descriptor from(ends[0]);
        const Descriptor to(ends[1]);
        set_option(from.get(), SOL_SOCKET, SO_SNDBUF, first % 16 == 0 ? 1 * MiB : 64 * KiB);
        std::vector<std::uint32_t> numbers(Output::longest_write);
        std::iota(numbers.begin(), numbers.end(), 0);
        const Bytes all = std::as_bytes(std::span(numbers));
        const std::array payloads{all.first(first), all.subspan(first)};
        BufferCache cache;
        std::size_t buffers = 1;
        Output output(cache, buffers);
        for (const Bytes payload : payloads) {
            ASSERT_NE(output.room_for(Output::most_padding), nullptr);
            output.add_lent({}, {}, payload);
        }

        std::vector<std::byte> stream(output.size());
        for (std::size_t received = 0; received < stream.size();) {
            ASSERT_EQ(output.write_to(from.get()), 0);
            const ssize_t size = recv(to.get(), &stream[received], stream.size() - received, 0);
            ASSERT_GT(size, 0);
            received += size;
        }
        Bytes rest = stream;
        for (const Bytes payload : payloads) {
            Frame frame{};
            std::memcpy(&frame, rest.data(), sizeof frame);
            ASSERT_EQ(std::memcmp(&rest[frame.length()], payload.data(), payload.size()), 0);
            rest = rest.subspan(frame.length() + payload.size());
        }
        EXPECT_TRUE(rest.empty());
        EXPECT_EQ(buffers, 1);
    }
}

TEST(TcpProtocols, LargeMessagesGoEagerlyOnlyWhileTheirReceivesAreTimely) {
    Node sender(only_tcp());
    Node receiver(only_tcp());
    weft_endpoint_t* endpoint = sender.reach(receiver.address());
    Buffer message(300 * KiB, 1);
    const auto goes_without_a_receive = [&] {
        auto& sent = sender.send(endpoint, message, 0);
        arrival(receiver, anything);
        const bool announced = receiver.inside().unexpected.bytes_held() == 0;
        Buffer buffer(message.size());
        EXPECT_TRUE(wait(receiver.receive(buffer, anything)) == WEFT_OK && wait(sent) == WEFT_OK &&
                    buffer.holds(1));
        // The advice is ahead of this message's answer.
        EXPECT_TRUE(delivers(sender, endpoint, receiver));
        return !announced;
    };
    EXPECT_FALSE(goes_without_a_receive());
    for (int i = 0; i < 5; i++) ASSERT_TRUE(delivers(sender, endpoint, receiver, message.size()));
    EXPECT_TRUE(goes_without_a_receive());
    EXPECT_FALSE(goes_without_a_receive());
}

TEST(TcpFrames, InvalidOneEndsOnlyItsSender) {
    namespace wire = protocol::wire;
    Node node(only_tcp());
    Node peer(only_tcp());
    weft_endpoint_t* endpoint = peer.reach(node.address());
    for (const Frame invalid :
         {Frame{0, 0, 63, 0, 0}, Frame{0, 0, wire::eager, 0, transport::tcp::max_buffered + 1},
          Frame{0, 0, wire::stripe, 0, transport::tcp::max_bulk + 1},
          Frame{0, 12345, wire::stripe, 0, 100'000}, Frame{0, 0, wire::stripe, 0, 0},
          Frame{0, 0, wire::eager_more, 0, 8}, Frame{0, 0, wire::announce, 0, 3},
          Frame{0, 0, wire::eager_start, 0, 0}}) {
        SCOPED_TRACE(testing::Message() << invalid.id << " of " << invalid.size);
        const Descriptor socket = pose_as_peer(node);
        const std::array frames{Frame{5, 0, wire::eager, 0, 0}, invalid, Frame{6, 0, wire::eager, 0, 0}};
        send(socket.get(), frames.data(), sizeof frames, MSG_NOSIGNAL);

        ASSERT_TRUE(progress_until([&] { return is_hung_up(socket.get()); }));
        EXPECT_EQ(node.receive({}, exactly(5)).status, WEFT_OK);
        EXPECT_EQ(weft_tag_probe(node.worker, &anything, nullptr, nullptr), WEFT_NONE);
        EXPECT_TRUE(delivers(peer, endpoint, node));
    }
}

}  // namespace
}  // namespace weft::test
