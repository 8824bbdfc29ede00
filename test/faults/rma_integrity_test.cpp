// Accesses that must be refused, and regions that end under them.
#include <sys/mman.h>

#include "support/rma.h"

namespace weft::test {
namespace {

class IntegrityTest : public AccessTest {
protected:
    void expect_endpoint_works() {
        const Window window = make_window(Backing::registered, 20 * KiB);
        Buffer source(20 * KiB, 1);
        Buffer result(20 * KiB);
        origin.put(source, window.at(0));
        origin.fence();
        origin.get(result, window.at(0));
        EXPECT_EQ(wait(origin.flush()), WEFT_OK);
        EXPECT_TRUE(result.holds(1));
    }

    // Each kind of access to 100 KiB that only the target knows to be wrong.
    void expect_refusals(Spot stale) {
        constexpr std::size_t size = 100 * KiB;
        Buffer source(size, 1);
        Buffer result(size);
        const Data in = source;
        const Data out = result;
        const std::vector<std::function<Status()>> told_by_flush{
            [&] {
                return origin.put({in.buffer, 8}, stale).status;
            },
            [&] { return origin.put(in, stale).status; },
            [&] { return origin.atomic(adding(1), nullptr, stale).status; },
            [&] {
                return origin.accumulate(WEFT_ATOMIC_OR, WEFT_INT64, in.buffer, nullptr, size / 8, stale)
                    .status;
            },
            [&] { return origin.put_signal({}, stale, adding(1), stale).status; },
            [&] { return origin.bare_get(out, stale); },
            [&] { return origin.bare_atomic(adding(1), out.buffer, stale); }};
        for (const auto& start : told_by_flush) {
            EXPECT_GE(start(), WEFT_OK);
            const Operation& flushed = origin.flush();
            EXPECT_EQ(wait(flushed), WEFT_ERR_ACCESS);
            EXPECT_TRUE(contains(flushed.error, "no such region")) << flushed.error;
            EXPECT_EQ(wait(origin.flush()), WEFT_OK);
        }
        for (const Operation* fetching :
             {&origin.get({out.buffer, 8}, stale), &origin.get(out, stale),
              &origin.atomic(adding(1), out.buffer, stale),
              &origin.accumulate(WEFT_ATOMIC_OR, WEFT_INT64, in.buffer, out.buffer, size / 8, stale)}) {
            EXPECT_EQ(wait(*fetching), WEFT_ERR_ACCESS);
            EXPECT_TRUE(contains(fetching->error, "no such region")) << fetching->error;
        }
        EXPECT_EQ(wait(origin.flush()), WEFT_OK);
        EXPECT_TRUE(result.is_untouched_beyond(0));
        expect_endpoint_works();
    }

