// TCP when descriptors or memory run out.
#include "support/allocations.h"
#include "support/descriptors.h"
#include "support/loopback.h"
#include "support/temporary_file.h"

namespace weft::test {
namespace {

TEST(TcpLimits, CallerWithoutDescriptorsNamesUlimitAndItsPeersGoOn) {
#ifdef __SANITIZE_ADDRESS__
    GTEST_SKIP() << "the sanitizers need descriptors of their own";
#endif
    Node node(only_tcp());
    Node connected(only_tcp());
    Node other(only_tcp());
    weft_endpoint_t* endpoint = node.reach(connected.address());
    EXPECT_TRUE(delivers(node, endpoint, connected));
    {
        const NoDescriptors limit;
        auto& refused = node.send(node.reach(other.address()), {}, 0);
        EXPECT_EQ(wait(refused), WEFT_ERR_LIMIT);
        EXPECT_PRED2(contains, refused.error, "ulimit -n");
        EXPECT_TRUE(delivers(node, endpoint, connected));
    }
    EXPECT_TRUE(delivers(node, node.reach(other.address()), other));
}

TEST(TcpLimits, CalleeWithoutDescriptorsNamesUlimitAndAnswersOnceItHasOne) {
#ifdef __SANITIZE_ADDRESS__
    GTEST_SKIP() << "the sanitizers need descriptors of their own";
#endif
    const TemporaryFile log;
    Node node({"WEFT_TLS=tcp", "WEFT_LOG_LEVEL=warn", "WEFT_LOG_FILE=" + log.path});
    Node connected(only_tcp());
    Node caller(only_tcp());
    weft_endpoint_t* endpoint = connected.reach(node.address());
    EXPECT_TRUE(delivers(connected, endpoint, node));
    auto& waiting = caller.send(caller.reach(node.address()), {}, 5);
    {
        const NoDescriptors limit;
        progress_until([&] { return std::filesystem::file_size(log.path) != 0; });
        EXPECT_TRUE(delivers(connected, endpoint, node));
        EXPECT_FALSE(waiting.done());
    }
    EXPECT_PRED2(contains, text_of(log.path), "ulimit -n");
    EXPECT_EQ(wait(node.receive({}, exactly(5))), WEFT_OK);
}

// Every `period`th allocation of a poll fails, except in one poll of seven.
bool progress_short_of_memory(const Node& node, const Node& other, std::size_t period,
                              const std::function<bool()>& condition) {
    const Clock::time_point deadline = Clock::now() + std::chrono::seconds(10);
    for (std::size_t polls = 1; !condition() && Clock::now() < deadline; polls++) {
        allocations().count = 0;
        allocations().fail_every = polls % 7 == 0 ? 0 : period;
        take_a_step(node);
        allocations().fail_every = 0;
        take_a_step(other);
    }
    return condition();
}

TEST(TcpLimits, FailedAllocationsOnEitherSideLoseNothing) {
    for (std::size_t round = 0; round < 24; round++) {
        SCOPED_TRACE(round);
        std::deque<Buffer> messages;
        Node sender(only_tcp());
        Node receiver(only_tcp());
        weft_endpoint_t* endpoint = sender.reach(receiver.address());
        const std::array sizes{8 * KiB, std::size_t{8}, 100 * KiB, 300 * KiB, std::size_t{0}};
        std::vector<Operation*> sends;
        sends.reserve(sizes.size());
        for (const std::size_t size : sizes)
            sends.push_back(&sender.send(endpoint, messages.emplace_back(size, 1), size));
        const auto starve_until = [&](const std::function<bool()>& condition) {
            return round % 2 == 0 ? progress_short_of_memory(sender, receiver, 1 + round / 2, condition)
                                  : progress_short_of_memory(receiver, sender, 1 + round / 2, condition);
        };
        const weft_tag_filter_t last = exactly(0);

        ASSERT_TRUE(starve_until([&] {
            return weft_tag_probe(receiver.worker, &last, nullptr, nullptr) == WEFT_OK;
        })) << sends[0]->error;
        for (const std::size_t size : sizes) {
            Buffer buffer(size);
            auto& received = receiver.receive(buffer, anything);
            ASSERT_TRUE(starve_until([&] { return received.done(); }));
            EXPECT_TRUE(buffer.holds(1));
        }
        for (const Operation* sent : sends) EXPECT_EQ(wait(*sent), WEFT_OK);
    }
}

}  // namespace
}  // namespace weft::test
