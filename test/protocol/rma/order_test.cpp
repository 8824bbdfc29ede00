// Fences and flushes.
#include <random>

#include "support/rma.h"

namespace weft::test {
namespace {

// Starts random accesses, and keeps what the memory must hold. Between two fences it lets only those meet
// whose order is promised, or does not matter.
class Model {
public:
    static constexpr std::size_t words = 8192;

    // One block of memory has a mapped and an emulated key, so that each kind sees what the other has done.
    Model(const Accessor& origin, const TargetRegion& memory, std::array<Spot, 2> keys, std::uint64_t seed)
        : origin_(origin), memory_(memory), keys_(keys), random_(seed) {}

    void step() {
        const unsigned choice = random_() % 100;
        if (choice < 3) return flush();
        if (choice < 8) return fence();
        if (choice < 14) return static_cast<void>(weft_worker_progress(origin_.node.worker));
        if (choice < 18)
            return static_cast<void>(progress_until([left = 2]() mutable { return left-- == 0; }));
        const auto kind = static_cast<Kind>(random_() % kinds);
        const std::size_t key = random_() % 2;
        const std::size_t count = 1 + random_() % (random_() % 12 == 0 ? words / 2 : 4);
        const std::size_t first = random_() % std::min<std::size_t>(words - count, 24);
        claim({kind, key, first, first + count});
        access(kind, {keys_[key].key, keys_[key].address + 8 * first}, first, count);
    }

    void flush() {
        ASSERT_EQ(wait(random_() % 2 == 0 ? origin_.flush() : origin_.flush_worker()), WEFT_OK);
        for (const Buffers& each : buffers_) ASSERT_TRUE(each.fetched == each.expected);
        ASSERT_EQ(std::memcmp(memory_.contents().data(), words_.data(), 8 * words), 0);
        buffers_.clear();
        claims_.clear();
    }

private:
    using Words = std::vector<std::uint64_t>;

    enum Kind { put, get, add, fetch_and_swap, kinds };

    struct Claim {
        Kind kind;
        std::size_t key;
        std::size_t first;
        std::size_t end;
    };

    struct Buffers {
        Words sent;
        Words fetched;
        Words expected;
    };

    void fence() {
        EXPECT_EQ(random_() % 2 == 0 ? weft_endpoint_fence(origin_.endpoint)
                                     : weft_worker_fence(origin_.node.worker),
                  WEFT_OK);
        claims_.clear();
    }

    void claim(Claim next) {
        if (std::ranges::any_of(claims_, [&](const Claim& earlier) {
                const bool both_get = earlier.kind == get && next.kind == get;
                const bool in_order = earlier.kind >= add && next.kind >= add && earlier.key == next.key;
                return earlier.first < next.end && next.first < earlier.end && !both_get && !in_order;
            }))
            fence();
        claims_.push_back(next);
    }

    void access(Kind kind, Spot spot, std::size_t first, std::size_t count) {
        Buffers& own = buffers_.emplace_back(Buffers{Words(count), {}, {}});
        std::uint64_t* const model = &words_[first];
        if (kind == get || kind == fetch_and_swap) {
            own.fetched.resize(count);
            own.expected.assign(model, model + count);
        }
        const std::uint64_t base = random_();
        for (std::size_t at = 0; kind != get && at < count; at++) {
            own.sent[at] = base + at;
            model[at] = base + at + (kind == add ? model[at] : 0);
        }
        const std::uint64_t flags = random_() % 2 == 0 ? WEFT_OP_DEFER : 0;
        const std::uint32_t op = kind == add ? WEFT_ATOMIC_ADD : WEFT_ATOMIC_SWAP;
        void* results = own.fetched.empty() ? nullptr : own.fetched.data();
        const Operation& started =
            kind == put   ? origin_.put({own.sent.data(), 8 * count}, spot, flags)
            : kind == get ? origin_.get({results, 8 * count}, spot, flags)
            : count == 1  ? origin_.atomic({op, WEFT_UINT64, base, 0}, results, spot, flags)
                          : origin_.accumulate(op, WEFT_UINT64, own.sent.data(), results, count, spot, flags);
        EXPECT_GE(started.status, WEFT_OK) << started.error;
    }

