// Puts and gets.
#include <sys/mman.h>

#include "support/rma.h"

namespace weft::test {
namespace {

class TransferTest : public AccessTest {};
ON_PATHS(TransferTest, and_pinned(main_paths()));

// A worker that is stalled cannot be an origin.
class WaitingTransferTest : public AccessTest {};
ON_PATHS(WaitingTransferTest, paths_between_two_workers());

std::vector<std::size_t> sizes_around_thresholds() {
    std::vector<std::size_t> all{0, 4, 5, 2 * MiB + 13};
    for (const std::size_t edge : {2, 8, 16, 32, 64, 1024, 4096, 16384, 32768, 131072})
        all.insert(all.end(), {edge - 1, edge, edge + 1});
    all.push_back(512 * KiB + 1);
    return all;
}

TEST_P(TransferTest, EverySizeAndLayoutArrivesAndTouchesNothingElse) {
    const std::string margin(3, '\0');
    std::uint64_t seed = 0;
    for (const Backing backing : backings) {
        for (const std::size_t size : sizes_around_thresholds()) {
            const Window window = make_window(backing, size + 2 * margin.size());
            ASSERT_EQ(window.is_mapped(), backing == Backing::allocated && !pins());
            for (const Layout layout : layouts) {
                SCOPED_TRACE(testing::Message() << backing << ' ' << size << ' ' << static_cast<int>(layout));
                Buffer source(size, ++seed, layout);
                const Operation& put = origin.put(source, window.at(margin.size()));
                ASSERT_EQ(wait(origin.flush()), WEFT_OK);
                ASSERT_EQ(wait(put), WEFT_OK);
                ASSERT_TRUE(window.contents() == std::string(margin).append(source.bytes()).append(margin));

                Buffer result(size, 0, layout);
                ASSERT_EQ(wait(origin.get(result, window.at(margin.size()))), WEFT_OK);
                ASSERT_TRUE(result.bytes() == source.bytes() && result.is_untouched_beyond(size));
            }
        }
    }
}

TEST_P(TransferTest, BufferOfACompletedPutMayBeOverwritten) {
    for (const std::size_t size : {std::size_t{8}, 10 * KiB, 40 * KiB, 6 * MiB}) {
        const Window window = make_window(Backing::registered, size);
        for (const std::uint64_t flags : {0U, WEFT_OP_DEFER}) {
            const char letter = flags == 0 ? 'a' : 'b';
            std::string source(size, letter);
            ASSERT_EQ(wait(origin.put({source.data(), size}, window.at(0), flags)), WEFT_OK);
            source.assign(size, 'x');
            ASSERT_EQ(wait(origin.flush()), WEFT_OK);
            EXPECT_TRUE(window.contents() == std::string(size, letter)) << size;
        }
    }
}

TEST_P(TransferTest, FailingCallbackFailsOnlyItsAccess) {
    for (const Backing backing : backings) {
        for (const std::size_t size : {std::size_t{24}, 300 * KiB}) {
            const Window window = make_window(backing, size);
            for (const std::size_t fail_at : {std::size_t{0}, size - 1}) {
                Buffer source(size, 1, Layout::generic);
                Buffer result(size, 0, Layout::generic);
                source.fail_at = result.fail_at = fail_at;
                EXPECT_EQ(wait(origin.put(source, window.at(0))), WEFT_ERR_DATATYPE);
                EXPECT_EQ(wait(origin.flush()), WEFT_OK);
                EXPECT_EQ(wait(origin.get(result, window.at(0))), WEFT_ERR_DATATYPE);
                EXPECT_TRUE(result.is_untouched_beyond(fail_at));
            }
            Buffer source(size, 2);
            origin.put(source, window.at(0));
            EXPECT_EQ(wait(origin.flush()), WEFT_OK);
            EXPECT_TRUE(window.contents() == source.bytes());
        }
    }
}

TEST_P(TransferTest, FailingCallbackWithoutARequestFailsTheNextFlush) {
    const Window window = make_window(Backing::registered, 100);
    Buffer result(100, 0, Layout::generic);
    result.fail_at = 0;
    const Data data = result;
    const weft_op_params_t params{sizeof params, 0, data.datatype, nullptr, nullptr, nullptr};
    ASSERT_EQ(
        weft_get(origin.endpoint, data.buffer, data.count, window.info.address, window.key, &params, nullptr),
        WEFT_IN_PROGRESS);

    EXPECT_EQ(wait(origin.flush()), WEFT_ERR_DATATYPE);
    EXPECT_EQ(origin.flush().status, WEFT_OK);
}

TEST_P(TransferTest, NothingIsDoneAtOnceAnywhereUpToTheRegionsEnd) {
    for (const Backing backing : backings) {
        for (const std::size_t size : {0, 8}) {
            const Window window = make_window(backing, size);
            EXPECT_EQ(origin.put({}, window.at(size)).status, WEFT_OK);
            EXPECT_EQ(origin.get({}, window.at(size)).status, WEFT_OK);
            EXPECT_EQ(
                origin.accumulate(WEFT_ATOMIC_ADD, WEFT_INT64, nullptr, nullptr, 0, window.at(size)).status,
                WEFT_OK);
            EXPECT_EQ(origin.flush().status, WEFT_OK);
        }
    }
}

TEST_P(TransferTest, ImmediateAccessFinishesOrDoesNothing) {
    if (pins()) GTEST_SKIP() << "this path maps no region";
    const Window mapped = make_window(Backing::allocated, 1 * MiB);
    const Window emulated = make_window(Backing::registered, 1 * MiB);
    Buffer large(1 * MiB, 1);
    Buffer result(1 * MiB);
    std::uint64_t word = 7;
    origin.warm_up(emulated.at(0));

    EXPECT_EQ(origin.put(large, emulated.at(0), WEFT_OP_IMMEDIATE).status, WEFT_ERR_WOULD_BLOCK);
    EXPECT_EQ(origin.get(result, emulated.at(0), WEFT_OP_IMMEDIATE).status, WEFT_ERR_WOULD_BLOCK);
    EXPECT_EQ(origin.atomic(adding(1), &word, emulated.at(0), WEFT_OP_IMMEDIATE).status,
              WEFT_ERR_WOULD_BLOCK);
    EXPECT_EQ(origin.put_signal(large, mapped.at(0), adding(1), emulated.at(0), WEFT_OP_IMMEDIATE).status,
              WEFT_ERR_WOULD_BLOCK);
    EXPECT_EQ(origin.flush(WEFT_OP_IMMEDIATE).status, WEFT_OK);
    EXPECT_TRUE(emulated.is_blank() && mapped.is_blank() && result.is_untouched_beyond(0));

    EXPECT_EQ(origin.put(large, mapped.at(0), WEFT_OP_IMMEDIATE).status, WEFT_OK);
    EXPECT_EQ(origin.get(result, mapped.at(0), WEFT_OP_IMMEDIATE).status, WEFT_OK);
    EXPECT_TRUE(result.bytes() == large.bytes());

    progress_until(
        [&] { return origin.put(data_of(word), emulated.at(0), WEFT_OP_IMMEDIATE).status == WEFT_OK; });
    progress_until([&] {
        return origin.atomic(adding(3), nullptr, emulated.at(8), WEFT_OP_IMMEDIATE).status == WEFT_OK;
    });
    EXPECT_EQ(wait(origin.flush()), WEFT_OK);
    EXPECT_EQ(emulated.word(0), 7);
    EXPECT_EQ(emulated.word(8), 3);
}

TEST_P(TransferTest, NotImmediateSuccessComesAsACompletion) {
    constexpr std::uint64_t flags = WEFT_OP_NOT_IMMEDIATE;
    for (const Backing backing : backings) {
        const Window window = make_window(backing, 32);
        origin.warm_up(window.at(0));
        std::uint64_t word = 5;
        std::uint64_t result = 1;
        for (const Operation* each :
             {&origin.flush(flags), &origin.flush_worker(flags), &origin.put({}, window.at(0), flags),
              &origin.put(data_of(word), window.at(0), flags),
              &origin.get(data_of(result), window.at(8), flags),
              &origin.atomic(adding(1), nullptr, window.at(16), flags),
              &origin.put_signal({}, window.at(0), adding(1), window.at(16), flags), &origin.flush(flags)}) {
            EXPECT_EQ(each->first_outcome, WEFT_IN_PROGRESS);
            EXPECT_EQ(wait(*each), WEFT_OK);
        }
        EXPECT_EQ(window.word(0), 5);
        EXPECT_EQ(result, 0);
        EXPECT_EQ(window.word(16), 2);
    }
}

TEST_P(TransferTest, DeferredAccessesLeaveWithoutAnotherCall) {
    const Window window = make_window(Backing::registered, 8);
    origin.warm_up(window.at(0));
    std::uint64_t accepted = 0;
    for (int each = 0; each < 50; each++) {
        accepted +=
            origin.atomic(adding(1), nullptr, window.at(0), WEFT_OP_DEFER | WEFT_OP_IMMEDIATE).status ==
            WEFT_OK;
    }
    EXPECT_GT(accepted, 0);
    progress_alone_until(target, [&] { return window.word() == accepted; });
}

TEST_P(TransferTest, OneFlushCompletesThousandsOfAccessesWithoutRequests) {
    constexpr std::size_t count = 3000;
    for (const Backing backing : backings) {
        const Window written = make_window(backing, count * 8);
        const Window read = make_window(backing, count * 24);
        const Window counter = make_window(backing, 8);
        std::string source = pattern(count * 8, 1);
        std::string result(count * 24, '\0');
        std::vector<std::uint64_t> tickets(count, UINT64_MAX);
        read.write(pattern(count * 24, 2));
        for (std::size_t each = 0; each < count; each++) {
            ASSERT_GE(origin.bare_put({&source[each * 8], 8}, written.at(each * 8)), WEFT_OK);
            ASSERT_GE(origin.bare_get({&result[each * 24], 24}, read.at(each * 24)), WEFT_OK);
            ASSERT_GE(origin.bare_atomic(adding(1), &tickets[each], counter.at(0)), WEFT_OK);
        }

        ASSERT_EQ(wait(origin.flush()), WEFT_OK);
        EXPECT_TRUE(written.contents() == source && result == read.contents());
        for (std::size_t each = 0; each < count; each++) ASSERT_EQ(tickets[each], each);
    }
}

TEST_P(WaitingTransferTest, OnlyAnAccessThatHasNotBegunIsCanceled) {
    const Window large = make_window(Backing::registered, beyond_any_lane);
    const Window small = make_window(Backing::registered, 16);
    std::string source(beyond_any_lane, 's');
    std::uint64_t word = 9;
    origin.warm_up(small.at(0));
    Stall stall(target);
    const Operation& begun = origin.put({source.data(), source.size()}, large.at(0));
    const std::array waiting{&origin.put(data_of(word), small.at(0)), &origin.get(data_of(word), small.at(0)),
                             &origin.atomic(adding(1), &word, small.at(0)), &origin.flush()};
    const Operation& kept = origin.atomic(adding(4), nullptr, small.at(8));
    progress_alone_a_while(origin.node);
    EXPECT_EQ(origin.flush(WEFT_OP_IMMEDIATE).status, WEFT_ERR_WOULD_BLOCK);
    EXPECT_EQ(origin.flush_worker(WEFT_OP_IMMEDIATE).status, WEFT_ERR_WOULD_BLOCK);

    weft_request_cancel(begun.request);
    for (const Operation* each : waiting) {
        weft_request_cancel(each->request);
        EXPECT_EQ(wait_alone(origin.node, *each), WEFT_ERR_CANCELED);
    }
    stall.end();

    EXPECT_EQ(wait(origin.flush()), WEFT_OK);
    EXPECT_EQ(wait(begun), WEFT_OK);
    EXPECT_EQ(wait(kept), WEFT_OK);
    EXPECT_TRUE(large.contents() == source);
    EXPECT_EQ(small.word(0), 0);
    EXPECT_EQ(small.word(8), 4);
    EXPECT_EQ(word, 9);
}

TEST_P(WaitingTransferTest, CanceledFlushLeavesItsRefusalToTheNext) {
    Window window = make_window(Backing::registered, 8);
    origin.warm_up(window.at(0));
    window.destroy();
    Stall stall(target);
    origin.atomic(adding(1), nullptr, window.at(0));
    const Operation& flushed = origin.flush();
    progress_alone_a_while(origin.node);
    weft_request_cancel(flushed.request);
    EXPECT_EQ(wait_alone(origin.node, flushed), WEFT_ERR_CANCELED);
    stall.end();

    EXPECT_EQ(wait(origin.flush()), WEFT_ERR_ACCESS);
}

TEST_P(WaitingTransferTest, KeysMayBeDestroyedWhileAccessesWait) {
    Window emulated = make_window(Backing::registered, 1 * MiB);
    Window mapped = make_window(Backing::allocated, 16);
    Buffer source(1 * MiB, 1);
    Buffer result(1 * MiB);
    std::uint64_t word = 3;
    {
        const Stall stall(target);
        origin.put_signal(source, emulated.at(0), adding(1), mapped.at(8));
        origin.fence();
        EXPECT_EQ(origin.put(data_of(word), mapped.at(0)).status, WEFT_IN_PROGRESS);
        origin.get(result, emulated.at(0));
        emulated.destroy_key();
        mapped.destroy_key();
    }

    EXPECT_EQ(wait(origin.flush()), WEFT_OK);
    EXPECT_TRUE(result.bytes() == source.bytes());
    EXPECT_EQ(mapped.word(0), 3);
    EXPECT_EQ(mapped.word(8), 1);
}

TEST(Transfers, AllocatedRegionIsEmulatedWhenTheSettingsLeaveOutShm) {
    Node target;
    Node node({"WEFT_TLS=tcp"});
    const Accessor origin(node, target.address());
    const Window window(node, target, Backing::allocated, 100 * KiB);
    Buffer source(100 * KiB, 1);
    origin.put(source, window.at(0));

    EXPECT_FALSE(window.is_mapped());
    EXPECT_EQ(wait(origin.flush()), WEFT_OK);
    EXPECT_TRUE(window.contents() == source.bytes());
}

// Just over 4 GiB of addresses, in which one stretch of memory repeats. The tail has memory of its own.
class Aliased {
public:
    static constexpr std::size_t stretch = 1 * MiB;
    static constexpr std::size_t repeated = 4096 * MiB;
    static constexpr std::size_t size = repeated + 4 * KiB;

