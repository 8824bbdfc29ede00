// GPU memory between two processes. Each starts its children before it first uses the GPU.
#include "gpu/fixture.h"
#include "support/child.h"

namespace weft::test {
namespace {

class GpuProcesses : public testing::TestWithParam<Path> {
protected:
    static Strings settings() {
        Strings all = GetParam().settings;
        all.emplace_back(small_fragments);
        return all;
    }

    KnowsGpu knows_gpu;
};
ON_PATHS(GpuProcesses, (std::vector<Path>{{"shm", {}},
                                          {"shm_no_ipc", {no_ipc}},
                                          {"shm_one_fragment", {no_ipc, one_fragment}},
                                          {"tcp", {"WEFT_TLS=tcp"}}}));

// Each allocation sends twice, and is then freed, so that the next may have its address.
TEST_P(GpuProcesses, EachAllocationIsOpenedOnceAndNeverTakenForAnEarlierOne) {
    constexpr std::size_t size = 3 * MiB;
    constexpr std::uint64_t allocations = 4;
    Child child([](const Line& line) {
        Node node(settings());
        weft_endpoint_t* endpoint = node.reach(line.hear());
        for (std::uint64_t seed = 1; seed <= allocations; seed++) {
            const PlacedBuffer message(Place::device, size, seed);
            for (int turn = 0; turn < 2; turn++) EXPECT_EQ(wait(node.send(endpoint, message, seed)), WEFT_OK);
        }
        EXPECT_EQ(wait(node.close(endpoint)), WEFT_OK);
    });
    Node node(settings());
    child.say(node.address());
    for (std::uint64_t turn = 0; turn < 2 * allocations; turn++) {
        PlacedBuffer buffer(turn % 2 == 0 ? Place::device : Place::locked, size);
        EXPECT_EQ(wait(node.receive(buffer, anything)), WEFT_OK);
        EXPECT_TRUE(buffer.holds(turn / 2 + 1));
    }
    const bool shares = GetParam().settings.empty();
    EXPECT_EQ(node.counters().gpu_handles_opened, shares ? allocations : 0);
    EXPECT_EQ(node.counters().gpu_direct.bytes, shares ? 2 * allocations * size : 0);
    progress_until([&] { return child.has_news(); });
    EXPECT_TRUE(child.succeeds());
}

TEST_P(GpuProcesses, PeerKilledInMidPipelineFailsItsTransfersAndFreesTheirFragments) {
    constexpr std::size_t size = 100 * fragment_size;
    const std::vector<std::pair<Place, Place>> pairs{{Place::device, Place::device},
                                                     {Place::managed, Place::device},
                                                     {Place::device, Place::host},
                                                     {Place::host, Place::device}};
    std::deque<Child> children;
    for (const auto& pair : pairs) {
        children.emplace_back([&](const Line& line) {
            const std::string address = line.hear();
            const PlacedBuffer message(pair.first, size, 2);
            const PlacedBuffer buffer(pair.second, size);
            Node node(settings());
            line.say(node.address());
            node.send(node.reach(address), message, 0);
            node.receive(buffer, anything);
            progress_until([] { return false; });
        });
    }
    Node node(settings());
    for (std::size_t index = 0; index < pairs.size(); index++) {
        const PlacedBuffer message(pairs[index].first, size, 1);
        PlacedBuffer buffer(pairs[index].second, size);
        children[index].say(node.address());
        weft_endpoint_t* endpoint = node.reach(children[index].hear());
        arrival(node, anything);
        const std::uint64_t before = node.counters().gpu_staged.messages;
        const Operation& sent = node.send(endpoint, message, 0);
        const Operation& unmatched = node.send(endpoint, message, 0);
        const Operation& received = node.receive(buffer, anything);
        // A copy through a handle has no fragments, and begins with the first poll.
        const bool is_shared = GetParam().settings.empty() && index == 0;
        progress_until([&, polls = 0]() mutable {
            return is_shared ? polls++ == 1 : node.counters().gpu_staged.messages >= before + 3;
        });
        EXPECT_FALSE(!is_shared && sent.done() && received.done());
        children[index].kill();

        EXPECT_TRUE(wait(received) == WEFT_ERR_PEER_FAILED ||
                    (received.status == WEFT_OK && buffer.holds(2)));
        EXPECT_TRUE(wait(sent) == WEFT_ERR_PEER_FAILED || sent.status == WEFT_OK);
        EXPECT_EQ(wait(unmatched), WEFT_ERR_PEER_FAILED);
    }

    Node other(settings());
    Buffer buffer(2 * fragment_size);
    const PlacedBuffer message(Place::managed, buffer.size(), 3);
    const weft_counters_t before = node.counters();
    const Operation& received = other.receive(buffer, anything);
    EXPECT_EQ(wait(node.send(node.reach(other.address()), message, 0)), WEFT_OK);
    EXPECT_EQ(wait(received), WEFT_OK);
    EXPECT_TRUE(buffer.holds(3));
    EXPECT_EQ(node.counters().gpu_staged.bytes - before.gpu_staged.bytes, buffer.size());
}

}  // namespace
}  // namespace weft::test
