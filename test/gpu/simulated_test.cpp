// What needs the simulator itself: copies that take a known time or fail, and a look at what it has lent.
#include "gpu/fixture.h"
#include "support/rma.h"

namespace weft::test {
namespace {

class SimulatedTest : public GpuPairTest {
protected:
    static constexpr std::size_t fragments = 16;
    static constexpr std::size_t size = fragments * fragment_size;

    void move_once(Place from, Place to) {
        const PlacedBuffer message(from, size, 1);
        PlacedBuffer buffer(to, size);
        const Operation& received = receive(buffer, anything);
        const Operation& sent = send(message, 1);
        EXPECT_EQ(wait(received), WEFT_OK);
        EXPECT_EQ(wait(sent), WEFT_OK);
        EXPECT_TRUE(buffer.holds(1));
    }

    std::uint64_t staged() {
        return sender().counters().gpu_staged.bytes + receiver().counters().gpu_staged.bytes;
    }
};

using SimulatedStaging = SimulatedTest;
ON_PATHS(SimulatedStaging, and_on_rdma<Path>({{"shm", {no_ipc}}, {"tcp", {"WEFT_TLS=tcp"}}},
                                             {{"rc", {"WEFT_TLS=rc", "WEFT_GPU_DIRECT_MAX_SIZE=0"}}}));

TEST_P(SimulatedStaging, CopiesOutOfGpuMemoryOverlapTheWire) {
    move_once(Place::device, Place::host);
    const weft_counters_t counters = sender().counters();
    EXPECT_EQ(counters.gpu_staged.messages, fragments);
    EXPECT_EQ(counters.gpu_staged.bytes, size);
    EXPECT_GE(counters.gpu_overlapped.messages, fragments / 2);
    EXPECT_EQ(counters.gpu_unstaged.messages, 0);
}

TEST_P(SimulatedStaging, CopiesIntoGpuMemoryOverlapTheWire) {
    move_once(Place::host, Place::device);
    const weft_counters_t counters = receiver().counters();
    EXPECT_EQ(counters.gpu_staged.messages, fragments);
    EXPECT_EQ(counters.gpu_staged.bytes, size);
    EXPECT_GE(counters.gpu_overlapped.messages, fragments / 4);
    EXPECT_EQ(counters.gpu_unstaged.messages, 0);
}

TEST_P(SimulatedStaging, CopiesThatEndAtOnceOverlapNothing) {
    simulator().is_late = false;
    move_once(Place::device, Place::device);
    EXPECT_EQ(staged(), 2 * size);
    EXPECT_EQ(sender().counters().gpu_overlapped.messages + receiver().counters().gpu_overlapped.messages, 0);
}

TEST_P(SimulatedStaging, MemoryThatNoContextCanCopyIsRefused) {
    const Accessor origin(sender(), endpoint());
    const PlacedBuffer target(Place::device, size);
    weft_region_t* region = nullptr;
    const weft_region_params_t params{sizeof params, WEFT_REGION_SPARSE};
    must(weft_region_register(receiver().context, nullptr, INTPTR_MAX, &params, &region));
    const UnpackedKey key(sender(), packed_key(region));
    const Spot spot = key.at(reinterpret_cast<std::uintptr_t>(target.address()));
    simulator().has_context = false;
    EXPECT_EQ(send(target, 1).status, WEFT_ERR_UNSUPPORTED);
    for (const std::size_t length : {8 * 1UL, size}) {
        Buffer bytes(length, 1);
        EXPECT_EQ(wait(origin.get(bytes, spot)), WEFT_ERR_ACCESS);
        wait(origin.flush());
        wait(origin.put(bytes, spot));
        EXPECT_EQ(wait(origin.flush()), WEFT_ERR_ACCESS);
    }
    weft_region_destroy(region);
}

TEST_P(SimulatedStaging, PoolOfOneFragmentStaysAtOneAndOverlapsNothing) {
    connect({small_fragments, one_fragment});
    move_once(Place::device, Place::device);
    EXPECT_EQ(simulator().count(Simulator::Kind::locked), 2);
    for (const Node* node : {&sender(), &receiver()}) {
        const weft_counters_t counters = node->counters();
        EXPECT_EQ(counters.gpu_staged.bytes + counters.gpu_unstaged.bytes, size);
        EXPECT_EQ(counters.gpu_overlapped.messages, 0);
    }
}

TEST_P(SimulatedStaging, FailedCopyFailsItsMessageAlone) {
    for (const bool at_sender : {true, false}) {
        for (const std::size_t length : {100 * 1UL, size}) {
            const PlacedBuffer message(at_sender ? Place::device : Place::host, length, 1);
            const PlacedBuffer buffer(at_sender ? Place::host : Place::device, length);
            const bool is_withdrawn = at_sender && length != size;
            simulator().failing_piece = length == size ? 3 : 1;
            const Operation& sent = send(message, 1);
            if (!is_withdrawn) {
                EXPECT_EQ(wait(receive(buffer, anything)), WEFT_ERR_DATATYPE);
            }
            EXPECT_EQ(wait(sent), at_sender ? WEFT_ERR_DATATYPE : WEFT_OK);
            move_once(Place::device, Place::device);
        }
    }
}

TEST_P(SimulatedStaging, FailedCopyAtTheTargetFailsTheAccess) {
    const Accessor origin(sender(), endpoint());
    const PlacedBuffer target(Place::device, size);
    Buffer bytes(size, 1);
    weft_region_t* region = nullptr;
    must(weft_region_register(receiver().context, target.address(), size, nullptr, &region));
    const UnpackedKey key(sender(), packed_key(region));
    simulator().failing_piece = 2;
    EXPECT_EQ(wait(origin.get(bytes, key.at(0))), WEFT_ERR_ACCESS);
    wait(origin.flush());
    simulator().failing_piece = 2;
    wait(origin.put(bytes, key.at(0)));
    EXPECT_EQ(wait(origin.flush()), WEFT_ERR_ACCESS);
    weft_region_destroy(region);
}

// No event tells of a copy's end.
TEST_P(SimulatedStaging, WorkerThatArmsBetweenPollsNeverSleepsOnACopy) {
    move_once(Place::host, Place::host);
    const PlacedBuffer message(Place::device, fragment_size, 1);
    Buffer buffer(fragment_size);
    const Operation& sent = send(message, 1);
    const Operation& received = receive(buffer, anything);
    const protocol::Peer& peer = sender().inside().peers.all.front();
    int copying = 0;
    progress_until([&] {
        const bool sleeps = weft_worker_arm(sender().worker) == WEFT_OK;
        const bool copies = peer.gpu && peer.gpu->awaits_copy();
        EXPECT_FALSE(sleeps && copies);
        copying += copies ? 1 : 0;
        return sent.done() && received.done();
    });
    EXPECT_NE(copying, 0);
}

using SimulatedDirect = SimulatedTest;
ON_PATHS(SimulatedDirect, and_on_rdma<Path>({{"shm", {}}}, {{"rc", {"WEFT_TLS=rc"}}}));

TEST_P(SimulatedDirect, DeviceMemoryIsNotStaged) {
    // Rails open with the first large message.
    move_once(Place::host, Place::host);
    move_once(Place::device, Place::device);
    move_once(Place::device, Place::locked);
    EXPECT_EQ(receiver().counters().gpu_direct.bytes, 2 * size);
    EXPECT_EQ(staged(), 0);
}

TEST_P(SimulatedDirect, MemoryThatCannotBeOpenedOrRegisteredIsStaged) {
    simulator().opens_handles = simulator().serves_adapters = false;
    move_once(Place::device, Place::device);
    EXPECT_EQ(receiver().counters().gpu_direct.bytes, 0);
    EXPECT_EQ(staged(), 2 * size);
}

TEST_P(SimulatedDirect, NewMemoryAtAnOldAddressIsNotTakenForTheOld) {
    const void* address = nullptr;
    for (std::uint64_t seed = 1; seed < 4; seed++) {
        PlacedBuffer buffer(Place::device, size + 8);
        const PlacedBuffer message(Place::device, size + 4, seed);
        EXPECT_TRUE(std::exchange(address, message.address()) == message.address() || seed < 3);
        const Operation& sent = send(message, 1);
        EXPECT_EQ(wait(receive(buffer, anything)), WEFT_OK);
        EXPECT_EQ(wait(sent), WEFT_OK);
        EXPECT_TRUE(buffer.holds(seed, size + 4));
    }
}

using SimulatedSharing = SimulatedTest;
ON_PATHS(SimulatedSharing, (std::vector<Path>{{"shm", {}}}));

TEST_P(SimulatedSharing, FreedMemoryIsClosedWithoutAnotherMessage) {
    move_once(Place::device, Place::device);
    EXPECT_EQ(receiver().counters().gpu_handles_opened, 1);
    progress_until([] { return simulator().count(Simulator::Kind::opened) == 0; });
}

TEST_P(SimulatedSharing, MoreAllocationsThanSlotsAllArrive) {
    constexpr std::size_t slots = protocol::wire::GpuHandle::slots;
    std::deque<PlacedBuffer> messages;
    while (messages.size() < slots + 9) messages.emplace_back(Place::device, 16 * KiB, messages.size() + 1);
    PlacedBuffer buffer(Place::device, 16 * KiB);
    for (std::size_t turn = 0; turn < messages.size() + 20; turn++) {
        const Operation& sent = send(messages[turn % messages.size()], 1);
        ASSERT_EQ(wait(receive(buffer, anything)), WEFT_OK);
        ASSERT_EQ(wait(sent), WEFT_OK);
        ASSERT_TRUE(buffer.holds(turn % messages.size() + 1));
    }
    EXPECT_EQ(simulator().count(Simulator::Kind::opened), slots);
}

TEST_P(SimulatedSharing, FailedCopyBetweenGpusIsMadeUpForByStaging) {
    const PlacedBuffer message(Place::device, size, 1);
    PlacedBuffer buffer(Place::device, size, 0, Layout::vector);
    simulator().failing_piece = 5;
    const Operation& sent = send(message, 1);
    EXPECT_EQ(wait(receive(buffer, anything)), WEFT_OK);
    EXPECT_EQ(wait(sent), WEFT_OK);
    EXPECT_TRUE(buffer.holds(1));
    EXPECT_EQ(staged(), 2 * size);
}

}  // namespace
}  // namespace weft::test
