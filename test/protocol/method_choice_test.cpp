// The choice among copy methods, on an invented clock, and its effect on real transfers.
#include "protocol/rendezvous/method_choice.h"

#include <map>
#include <random>

#include "protocol/rendezvous/claims.h"
#include "support/node.h"
#include "support/temporary_file.h"

namespace weft::test {
namespace {

using protocol::MethodChoice;
using protocol::Traffic;
using Microseconds = std::array<int, 3>;  // for both, staged and receiver

class Machine {
public:
    // Returns the share of the transfers that each method got.
    std::map<CopyMethod, double> run(int transfers, Microseconds copy, Microseconds afterwards = {},
                                     Traffic traffic = Traffic::one_way, std::size_t length = 1 * MiB) {
        std::map<CopyMethod, double> shares;
        for (int i = 0; i < transfers; i++) {
            const Clock::time_point start = now_;
            const CopyMethod method = choice.begin(length, traffic, std::nullopt, start);
            const bool preempted = random_() % 50 == 0;
            now_ += std::chrono::microseconds(copy[static_cast<int>(method)] + (preempted ? 3000 : 0));
            choice.end(start, now_);
            now_ += std::chrono::microseconds(afterwards[static_cast<int>(method)]);
            shares[method] += 1.0 / transfers;
        }
        return shares;
    }

