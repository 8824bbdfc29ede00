// The two ends of a client-server connection hear of each other's close.
#include "support/connection.h"

namespace weft::test {
namespace {

class DisconnectTest : public TransportTest {
protected:
    struct Connection {
        weft_endpoint_t* out;
        weft_endpoint_t* back;
        Failure at_client;
        Failure at_host;
    };

    Connection& connect() {
        Connection& made = connections.emplace_back();
        made.out = dial(client, server.address, &made.at_client);
        made.back = accept(host, server.next_caller(), &made.at_host);
        return made;
    }

    std::deque<Connection> connections;
    Buffer large{1 * MiB, 1};
    Node host{settings()};
    Node client{settings()};
    Server server{host};
};
ON_TRANSPORTS(DisconnectTest);

void expect_close_after_messages(Node& closer, weft_endpoint_t* closed, Node& other, weft_endpoint_t* left,
                                 const Failure& failure) {
    constexpr std::uint64_t count = 500;
    for (std::uint64_t i = 0; i < count; i++) closer.send(closed, {}, i);
    auto& unanswered = other.receive_from(left, {}, exactly(count));
    auto& closing = closer.close(closed);
    EXPECT_EQ(failure.wait(), WEFT_ERR_PEER_CLOSED);
    EXPECT_TRUE(contains(failure.error, "has closed its endpoint")) << failure.error;
    EXPECT_EQ(unanswered.status, WEFT_ERR_PEER_CLOSED);
    for (std::uint64_t i = 0; i < count; i++)
        ASSERT_EQ(other.receive_from(left, {}, exactly(i)).status, WEFT_OK);
    EXPECT_EQ(weft_endpoint_status(left), WEFT_ERR_PEER_CLOSED);
    EXPECT_EQ(other.send(left, {}, 0).status, WEFT_ERR_PEER_CLOSED);
    EXPECT_EQ(other.close(left).status, WEFT_OK);
    EXPECT_EQ(wait(closing), WEFT_OK);
}

TEST_P(DisconnectTest, ServerHearsOfTheClientsCloseAfterItsMessages) {
    Connection& made = connect();
    expect_close_after_messages(client, made.out, host, made.back, made.at_host);
    EXPECT_EQ(made.at_client.callbacks, 0);
}

TEST_P(DisconnectTest, ClientHearsOfACloseRightAfterTheAcceptance) {
    Connection& made = connect();
    expect_close_after_messages(host, made.back, client, made.out, made.at_client);
    EXPECT_EQ(made.at_host.callbacks, 0);
}

TEST_P(DisconnectTest, ClientMayCloseBeforeItIsAccepted) {
    weft_endpoint_t* out = dial(client, server.address);
    client.send(out, {}, 7);
    auto& closing = client.close(out);
    Failure failure;
    accept(host, server.next_caller(), &failure);
    EXPECT_EQ(failure.wait(), WEFT_ERR_PEER_CLOSED);
    EXPECT_EQ(host.receive({}, exactly(7)).status, WEFT_OK);
    EXPECT_EQ(wait(closing), WEFT_OK);
}

TEST_P(DisconnectTest, BothEndsMayCloseAtOnce) {
    for (const bool used : {false, true}) {
        Connection& made = connect();
        ASSERT_TRUE(!used || delivers(client, made.out, host));
        client.send(made.out, {}, 1);
        host.send(made.back, {}, 2);
        auto& first = client.close(made.out);
        auto& second = host.close(made.back);
        EXPECT_EQ(wait(first), WEFT_OK);
        EXPECT_EQ(wait(second), WEFT_OK);
        EXPECT_TRUE(client.inside().endpoints.all.empty() && host.inside().endpoints.all.empty());
        if (!used) continue;
        EXPECT_EQ(wait(host.receive({}, exactly(1))), WEFT_OK);
        EXPECT_EQ(wait(client.receive({}, exactly(2))), WEFT_OK);
    }
}

TEST_P(DisconnectTest, ForcedCloseIsHeardAtAnyStage) {
    for (const bool by_client : {true, false}) {
        for (const bool used : {false, true}) {
            Connection& made = connect();
            ASSERT_TRUE(!used || delivers(client, made.out, host));
            EXPECT_EQ(
                (by_client ? client : host).close(by_client ? made.out : made.back, WEFT_OP_FORCE).status,
                WEFT_OK);
            EXPECT_EQ((by_client ? made.at_host : made.at_client).wait(), WEFT_ERR_PEER_CLOSED);
            EXPECT_EQ((by_client ? made.at_client : made.at_host).callbacks, 0);
        }
    }
}

// The answer is delayed as a network would delay it, by a relay between the two.
TEST_P(DisconnectTest, ForcedCloseThatCrossesTheAcceptanceIsHeard) {
    const Descriptor relay = listen_at(loopback());
    weft_endpoint_t* out = dial(client, SocketAddress::local_end_of(relay.get()));
    Descriptor to_client;
    progress_until([&] { return static_cast<bool>(to_client = accept_caller(relay.get())); });
    const Descriptor to_server(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    ASSERT_EQ(::connect(to_server.get(), server.address.get(), server.address.length()), 0);
    const auto pass_note = [](const Descriptor& from, const Descriptor& to) {
        std::array<char, 8 * KiB> bytes{};
        ssize_t size = 0;
        progress_until(
            [&] { return (size = recv(from.get(), bytes.data(), bytes.size(), MSG_DONTWAIT)) > 0; });
        send(to.get(), bytes.data(), size, MSG_NOSIGNAL);
    };
    pass_note(to_client, to_server);
    Failure& failure = connections.emplace_back().at_host;
    accept(host, server.next_caller(), &failure);

    EXPECT_EQ(client.close(out, WEFT_OP_FORCE).status, WEFT_OK);
    pass_note(to_server, to_client);
    EXPECT_EQ(failure.wait(), WEFT_ERR_PEER_CLOSED);
}

TEST_P(DisconnectTest, SendThatNobodyHasMatchedFailsBeforeTheErrorCallback) {
    Connection& made = connect();
    auto& sent = client.send(made.out, large, 3);
    arrival(host, exactly(3));
    made.at_client.then = [&] { EXPECT_EQ(sent.status, WEFT_ERR_PEER_CLOSED); };
    EXPECT_EQ(wait(host.close(made.back)), WEFT_OK);
    EXPECT_EQ(made.at_client.wait(), WEFT_ERR_PEER_CLOSED);
    EXPECT_EQ(weft_tag_probe(host.worker, &anything, nullptr, nullptr), WEFT_NONE);
}

TEST_P(DisconnectTest, TwoConnectionsBetweenTheSameWorkersAreIndependent) {
    Connection& first = connect();
    Connection& second = connect();
    auto& kept = host.receive_from(second.back, {}, exactly(9));
    auto& under_way = client.send(second.out, large, 3);
    EXPECT_EQ(wait(client.close(first.out)), WEFT_OK);
    EXPECT_EQ(first.at_host.wait(), WEFT_ERR_PEER_CLOSED);
    EXPECT_EQ(host.close(first.back, WEFT_OP_FORCE).status, WEFT_OK);

    Buffer buffer(large.size());
    EXPECT_EQ(wait(host.receive(buffer, exactly(3))), WEFT_OK);
    EXPECT_EQ(wait(under_way), WEFT_OK);
    EXPECT_TRUE(delivers(host, second.back, client));
    EXPECT_FALSE(kept.done());
    EXPECT_EQ(second.at_host.callbacks + second.at_client.callbacks, 0);
}

TEST_P(DisconnectTest, ClientThatBreaksItsConnectionOffMayCallAgainAtOnce) {
    // With other peers, the server is slower to notice the end of one.
    std::deque<Node> others;
    for (int i = 0; i < 8; i++) {
        Node& other = others.emplace_back(settings());
        ASSERT_TRUE(delivers(other, other.reach(host.address()), host));
    }
    server.on_caller = [&](weft_caller_t* caller) {
        connections.back().back = accept(host, caller, &connections.back().at_host);
    };
    for (int round = 0; round < 10; round++) {
        Connection& made = connections.emplace_back();
        made.out = dial(client, server.address, &made.at_client);
        host.inside().events.set_pending();
        weft_worker_progress(host.worker);
        progress_until([&] { return made.back != nullptr; });
        ASSERT_EQ(weft_endpoint_status(made.back) < 0, false) << weft_last_error();
        ASSERT_TRUE(delivers(client, made.out, host) && delivers(host, made.back, client));
        ASSERT_EQ(made.at_host.callbacks, 0);
        client.send(made.out, large, 3);
        for (int i = 0; i < 150; i++) client.send(made.out, {}, 4);
        ASSERT_EQ(client.close(made.out, WEFT_OP_FORCE).status, WEFT_OK);
    }
    for (const Connection& made : connections) EXPECT_LT(made.at_host.wait(), 0);
}

}  // namespace
}  // namespace weft::test
