// Streams whose endpoint is made late, closes or is reopened, or whose peer ends.
#include "support/connection.h"
#include "support/stream.h"

namespace weft::test {
namespace {

using Endpoints = std::vector<weft_endpoint_t*>;

class StreamEndingTest : public StreamPairTest {};
ON_PATHS(StreamEndingTest, paths_between_two_workers());

TEST_P(StreamEndingTest, BytesWaitForTheirEndpointToBeMade) {
    Buffer message(1 * MiB, 1);
    store(message);
    EXPECT_TRUE(poll_streams(receiver()).empty());

    weft_endpoint_t* made = far_end();
    EXPECT_EQ(poll_streams(receiver()), Endpoints{made});
    EXPECT_TRUE(read_text(1 * MiB) == message.bytes());
}

TEST_P(StreamEndingTest, BytesOutlastTheirSenderAndItsErrorFollowsThem) {
    enum { made_before, made_after, watched_after };
    for (const int kind : {made_before, made_after, watched_after}) {
        connect({});
        const std::string address = sender().address();
        Failure failure;
        weft_endpoint_t* far = kind == made_before ? far_end() : nullptr;
        store(text("last words"));
        sender().destroy_worker();
        progress_until([&] { return receiver().inside().peers.all.front().has_ended(); });
        if (kind == made_after) far = receiver().reach(address);
        if (kind == watched_after) far = reach_watched(receiver(), address, failure);
        progress_a_while();

        EXPECT_EQ(poll_streams(receiver()), Endpoints{far}) << kind;
        EXPECT_EQ(read_exactly(receiver(), far, 5), "last ");
        Buffer buffer(9);
        auto& rest = receiver().read(far, buffer, WEFT_OP_WAIT_ALL);
        EXPECT_TRUE(rest.status == WEFT_ERR_PEER_CLOSED && rest.length == 5) << kind;
        EXPECT_EQ(receiver().read(far, buffer).status, WEFT_ERR_PEER_CLOSED);
        EXPECT_EQ(wait(receiver().close(far, WEFT_OP_FORCE)), WEFT_OK);
        EXPECT_EQ(receiver().bytes_held(), 0);
    }
}

TEST_P(StreamEndingTest, WaitingReceivesEndWithThePeerAndTellWhatTheyGot) {
    Buffer buffer(100);
    auto& first = read(buffer, WEFT_OP_WAIT_ALL);
    auto& second = read(buffer);
    store(text("abc"));
    sender().destroy_worker();

    EXPECT_TRUE(wait(first) == WEFT_ERR_PEER_CLOSED && first.length == 3);
    EXPECT_TRUE(wait(second) == WEFT_ERR_PEER_CLOSED && second.length == 0);
    EXPECT_TRUE(contains(first.error, "destroyed its worker")) << first.error;
    EXPECT_EQ(receiver().write(far_end(), text("late")).status, WEFT_ERR_PEER_CLOSED);
}

TEST_P(StreamEndingTest, ClientsCloseFollowsItsLastByte) {
    Server server(receiver());
    weft_endpoint_t* client = dial(sender(), server.address);
    Buffer message(3 * MiB, 1);
    auto& sent = sender().write(client, message);
    auto& closed = sender().close(client);
    Failure failure;
    weft_endpoint_t* accepted = accept(receiver(), server.next_caller(), &failure);

    EXPECT_EQ(failure.wait(), WEFT_ERR_PEER_CLOSED);
    EXPECT_TRUE(wait(closed) == WEFT_OK && sent.status == WEFT_OK);
    EXPECT_TRUE(read_exactly(receiver(), accepted, 4 * MiB) == message.bytes());
    EXPECT_EQ(receiver().read(accepted, message).status, WEFT_ERR_PEER_CLOSED);
}

TEST_P(StreamEndingTest, CloseCancelsReceivesAndDropsUnreadBytesAndLaterOnesWaitForTheNextEndpoint) {
    for (const std::uint64_t flags : {0U, WEFT_OP_FORCE}) {
        weft_endpoint_t* first = receiver().reach(sender().address());
        store(text("unread"));
        EXPECT_EQ(wait(receiver().close(first, flags)), WEFT_OK);
        EXPECT_EQ(receiver().bytes_held(), 0);

        store(text("later"));
        weft_endpoint_t* second = receiver().reach(sender().address());
        Buffer buffer(100);
        auto& canceled = receiver().read(second, buffer, WEFT_OP_WAIT_ALL);
        EXPECT_EQ(wait(receiver().close(second, flags)), WEFT_OK);
        EXPECT_EQ(wait(canceled), WEFT_ERR_CANCELED);
        EXPECT_EQ(buffer.bytes().substr(0, canceled.length), "later");
    }
}

TEST_P(StreamEndingTest, BytesThatComeDuringACloseArePolledOnTheNextEndpointWheneverThatWasMade) {
    enum { before_the_close, during_it, after_it };
    for (const int when : {before_the_close, during_it, after_it}) {
        connect({});
        store(text("old"));
        EXPECT_EQ(read_text(3), "old");
        receiver().send(far_end(), {}, 0, 0, WEFT_OP_SYNC);
        weft_endpoint_t* next = when == before_the_close ? receiver().reach(sender().address()) : nullptr;
        auto& closed = receiver().close(far_end());
        if (when == during_it) next = receiver().reach(sender().address());
        store(text("new"));
        EXPECT_TRUE(poll_streams(receiver()).empty());
        sender().receive({}, anything);
        EXPECT_EQ(wait(closed), WEFT_OK);
        if (when == after_it) next = receiver().reach(sender().address());

        EXPECT_EQ(poll_streams(receiver()), Endpoints{next}) << when;
        EXPECT_EQ(read_exactly(receiver(), next, 3), "new");
    }
}

TEST_P(StreamEndingTest, BytesOfANewConnectionDoNotContinueThoseThatWereCutOff) {
    Buffer message(12 * MiB, 1);
    weft_endpoint_t* old = far_end();
    weft_endpoint_t* unused = sender().reach(receiver().address());
    auto& cut_off = write(message);
    await_bytes(receiver(), 1);
    EXPECT_EQ(sender().close(endpoint(), WEFT_OP_FORCE).status, WEFT_OK);
    EXPECT_EQ(wait(cut_off), WEFT_ERR_CANCELED);
    progress_until([&] { return weft_endpoint_status(old) < 0; });
    EXPECT_EQ(wait(sender().write(unused, text("anew"))), WEFT_OK);

    EXPECT_EQ(read_exactly(receiver(), receiver().reach(sender().address()), 4), "anew");
    const std::string start = read_exactly(receiver(), old, 12 * MiB);
    EXPECT_TRUE(!start.empty() && message.bytes().starts_with(start));
}

TEST_P(StreamEndingTest, StreamThatWasCutOffBeforeItsEndpointWasMadeTakesNoSend) {
    Buffer message(12 * MiB, 1);
    write(message);
    await_bytes(receiver(), 1);
    sender().close(endpoint(), WEFT_OP_FORCE);
    const protocol::Peer& peer = receiver().inside().peers.all.front();
    progress_until([&] { return peer.has_ended(); });

    EXPECT_EQ(receiver().write(far_end(), text("lost")).status, peer.end_status());
    EXPECT_EQ(wait(receiver().close(far_end())), WEFT_OK);
    receiver().write(receiver().reach(sender().address()), text("anew"));
    EXPECT_EQ(read_exactly(sender(), sender().reach(receiver().address()), 4), "anew");
}

TEST_P(StreamEndingTest, RejectionEndsAClientsSendsAndReceives) {
    Server server(receiver());
    weft_endpoint_t* client = dial(sender(), server.address);
    Buffer buffer(8);
    const std::array operations{&sender().write(client, text("early")), &sender().read(client, buffer),
                                &sender().send_am(client, 0, {}, "header")};
    weft_caller_reject(server.next_caller());

    for (const Operation* operation : operations) EXPECT_EQ(wait(*operation), WEFT_ERR_REJECTED);
}

}  // namespace
}  // namespace weft::test