    Aliased() {
        const memory::SharedFile file("aliased", stretch);
        constexpr int rights = PROT_READ | PROT_WRITE;
        void* all = mmap(nullptr, size, rights, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (all == MAP_FAILED) throw system_error("reserve addresses");
        bytes = static_cast<char*>(all);
        for (std::size_t at = 0; at < repeated; at += stretch) {
            if (mmap(bytes + at, stretch, rights, MAP_SHARED | MAP_FIXED | MAP_POPULATE, file.descriptor(),
                     0) == MAP_FAILED)
                throw system_error("alias memory");
        }
    }
    Aliased(const Aliased&) = delete;
    Aliased& operator=(const Aliased&) = delete;
    ~Aliased() { munmap(bytes, size); }

    void fill(std::uint64_t seed) const {
        pattern(stretch, seed).copy(bytes, stretch);
        pattern(size - repeated, seed + 1).copy(bytes + repeated, size - repeated);
    }
    bool holds(std::uint64_t seed) const {
        return std::string_view(bytes, stretch) == pattern(stretch, seed) &&
               std::string_view(bytes + repeated, size - repeated) == pattern(size - repeated, seed + 1);
    }

    char* bytes;
};

TEST(Transfers, OfMoreThanFourGiB) {
#if defined(__SANITIZE_THREAD__) || defined(__SANITIZE_ADDRESS__)
    GTEST_SKIP() << "a sanitizer's shadow of that many addresses takes too much time and memory";
#endif
    const Aliased near;
    const Aliased far;
    Node target;
    Node node;
    const Accessor origin(node, target.address());
    weft_region_t* region = nullptr;
    ASSERT_EQ(weft_region_register(target.context, far.bytes, Aliased::size, nullptr, &region), WEFT_OK);
    const UnpackedKey key(node, packed_key(region));

    near.fill(1);
    origin.put({near.bytes, Aliased::size}, key.at(0));
    ASSERT_EQ(wait(origin.flush()), WEFT_OK);
    EXPECT_TRUE(far.holds(1));

    far.fill(3);
    ASSERT_EQ(wait(origin.get({near.bytes, Aliased::size}, key.at(0))), WEFT_OK);
    EXPECT_TRUE(near.holds(3));
}

}  // namespace
}  // namespace weft::test
