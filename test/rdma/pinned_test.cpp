// Accesses that adapters carry out.
#include <thread>

#include "rdma/ports.h"
#include "support/rma.h"

namespace weft::test {
namespace {

class PinnedTest : public RdmaTest {
protected:
    Window connected_window(std::size_t size, std::uint64_t flags) {
        EXPECT_TRUE(delivers(node, origin.endpoint, target));
        return {node, target, Backing::registered, size, flags};
    }

    std::uint64_t fetched_by(const weft_atomic_t& atomic, Spot at) const {
        std::uint64_t result = 0;
        EXPECT_EQ(wait(origin.atomic(atomic, &result, at)), WEFT_OK);
        return result;
    }

    Node target{far()};
    Node node{near()};
    Accessor origin{node, target.address()};
};
ON_RDMA(PinnedTest, true, "rc");

TEST_P(PinnedTest, PutsGetsAndAdditionsNeedNoCpuOfTheTarget) {
    const Window window = connected_window(1 * MiB, WEFT_REGION_ADAPTER_ATOMICS);
    ASSERT_EQ(window.info.flags, WEFT_REGION_PINNED | WEFT_REGION_ADAPTER_ATOMICS);
    const Stall stall(target);
    for (const std::size_t size : {std::size_t{1}, std::size_t{300}, 8 * KiB + 1, 1 * MiB - 8}) {
        Buffer data(size, size);
        Buffer back(size);
        origin.put(data, window.at(8));
        origin.fence();
        EXPECT_EQ(wait_alone(node, origin.get(back, window.at(8))), WEFT_OK);
        EXPECT_TRUE(back.holds(size));
    }
    std::uint64_t old = 1;
    origin.atomic(adding(0x1ff), nullptr, window.at(0));
    EXPECT_EQ(wait_alone(
                  node, origin.atomic({WEFT_ATOMIC_COMPARE_SWAP, WEFT_UINT64, 7, 0x1ff}, &old, window.at(0))),
              WEFT_OK);
    EXPECT_EQ(wait_alone(node, origin.flush()), WEFT_OK);
    EXPECT_EQ(old, 0x1ff);
    EXPECT_EQ(window.bytes[std::endian::native == std::endian::little ? 0 : 7], 7);
}

TEST_P(PinnedTest, OperationsThatTheAdapterLacksGiveTheSameResults) {
    const Window window = connected_window(16, WEFT_REGION_ADAPTER_ATOMICS);
    EXPECT_EQ(fetched_by({WEFT_ATOMIC_SWAP, WEFT_UINT64, 0xf0f0, 0}, window.at(8)), 0);
    EXPECT_EQ(fetched_by({WEFT_ATOMIC_XOR, WEFT_UINT64, 0x0ff0, 0}, window.at(8)), 0xf0f0);
    EXPECT_EQ(fetched_by(adding(1), window.at(8)), 0xff00);
    EXPECT_EQ(window.word(8), 0xff01);

    fetched_by({WEFT_ATOMIC_ADD, WEFT_UINT32, UINT32_MAX, 0}, window.at(0));
    fetched_by({WEFT_ATOMIC_ADD, WEFT_UINT32, 3, 0}, window.at(0));
    fetched_by({WEFT_ATOMIC_OR, WEFT_UINT32, 9, 0}, window.at(4));
    EXPECT_EQ((std::bit_cast<std::array<std::uint32_t, 2>>(window.word(0))),
              (std::array<std::uint32_t, 2>{2, 9}));
}

TEST_P(PinnedTest, AdapterAndLoopsLoseNoUpdateOfEachOther) {
    constexpr std::uint64_t count = 200;
    const Window window = connected_window(8, WEFT_REGION_ADAPTER_ATOMICS);
    std::thread other([&] {
        Node second(near());
        const UnpackedKey key(second, window.packed);
        const Accessor looping(second, target.address());
        for (std::uint64_t round = 0; round < count; round++)
            looping.atomic({WEFT_ATOMIC_ADD, WEFT_UINT32, 1, 0}, nullptr, key.at(0));
        EXPECT_EQ(wait(looping.flush()), WEFT_OK);
    });
    for (std::uint64_t round = 0; round < count; round++) fetched_by(adding(0x1'0000'0001), window.at(0));
    other.join();
    EXPECT_EQ((std::bit_cast<std::array<std::uint32_t, 2>>(window.word())),
              (std::array<std::uint32_t, 2>{2 * count, count}));
}

TEST_P(PinnedTest, StaleKeyChangesNothingAndEndsTheConnection) {
    Window window = connected_window(64, WEFT_REGION_PINNED);
    Buffer data(64, 1);
    window.destroy();
    origin.put(data, window.at(0));
    auto& flushed = origin.flush();

    EXPECT_EQ(wait(flushed), WEFT_ERR_ACCESS);
    EXPECT_PRED2(contains, flushed.error, "pinned region is gone");
    EXPECT_TRUE(window.is_blank());
}

TEST_P(PinnedTest, AdapterAtomicsNeedWholeWords) {
    std::array<std::uint64_t, 2> words{};
    const weft_region_params_t params{sizeof params, WEFT_REGION_ADAPTER_ATOMICS};
    weft_region_t* region = nullptr;
    EXPECT_EQ(weft_region_register(target.context, words.data(), 12, &params, &region), invalid);
    EXPECT_PRED2(contains, weft_last_error(), "multiples of 8");
}

}  // namespace
}  // namespace weft::test
