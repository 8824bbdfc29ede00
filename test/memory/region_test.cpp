// Registering, allocating, exporting and importing regions.
#include <sys/mman.h>

#include <fstream>

#include "support/child.h"
#include "support/descriptors.h"
#include "support/rma.h"

namespace weft::test {
namespace {

weft_region_info_t info_of(weft_region_t* region) {
    weft_region_info_t info{};
    info.size = sizeof info;
    EXPECT_EQ(weft_region_query(region, &info), WEFT_OK);
    return info;
}

std::string export_of(const TargetRegion& region) {
    const void* bytes = nullptr;
    std::size_t length = 0;
    EXPECT_EQ(weft_region_export(region.handle, &bytes, &length), WEFT_OK);
    return {static_cast<const char*>(bytes), length};
}

Status import_into(const Node& node, const std::string& exported, weft_region_t** region) {
    return weft_region_import(node.context, exported.data(), exported.size(), nullptr, region);
}

int mapped_regions() {
    std::ifstream maps("/proc/self/maps");
    int count = 0;
    for (std::string line; std::getline(maps, line);) count += contains(line, "weft-region") ? 1 : 0;
    return count;
}

TEST(Regions, AllocatedMemoryIsZeroedAndStartsAPage) {
    const Node node;
    for (const std::size_t size :
         {std::size_t{0}, std::size_t{1}, 4 * KiB, 4 * KiB + 1, 2 * MiB, 3 * MiB + 5}) {
        const Window window(node, node, Backing::allocated, size);
        const weft_region_info_t info = info_of(window.handle);
        EXPECT_EQ(info.length, size);
        ASSERT_TRUE(std::has_single_bit(info.page_size) && info.page_size >= std::size_t(getpagesize()));
        EXPECT_EQ(reinterpret_cast<std::uintptr_t>(info.address) % info.page_size, 0);
        EXPECT_TRUE(window.is_blank());

        // No byte of it is weft's.
        window.write(std::string(size, '\xff'));
        EXPECT_TRUE(reinterpret_cast<const memory::Key*>(window.key)
                        ->reach(memory::may_get, window.info.address, size) == info.address);
    }
}

TEST(Regions, AllocationAtAnAddressReplacesItsPagesAloneAndIsMapped) {
    const Node node;
    const Node peer;
    constexpr std::size_t size = 4 * MiB;
    const memory::Mapping pages = memory::private_pages(size + 1);
    pages.get()[0] = pages.get()[size] = std::byte{1};
    weft_region_t* region = nullptr;
    EXPECT_EQ(weft_region_allocate_at(node.context, pages.get() + 8, size, nullptr, &region), invalid);
    ASSERT_EQ(weft_region_allocate_at(node.context, pages.get(), size, nullptr, &region), WEFT_OK);
    EXPECT_EQ(info_of(region).address, pages.get());
    EXPECT_EQ(pages.get()[0], std::byte{0});

    const UnpackedKey key(peer, packed_key(region));
    ASSERT_TRUE(key.is_mapped());
    static_cast<std::byte*>(key.info.pointer)[size - 1] = std::byte{2};
    EXPECT_EQ(pages.get()[size - 1], std::byte{2});
    EXPECT_EQ(pages.get()[size], std::byte{1});
    weft_region_destroy(region);
}

TEST(Regions, RegionAndKeyTellTheSame) {
    const Node owner;
    const Node other;
    for (const Backing backing : backings) {
        const Window window(other, owner, backing, 100, WEFT_REGION_NO_PUT);
        const weft_region_info_t info = info_of(window.handle);
        EXPECT_TRUE(info.length == 100 && info.flags == WEFT_REGION_NO_PUT);
        EXPECT_EQ(info.page_size == 0, backing == Backing::registered);
        EXPECT_EQ(window.info.address, reinterpret_cast<std::uintptr_t>(info.address));
        EXPECT_TRUE(window.info.length == 100 && window.info.flags == WEFT_REGION_NO_PUT);
        EXPECT_EQ(window.is_mapped(), backing == Backing::allocated);
    }
}

TEST(Regions, AnotherProcessHasADirectPointerThatOutlastsTheRegion) {
    Child child([](const Line& line) {
        const Node node;
        const UnpackedKey key(node, line.hear());
        ASSERT_TRUE(key.is_mapped());
        char* bytes = static_cast<char*>(key.info.pointer);
        EXPECT_EQ(std::string(bytes + 5000, 6), "parent");
        std::memcpy(bytes, "child", 6);
        line.say("written");
        line.hear();
        EXPECT_STREQ(bytes, "child");
    });
    const Node node;
    TargetRegion region(node, Backing::allocated, 6000);
    region.write("parent", 5000);
    child.say(region.packed);
    child.hear();
    EXPECT_STREQ(region.bytes, "child");
    region.destroy();
    child.say("destroyed");
    EXPECT_TRUE(child.succeeds());
}

TEST(Regions, LeaveNoDescriptorAndNoMappingBehind) {
    const Node other;
    auto owner = std::make_unique<Node>();
    TargetRegion(*owner, Backing::allocated, 1).destroy();
    const std::ptrdiff_t descriptors = open_descriptors();
    {
        const Window window(other, *owner, Backing::allocated, 3 * MiB);
        weft_region_t* imported = nullptr;
        ASSERT_EQ(import_into(other, export_of(window), &imported), WEFT_OK);
        const UnpackedKey sharing_the_mapping(other, window.packed);
        EXPECT_EQ(mapped_regions(), 3);
        EXPECT_EQ(open_descriptors(), descriptors + 1);
        weft_region_destroy(imported);
    }
    EXPECT_EQ(mapped_regions(), 0);
    EXPECT_EQ(open_descriptors(), descriptors);
}

TEST(Regions, ContextFreesThoseThatRemainAndTheirKeysGoStale) {
    Node node;
    const Accessor origin(node, node.address());
    auto owner = std::make_unique<Node>();
    weft_region_t* forgotten = nullptr;
    ASSERT_EQ(weft_region_allocate(owner->context, 8, nullptr, &forgotten), WEFT_OK);
    UnpackedKey key(node, packed_key(forgotten));
    owner.reset();

    EXPECT_EQ(origin.atomic(adding(1), nullptr, key.at(0)).status, WEFT_ERR_ACCESS);
    key.destroy_key();
    EXPECT_EQ(mapped_regions(), 0);
}

TEST(Regions, WithoutDescriptorsAllocatingNamesTheLimitAndAKeyIsEmulated) {
    Node owner;
    Node node;
    const Accessor origin(node, owner.address());
    const TargetRegion region(owner, Backing::allocated, 8);
    const std::string exported = export_of(region);
    weft_region_t* refused = nullptr;
    std::optional<NoDescriptors> none(std::in_place);
    const Status allocated = weft_region_allocate(owner.context, 4 * MiB, nullptr, &refused);
    const std::string error = weft_last_error();
    const Status imported = import_into(node, exported, &refused);
    const UnpackedKey key(node, region.packed);
    none.reset();

    EXPECT_EQ(allocated, WEFT_ERR_LIMIT);
    EXPECT_TRUE(contains(error, "ulimit -n")) << error;
    EXPECT_EQ(imported, WEFT_ERR_LIMIT);
    EXPECT_FALSE(key.is_mapped());
    origin.atomic(adding(1), nullptr, key.at(0));
    EXPECT_EQ(wait(origin.flush()), WEFT_OK);
    EXPECT_EQ(region.word(), 1);
}

TEST(Regions, MoreThanTheAddressSpaceIsRefused) {
    const Node node;
    for (const std::size_t size : {SIZE_MAX, SIZE_MAX - 4 * KiB, std::size_t{1} << 60}) {
        weft_region_t* region = nullptr;
        EXPECT_EQ(weft_region_allocate(node.context, size, nullptr, &region), WEFT_ERR_NO_MEMORY) << size;
    }
    EXPECT_EQ(mapped_regions(), 0);
}

TEST(Regions, MemoryWithAHoleIsRefusedUnlessItIsSparse) {
    const Node node;
    const std::size_t page = getpagesize();
    auto* pages = static_cast<char*>(mmap(nullptr, 3 * page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    ASSERT_EQ(munmap(pages + page, page), 0);
    weft_region_t* region = nullptr;
    for (const std::size_t length : {page, 3 * page - 1, SIZE_MAX}) {
        EXPECT_EQ(weft_region_register(node.context, pages + 1, length, nullptr, &region),
                  WEFT_ERR_INVALID_ARGUMENT);
    }
    EXPECT_EQ(weft_region_register(node.context, pages + 1, page - 1, nullptr, &region), WEFT_OK);
    weft_region_destroy(region);
    const weft_region_params_t sparse{sizeof sparse, WEFT_REGION_SPARSE};
    EXPECT_EQ(weft_region_register(node.context, pages, SIZE_MAX, &sparse, &region),
              WEFT_ERR_INVALID_ARGUMENT);
    EXPECT_EQ(weft_region_register(node.context, pages, 3 * page, &sparse, &region), WEFT_OK);
    weft_region_destroy(region);
    munmap(pages, page);
    munmap(pages + 2 * page, page);
}

TEST(Regions, SparseOneRefusesAddressZeroAndCanStillBeDestroyed) {
    Node node;
    const Accessor origin(node, node.address());
    const weft_region_params_t sparse{sizeof sparse, WEFT_REGION_SPARSE};
    weft_region_t* region = nullptr;
    ASSERT_EQ(weft_region_register(node.context, nullptr, PTRDIFF_MAX, &sparse, &region), WEFT_OK);
    const UnpackedKey key(node, packed_key(region));
    origin.atomic(adding(1), nullptr, key.at(0));
    EXPECT_EQ(wait(origin.flush()), WEFT_ERR_ACCESS);
    weft_region_destroy(region);
}

TEST(Regions, EveryWorkerOfTheContextServesThem) {
    Node target;
    Node node;
    const Window window(node, target, Backing::registered, 8);
    weft_worker_t* second = nullptr;
    ASSERT_EQ(weft_worker_create(target.context, nullptr, &second), WEFT_OK);
    const void* address = nullptr;
    std::size_t length = 0;
    ASSERT_EQ(weft_worker_address(second, &address, &length), WEFT_OK);
    for (const std::string& each :
         {target.address(), std::string(static_cast<const char*>(address), length)}) {
        const Accessor origin(node, each);
        origin.atomic(adding(1), nullptr, window.at(0));
        EXPECT_EQ(wait(origin.flush()), WEFT_OK);
    }
    weft_worker_destroy(second);
    EXPECT_EQ(window.word(), 2);
}

TEST(Importing, SecondProcessSendsFromAndReceivesIntoTheOwnersMemory) {
    constexpr std::size_t half = 1 * MiB;
    Child child([](const Line& line) {
        Node node;
        weft_endpoint_t* endpoint = node.reach(line.hear());
        weft_region_t* imported = nullptr;
        ASSERT_EQ(import_into(node, line.hear(), &imported), WEFT_OK);
        const weft_region_info_t info = info_of(imported);
        ASSERT_EQ(info.length, 2 * half);
        line.say(node.address());
        line.say(packed_key(imported));
        char* bytes = static_cast<char*>(info.address);
        EXPECT_EQ(wait(node.send(endpoint, {bytes, half}, 1)), WEFT_OK);
        EXPECT_EQ(wait(node.receive({bytes + half, half}, anything)), WEFT_OK);
        progress_until([&] { return line.has_news(); });
    });
    Node node;
    const TargetRegion region(node, Backing::allocated, 2 * half);
    region.write(pattern(half, 1));
    child.say(node.address());
    child.say(export_of(region));
    const Accessor importer(node, child.hear());
    const UnpackedKey key(node, child.hear());
    Buffer buffer(half);
    Buffer message(half, 2);

    EXPECT_EQ(wait(node.receive(buffer, anything)), WEFT_OK);
    EXPECT_TRUE(buffer.holds(1));
    EXPECT_EQ(wait(node.send(importer.endpoint, message, 2, 0, WEFT_OP_SYNC)), WEFT_OK);

    // The import is a region of the importer's, with a key of its own.
    std::uint64_t word = 77;
    importer.put(data_of(word), key.at(0));
    EXPECT_EQ(wait(importer.flush()), WEFT_OK);
    child.say("done");
    EXPECT_TRUE(child.succeeds());
    EXPECT_EQ(region.word(), 77);
    EXPECT_TRUE(region.contents().substr(half) == message.bytes());
}

TEST(Importing, OutlastsTheOriginalButCannotFollowIt) {
    const Node owner;
    const Node node;
    TargetRegion region(owner, Backing::allocated, 16);
    const std::string exported = export_of(region);
    region.write("kept");
    weft_region_t* imported = nullptr;
    ASSERT_EQ(import_into(node, exported, &imported), WEFT_OK);
    region.destroy();
    // It is likely to get the same descriptor.
    const TargetRegion successor(owner, Backing::allocated, 16);

    EXPECT_STREQ(static_cast<const char*>(info_of(imported).address), "kept");
    weft_region_t* late = nullptr;
    EXPECT_EQ(import_into(node, exported, &late), WEFT_ERR_UNREACHABLE);
    EXPECT_TRUE(late == nullptr && contains(weft_last_error(), "has been destroyed"));
}

TEST(Importing, DestroyingAnImportLeavesTheOriginalsKeysSound) {
    Node node;
    const Window window(node, node, Backing::allocated, 8);
    weft_region_t* imported = nullptr;
    ASSERT_EQ(import_into(node, export_of(window), &imported), WEFT_OK);
    weft_region_destroy(imported);

    EXPECT_EQ(Accessor(node, node.address()).atomic(adding(1), nullptr, window.at(0)).status, WEFT_OK);
}

TEST(Importing, TakesOnlyAWholeExportOfAllocatedMemory) {
    const Node node;
    const TargetRegion registered(node, Backing::registered, 8);
    const TargetRegion allocated(node, Backing::allocated, 8);
    const std::string exported = export_of(allocated);
    weft_region_t* imported = nullptr;
    for (std::size_t at = 0; at < exported.size(); at++) {
        std::string damaged = exported;
        damaged[at]++;
        EXPECT_EQ(import_into(node, damaged, &imported), WEFT_ERR_INVALID_ARGUMENT);
    }
    EXPECT_EQ(import_into(node, allocated.packed, &imported), WEFT_ERR_INVALID_ARGUMENT);
    weft_key_t* key = nullptr;
    EXPECT_EQ(weft_key_unpack(node.context, exported.data(), exported.size(), &key),
              WEFT_ERR_INVALID_ARGUMENT);

    ASSERT_EQ(import_into(node, exported, &imported), WEFT_OK);
    for (weft_region_t* region : {registered.handle, imported}) {
        const void* bytes = nullptr;
        std::size_t length = 0;
        EXPECT_EQ(weft_region_export(region, &bytes, &length), WEFT_ERR_UNSUPPORTED);
        EXPECT_TRUE(contains(weft_last_error(), "weft_region_allocate"));
    }
}

}  // namespace
}  // namespace weft::test
