// Large messages from and to GPU memory, by each of the ways that they can take.
#include "gpu/fixture.h"

namespace weft::test {
namespace {

using GpuPipeline = GpuPairTest;
ON_PATHS(GpuPipeline,
         and_on_rdma<Path>({{"shm", {}},
                            {"shm_no_ipc", {no_ipc}},
                            {"shm_one_fragment", {no_ipc, one_fragment}},
                            {"shm_staged", {"WEFT_RNDV_COPY=staged"}},
                            {"self_one_fragment", {no_ipc, one_fragment}, true},
                            {"faulty", {no_ipc}, false, true},
                            {"tcp", {"WEFT_TLS=tcp"}},
                            {"tcp_one_fragment", {"WEFT_TLS=tcp", one_fragment}},
                            {"faulty_tcp", {"WEFT_TLS=tcp"}, false, true}},
                           {{"rc", {"WEFT_TLS=rc"}},
                            {"rc_staged", {"WEFT_TLS=rc", "WEFT_GPU_DIRECT_MAX_SIZE=0"}},
                            {"rc_staged_on_gpu", {"WEFT_TLS=rc", "WEFT_RNDV_FRAG_MEM_TYPE=cuda"}},
                            {"ud", {"WEFT_TLS=ud"}}}));

TEST_P(GpuPipeline, TruncatedReceiveFailsAndItsSenderStillCompletes) {
    for_each_trip([&](const Trip& trip) {
        const PlacedBuffer message(trip.from, trip.size + fragment_size / 2 * (trip.size / KiB % 2) + 1,
                                   trip.seed, trip.sent);
        PlacedBuffer small(trip.to, trip.size, 0, trip.received);
        const Operation& received = receive(small, anything);
        const Operation& sent = send(message, 1);
        EXPECT_EQ(wait(received), WEFT_ERR_TRUNCATED);
        EXPECT_EQ(wait(sent), WEFT_OK);
        EXPECT_TRUE(small.holds(trip.seed));
    });
}

// Each side's sends compete with its receives for its fragments.
TEST_P(GpuPipeline, ManyMessagesCrossAtOnce) {
    weft_endpoint_t* back = receiver().reach(sender().address());
    std::deque<PlacedBuffer> messages;
    std::deque<PlacedBuffer> buffers;
    std::vector<const Operation*> operations;
    for (const auto& [from, to] : place_pairs()) {
        for (const bool is_back : {false, true}) {
            const std::uint64_t tag = messages.size() + 1;
            const std::size_t size = 2 * fragment_size + tag * 20011;
            const Data message = messages.emplace_back(from, size, tag, layouts[tag % 3 / 2]);
            const Data buffer = buffers.emplace_back(to, size, 0, layouts[tag % 5 / 4]);
            operations.push_back(&(is_back ? sender() : receiver()).receive(buffer, exactly(tag)));
            operations.push_back(is_back ? &receiver().send(back, message, tag) : &send(message, tag));
        }
    }
    for (const Operation* operation : operations) ASSERT_EQ(wait(*operation), WEFT_OK);
    for (std::size_t index = 0; index < buffers.size(); index++)
        EXPECT_TRUE(buffers[index].holds(index + 1)) << index;
}

TEST_P(GpuPipeline, GenericDatatypeMeetsGpuMemory) {
    constexpr std::size_t size = 3 * fragment_size + 12;
    Buffer packed(size, 1, Layout::generic);
    PlacedBuffer on_gpu(Place::device, size);
    Buffer unpacked(size, 0, Layout::generic);
    for (const auto& [from, to] :
         {std::pair<Data, Data>(packed, on_gpu), std::pair<Data, Data>(on_gpu, unpacked)}) {
        const Operation& sent = send(from, 1);
        EXPECT_EQ(wait(receive(to, anything)), WEFT_OK);
        EXPECT_EQ(wait(sent), WEFT_OK);
    }
    EXPECT_TRUE(unpacked.holds(1));
}

TEST_P(GpuPipeline, SendersFailedPackingEndsTheReceive) {
    Buffer message(5 * fragment_size, 1, Layout::generic);
    message.fail_at = 5 * fragment_size / 2;
    const PlacedBuffer buffer(Place::device, message.size());
    const Operation& sent = send(message, 1, 0, WEFT_OP_SYNC);
    EXPECT_EQ(wait(receive(buffer, anything)), WEFT_ERR_DATATYPE);
    EXPECT_EQ(wait(sent), WEFT_ERR_DATATYPE);
}

// The buffers go at once, so a copy that was still under way would fault.
TEST_P(GpuPipeline, DestroyedWorkerLeavesNoCopyBehind) {
    for (int steps = 1; steps < 40; steps += 6) {
        connect({small_fragments});
        const PlacedBuffer message(Place::device, 12 * fragment_size, 1);
        PlacedBuffer buffer(steps % 4 == 1 ? Place::device : Place::host, 12 * fragment_size);
        const Operation& received = receive(buffer, anything);
        const Operation& sent = send(message, 1);
        progress_until([left = steps]() mutable { return left-- == 0; });
        receiver().destroy_worker();
        sender().destroy_worker();
        EXPECT_TRUE(sent.done() && received.done());
        EXPECT_TRUE(received.status != WEFT_OK || buffer.holds(1));
    }
}

}  // namespace
}  // namespace weft::test
