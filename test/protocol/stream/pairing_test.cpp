// Which endpoint gets a stream's bytes: channels, connections and polling.
#include "support/connection.h"
#include "support/stream.h"

namespace weft::test {
namespace {

using Endpoints = std::vector<weft_endpoint_t*>;

class StreamPairingTest : public StreamPairTest {};
ON_PATHS(StreamPairingTest, main_paths());

TEST_P(StreamPairingTest, ChannelsAndConnectionsEachHaveAStreamInBothDirections) {
    Server server(receiver());
    std::vector ends{open_channel(0), open_channel(1), open_channel(UINT32_MAX)};
    // Until now it has had no stream, so the new endpoint of its channel takes that.
    wait(sender().close(endpoint()));
    for (int count = 0; count < 2; count++) {
        weft_endpoint_t* client = dial(sender(), server.address);
        sender().write(client, text("early"));
        ends.emplace_back(client, accept(receiver(), server.next_caller()));
        EXPECT_EQ(read_exactly(receiver(), ends.back().second, 5), "early");
    }
    std::deque<Buffer> messages;
    for (std::size_t index = 0; index < 2 * ends.size(); index++)
        sender().write(ends[index % ends.size()].first, messages.emplace_back(300 * KiB, index + 1));

    for (std::size_t index = ends.size(); index-- != 0;) {
        const auto [near, far] = ends[index];
        EXPECT_TRUE(read_exactly(receiver(), far, 300 * KiB) == messages[index].bytes());
        EXPECT_TRUE(read_exactly(receiver(), far, 300 * KiB) == messages[index + ends.size()].bytes());
        receiver().write(far, text("back"));
        EXPECT_EQ(read_exactly(sender(), near, 4), "back");
    }
}

TEST_P(StreamPairingTest, PollGivesTheEndpointsThatHoldBytesInTurn) {
    Endpoints far_ends;
    open_channel(9);
    EXPECT_TRUE(poll_streams(receiver()).empty());
    for (std::uint64_t channel = 1; channel <= 3; channel++) {
        const auto [near, far] = open_channel(channel);
        far_ends.push_back(far);
        sender().write(near, text("ab"));
        await_bytes(receiver(), 2 * channel);
    }
    EXPECT_EQ(poll_streams(receiver()), far_ends);
    for (std::size_t turn = 0; turn < 6; turn++)
        EXPECT_EQ(poll_streams(receiver(), 1), Endpoints{far_ends[turn % 3]});

    read_exactly(receiver(), far_ends[0], 1);
    read_exactly(receiver(), far_ends[1], 2);
    receiver().close(far_ends[2]);
    EXPECT_EQ(poll_streams(receiver()), Endpoints{far_ends[0]});
}

TEST_P(StreamPairingTest, OnlyOneEndpointOfAChannelHasItsStreamUntilItHasClosed) {
    store(text("abc"));
    EXPECT_EQ(read_text(3), "abc");
    weft_endpoint_t* second = sender().reach(receiver().address());
    Buffer buffer(1);
    EXPECT_EQ(sender().write(second, text("no")).status, WEFT_ERR_INVALID_ARGUMENT);
    EXPECT_EQ(sender().read(second, buffer).status, WEFT_ERR_INVALID_ARGUMENT);

    EXPECT_EQ(wait(sender().close(endpoint())), WEFT_OK);
    EXPECT_EQ(wait(sender().write(second, text("def"))), WEFT_OK);
    EXPECT_EQ(read_exactly(receiver(), GetParam().same_worker ? second : far_end(), 3), "def");
}

}  // namespace
}  // namespace weft::test
