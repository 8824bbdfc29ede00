// The registration cache's own rules, on the real kernel's events. test/rdma shows them on a device.
#include <sys/syscall.h>

#include <atomic>
#include <thread>

#include "support/child.h"
#include "support/pages.h"

namespace weft::test {
namespace {

using memory::Pin;
using memory::PinCache;
using memory::Range;

// It registers nothing, and numbers its keys.
struct CountingAdapter final : memory::Adapter {
    CountingAdapter() : Adapter("counting") {}

    Pin enrol(Range range, unsigned access) noexcept override {
        latest_access = access;
        latest_key++;
        return std::make_shared<memory::Registration>(memory::Registration{range, latest_key, latest_key});
    }

    std::uint32_t latest_key = 0;
    unsigned latest_access = 0;
};

struct Cache {
    explicit Cache(std::size_t most_bytes = SIZE_MAX) : pins(most_bytes, log) {}

    // 0 if the transfer has to copy.
    std::uint32_t key_for(Range range, unsigned access = 0) {
        const Pin pin = pins.pin(adapter, range, access);
        EXPECT_TRUE(pin == nullptr || pin->range.contains(range));
        return pin != nullptr ? pin->local_key : 0;
    }

    const std::array<const char*, 2> overrides{"WEFT_CONFIG_FILE=", nullptr};
    const Settings settings = load_settings(nullptr, overrides.data());
    Log log{settings};
    CountingAdapter adapter;
    PinCache pins;
};

class PinCacheTest : public testing::Test {
protected:
    void SetUp() override {
        try {
            const memory::UnmapWatcher watcher;
        } catch (const Error& error) {
            GTEST_SKIP() << error.what();
        }
    }
};

TEST_F(PinCacheTest, BufferAndItsPartsAreRegisteredOnce) {
    const Pages pages(256 * KiB);
    Cache cache;
    const std::uint32_t key = cache.key_for(pages.range());
    EXPECT_EQ(cache.key_for(pages.range()), key);
    EXPECT_EQ(cache.key_for(Range::of(pages.bytes + 70'001, 5)), key);
    EXPECT_EQ(cache.pins.counts().registrations, 1);
}

TEST_F(PinCacheTest, NoChangeOfThePagesLeavesAStaleEntry) {
    const Pages pages(256 * KiB);
    const Pages bystander(256 * KiB);
    Cache cache;
    const std::uint32_t kept = cache.key_for(bystander.range());
    for (const PageChange& change : page_changes) {
        const std::uint32_t before = cache.key_for(pages.range());
        ASSERT_EQ(cache.key_for(pages.range()), before) << change.name;
        change.apply(pages);
        EXPECT_GT(cache.key_for(pages.range()), before) << change.name;
    }
    EXPECT_EQ(cache.key_for(bystander.range()), kept);
}

TEST_F(PinCacheTest, ChangeThatAnotherThreadHasYetToFinishIsNoHit) {
    const Pages pages(64 * KiB);
    Cache cache;
    for (int round = 0; round < 300; round++) {
        const std::uint32_t before = cache.key_for(pages.range());
        std::thread unmapper([&] { munmap(pages.bytes, pages.size); });
        while (mmap(pages.bytes, pages.size, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) == MAP_FAILED)
            std::this_thread::yield();
        const std::uint32_t after = cache.key_for(pages.range());
        unmapper.join();
        ASSERT_TRUE(after != before || after == 0) << round;
    }
}

TEST_F(PinCacheTest, MoreChangesThanTheWatcherHoldsDropEverything) {
    const Pages busy(64 * KiB);
    const Pages pages(64 * KiB);
    Cache cache;
    cache.key_for(busy.range());
    const std::uint32_t before = cache.key_for(pages.range());
    for (int count = 0; count < 1100; count++) madvise(busy.bytes, busy.size, MADV_DONTNEED);
    madvise(pages.bytes, pages.size, MADV_DONTNEED);
    EXPECT_GT(cache.key_for(pages.range()), before);
}

TEST_F(PinCacheTest, LeastRecentlyUsedEntryMakesRoom) {
    const Pages pages(256 * KiB);
    const auto part = [&](std::size_t index) { return Range::of(pages.bytes + index * 64 * KiB, 64 * KiB); };
    Cache cache(128 * KiB);
    const std::uint32_t first = cache.key_for(part(0));
    const std::uint32_t second = cache.key_for(part(1));
    cache.key_for(part(0));
    cache.key_for(part(2));

    EXPECT_EQ(cache.pins.counts().bytes, 128 * KiB);
    EXPECT_EQ(cache.key_for(part(0)), first);
    EXPECT_NE(cache.key_for(part(1)), second);
}

TEST_F(PinCacheTest, InvalidationDropsWhatOverlaps) {
    const Pages pages(128 * KiB);
    const Range front = Range::of(pages.bytes, 64 * KiB);
    const Range back = Range::of(pages.bytes + 64 * KiB, 64 * KiB);
    Cache cache;
    const auto before = std::array{cache.key_for(front), cache.key_for(back)};
    cache.pins.invalidate({back.begin, back.begin + 1});
    EXPECT_EQ(cache.key_for(front), before[0]);
    EXPECT_NE(cache.key_for(back), before[1]);
}

TEST_F(PinCacheTest, BufferInALargePinnedRegionRegistersOnlyItsSurroundings) {
    const Range region{1024 * MiB, 8192 * MiB};
    Cache cache;
    cache.pins.trust(region);
    const std::uint32_t key = cache.key_for({region.begin + 5 * MiB, region.begin + 5 * MiB + 8 * KiB});
    EXPECT_EQ(cache.key_for({region.begin + 4 * MiB, region.begin + 6 * MiB}), key);
    EXPECT_EQ(cache.pins.counts().bytes, 2 * MiB);
}

TEST_F(PinCacheTest, SharedMemoryIsNotCached) {
    const Pages pages(PinCache::worth_pinning_once);
    ASSERT_NE(
        mmap(pages.bytes, pages.size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED, -1, 0),
        MAP_FAILED);
    Cache cache;
    EXPECT_EQ(cache.key_for(pages.range()), 1);
    EXPECT_EQ(cache.key_for(pages.range()), 2);
    EXPECT_EQ(cache.key_for(Range::of(pages.bytes, 16 * KiB)), 0);
}

TEST_F(PinCacheTest, ChildThatOutlivesTheCacheHoldsNoUnmappingUp) {
    std::optional<Pages> pages(64 * KiB);
    std::optional<Cache> cache(std::in_place);
    EXPECT_EQ(cache->key_for(pages->range()), 1);
    const Child child([](const Line& line) { line.hear(); });
    cache.reset();
    pages.reset();
}

TEST(PinCacheWithoutWatcher, PagesOnDemandOrRegistersEachTransfer) {
    Child child([](const Line& /*line*/) {
        forbid({SYS_userfaultfd});
        const Pages pages(1 * MiB);
        Cache cache;
        EXPECT_EQ(cache.key_for(pages.range()), 1);
        EXPECT_EQ(cache.key_for(pages.range()), 2);
        cache.adapter.pages_on_demand = true;
        EXPECT_EQ(cache.key_for(pages.range()), 3);
        EXPECT_EQ(cache.adapter.latest_access, memory::Adapter::on_demand | memory::Adapter::remote_read);
        EXPECT_EQ(cache.key_for(pages.range(), memory::Adapter::local_write), 4);
        EXPECT_NE(cache.adapter.latest_access & memory::Adapter::remote_write, 0);
        EXPECT_EQ(cache.key_for(pages.range()), 3);
        EXPECT_EQ(cache.key_for(pages.range(), memory::Adapter::local_write), 4);
    });
    EXPECT_TRUE(child.succeeds());
}

}  // namespace
}  // namespace weft::test