    std::uint64_t word = 1;
};
ON_PATHS(IntegrityTest, main_paths());

TEST_P(IntegrityTest, AccessOutOfBoundsFailsAtOnce) {
    constexpr std::uint64_t size = 64;
    std::array<std::uint64_t, 16> words{1, 1, 1, 1, 1, 1, 1, 1, 1};
    for (const Backing backing : backings) {
        const Window window = make_window(backing, size);
        const Window sound = make_window(backing, 8);
        origin.warm_up(window.at(0));
        const std::uint64_t top = UINT64_MAX - window.info.address;
        const std::vector<std::pair<std::uint64_t, std::size_t>> ranges{
            {-1, 1},       {-1, 2},           {-8, size + 16}, {size - 1, 2}, {size, 1},    {size + 1, 0},
            {0, size + 1}, {8, SIZE_MAX - 7}, {1, SIZE_MAX},   {top, 2},      {top + 1, 8}, {4096 * MiB, 8}};
        for (const auto& [offset, length] : ranges) {
            const Data data{words.data(), length};
            EXPECT_EQ(origin.put(data, window.at(offset)).status, WEFT_ERR_ACCESS) << offset;
            EXPECT_EQ(origin.get(data, window.at(offset)).status, WEFT_ERR_ACCESS) << offset;
            EXPECT_EQ(origin.put_signal(data, window.at(offset), adding(1), sound.at(0)).status,
                      WEFT_ERR_ACCESS);
            EXPECT_TRUE(contains(weft_last_error(), "outside the key's region of 64 bytes"));
        }
        for (const std::uint64_t offset : {std::uint64_t{0} - 8, size}) {
            EXPECT_EQ(origin.atomic(adding(1), nullptr, window.at(offset)).status, WEFT_ERR_ACCESS);
            EXPECT_EQ(origin.put_signal(data_of(word), sound.at(0), adding(1), window.at(offset)).status,
                      WEFT_ERR_ACCESS);
        }
        for (const std::size_t count : {size / 8 + 1, SIZE_MAX / 8 + 1, SIZE_MAX / 8 + 2, SIZE_MAX}) {
            EXPECT_EQ(
                origin.accumulate(WEFT_ATOMIC_ADD, WEFT_INT64, words.data(), nullptr, count, window.at(0))
                    .status,
                WEFT_ERR_ACCESS);
        }
        EXPECT_EQ(wait(origin.flush()), WEFT_OK);
        EXPECT_TRUE(window.is_blank() && sound.is_blank() && words[0] == 1);
    }
    expect_endpoint_works();
}

TEST_P(IntegrityTest, EachFlagTakesAwayJustItsRight) {
    for (const Backing backing : backings) {
        for (std::uint64_t flags = 0; flags < 8; flags++) {
            const Window window = make_window(backing, 32, flags);
            const auto expect = [&](const Operation& access, std::uint64_t flag, const char* name) {
                EXPECT_EQ(wait(access), (flags & flag) != 0 ? WEFT_ERR_ACCESS : WEFT_OK) << flags;
                EXPECT_EQ(contains(access.error, name), (flags & flag) != 0) << access.error;
            };
            std::uint64_t result = 9;
            expect(origin.get(data_of(result), window.at(24)), WEFT_REGION_NO_GET, "WEFT_REGION_NO_GET");
            expect(origin.put(data_of(word), window.at(0)), WEFT_REGION_NO_PUT, "WEFT_REGION_NO_PUT");
            expect(origin.atomic(adding(1), nullptr, window.at(8)), WEFT_REGION_NO_ATOMICS, "NO_ATOMICS");
            expect(origin.accumulate(WEFT_ATOMIC_ADD, WEFT_INT64, &word, nullptr, 1, window.at(8)),
                   WEFT_REGION_NO_ATOMICS, "NO_ATOMICS");
            expect(origin.put_signal({}, window.at(0), adding(1), window.at(16)),
                   WEFT_REGION_NO_PUT | WEFT_REGION_NO_ATOMICS, "WEFT_REGION_NO_");

            EXPECT_EQ(wait(origin.flush()), WEFT_OK);
            EXPECT_EQ(result, (flags & WEFT_REGION_NO_GET) != 0 ? 9 : 0);
            EXPECT_EQ(window.word(0), (flags & WEFT_REGION_NO_PUT) != 0 ? 0 : 1);
            EXPECT_EQ(window.word(8), (flags & WEFT_REGION_NO_ATOMICS) != 0 ? 0 : 2);
            EXPECT_EQ(window.word(16), flags > WEFT_REGION_NO_GET ? 0 : 1);
        }
    }
}

// As if the origin's own check had been skipped.
TEST_P(IntegrityTest, TargetChecksBoundsAndRightsItself) {
    for (const std::uint64_t flags : {0U, WEFT_REGION_NO_GET | WEFT_REGION_NO_PUT | WEFT_REGION_NO_ATOMICS}) {
        const TargetRegion region(target, Backing::registered, flags == 0 ? 64 : 100 * KiB, flags);
        auto voucher =
            memory::Voucher::read(region.packed.data(), region.packed.size(), memory::Voucher::Kind::key);
        voucher.extent.flags = 0;
        voucher.extent.length = 1 * MiB;
        voucher.seal();
        const UnpackedKey generous(origin.node, {reinterpret_cast<const char*>(&voucher), sizeof voucher});

        expect_refusals(generous.at(flags == 0 ? 64 : 0));
        EXPECT_TRUE(region.is_blank());
    }
}

TEST_P(IntegrityTest, StaleMappedKeyFailsAtOnce) {
    Window window = make_window(Backing::allocated, 8);
    origin.warm_up(window.at(0));
    window.destroy();
    const Window successor = make_window(Backing::allocated, 8);

    for (const Operation* access :
         {&origin.put(data_of(word), window.at(0)), &origin.get(data_of(word), window.at(0)),
          &origin.atomic(adding(1), nullptr, window.at(0)),
          &origin.accumulate(WEFT_ATOMIC_ADD, WEFT_INT64, &word, nullptr, 1, window.at(0)),
          &origin.put_signal(data_of(word), successor.at(0), adding(1), window.at(0))}) {
        EXPECT_EQ(access->status, WEFT_ERR_ACCESS);
        EXPECT_TRUE(contains(access->error, "stale")) << access->error;
    }
    EXPECT_EQ(origin.flush().status, WEFT_OK);
    EXPECT_TRUE(successor.is_blank() && *static_cast<std::uint64_t*>(window.info.pointer) == 0);
    expect_endpoint_works();
}

TEST_P(IntegrityTest, KeyThatIsUnpackedAfterItsRegionsEndIsRefused) {
    TargetRegion region(target, Backing::allocated, 100 * KiB);
    region.destroy();
    const TargetRegion successor(target, Backing::allocated, 100 * KiB);
    const UnpackedKey late(origin.node, region.packed);

    EXPECT_FALSE(late.is_mapped());
    expect_refusals(late.at(0));
    EXPECT_TRUE(successor.is_blank());
}

TEST_P(IntegrityTest, StaleKeyDoesNotReachANewRegionAtItsAddress) {
    Window window = make_window(Backing::registered, 100 * KiB);
    origin.warm_up(window.at(0));
    window.destroy();
    expect_refusals(window.at(0));
    ASSERT_EQ(weft_region_register(target.context, window.bytes, window.size, nullptr, &window.handle),
              WEFT_OK);
    expect_refusals(window.at(0));
    EXPECT_TRUE(window.is_blank());
}

TEST_P(IntegrityTest, KeyOfAnotherContextIsRefused) {
    const Window window = make_window(Backing::registered, 100 * KiB);
    const Node stranger;
    weft_region_t* same_memory = nullptr;
    ASSERT_EQ(weft_region_register(stranger.context, window.bytes, window.size, nullptr, &same_memory),
              WEFT_OK);

    expect_refusals(UnpackedKey(origin.node, packed_key(same_memory)).at(0));
    EXPECT_TRUE(window.is_blank());
}

TEST_P(IntegrityTest, RefusalAmongSoundAccessesFailsOneFlushOfAnyEndpoint) {
    Window stale = make_window(Backing::registered, 8);
    const Window sound = make_window(Backing::registered, 8);
    const Accessor second(origin.node, target.address());
    stale.destroy();
    for (int each = 0; each < 100; each++)
        origin.atomic(adding(1), nullptr, each % 10 == 5 ? stale.at(0) : sound.at(0));

    EXPECT_EQ(wait(second.flush()), WEFT_ERR_ACCESS);
    EXPECT_EQ(sound.word(), 90);
    EXPECT_EQ(wait(origin.flush()), WEFT_OK);
}

TEST_P(IntegrityTest, RegionMayBeDestroyedAndUnmappedInTheMiddleOfAnAccess) {
    std::string local(beyond_any_lane, 'x');
    for (const bool puts : {true, false}) {
        Window window = make_window(Backing::registered, local.size());
        origin.warm_up(window.at(0));
        const Data data{local.data(), local.size()};
        const Operation& access = puts ? origin.put(data, window.at(0)) : origin.get(data, window.at(0));
        progress_until([&] {
            const Stall stall(puts ? target : origin.node);
            return local[0] == window.bytes[0];
        });
        window.destroy();
        const char last = window.bytes[window.size - 1];
        window.unmap();

        const Status flushed = wait(origin.flush());
        const bool is_cut_short = local.back() != last;
        // The helper thread of a worker that is both sides can finish a get by itself.
        EXPECT_TRUE(is_cut_short || GetParam().same_worker);
        EXPECT_EQ(wait(access), is_cut_short && !puts ? WEFT_ERR_ACCESS : WEFT_OK);
        EXPECT_EQ(flushed, is_cut_short && puts ? WEFT_ERR_ACCESS : WEFT_OK);
        expect_endpoint_works();
    }
}

TEST_P(IntegrityTest, BuffersThatAreMappedAnewAtTheSameAddressGiveTheirNewBytes) {
    constexpr std::size_t size = 256 * KiB;
    constexpr int rights = PROT_READ | PROT_WRITE;
    auto* const near =
        static_cast<char*>(mmap(nullptr, 2 * size, rights, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    ASSERT_NE(near, MAP_FAILED);
    char* const far = near + size;
    for (std::uint64_t seed = 1; seed <= 3; seed++) {
        ASSERT_EQ(mmap(near, 2 * size, rights, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0), near);
        weft_region_t* region = nullptr;
        ASSERT_EQ(weft_region_register(target.context, far, size, nullptr, &region), WEFT_OK);
        const UnpackedKey key(origin.node, packed_key(region));
        pattern(size, seed).copy(near, size);
        origin.put({near, size}, key.at(0));
        EXPECT_EQ(wait(origin.flush()), WEFT_OK);
        weft_region_destroy(region);
        EXPECT_TRUE(std::string_view(far, size) == pattern(size, seed));
    }
    munmap(near, 2 * size);
}

class WaitingIntegrityTest : public AccessTest {};
ON_PATHS(WaitingIntegrityTest, paths_between_two_workers());

TEST_P(WaitingIntegrityTest, MappedAccessFailsIfItsRegionEndsWhileAFenceHoldsIt) {
    const Window emulated = make_window(Backing::registered, 8);
    Window mapped = make_window(Backing::allocated, 8);
    std::uint64_t word = 1;
    Stall stall(target);
    origin.put(data_of(word), emulated.at(0));
    origin.fence();
    const Operation& held = origin.put(data_of(word), mapped.at(0));
    EXPECT_EQ(origin.bare_put(data_of(word), mapped.at(0)), WEFT_IN_PROGRESS);
    mapped.destroy();
    stall.end();

    EXPECT_EQ(wait(held), WEFT_ERR_ACCESS);
    EXPECT_EQ(wait(origin.flush()), WEFT_ERR_ACCESS);
    EXPECT_EQ(*static_cast<std::uint64_t*>(mapped.info.pointer), 0);
}

TEST(Integrity, StaleKeyDoesNotReachTheRegionThatTakesItsSlot) {
    Node node;
    const Accessor origin(node, node.address());
    Window window(node, node, Backing::registered, 8);
    window.destroy();
    for (std::size_t each = 1; each < memory::Regions::most; each++) {
        weft_region_t* passing = nullptr;
        ASSERT_EQ(weft_region_register(node.context, nullptr, 0, nullptr, &passing), WEFT_OK);
        weft_region_destroy(passing);
    }
    ASSERT_EQ(weft_region_register(node.context, window.bytes, 8, nullptr, &window.handle), WEFT_OK);

    origin.atomic(adding(1), nullptr, window.at(0));
    EXPECT_EQ(wait(origin.flush()), WEFT_ERR_ACCESS);
    origin.atomic(adding(2), nullptr, UnpackedKey(node, packed_key(window.handle)).at(0));
    EXPECT_EQ(wait(origin.flush()), WEFT_OK);
    EXPECT_EQ(window.word(), 2);
}

TEST(Integrity, KeyWithAnyByteDamagedOrMissingIsRefused) {
    const Node node;
    const auto expect_refused = [&](const std::string& packed) {
        auto* key = reinterpret_cast<weft_key_t*>(1);
        EXPECT_EQ(weft_key_unpack(node.context, packed.data(), packed.size(), &key),
                  WEFT_ERR_INVALID_ARGUMENT);
        EXPECT_TRUE(key == nullptr && contains(weft_last_error(), "weft_region_pack_key"));
    };
    for (const Backing backing : backings) {
        const TargetRegion region(node, backing, 8);
        for (std::size_t at = 0; at < region.packed.size(); at++) {
            for (const int bits : {0x01, 0x10, 0x80, 0xff}) {
                std::string damaged = region.packed;
                damaged[at] = static_cast<char>(damaged[at] ^ bits);
                expect_refused(damaged);
            }
            expect_refused(region.packed.substr(0, at));
        }
        expect_refused(region.packed + '\0');
        expect_refused(std::string(region.packed.size(), '\0'));
    }
}

}  // namespace
}  // namespace weft::test