    const Accessor& origin_;
    const TargetRegion& memory_;
    std::array<Spot, 2> keys_;
    std::mt19937_64 random_;
    Words words_ = Words(words);
    std::vector<Claim> claims_;
    std::deque<Buffers> buffers_;
};

// A second, emulated key to an allocated region's memory.
struct TwoKeys {
    TwoKeys(const Node& origin, const Node& target, std::size_t size)
        : mapped(origin, target, Backing::allocated, size) {
        EXPECT_EQ(weft_region_register(target.context, mapped.bytes, size, nullptr, &alias), WEFT_OK);
        emulated.emplace(origin, packed_key(alias));
    }
    TwoKeys(const TwoKeys&) = delete;
    TwoKeys& operator=(const TwoKeys&) = delete;
    ~TwoKeys() { weft_region_destroy(alias); }

    Window mapped;
    weft_region_t* alias = nullptr;
    std::optional<UnpackedKey> emulated;
};

class OrderTest : public AccessTest {};
ON_PATHS(OrderTest, and_pinned(main_paths()));

TEST_P(OrderTest, RandomAccessesAgreeWithAModel) {
    for (std::uint64_t seed = 1; seed <= 4 && !HasFailure(); seed++) {
        SCOPED_TRACE(seed);
        const TwoKeys memory(origin.node, target, 8 * Model::words);
        Model model(origin, memory.mapped, {memory.mapped.at(0), memory.emulated->at(0)}, seed);
        for (int step = 0; step < 1000 && !HasFailure(); step++) model.step();
        model.flush();
    }
}

TEST_P(OrderTest, FenceKeepsAPutFromOvertakingALongGet) {
    constexpr std::size_t size = 4 * MiB;
    const TwoKeys memory(origin.node, target, size);
    origin.warm_up(memory.emulated->at(0));
    std::uint64_t word = 0;
    for (const Spot last : {memory.emulated->at(size - 8), memory.mapped.at(size - 8)}) {
        const std::string before = memory.mapped.contents();
        std::string result(size, '-');
        word++;
        origin.get({result.data(), size}, memory.emulated->at(0));
        origin.fence();
        origin.put(data_of(word), last);

        ASSERT_EQ(wait(origin.flush()), WEFT_OK);
        EXPECT_TRUE(result == before);
        EXPECT_EQ(memory.mapped.word(size - 8), word);
    }
}

TEST_P(OrderTest, MessageBehindAFenceFindsALongPutInPlaceAndALongGetDone) {
    Window window = make_window(Backing::registered, beyond_any_lane);
    Buffer sent(beyond_any_lane, 1);
    Buffer fetched(beyond_any_lane);
    for (const bool puts : {true, false}) {
        Operation& access = puts ? origin.put(sent, window.at(0)) : origin.get(fetched, window.at(0));
        origin.fence();
        origin.node.send(origin.endpoint, {}, 0);
        ASSERT_EQ(wait(target.receive({}, anything)), WEFT_OK);
        EXPECT_TRUE(window.contents() == sent.bytes());
        if (!puts) window.write(std::string(beyond_any_lane, 'x'));
        EXPECT_EQ(wait(access), WEFT_OK);
    }
    EXPECT_TRUE(fetched.holds(1));
}

TEST_P(OrderTest, FlushWithMessagesWaitsForThoseThatAreQueuedButForNoRendezvous) {
    Buffer message(1000, 1);
    for (const bool of_worker : {false, true}) {
        origin.node.send(origin.endpoint, message, 1, 0, WEFT_OP_SYNC);
        std::vector<Operation*> sends;
        while (sends.size() < 20'000)
            sends.push_back(&origin.node.send(origin.endpoint, message, 0, 0, WEFT_OP_DEFER));
        EXPECT_EQ(wait(of_worker ? origin.flush_worker(WEFT_OP_WITH_MESSAGES)
                                 : origin.flush(WEFT_OP_WITH_MESSAGES)),
                  WEFT_OK);
        EXPECT_TRUE(std::ranges::all_of(sends, &Operation::done));
    }
}

TEST_P(OrderTest, FlushOrdersAccessesWithMessages) {
    const Window window = make_window(Backing::registered, 1 * MiB);
    Buffer source(1 * MiB, 1);
    origin.put(source, window.at(0));
    ASSERT_EQ(wait(origin.flush()), WEFT_OK);
    origin.node.send(origin.endpoint, {}, 1);

    EXPECT_EQ(wait(target.receive({}, exactly(1))), WEFT_OK);
    EXPECT_TRUE(window.contents() == source.bytes());
}

class PeersOrderTest : public AccessTest {
protected:
    std::shared_ptr<Node> other_target = make_node(GetParam().settings);
    Accessor other{origin.node, other_target->address()};
    Window here = make_window(Backing::registered, 8);
    Window there{origin.node, *other_target, Backing::registered, 8};
    std::uint64_t one = 1;
};
ON_PATHS(PeersOrderTest, paths_between_two_workers());

TEST_P(PeersOrderTest, FenceHoldsMappedAccessesOfEveryEndpointUntilTheTargetAnswers) {
    const Window flags = make_window(Backing::allocated, 24);
    const Accessor second(origin.node, target.address());
    origin.warm_up(here.at(0));
    origin.warm_up(flags.at(0));
    second.warm_up(flags.at(0));
    Stall stall(target);
    origin.put(data_of(one), here.at(0));
    origin.fence();
    EXPECT_EQ(origin.put(data_of(one), flags.at(0), WEFT_OP_IMMEDIATE).status, WEFT_ERR_WOULD_BLOCK);
    const std::array held{&origin.put(data_of(one), flags.at(0)), &second.put(data_of(one), flags.at(8)),
                          &origin.atomic(adding(1), nullptr, flags.at(16))};
    progress_alone_a_while(origin.node);
    EXPECT_EQ(std::string(flags.bytes, 24), std::string(24, '\0'));
    stall.end();

    for (const Operation* each : held) EXPECT_EQ(wait(*each), WEFT_OK);
    EXPECT_EQ(here.word() + flags.word(0) + flags.word(8) + flags.word(16), 4);
    EXPECT_EQ(origin.put(data_of(one), flags.at(0), WEFT_OP_IMMEDIATE).status, WEFT_OK);
}

TEST_P(PeersOrderTest, WorkerFenceHoldsAtEachPeerAndOnlyForThatPeer) {
    const Window flag_here = make_window(Backing::allocated, 8);
    const Window flag_there(origin.node, *other_target, Backing::allocated, 8);
    Stall stall(target);
    origin.put(data_of(one), here.at(0));
    other.put(data_of(one), there.at(0));
    ASSERT_EQ(weft_worker_fence(origin.node.worker), WEFT_OK);
    const Operation& held = origin.put(data_of(one), flag_here.at(0));

    EXPECT_EQ(wait_alone(origin.node, other.put(data_of(one), flag_there.at(0))), WEFT_OK);
    EXPECT_EQ(there.word(), 1);
    EXPECT_FALSE(held.done());
    stall.end();
    EXPECT_EQ(wait(held), WEFT_OK);
    EXPECT_EQ(here.word(), 1);
}

TEST_P(PeersOrderTest, WorkerFlushWaitsForEveryPeerAndEndpointFlushForItsOwn) {
    Stall stall(target);
    origin.put(data_of(one), here.at(0));
    other.put(data_of(one), there.at(0));
    const Operation& all = origin.flush_worker();

    EXPECT_EQ(wait_alone(origin.node, other.flush()), WEFT_OK);
    EXPECT_EQ(there.word(), 1);
    progress_alone_a_while(origin.node);
    EXPECT_FALSE(all.done());
    stall.end();
    EXPECT_EQ(wait(all), WEFT_OK);
    EXPECT_EQ(here.word(), 1);
    EXPECT_EQ(origin.flush_worker().status, WEFT_OK);
}

TEST_P(PeersOrderTest, FlushDoesNotWaitForLaterAccesses) {
    Stall stall(target);
    other.put(data_of(one), there.at(0));
    const Operation& all = origin.flush_worker();
    origin.put(data_of(one), here.at(0));

    EXPECT_EQ(wait_alone(origin.node, all), WEFT_OK);
    stall.end();
    EXPECT_EQ(wait(origin.flush()), WEFT_OK);
}

TEST_P(PeersOrderTest, RefusalFailsTheFlushThatCoversIt) {
    Window gone = make_window(Backing::registered, 8);
    gone.destroy();
    origin.warm_up(here.at(0));
    Stall stall(target);
    const std::array is_stale{false, true, false, true, true, false};
    std::vector<const Operation*> flushes;
    for (const bool each : is_stale) {
        origin.put(data_of(one), each ? gone.at(0) : here.at(0));
        flushes.push_back(&origin.flush());
    }
    stall.end();
    for (std::size_t index = 0; index < flushes.size(); index++)
        EXPECT_EQ(wait(*flushes[index]), is_stale[index] ? WEFT_ERR_ACCESS : WEFT_OK) << index;
}

TEST_P(PeersOrderTest, ThousandsOfRefusalsAndFlushesLeaveTheEndpointWorking) {
    Window gone = make_window(Backing::registered, 8);
    gone.destroy();
    origin.warm_up(here.at(0));
    Stall stall(target);
    for (int round = 0; round < 3000; round++) {
        origin.bare_put(data_of(one), gone.at(0));
        weft_endpoint_flush(origin.endpoint, nullptr, nullptr);
    }
    stall.end();
    origin.put(data_of(one), here.at(0));
    EXPECT_EQ(wait(origin.flush()), WEFT_OK);
    EXPECT_EQ(here.word(), 1);
}

TEST_P(PeersOrderTest, UnusedEndpointFlushesTheAccessesOfAnother) {
    origin.warm_up(here.at(0));
    const Accessor unused(origin.node, target.address());
    Stall stall(target);
    origin.put(data_of(one), here.at(0));
    const Operation& flush = unused.flush();
    EXPECT_FALSE(flush.done());
    stall.end();
    EXPECT_EQ(wait(flush), WEFT_OK);
    EXPECT_EQ(here.word(), 1);
}

TEST_P(PeersOrderTest, RepeatedImmediateFlushSucceeds) {
    for (const bool of_worker : {false, true}) {
        for (int count = 0; count < 3; count++) origin.atomic(adding(1), nullptr, here.at(0));
        weft_op_params_t params{};
        params.size = sizeof params;
        params.flags = WEFT_OP_IMMEDIATE;
        EXPECT_TRUE(progress_alone_until(origin.node, [&] {
            return (of_worker ? weft_worker_flush(origin.node.worker, &params, nullptr)
                              : weft_endpoint_flush(origin.endpoint, &params, nullptr)) == WEFT_OK;
        }));
        EXPECT_EQ(here.word(), of_worker ? 6 : 3);
    }
}

TEST_P(PeersOrderTest, OneWorkerFlushTellsOfRefusalsAtSeveralPeers) {
    const Window sound_here = make_window(Backing::registered, 8);
    const Window sound_there(origin.node, *other_target, Backing::registered, 8);
    here.destroy();
    there.destroy();
    std::uint64_t word = 0;
    for (const bool known_before : {false, true}) {
        origin.put(data_of(one), here.at(0));
        other.put(data_of(one), there.at(0));
        if (known_before) {
            EXPECT_EQ(wait(origin.get(data_of(word), sound_here.at(0))), WEFT_OK);
            EXPECT_EQ(wait(other.get(data_of(word), sound_there.at(0))), WEFT_OK);
        }
        EXPECT_EQ(wait(origin.flush_worker()), WEFT_ERR_ACCESS);
        EXPECT_EQ(origin.flush_worker().status, WEFT_OK);
    }
}

}  // namespace
}  // namespace weft::test
