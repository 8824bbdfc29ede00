// Messages that the receiver copies from a mapping of the sender's region.
#include "protocol/rendezvous/schemes.h"
#include "support/descriptors.h"

namespace weft::test::schemes {
namespace {

using enum Shape;

std::size_t mapped_regions() {
    const std::string maps = text_of("/proc/self/maps");
    std::size_t count = 0;
    for (std::size_t at = 0; (at = maps.find("weft-region-", at)) != std::string::npos; at++) count++;
    return count;
}

class MappedTest : public testing::Test, protected Couple {
protected:
    MappedTest() : Couple({forcing("rkey_ptr")}) {}
};

TEST_F(MappedTest, ServesEveryReceiveDatatype) {
    for (const Shape to : {plain, allocated, vector, crumbs, generic})
        EXPECT_EQ(carry(allocated, to, 1 * MiB), "mapped");
}

TEST_F(MappedTest, OneProgressCopiesOneSegmentAndNeedsNoSender) {
    Message message(sender, allocated, 4 * MiB, 1);
    Message buffer(receiver, generic, 4 * MiB);
    auto& sent = sender.send(endpoint, message, 0);
    auto& received = receiver.receive(buffer, anything);
    for (int polls = 0; !received.done(); polls++) {
        const std::size_t before = buffer.unpacked;
        weft_worker_progress(receiver.worker);
        ASSERT_LE(buffer.unpacked - before, 256 * KiB);
        ASSERT_LT(polls, 1'000'000);
    }
    EXPECT_TRUE(buffer.holds(1));
    EXPECT_EQ(wait(sent), WEFT_OK);
}

TEST_F(MappedTest, UnpackThatFailsEndsOnlyTheReceive) {
    Message message(sender, allocated, 1 * MiB, 1);
    Buffer buffer(1 * MiB, 0, Layout::generic);
    buffer.fail_at = 300 * KiB;
    auto& sent = sender.send(endpoint, message, 0);
    EXPECT_EQ(wait(receiver.receive(buffer, anything)), WEFT_ERR_DATATYPE);
    EXPECT_EQ(wait(sent), WEFT_OK);
    EXPECT_EQ(methods(), "mapped");
}

TEST_F(MappedTest, DestroyedRegionIsLetGoAndItsAddressesMeanOtherBytes) {
    const std::size_t before = mapped_regions();
    for (int round = 0; round < 3; round++) {
        EXPECT_EQ(carry(allocated, plain), "mapped");
        EXPECT_EQ(mapped_regions(), before + 1);
        EXPECT_EQ(carry(plain, plain), "receiver");
        EXPECT_EQ(mapped_regions(), before);
    }
}

TEST_F(MappedTest, DestroyedRegionIsLetGoWithoutAnotherMessage) {
    const std::size_t before = mapped_regions();
    EXPECT_EQ(carry(allocated, plain), "mapped");
    EXPECT_TRUE(progress_until([&] { return mapped_regions() == before; }));
}

TEST_F(MappedTest, RegionThatCannotBeMappedIsRead) {
#ifdef __SANITIZE_ADDRESS__
    GTEST_SKIP() << "the sanitizers need descriptors of their own";
#endif
    Message message(sender, allocated, 1 * MiB, 1);
    Message buffer(receiver, plain, 1 * MiB);
    {
        const NoDescriptors limit;
        auto& sent = sender.send(endpoint, message, 0);
        EXPECT_EQ(wait(receiver.receive(buffer, anything)), WEFT_OK);
        EXPECT_EQ(wait(sent), WEFT_OK);
    }
    EXPECT_TRUE(buffer.holds(1));
    EXPECT_EQ(methods(), "receiver");
}

TEST_F(MappedTest, MessageGoesOnByAnotherMethodIfLaterRegionsCrowdItsOwnOut) {
    constexpr std::size_t most = protocol::rendezvous::MappedBlocks::most;
    for (const Shape to : {vector, generic}) {
        Message first(sender, allocated, 8 * MiB, 1);
        Message buffer(receiver, to, 8 * MiB);
        std::deque<Message> later;
        for (std::size_t i = 0; i < most; i++) later.emplace_back(sender, allocated, 20 * KiB, 2);
        sender.send(endpoint, first, 0);
        arrival(receiver, anything);
        auto& received = receiver.receive(buffer, exactly(0));
        weft_worker_progress(receiver.worker);
        for (Message& each : later) sender.send(endpoint, each, 1);

        EXPECT_EQ(wait(received), WEFT_OK);
        EXPECT_TRUE(buffer.holds(1));
        EXPECT_EQ(methods(), to == vector ? "mapped receiver" : "mapped staged");
        for (std::size_t i = 0; i < most; i++) {
            Message small(receiver, plain, 20 * KiB);
            EXPECT_EQ(wait(receiver.receive(small, exactly(1))), WEFT_OK);
            EXPECT_TRUE(small.holds(2));
            EXPECT_EQ(methods(), "mapped");
        }
        progress_a_while();
    }
}

TEST_F(MappedTest, ImportedRegionIsRead) {
    const Node owner;
    Message original(owner, allocated, 1 * MiB, 1);
    weft_region_info_t info{sizeof info, nullptr, 0, 0, 0};
    ASSERT_EQ(weft_region_query(original.region, &info), WEFT_OK);
    const std::ptrdiff_t offset =
        static_cast<char*>(Data(original).buffer) - static_cast<char*>(info.address);
    const void* exported = nullptr;
    std::size_t length = 0;
    weft_region_t* imported = nullptr;
    ASSERT_EQ(weft_region_export(original.region, &exported, &length), WEFT_OK);
    ASSERT_EQ(weft_region_import(sender.context, exported, length, nullptr, &imported), WEFT_OK);
    ASSERT_EQ(weft_region_query(imported, &info), WEFT_OK);

    EXPECT_EQ(carry({static_cast<char*>(info.address) + offset, 1 * MiB}, 1, 1 * MiB, plain, 1 * MiB),
              "receiver");
    weft_region_destroy(imported);
}

TEST(MappedBlocks, GiveNothingBeyondABlockOrItsFile) {
    const memory::Block block(1, 4 * KiB, no_numa_node);
    const std::size_t size = block.name().size;
    protocol::rendezvous::MappedBlocks blocks;
    blocks.add({1 * MiB, block.name()});
    block.bytes()[5] = std::byte{7};
    ASSERT_NE(blocks.find(1 * MiB + 5, 100), nullptr);
    EXPECT_EQ(*blocks.find(1 * MiB + 5, 100), std::byte{7});
    EXPECT_EQ(blocks.find(1 * MiB - 1, 100), nullptr);
    EXPECT_EQ(blocks.find(1 * MiB + 5, size), nullptr);
    EXPECT_EQ(blocks.find(1 * MiB + 5, SIZE_MAX), nullptr);

    memory::BlockName inflated = block.name();
    inflated.size *= 2;
    blocks.clear();
    blocks.add({1 * MiB, inflated});
    EXPECT_EQ(blocks.find(1 * MiB + size, 100), nullptr);
}

}  // namespace
}  // namespace weft::test::schemes
