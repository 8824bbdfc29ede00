// Peers that are killed, and a cable that loses packets or is pulled.
#include "rdma/ports.h"
#include "support/child.h"

namespace weft::test {
namespace {

const Strings impatient{"WEFT_KEEPALIVE_TIME=4s"};

class KilledRdmaPeerTest : public RdmaTest {};
ON_RDMA(KilledRdmaPeerTest, true, "rc", "ud");

TEST_P(KilledRdmaPeerTest, FailsWhatIsUnderWayAndAnIdleEndpointToo) {
    for (const std::size_t size : {std::size_t{0}, std::size_t{8}, 1 * MiB}) {
        Child child([](const Line& line) {
            Node node(far(impatient));
            line.say(node.address());
            while (wait(node.receive({}, exactly(0))) == WEFT_OK) {
            }
        });
        Buffer message(size, 1);
        Node node(near(impatient));
        const WatchedEndpoint endpoint(node, child.hear());
        ASSERT_EQ(wait(node.send(endpoint, {}, 0, 0, WEFT_OP_SYNC)), WEFT_OK);
        const Operation* sent = size != 0 ? &node.send(endpoint, message, 1, 0, WEFT_OP_SYNC) : nullptr;
        child.kill();

        EXPECT_EQ(endpoint.failure.wait(), WEFT_ERR_PEER_FAILED);
        EXPECT_PRED2(contains, endpoint.failure.error, "its process has ended");
        EXPECT_TRUE(sent == nullptr || wait(*sent) == WEFT_ERR_PEER_FAILED);
    }
}

// TEST_RDMA_CABLE names the network interface of the first port, in a machine that was made for the test.
const char* cable() { return std::getenv("TEST_RDMA_CABLE"); }

class CableTest : public RdmaTest {
protected:
    static void run(const std::string& command, const std::string& rest) {
        ASSERT_EQ(std::system((command + " dev " + cable() + " " + rest).c_str()), 0) << command;
    }

    // The ports come back a moment after the link.
    void TearDown() override {
        run("ip link set", "up");
        run("tc qdisc replace", "root pfifo");
        for (const std::string& port : rdma_ports())
            progress_until([&] {
                return !context_of(Node({"WEFT_TLS=rc", "WEFT_NET_DEVICES=" + port}))
                            .inventory.devices.empty();
            });
    }
};
ON_RDMA(CableTest, cable() != nullptr, "rc", "ud");

TEST_P(CableTest, LossOfOnePacketInTwentyLosesNoMessage) {
    const auto size_of = [](std::uint64_t seed) { return seed % 50 == 0 ? 300 * KiB : seed * seed % 9000; };
    run("tc qdisc replace", "root netem loss 5%");
    Node one(near());
    Node other(far());
    for (const auto& [sender, receiver] : {std::pair(&one, &other), std::pair(&other, &one)}) {
        weft_endpoint_t* endpoint = sender->reach(receiver->address());
        std::deque<Buffer> messages;
        for (std::uint64_t seed = 1; seed <= 100; seed++)
            sender->send(endpoint, messages.emplace_back(size_of(seed), seed), seed);
        for (std::uint64_t seed = 1; seed <= 100; seed++) {
            Buffer buffer(size_of(seed));
            auto& received = receiver->receive(buffer, anything);
            ASSERT_TRUE(wait(received) == WEFT_OK && received.info.tag == seed && buffer.holds(seed)) << seed;
        }
        EXPECT_EQ(wait(sender->close(endpoint)), WEFT_OK);
    }
    run("tc -s qdisc show", "| grep -q 'dropped [1-9]'");
}

TEST_P(CableTest, LinkThatStaysDownFailsThePeerAndIsNamed) {
    Node node(near(impatient));
    Node peer(far(impatient));
    const WatchedEndpoint endpoint(node, peer.address());
    ASSERT_TRUE(delivers(node, endpoint, peer));
    run("ip link set", "down");

    EXPECT_EQ(wait(node.send(endpoint, {}, 0, 0, WEFT_OP_SYNC)), WEFT_ERR_PEER_FAILED);
    EXPECT_EQ(endpoint.failure.wait(), WEFT_ERR_PEER_FAILED);
    EXPECT_PRED2(contains, endpoint.failure.error, rdma_ports().front() + " is down; check its cable");
}

TEST_P(CableTest, ShortOutageIsSurvived) {
    Buffer message(100 * KiB, 1);
    Buffer buffer(100 * KiB);
    Node node(near());
    Node peer(far());
    weft_endpoint_t* endpoint = node.reach(peer.address());
    ASSERT_TRUE(delivers(node, endpoint, peer));
    run("tc qdisc replace", "root netem loss 100%");
    auto& received = peer.receive(buffer, anything);
    auto& sent = node.send(endpoint, message, 0);
    progress_until([end = Clock::now() + std::chrono::milliseconds(500)] { return Clock::now() > end; });
    EXPECT_FALSE(received.done());
    run("tc qdisc replace", "root pfifo");

    EXPECT_EQ(wait(sent), WEFT_OK);
    EXPECT_TRUE(wait(received) == WEFT_OK && buffer.holds(1));
}

TEST_P(CableTest, PortThatIsDownIsLeftOutWithThatReason) {
    const Node peer(far());
    run("ip link set", "down");
    const Node node(near());
    const std::string address = peer.address();
    weft_endpoint_t* endpoint = nullptr;
    EXPECT_EQ(weft_endpoint_create(node.worker, address.data(), address.size(), nullptr, &endpoint),
              WEFT_ERR_UNREACHABLE);
    EXPECT_PRED2(contains, weft_last_error(), "the port is down");
}

}  // namespace
}  // namespace weft::test
