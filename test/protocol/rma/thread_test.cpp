// Accesses and regions in several threads.
#include <thread>

#include "support/connection.h"
#include "support/rma.h"

namespace weft::test {
namespace {

// A node's own operations are for one thread.
Status finish(Status status, weft_request_t* const& request) {
    if (status != WEFT_IN_PROGRESS) return status;
    status = weft_request_wait(request);
    weft_request_free(request);
    return status;
}

Status flush(weft_endpoint_t* endpoint) {
    weft_request_t* request = nullptr;
    return finish(weft_endpoint_flush(endpoint, nullptr, &request), request);
}

class AccessThreadTest : public TransportTest {
protected:
    Node target{settings()};
    Node node{{}, transport::table(), WEFT_THREAD_MULTI};
    Accessor origin{node, target.address()};
};
ON_TRANSPORTS(AccessThreadTest);

TEST_P(AccessThreadTest, ThreadsShareAnEndpointAndKeysWhileRegionsComeAndGo) {
    constexpr std::size_t threads = 3;
    constexpr std::uint64_t rounds = 150;
    constexpr std::size_t slice = 20 * KiB;
    const Window slices(node, target, Backing::registered, threads * slice);
    const Window emulated(node, target, Backing::registered, 8);
    const Window mapped(node, target, Backing::allocated, 8);
    std::atomic<std::size_t> finished = 0;
    const auto work = [&](std::size_t own) {
        for (std::uint64_t round = 0; round < rounds; round++) {
            std::string source(round % 3 == 0 ? slice : 8, static_cast<char>(round + own));
            std::string result(source.size(), '-');
            EXPECT_GE(origin.bare_put({source.data(), source.size()}, slices.at(own * slice)), WEFT_OK);
            origin.fence();
            EXPECT_GE(origin.bare_get({result.data(), result.size()}, slices.at(own * slice)), WEFT_OK);
            EXPECT_GE(origin.bare_atomic(adding(1), nullptr, mapped.at(0)), WEFT_OK);
            EXPECT_GE(origin.bare_atomic(adding(1), nullptr, emulated.at(0)), WEFT_OK);
            weft_request_t* request = nullptr;
            EXPECT_EQ(own == 0 ? finish(weft_worker_flush(node.worker, nullptr, &request), request)
                               : flush(origin.endpoint),
                      WEFT_OK);
            EXPECT_TRUE(result == source);
        }
        finished++;
    };
    {
        std::vector<std::jthread> all;
        for (std::size_t own = 0; own < threads; own++) all.emplace_back(work, own);
        all.emplace_back([&] {
            while (finished != threads) {
                for (const Node* owner : {&target, &node}) {
                    const TargetRegion passing(*owner, Backing::allocated, 8);
                    EXPECT_TRUE(UnpackedKey(node, passing.packed).is_mapped());
                }
                usleep(200);
            }
        });
        progress_alone_until(target, [&] { return finished == threads; });
    }
    EXPECT_EQ(emulated.word(), threads * rounds);
    EXPECT_EQ(mapped.word(), threads * rounds);
}

TEST_P(AccessThreadTest, AnotherThreadMayDestroyAndUnmapARegionThatIsBeingAccessed) {
    const TargetRegion keeps_the_helper_serving(target, Backing::registered, 8);
    std::string local(600 * KiB, 'x');
    for (int round = 0; round < 20; round++) {
        Window window(node, target, Backing::registered, local.size());
        origin.warm_up(window.at(0));
        const std::jthread destroyer([&] {
            usleep(100 * round);
            window.destroy();
            window.unmap();
        });
        const Data data{local.data(), local.size()};
        Status flushed = WEFT_OK;
        while (flushed == WEFT_OK) {
            ASSERT_GE(
                round % 2 == 0 ? origin.bare_put(data, window.at(0)) : origin.bare_get(data, window.at(0)),
                WEFT_OK);
            flushed = round % 4 < 2 ? wait(origin.flush()) : wait_alone(node, origin.flush());
        }
        EXPECT_EQ(flushed, WEFT_ERR_ACCESS);
    }
}

}  // namespace
}  // namespace weft::test
