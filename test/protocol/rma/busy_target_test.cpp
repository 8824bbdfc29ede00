// Targets that make no call or sleep, and waiting for memory to change.
#include <thread>

#include "support/am.h"
#include "support/child.h"
#include "support/connection.h"
#include "support/rma.h"
#include "support/stream.h"

namespace weft::test {
namespace {

void replace_worker(Node& node, std::uint64_t flags) {
    const weft_worker_params_t params{sizeof params, WEFT_THREAD_SINGLE, flags, 0};
    weft_worker_destroy(node.worker);
    ASSERT_EQ(weft_worker_create(node.context, &params, &node.worker), WEFT_OK);
}

// Each kind of access, while only the origin makes progress.
void expect_served(const Accessor& origin, const Node& target, std::size_t size = 1 * MiB) {
    const Window window(origin.node, target, Backing::registered, size + 8);
    Buffer source(size, 1);
    Buffer result(size);
    std::uint64_t found = 0;
    origin.put_signal(source, window.at(8), adding(5), window.at(0));
    EXPECT_EQ(wait_alone(origin.node, origin.flush()), WEFT_OK);
    EXPECT_EQ(wait_alone(origin.node, origin.get(result, window.at(8))), WEFT_OK);
    EXPECT_EQ(wait_alone(origin.node, origin.atomic(adding(1), &found, window.at(0))), WEFT_OK);
    EXPECT_TRUE(result.holds(1));
    EXPECT_EQ(found, 5);
}

class BusyTargetTest : public AccessTest {};
ON_PATHS(BusyTargetTest, paths_between_two_workers());

TEST_P(BusyTargetTest, ServesAnOriginThatItHasNeverHeardOf) { expect_served(origin, target, 5 * MiB); }

TEST_P(BusyTargetTest, ServesAgainAfterEachPollAndEachRest) {
    const Window window = make_window(Backing::registered, 8);
    for (std::uint64_t round = 0; round < 12; round++) {
        if (round % 2 == 0) weft_worker_progress(target.worker);
        if (round % 3 == 0) usleep(6000);
        std::uint64_t found = UINT64_MAX;
        ASSERT_EQ(wait_alone(origin.node, origin.atomic(adding(1), &found, window.at(0))), WEFT_OK);
        EXPECT_EQ(found, round);
    }
}

TEST_P(BusyTargetTest, ServesAgainAfterATimeWithoutRegions) {
    for (const int pause : {0, 8000, 0}) {
        expect_served(origin, target, 8);
        usleep(pause);
    }
}

TEST_P(BusyTargetTest, ServesWithAWorkerThatIsYoungerThanTheRegionAndHasNoWakeup) {
    const TargetRegion older(target, Backing::registered, 8);
    for (const std::uint64_t flags : {0U, WEFT_WORKER_NO_WAKEUP}) {
        replace_worker(target, flags);
        expect_served({origin.node, target.address()}, target, 200 * KiB);
    }
}

TEST_P(BusyTargetTest, MessagesInFrontOfAccessesArriveLaterWholeAndInOrder) {
    const std::array sizes{std::size_t{8}, 5 * KiB, std::size_t{0}, 20 * KiB, 300 * KiB, std::size_t{100}};
    Recorder handler(target, 1);
    weft_endpoint_t* far_end = target.reach(origin.node.address());
    std::deque<Buffer> messages;
    std::deque<Buffer> buffers;
    std::deque<const Operation*> operations;
    std::string streamed;
    for (const std::size_t size : sizes) {
        operations.push_back(&target.receive(buffers.emplace_back(size, 0, Layout::generic), anything));
    }
    for (const std::size_t size : sizes) {
        Buffer& message = messages.emplace_back(size, size + 1);
        operations.push_back(&origin.node.send(origin.endpoint, message, size));
        operations.push_back(&origin.node.send_am(origin.endpoint, 1, message));
        operations.push_back(&origin.node.write(origin.endpoint, message));
        streamed += message.bytes();
        expect_served(origin, target, 8);
    }

    EXPECT_TRUE(handler.seen.empty());
    for (std::size_t each = 0; each < sizes.size(); each++)
        EXPECT_TRUE(!operations[each]->done() && buffers[each].is_untouched_beyond(0));
    for (const std::size_t size : sizes) EXPECT_TRUE(brings(target, handler.next(), size + 1, size));
    EXPECT_TRUE(read_exactly(target, far_end, streamed.size()) == streamed);
    for (const Operation* each : operations) EXPECT_EQ(wait(*each), WEFT_OK);
    for (const Buffer& buffer : buffers) EXPECT_TRUE(buffer.holds(buffer.size() + 1));
}

TEST_P(BusyTargetTest, OwnGetThatUnpacksWaitsForTheProgram) {
    const Accessor back(target, origin.node.address());
    const TargetRegion duty(target, Backing::registered, 8);
    const Window source(target, origin.node, Backing::registered, 50 * KiB);
    source.write(pattern(source.size, 1));
    back.warm_up(source.at(0));
    Buffer result(source.size, 0, Layout::generic);
    Stall stall(origin.node);
    const Operation& got = back.get(result, source.at(0));
    progress_alone_a_while(target);
    stall.end();

    expect_served(origin, target, 100 * KiB);
    EXPECT_TRUE(result.is_untouched_beyond(0));
    EXPECT_EQ(wait(got), WEFT_OK);
    EXPECT_TRUE(result.holds(1));
}

class BusyProcessTest : public KillingTest {};
ON_TRANSPORTS(BusyProcessTest);

TEST_P(BusyProcessTest, PastTheBudgetAccessesWaitForTheProgramAndNothingIsLost) {
    constexpr std::uint64_t count = 400;
    Node target(settings({"WEFT_UNEXPECTED_BUDGET=1m"}));
    Node node(settings());
    const Accessor origin(node, target.address());
    const Window window(node, target, Backing::registered, 8);
    origin.warm_up(window.at(0));
    Buffer message(8000, 1);
    std::uint64_t sent = 0;
    const Operation* flushed = nullptr;
    // Until the helper is full, each of these is answered.
    for (; sent < count && (flushed == nullptr || flushed->done()); sent++) {
        node.send(origin.endpoint, message, sent);
        origin.atomic(adding(1), nullptr, window.at(0));
        flushed = &origin.flush();
        const auto patience =
            Clock::now() + std::chrono::milliseconds(sent * 8000 < 1 * MiB - 32 * KiB ? 20'000 : 100);
        progress_alone_until(node, [&] { return flushed->done() || Clock::now() > patience; });
    }
    EXPECT_GT(sent * 8000, 1 * MiB - 32 * KiB);
    EXPECT_LT(sent * 8000, 1 * MiB + 32 * KiB);

    EXPECT_EQ(wait(*flushed), WEFT_OK);
    EXPECT_EQ(window.word(), sent);
    for (std::uint64_t each = 0; each < sent; each++) {
        Buffer buffer(8000);
        const Operation& received = target.receive(buffer, anything);
        ASSERT_EQ(wait(received), WEFT_OK);
        EXPECT_TRUE(received.info.tag == each && buffer.holds(1));
    }
}

TEST_P(BusyProcessTest, MessagesThatWereSetAsideOutliveTheirSender) {
    constexpr std::uint64_t count = 20;
    for (const bool is_killed : {true, false}) {
        Child child([&](const Line& line) {
            Node node(settings());
            const Accessor origin(node, line.hear());
            const UnpackedKey key(node, line.hear());
            line.say(node.address());
            line.hear();
            Buffer message(3000, 1);
            for (std::uint64_t tag = 0; tag < count; tag++) node.send(origin.endpoint, message, tag);
            origin.atomic(adding(1), nullptr, key.at(0));
            EXPECT_EQ(wait(origin.flush()), WEFT_OK);
            line.say("served");
            if (is_killed) pause();
        });
        Node target(settings());
        const TargetRegion region(target, Backing::registered, 8);
        child.say(target.address());
        child.say(region.packed);
        const WatchedEndpoint watched(target, child.hear());
        child.say("go");
        ASSERT_EQ(child.hear(), "served");
        if (is_killed) child.kill();
        EXPECT_TRUE(is_killed || child.succeeds());
        usleep(20'000);  // for the helper to see the end first

        EXPECT_EQ(watched.failure.callbacks, 0);
        EXPECT_EQ(watched.failure.wait(), is_killed ? WEFT_ERR_PEER_FAILED : WEFT_ERR_PEER_CLOSED);
        for (std::uint64_t tag = 0; tag < count; tag++) {
            Buffer buffer(3000);
            const Operation& received = target.receive(buffer, anything);
            ASSERT_EQ(received.status, WEFT_OK);
            EXPECT_TRUE(received.info.tag == tag && buffer.holds(1));
        }
    }
}

TEST_P(BusyProcessTest, WorkerMayBeDestroyedWithMessagesSetAside) {
    Node target(settings());
    Node node(settings());
    const Accessor origin(node, target.address());
    Buffer message(1 * MiB, 1);
    const Operation& announced = node.send(origin.endpoint, message, 0, 0, WEFT_OP_SYNC);
    expect_served(origin, target, 8);
    target.destroy_worker();

    EXPECT_EQ(wait(announced), WEFT_ERR_PEER_CLOSED);
}

TEST_P(BusyProcessTest, SleepingTargetServesAndIsStillWokenByAMessage) {
    constexpr std::uint64_t count = 40;
    Child child([](const Line& line) {
        Node target(settings());
        const TargetRegion region(target, Backing::registered, 8);
        line.say(target.address());
        line.say(region.packed);
        for (std::uint64_t round = 1; round <= count; round++) {
            const Operation& received = target.receive({}, anything);
            while (!received.done()) {
                if (weft_worker_progress(target.worker) != 0) continue;
                ASSERT_EQ(weft_worker_wait(target.worker, 20), WEFT_OK) << "a wake-up was lost";
            }
            EXPECT_GE(region.word(), round);
        }
    });
    Node node(settings());
    const Accessor origin(node, child.hear());
    const UnpackedKey key(node, child.hear());
    for (std::uint64_t round = 0; round < count; round++) {
        usleep(round % 4 * 2000);
        std::uint64_t found = UINT64_MAX;
        ASSERT_EQ(wait(origin.atomic(adding(1), &found, key.at(0))), WEFT_OK);
        EXPECT_EQ(found, round);
        usleep(round % 5 * 1500);
        ASSERT_EQ(wait(node.send(origin.endpoint, {}, round)), WEFT_OK);
    }
    EXPECT_TRUE(child.succeeds());
}

Seconds cpu_time_of_process() {
    timespec now{};
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

class MemoryWaitTest : public TransportTest {};
ON_TRANSPORTS(MemoryWaitTest);

TEST_P(MemoryWaitTest, EndsWithAMappedOrAnEmulatedChange) {
    for (const Backing backing : backings) {
        for (const std::uint64_t flags : {0U, WEFT_WORKER_NO_WAKEUP}) {
            Node target(settings());
            replace_worker(target, flags);
            const TargetRegion region(target, backing, 16);
            const std::jthread thread([&, address = target.address()] {
                Node node;
                const Accessor origin(node, address);
                const UnpackedKey key(node, region.packed);
                for (const std::size_t offset : {0, 8}) {
                    usleep(offset * 2000);
                    origin.atomic(adding(1), nullptr, key.at(offset));
                    EXPECT_EQ(wait(origin.flush()), WEFT_OK);
                }
            });
            EXPECT_EQ(weft_worker_wait_memory(target.worker, region.bytes, 8, 0, 30), WEFT_OK);
            EXPECT_EQ(weft_worker_wait_memory(target.worker, region.bytes + 8, 8, 0, -1), WEFT_OK);
            EXPECT_EQ(region.word(0) + region.word(8), 2);
        }
    }
}

TEST_P(MemoryWaitTest, TakesItsWholeTimeoutAndNextToNoCpu) {
    Node node(settings());
    const TargetRegion region(node, Backing::allocated, 8);
    const Seconds cpu_before = cpu_time_of_process();
    const Clock::time_point before = Clock::now();

    EXPECT_EQ(weft_worker_wait_memory(node.worker, region.bytes, 8, 0, 0.25), WEFT_NONE);
    EXPECT_GE(Seconds(Clock::now() - before).count(), 0.25);
    EXPECT_LT((cpu_time_of_process() - cpu_before).count(), 0.1);
}

TEST(MemoryWait, ComparesOnlyItsWidth) {
    const Node node;
    constexpr std::uint64_t word = 0x8877'6655'4433'2211;
    for (const std::size_t width : {1, 2, 4, 8}) {
        const std::uint64_t top = std::uint64_t{1} << (8 * width - 1);
        EXPECT_EQ(weft_worker_wait_memory(node.worker, &word, width, word ^ (top << 1), 0), WEFT_NONE);
        EXPECT_EQ(weft_worker_wait_memory(node.worker, &word, width, word ^ top, -1), WEFT_OK);
    }
}

TEST(MemoryWait, RunsHandlersButIsRefusedInOne) {
    Node node;
    Recorder handler(node, 1);
    std::uint32_t word = 0;
    handler.then = [&](const Delivery& /*message*/) {
        EXPECT_EQ(weft_worker_wait_memory(node.worker, &word, 4, 0, -1), WEFT_ERR_WOULD_BLOCK);
        EXPECT_EQ(weft_worker_wait_memory(node.worker, &word, 4, 1, -1), WEFT_OK);
        word = 1;
        return WEFT_OK;
    };
    node.send_am(node.reach(node.address()), 1, {});

    EXPECT_EQ(weft_worker_wait_memory(node.worker, &word, 4, 0, 30), WEFT_OK);
}

}  // namespace
}  // namespace weft::test
