// Naming and detecting kinds of memory, and the operations that cannot work on a GPU's.
#include <weft/transport.h>

#include "gpu/fixture.h"
#include "support/rma.h"

namespace weft::test {
namespace {

weft_memory_info_t memory_at(const Node& node, const void* address) {
    weft_memory_info_t info{};
    info.size = sizeof info;
    must(weft_context_query_memory(node.context, address, &info));
    return info;
}

class GpuArguments : public testing::Test {
protected:
    static void expect_refusal(Status status) {
        EXPECT_EQ(status, WEFT_ERR_UNSUPPORTED);
        EXPECT_TRUE(contains(weft_last_error(), "GPU memory")) << weft_last_error();
    }

    KnowsGpu knows_gpu;
    PlacedBuffer on_gpu{Place::device, 64, 1};
    Node node;
    Accessor origin{node, node.address()};
};

TEST_F(GpuArguments, QueryTellsEachKindOfMemory) {
    const weft_memory_info_t info = memory_at(node, on_gpu.address());
    EXPECT_EQ(info.type, WEFT_MEMORY_CUDA);
    EXPECT_EQ(info.gpu, 0);
    EXPECT_EQ(info.detected_types, WEFT_MEMORY_HOST | WEFT_MEMORY_CUDA | WEFT_MEMORY_CUDA_MANAGED);
    EXPECT_LT(static_cast<char*>(on_gpu.address()) - static_cast<char*>(info.address), info.length);
    EXPECT_EQ(memory_at(node, PlacedBuffer(Place::managed, 8).address()).type, WEFT_MEMORY_CUDA_MANAGED);
    EXPECT_EQ(memory_at(node, PlacedBuffer(Place::locked, 8).address()).type, WEFT_MEMORY_HOST);
    EXPECT_EQ(memory_at(node, &info).gpu, -1);
    EXPECT_EQ(memory_at(node, nullptr).type, WEFT_MEMORY_HOST);
}

TEST_F(GpuArguments, NamedKindWorksWithoutDetection) {
    Node blind({"WEFT_CUDA_DETECT=n"});
    Buffer buffer(64);
    EXPECT_EQ(memory_at(blind, on_gpu.address()).type, WEFT_MEMORY_HOST);
    EXPECT_EQ(memory_at(blind, nullptr).detected_types, WEFT_MEMORY_HOST);
    const Operation& sent = blind.send(blind.reach(node.address()), on_gpu, 1, 0, WEFT_OP_CUDA_MEMORY);
    EXPECT_EQ(wait(node.receive(buffer, anything)), WEFT_OK);
    EXPECT_EQ(wait(sent), WEFT_OK);
    EXPECT_TRUE(buffer.holds(1));
}

TEST_F(GpuArguments, KindThatIsWrongIsRefused) {
    Buffer host(8, 1);
    Buffer generic(12, 1, Layout::generic);
    EXPECT_EQ(node.send(origin.endpoint, host, 1, 0, WEFT_OP_CUDA_MEMORY).status, invalid);
    EXPECT_EQ(node.send(origin.endpoint, generic, 1, 0, WEFT_OP_CUDA_MEMORY).status, invalid);
    EXPECT_EQ(node.send(origin.endpoint, on_gpu, 1, 0, WEFT_OP_CUDA_MANAGED_MEMORY).status, invalid);
    EXPECT_EQ(node.send(origin.endpoint, on_gpu, 1, 0, WEFT_OP_CUDA_MEMORY | WEFT_OP_HOST_MEMORY).status,
              invalid);
    EXPECT_EQ(wait(node.send(origin.endpoint, host, 1, 0, WEFT_OP_HOST_MEMORY)), WEFT_OK);

    weft_region_t* region = nullptr;
    const weft_region_params_t params{sizeof params, WEFT_REGION_CUDA};
    EXPECT_EQ(weft_region_register(node.context, &region, 8, &params, &region), invalid);
    EXPECT_EQ(weft_region_register(node.context, on_gpu.address(), 1024 * MiB, nullptr, &region), invalid);
}

TEST_F(GpuArguments, VectorMayMixKinds) {
    constexpr std::size_t part = 1 * MiB;
    constexpr weft_datatype_t vector{sizeof vector, WEFT_DATATYPE_IOV, nullptr, nullptr};
    const PlacedBuffer first(Place::host, part, 1);
    const PlacedBuffer second(Place::device, part, 2);
    std::array<weft_iov_t, 2> entries{{{first.address(), part}, {second.address(), part}}};
    Buffer buffer(2 * part);
    const Operation& sent = node.send(origin.endpoint, {entries.data(), 2, &vector}, 1);
    EXPECT_EQ(wait(node.receive(buffer, anything)), WEFT_OK);
    EXPECT_EQ(wait(sent), WEFT_OK);
    EXPECT_TRUE(buffer.bytes() == pattern(part, 1) + pattern(part, 2));
}

TEST_F(GpuArguments, AllocatedRegionIsZeroedGpuMemoryThatTakesNoAtomics) {
    for (const std::uint64_t kind : {WEFT_REGION_CUDA, WEFT_REGION_CUDA_MANAGED}) {
        const Window window(node, node, Backing::allocated, 64, kind);
        const Window host(node, node, Backing::allocated, 64);
        std::uint64_t word = 1;
        EXPECT_EQ(memory_at(node, window.bytes).type,
                  kind == WEFT_REGION_CUDA ? WEFT_MEMORY_CUDA : WEFT_MEMORY_CUDA_MANAGED);
        EXPECT_EQ(window.info.flags, kind | WEFT_REGION_NO_ATOMICS);
        EXPECT_FALSE(window.is_mapped());
        EXPECT_EQ(wait(origin.get(data_of(word), window.at(8))), WEFT_OK);
        EXPECT_EQ(word, 0);

        expect_refusal(origin.atomic(adding(1), nullptr, window.at(0)).status);
        expect_refusal(
            origin.accumulate(WEFT_ATOMIC_ADD, WEFT_UINT64, &word, nullptr, 1, window.at(0)).status);
        expect_refusal(origin.put_signal(data_of(word), host.at(0), adding(1), window.at(0)).status);
    }
    weft_region_t* region = nullptr;
    const weft_region_params_t params{sizeof params, WEFT_REGION_CUDA};
    EXPECT_EQ(weft_region_allocate(node.context, std::size_t{1} << 44, &params, &region), WEFT_ERR_NO_MEMORY);
}

TEST_F(GpuArguments, WhatTheCpuMustTouchIsRefused) {
    void* bytes = on_gpu.address();
    for (const Backing backing : backings) {
        const Window window(node, node, backing, 64);
        std::uint64_t word = 1;
        expect_refusal(origin.atomic(adding(1), bytes, window.at(0)).status);
        expect_refusal(
            origin.accumulate(WEFT_ATOMIC_ADD, WEFT_UINT64, bytes, nullptr, 2, window.at(0)).status);
        expect_refusal(origin.accumulate(WEFT_ATOMIC_ADD, WEFT_UINT64, &word, bytes, 1, window.at(0)).status);
        EXPECT_TRUE(window.is_blank());
    }
    expect_refusal(weft_am_send(origin.endpoint, 1, bytes, 8, nullptr, 0, nullptr, nullptr));
    expect_refusal(weft_worker_wait_memory(node.worker, bytes, 8, 0, 0));
}

TEST_F(GpuArguments, TransportLevelRefusesIt) {
    weft_interface_t* interface = nullptr;
    weft_lane_t* lane = nullptr;
    const void* address = nullptr;
    std::size_t length = 0;
    must(weft_interface_open(node.context, 0, nullptr, &interface));
    must(weft_interface_address(interface, &address, &length));
    must(weft_lane_connect(interface, address, length, nullptr, &lane));
    const weft_iov_t entry{on_gpu.address(), 8};
    expect_refusal(weft_lane_send_short(lane, 1, 0, entry.base, 8, nullptr));
    expect_refusal(weft_lane_send_vector(lane, 1, 0, &entry, 1, nullptr));
    expect_refusal(weft_lane_send_buffered(lane, 1, 0, nullptr, entry.base, 8, nullptr));
    const Window window(node, node, Backing::allocated, 64);
    expect_refusal(weft_lane_put_short(lane, entry.base, 8, window.info.address, window.key, nullptr));
    expect_refusal(weft_lane_get_short(lane, entry.base, 8, window.info.address, window.key, nullptr));
    expect_refusal(weft_lane_put_zero_copy(lane, &entry, 1, window.info.address, window.key, nullptr));
    weft_interface_close(interface);
}

}  // namespace
}  // namespace weft::test
