// What ends a worker's sleep, and what does not.
#include <poll.h>
#include <sys/resource.h>

#include <thread>

#include "support/connection.h"

namespace weft::test {
namespace {

using namespace std::chrono_literals;

bool is_readable(const Node& node, std::chrono::milliseconds patience) {
    pollfd state{.fd = -1, .events = POLLIN, .revents = 0};
    EXPECT_EQ(weft_worker_descriptor(node.worker, &state.fd), WEFT_OK);
    return poll(&state, 1, static_cast<int>(patience.count())) == 1;
}

// Leaves the worker armed, with its own short timers run out.
void fall_asleep(const Node& node) {
    while (weft_worker_arm(node.worker) != WEFT_OK || is_readable(node, 10ms))
        weft_worker_progress(node.worker);
}

// Sooner than any of the worker's own timers.
bool wakes(const Node& node) { return is_readable(node, 10s); }

long sleeps_of_this_thread() {
    rusage usage{};
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

Seconds cpu_time() {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

class WakeupTest : public TransportTest {
protected:
    static Strings quiet() { return settings({"WEFT_KEEPALIVE_TIME=600m"}); }

    Node sleeper{quiet()};
    Node peer{quiet()};
    weft_endpoint_t* endpoint = peer.reach(sleeper.address());
};
ON_TRANSPORTS(WakeupTest);

TEST_P(WakeupTest, SignalEndsTheCurrentOrTheNextSleepOnce) {
    fall_asleep(sleeper);
    EXPECT_EQ(weft_worker_wait(sleeper.worker, 0), WEFT_NONE);
    EXPECT_EQ(weft_worker_signal(sleeper.worker), WEFT_OK);
    EXPECT_TRUE(is_readable(sleeper, 0ms));
    EXPECT_EQ(weft_worker_arm(sleeper.worker), WEFT_IN_PROGRESS);
    EXPECT_EQ(weft_worker_arm(sleeper.worker), WEFT_OK);
    EXPECT_FALSE(is_readable(sleeper, 0ms));

    weft_worker_signal(sleeper.worker);
    weft_worker_progress(sleeper.worker);
    EXPECT_EQ(weft_worker_wait(sleeper.worker, 10), WEFT_OK);
    const std::jthread other([&] {
        std::this_thread::sleep_for(20ms);
        weft_worker_signal(sleeper.worker);
    });
    EXPECT_EQ(weft_worker_wait(sleeper.worker, -1), WEFT_OK);
}

TEST_P(WakeupTest, IdleWaitLastsItsTimeoutAndUsesNoCpu) {
    ASSERT_TRUE(delivers(peer, endpoint, sleeper));
    // On ud, the peer asks for its acknowledgement some milliseconds later.
    progress_until([settled = Clock::now() + 100ms] { return Clock::now() > settled; });
    fall_asleep(sleeper);
    const auto [start, used] = std::pair(Clock::now(), cpu_time());
    EXPECT_EQ(weft_worker_wait(sleeper.worker, 0.1), WEFT_NONE);
    EXPECT_GE(Clock::now() - start, 100ms);
    EXPECT_LT(cpu_time() - used, 20ms);
}

TEST_P(WakeupTest, FirstContactWakesAndSoDoesACallerAtAListener) {
    fall_asleep(sleeper);
    peer.send(endpoint, {}, 1);
    EXPECT_TRUE(wakes(sleeper));
    ASSERT_EQ(wait(sleeper.receive({}, anything)), WEFT_OK);

    Server server(sleeper);
    fall_asleep(sleeper);
    dial(peer, server.address);
    EXPECT_TRUE(wakes(sleeper));
    weft_caller_t* caller = server.next_caller();
    fall_asleep(peer);
    weft_caller_reject(caller);
    EXPECT_TRUE(wakes(peer));
}

TEST_P(WakeupTest, SenderThatMakesNoMoreProgressStillWakesWithItsNextMessage) {
    ASSERT_EQ(wait(peer.send(endpoint, {}, 0)), WEFT_OK);
    for (std::uint64_t tag = 1; tag < 4; tag++) {
        fall_asleep(sleeper);
        ASSERT_EQ(peer.send(endpoint, {}, tag).status, WEFT_OK);
        ASSERT_TRUE(wakes(sleeper));
        auto& received = sleeper.receive({}, exactly(tag));
        while (!received.done()) weft_worker_progress(sleeper.worker);
    }
}

TEST_P(WakeupTest, OwnWorkAfterArmingWakes) {
    weft_endpoint_t* to_itself = sleeper.reach(sleeper.address());
    ASSERT_TRUE(delivers(sleeper, to_itself, sleeper));
    auto& received = sleeper.receive({}, exactly(5));
    fall_asleep(sleeper);
    sleeper.send(to_itself, {}, 0);
    EXPECT_TRUE(wakes(sleeper));
    fall_asleep(sleeper);
    weft_request_cancel(received.request);
    EXPECT_TRUE(wakes(sleeper));
}

TEST_P(WakeupTest, FreedSpaceWakesABlockedSender) {
    ASSERT_TRUE(delivers(peer, endpoint, sleeper));
    for (const std::size_t size : {500, 4000}) {
        Buffer message(size, 1);
        Operation* blocked = nullptr;
        while (blocked == nullptr || blocked->done()) {
            blocked = &peer.send(endpoint, message, 0);
            if (!blocked->done()) fall_asleep(peer);
        }
        const Clock::time_point deadline = Clock::now() + 10s;
        while (!is_readable(peer, 0ms) && Clock::now() < deadline) weft_worker_progress(sleeper.worker);
        EXPECT_TRUE(is_readable(peer, 0ms));
        EXPECT_EQ(wait(*blocked), WEFT_OK);
    }
}

TEST_P(WakeupTest, PeersEndWakes) {
    ASSERT_TRUE(delivers(peer, endpoint, sleeper));
    fall_asleep(sleeper);
    peer.destroy_worker();
    EXPECT_TRUE(wakes(sleeper));
}

TEST_P(WakeupTest, ThreadsThatWaitForRequestsSleepAndLeaveASignalToOthers) {
    Node shared(quiet(), transport::table(), WEFT_THREAD_MULTI);
    weft_endpoint_t* to_shared = peer.reach(shared.address());
    ASSERT_TRUE(delivers(peer, to_shared, shared));
    weft_worker_signal(shared.worker);
    constexpr std::uint64_t threads = 4;
    constexpr std::uint64_t rounds = 30;
    std::atomic<std::uint64_t> received = 0;
    {
        std::vector<std::jthread> waiters;
        for (std::uint64_t tag = 0; tag < threads; tag++) {
            waiters.emplace_back([&, tag] {
                const weft_tag_filter_t filter = exactly(tag);
                for (std::uint64_t round = 0; round < rounds; round++) {
                    weft_request_t* request = nullptr;
                    weft_tag_recv(shared.worker, nullptr, 0, &filter, nullptr, nullptr, &request);
                    EXPECT_TRUE(request == nullptr || weft_request_wait(request) == WEFT_OK);
                    weft_request_free(request);
                    EXPECT_TRUE(round != 0 || cpu_time() < 30ms);
                    received++;
                }
            });
        }
        std::this_thread::sleep_for(300ms);
        for (std::uint64_t i = 0; i < threads * rounds; i++) {
            const Operation& sent = peer.send(to_shared, {}, i % threads);
            while (!sent.done()) weft_worker_progress(peer.worker);
            EXPECT_EQ(sent.status, WEFT_OK);
            while (received <= i) std::this_thread::sleep_for(100us);
            std::this_thread::sleep_for(i % 5 * 500us);
        }
    }
    EXPECT_TRUE(is_readable(shared, 0ms));
    EXPECT_EQ(weft_worker_wait(shared.worker, 10), WEFT_OK);
}

TEST_P(WakeupTest, IdleRequestWaitSleeps) {
    ASSERT_TRUE(delivers(peer, endpoint, sleeper));
    auto& received = sleeper.receive({}, anything);
    const std::jthread other([&] {
        std::this_thread::sleep_for(300ms);
        weft_tag_send(endpoint, nullptr, 0, 0, 0, nullptr, nullptr);
    });
    const auto [sleeps, used] = std::pair(sleeps_of_this_thread(), cpu_time());
    EXPECT_EQ(weft_request_wait(received.request), WEFT_OK);
    EXPECT_LT(cpu_time() - used, 30ms);
    EXPECT_LT(sleeps_of_this_thread() - sleeps, 20);
}

TEST_P(WakeupTest, WorkerWithoutWakeupRefusesToSleepAndStillWakesOthers) {
    const weft_worker_params_t params{sizeof params, WEFT_THREAD_SINGLE, WEFT_WORKER_NO_WAKEUP, 0};
    weft_worker_destroy(peer.worker);
    ASSERT_EQ(weft_worker_create(peer.context, &params, &peer.worker), WEFT_OK);
    int descriptor = -1;
    for (const Status status :
         {weft_worker_descriptor(peer.worker, &descriptor), weft_worker_arm(peer.worker),
          weft_worker_wait(peer.worker, 0), weft_worker_signal(peer.worker)})
        EXPECT_EQ(status, WEFT_ERR_INVALID_ARGUMENT);
    EXPECT_TRUE(contains(weft_last_error(), "WEFT_WORKER_NO_WAKEUP"));

    endpoint = peer.reach(sleeper.address());
    ASSERT_TRUE(delivers(peer, endpoint, sleeper) && delivers(sleeper, sleeper.reach(peer.address()), peer));
    fall_asleep(sleeper);
    peer.send(endpoint, {}, 0);
    EXPECT_TRUE(wakes(sleeper));
}

}  // namespace
}  // namespace weft::test