    MethodChoice choice;

private:
    Clock::time_point now_ = Clock::time_point() + std::chrono::seconds(1);
    std::minstd_rand random_{1};
};

TEST(MethodChoice, FastestMethodGetsNearlyAllTransfers) {
    EXPECT_GT(Machine().run(3000, {20, 65, 55})[CopyMethod::both], 0.9);
    EXPECT_GT(Machine().run(3000, {55, 30, 95})[CopyMethod::staged], 0.9);
    EXPECT_GT(Machine().run(3000, {90, 90, 50})[CopyMethod::receiver], 0.9);
}

TEST(MethodChoice, FollowsWhenTheCoresMoveApart) {
    Machine machine;
    machine.run(100, {55, 30, 95});
    machine.run(20, {55, 180, 95});
    EXPECT_GT(machine.run(100, {55, 180, 95})[CopyMethod::both], 0.9);
}

TEST(MethodChoice, NoticesThatAnUnusedMethodHasBecomeFaster) {
    Machine machine;
    machine.run(100, {55, 180, 95});
    machine.run(400, {55, 30, 95});
    EXPECT_GT(machine.run(100, {55, 30, 95})[CopyMethod::staged], 0.9);
}

TEST(MethodChoice, CountsWhatAMethodCostsTheProgramAfterwards) {
    EXPECT_GT(Machine().run(3000, {55, 70, 95}, {250, 60, 250})[CopyMethod::staged], 0.9);
}

TEST(MethodChoice, LongComputingPhasesDoNotHideTheTransferTime) {
    EXPECT_GT(Machine().run(3000, {55, 30, 95}, {90'000, 90'000, 90'000})[CopyMethod::staged], 0.9);
}

TEST(MethodChoice, ExchangesAndOtherSizesHaveContestsOfTheirOwn) {
    Machine machine;
    machine.run(200, {20, 65, 55});
    EXPECT_GT(machine.run(1000, {100, 100, 50}, {}, Traffic::exchange)[CopyMethod::receiver], 0.9);
    EXPECT_EQ(machine.choice.worth_sending_eagerly(), 0);
    EXPECT_GT(machine.run(1000, {8, 4, 9}, {}, Traffic::one_way, 64 * KiB)[CopyMethod::staged], 0.9);
    EXPECT_EQ(machine.choice.worth_sending_eagerly(), 1U << MethodChoice::class_of(64 * KiB));
    EXPECT_GT(machine.run(50, {20, 65, 55})[CopyMethod::both], 0.9);
}

TEST(Claims, TwoSidesCoverEveryByteOnce) {
    for (const std::size_t length : {std::size_t{1}, 64 * KiB + 1, 5 * MiB, 100'000 * MiB + 7}) {
        std::atomic<std::uint64_t> word = 0;
        const protocol::rendezvous::Claims claims(word, length);
        const std::uint32_t stale = claims.open();
        const std::uint32_t round = claims.open();
        EXPECT_EQ(claims.from_back(stale).size(), 0);
        std::size_t front = 0;
        std::size_t back = length;
        for (int turn = 0; front < back; turn++) {
            const auto range = turn % 3 == 0 ? claims.from_back(round) : claims.from_front(round);
            ASSERT_GT(range.size(), 0);
            if (turn % 3 == 0)
                ASSERT_EQ(std::exchange(back, range.begin), range.end);
            else
                ASSERT_EQ(std::exchange(front, range.end), range.begin);
        }
        EXPECT_EQ(front, back);
        EXPECT_EQ(claims.from_front(round).size() + claims.from_back(round).size(), 0);
    }
}

std::string log_of_transfers(const std::string& method) {
    const TemporaryFile log;
    Node sender;
    Node receiver({"WEFT_RNDV_COPY=" + method, "WEFT_LOG_LEVEL=debug", "WEFT_LOG_FILE=" + log.path});
    weft_endpoint_t* endpoint = sender.reach(receiver.address());
    for (std::uint64_t seed = 1; seed <= 40; seed++) {
        Buffer message(256 * KiB, seed);
        Buffer buffer(256 * KiB);
        auto& received = receiver.receive(buffer, anything);
        EXPECT_EQ(wait(sender.send(endpoint, message, 0)), WEFT_OK);
        EXPECT_TRUE(wait(received) == WEFT_OK && buffer.holds(seed));
    }
    return text_of(log.path);
}

TEST(MethodChoice, SettingPinsAMethodAndAutoTriesAll) {
    for (const std::string pinned : {"both", "staged", "receiver", "auto"}) {
        const std::string log = log_of_transfers(pinned);
        for (const std::string method : {"both", "staged", "receiver"}) {
            EXPECT_EQ(contains(log, "copy method " + method), pinned == method || pinned == "auto") << pinned;
        }
    }
}

TEST(Rendezvous, BusySenderHoldsNobodyUp) {
    Node sender;
    Node receiver({"WEFT_RNDV_COPY=both"});
    Buffer message(8 * MiB, 1);
    Buffer buffer(8 * MiB);
    auto& sent = sender.send(sender.reach(receiver.address()), message, 0);
    arrival(receiver, anything);

    auto& received = receiver.receive(buffer, anything);
    for (int polls = 0; polls < 100; polls++) weft_worker_progress(receiver.worker);
    EXPECT_TRUE(received.status == WEFT_OK && buffer.holds(1));
    EXPECT_EQ(wait(sent), WEFT_OK);
}

TEST(Rendezvous, ExchangesStayRightWhileMethodsAndAdviceChange) {
    std::array<Node, 2> nodes;
    const std::array endpoints{nodes[0].reach(nodes[1].address()), nodes[1].reach(nodes[0].address())};
    for (std::uint64_t seed = 1; seed <= 600; seed++) {
        const std::size_t size = 32 * KiB + seed * 977 % (128 * KiB);
        Buffer message(size, seed);
        std::deque<Buffer> buffers;
        std::vector<Operation*> operations;
        for (int side = 0; side < (seed % 200 < 100 ? 2 : 1); side++) {
            operations.push_back(&nodes[side].send(endpoints[side], message, 0));
            if (seed % 7 == 0) arrival(nodes[1 - side], anything);
            operations.push_back(&nodes[1 - side].receive(buffers.emplace_back(size), anything));
        }
        for (const Operation* operation : operations) ASSERT_EQ(wait(*operation), WEFT_OK);
        for (const Buffer& buffer : buffers) ASSERT_TRUE(buffer.holds(seed));
    }
}

}  // namespace
}  // namespace weft::test
