// Large messages over two cables, of which one may fail.
#include <thread>

#include "support/hosts.h"
#include "transport/tcp/lane.h"

namespace weft::test {
namespace {

using namespace std::chrono_literals;

class TwoRails : public HostsTest {
protected:
    void connect(const Strings& settings = {}) {
        lay_cable(0);
        lay_cable(1);
        sender_ = &settle(near(), settings);
        receiver_ = &settle(far(), settings);
        endpoint_ = sender()->reach(receiver().address());
    }

    // The second rail connects while the first large messages go without it.
    void connect_both(const Strings& settings = {}) {
        connect(settings);
        for (int tries = 0; tries < 200 && sender().traffic("net1").sent == 0; tries++) send(1 * MiB);
        ASSERT_NE(sender().traffic("net1").sent, 0);
    }

    Resident& sender() { return *sender_; }
    Resident& receiver() { return *receiver_; }
    weft_endpoint_t* endpoint() { return endpoint_; }
    void send(std::size_t size) { transfer(sender(), endpoint_, receiver(), size); }

private:
    Resident* sender_ = nullptr;
    Resident* receiver_ = nullptr;
    weft_endpoint_t* endpoint_ = nullptr;
};

TEST_F(TwoRails, EachCarriesItsShare) {
    connect_both();
    const std::array before{sender().traffic("net0").sent, sender().traffic("net1").sent};
    send(8 * MiB + 13);

    for (const int cable : {0, 1}) {
        const std::string device = "net" + std::to_string(cable);
        EXPECT_NEAR(sender().traffic(device).sent - before[cable], 4 * MiB, 64 * KiB);
        EXPECT_EQ(receiver().traffic(device).received, sender().traffic(device).sent);
    }
}

TEST_F(TwoRails, SecondJoinsAFirstMessageThatIsLong) {
    connect();
    slow_down(0, "2gbit");
    send(48 * MiB);

    EXPECT_GE(sender().traffic("net1").sent, 8 * MiB);
}

TEST_F(TwoRails, KeepTheBytesIntactInEveryLayoutAndWhenTruncated) {
    connect_both();
    constexpr std::size_t size = 600 * KiB + 7;
    for (const Layout from : {Layout::contiguous, Layout::vector, Layout::generic}) {
        for (const Layout to : {Layout::contiguous, Layout::vector, Layout::generic}) {
            for (const std::size_t room : {size, size - 100 * KiB - 1, std::size_t{5}}) {
                Buffer message(size, 1, from);
                Buffer buffer(room, 0, to);
                auto& sent = sender()->send(endpoint(), message, 0);
                EXPECT_EQ(wait(receiver()->receive(buffer, anything)),
                          room < size ? WEFT_ERR_TRUNCATED : WEFT_OK);
                EXPECT_EQ(wait(sent), WEFT_OK);
                EXPECT_TRUE(buffer.holds(1));
            }
        }
    }
}

TEST_F(TwoRails, OfUnequalPaceMixNoMessagesUp) {
    connect_both();
    slow_down(1, "400mbit");
    std::deque<Buffer> buffers;
    std::vector<Operation*> operations;
    for (std::uint64_t seed = 1; seed <= 8; seed++) {
        operations.push_back(&receiver()->receive(buffers.emplace_back(seed * 300 * KiB), anything));
        operations.push_back(&sender()->send(endpoint(), buffers.emplace_back(seed * 300 * KiB, seed), 0));
    }

    for (const Operation* operation : operations) EXPECT_EQ(wait(*operation), WEFT_OK);
    for (std::size_t index = 0; index < buffers.size(); index++)
        EXPECT_TRUE(buffers[index].holds(index / 2 + 1));
}

TEST_F(TwoRails, SlowOneStillDeliversAfterItsSenderHasLeft) {
    connect_both({"WEFT_TCP_LINGER=10s"});
    slow_down(1, "20mbit");
    Buffer message(2 * MiB, 1);
    Buffer buffer(2 * MiB);
    auto& received = receiver()->receive(buffer, anything);
    ASSERT_EQ(wait(sender()->send(endpoint(), message, 0)), WEFT_OK);
    std::jthread leaving(
        [worker = std::exchange(sender()->worker, nullptr)] { weft_worker_destroy(worker); });

    EXPECT_EQ(wait(received), WEFT_OK) << received.error;
    EXPECT_TRUE(buffer.holds(1));
}

TEST_F(TwoRails, SettingConfinesThemToOne) {
    connect({"WEFT_MAX_RNDV_RAILS=1"});
    for (int count = 0; count < 5; count++) send(1 * MiB);

    EXPECT_GE(sender().traffic("net0").sent, 5 * MiB);
    EXPECT_EQ(sender().traffic("net1").sent, 0);
}

TEST_F(TwoRails, SecondThatCannotConnectDoesNoHarm) {
    connect({"WEFT_KEEPALIVE_TIME=2s"});
    cut(1);
    send(2 * MiB);
    progress_for(2300ms);
    send(2 * MiB);

    EXPECT_EQ(sender().traffic("net1").sent, 0);
    EXPECT_EQ(weft_endpoint_status(endpoint()), WEFT_OK);
}

TEST_F(TwoRails, SlowReceiverGetsAllThatArrivedBeforeItsSenderDied) {
    connect_both();
    constexpr std::uint64_t messages = 80;
    for (std::uint64_t tag = 0; tag < messages; tag++)
        ASSERT_EQ(sender()->send(endpoint(), {}, tag).status, WEFT_OK);
    // As the kernel does for a process that ends.
    sender().is_busy = true;
    for (const wireup::Link& link : sender()->inside().peers.all.front().wiring.links())
        shutdown(static_cast<transport::tcp::Lane*>(link.lane)->socket(), SHUT_RDWR);

    weft_endpoint_t* back = receiver()->reach(sender().address());
    for (std::uint64_t tag = 0; tag < messages; tag++) {
        ASSERT_EQ(wait(receiver()->receive_from(back, {}, exactly(tag))), WEFT_OK) << tag;
        std::this_thread::sleep_for(12ms);
    }
    EXPECT_EQ(wait(receiver()->receive_from(back, {}, anything)), WEFT_ERR_PEER_FAILED);
}

TEST_F(TwoRails, OneThatDiesInMidMessageFailsThePeerOnBothSides) {
    connect_both({"WEFT_KEEPALIVE_TIME=2s"});
    Buffer message(32 * MiB, 1);
    Buffer buffer(32 * MiB);
    const std::uint64_t before = receiver().traffic("net1").received;
    auto& received = receiver()->receive(buffer, anything);
    auto& sent = sender()->send(endpoint(), message, 0);
    progress_until([&] { return receiver().traffic("net1").received > before; });
    cut(1);
    const Clock::time_point start = Clock::now();

    EXPECT_EQ(wait(sent), WEFT_ERR_PEER_FAILED);
    EXPECT_EQ(wait(received), WEFT_ERR_PEER_FAILED);
    EXPECT_LT(Clock::now() - start, 6s);
}

}  // namespace
}  // namespace weft::test
