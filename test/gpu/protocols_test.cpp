// Every protocol, between every two kinds of memory.
#include "gpu/fixture.h"
#include "support/am.h"
#include "support/rma.h"

namespace weft::test {
namespace {

using GpuProtocols = GpuPairTest;
ON_PATHS(GpuProtocols, and_on_rdma<Path>({{"self", {}, true},
                                          {"shm", {}},
                                          {"shm_one_fragment", {one_fragment, no_ipc}},
                                          {"tcp", {"WEFT_TLS=tcp"}},
                                          {"tcp_one_fragment", {"WEFT_TLS=tcp", one_fragment}}},
                                         {{"rc", {"WEFT_TLS=rc"}}}));

// A receive that is there first, one that comes after its message, and one for a synchronous send.
TEST_P(GpuProtocols, TaggedMessagesArriveWhole) {
    for_each_trip([&](const Trip& trip) {
        const PlacedBuffer message(trip.from, trip.size, trip.seed, trip.sent);
        PlacedBuffer buffer(trip.to, trip.size + 9, 0, trip.received);
        const unsigned way = trip.seed % 5;
        const Operation* received = way < 3 ? &receive(buffer, anything) : nullptr;
        const Operation& sent = send(message, 1, 0, way == 0 ? WEFT_OP_SYNC : 0);
        if (received == nullptr) {
            arrival(receiver(), anything);
            received = &receive(buffer, anything);
        }
        EXPECT_EQ(wait(*received), WEFT_OK);
        EXPECT_EQ(wait(sent), WEFT_OK);
        EXPECT_EQ(received->info.length, trip.size);
        EXPECT_TRUE(buffer.holds(trip.seed, trip.size));
    });
}

// A handler's eager data is host memory, which it may keep and have copied.
TEST_P(GpuProtocols, ActiveMessagesArriveWhole) {
    Recorder handler(receiver(), 3);
    for_each_trip([&](const Trip& trip) {
        const PlacedBuffer message(trip.from, trip.size, trip.seed, trip.sent);
        const std::array<std::uint64_t, 3> demands{0, WEFT_OP_RENDEZVOUS, WEFT_OP_EAGER};
        const Operation& sent = sender().send_am(endpoint(), 3, message, "header", demands[trip.seed % 3]);
        const Delivery delivery = handler.next();
        EXPECT_EQ(delivery.header_copy, "header");
        if (delivery.is_rendezvous()) {
            PlacedBuffer buffer(trip.to, trip.size, 0, trip.received);
            EXPECT_EQ(wait(receiver().receive_am(delivery.handle, buffer)), WEFT_OK);
            EXPECT_TRUE(buffer.holds(trip.seed));
        } else {
            EXPECT_TRUE(delivery.holds(trip.seed, trip.size));
        }
        EXPECT_EQ(wait(sent), WEFT_OK);
    });
}

TEST_P(GpuProtocols, StreamsArriveWhole) {
    weft_endpoint_t* far_end = GetParam().same_worker ? endpoint() : receiver().reach(sender().address());
    for_each_trip([&](const Trip& trip) {
        const PlacedBuffer message(trip.from, trip.size, trip.seed, trip.sent);
        PlacedBuffer buffer(trip.to, trip.size, 0, trip.received);
        const Operation& written = sender().write(endpoint(), message);
        if (trip.seed % 3 == 0) progress_until([turns = 0]() mutable { return ++turns > 20; });
        EXPECT_EQ(wait(receiver().read(far_end, buffer, WEFT_OP_WAIT_ALL)), WEFT_OK);
        EXPECT_EQ(wait(written), WEFT_OK);
        EXPECT_TRUE(buffer.holds(trip.seed));
    });
}

TEST_P(GpuProtocols, PutsAndGetsArriveWhole) {
    const Accessor origin(sender(), endpoint());
    for_each_trip([&](const Trip& trip) {
        const PlacedBuffer message(trip.from, trip.size, trip.seed, trip.sent);
        PlacedBuffer target(trip.to, trip.size);
        PlacedBuffer fetched(trip.from, trip.size, 0, trip.received);
        weft_region_t* region = nullptr;
        const weft_region_params_t params{sizeof params, WEFT_REGION_PINNED};
        must(weft_region_register(receiver().context, target.address(), trip.size, &params, &region));
        const UnpackedKey key(sender(), packed_key(region));
        EXPECT_EQ(wait(origin.put(message, key.at(0))), WEFT_OK);
        EXPECT_EQ(wait(origin.flush()), WEFT_OK);
        EXPECT_EQ(wait(origin.get(fetched, key.at(0))), WEFT_OK);
        weft_region_destroy(region);
        EXPECT_TRUE(target.holds(trip.seed));
        EXPECT_TRUE(fetched.holds(trip.seed));
    });
}

TEST_P(GpuProtocols, MappedWindowTakesGpuMemoryAndThenItsSignal) {
    constexpr std::size_t size = fragment_size + 8;
    const Accessor origin(sender(), endpoint());
    const Window window(sender(), receiver(), Backing::allocated, 8 + size);
    const PlacedBuffer message(Place::device, size, 1);
    PlacedBuffer fetched(Place::device, size);
    EXPECT_EQ(wait(origin.put_signal(message, window.at(8), adding(1), window.at(0))), WEFT_OK);
    EXPECT_EQ(wait(origin.flush()), WEFT_OK);
    EXPECT_EQ(wait(origin.get(fetched, window.at(8))), WEFT_OK);

    EXPECT_EQ(window.word(), 1);
    EXPECT_TRUE(window.contents().substr(8) == pattern(size, 1));
    EXPECT_TRUE(fetched.holds(1));
}

TEST_P(GpuProtocols, SparseRegionTakesInGpuMemory) {
    const Accessor origin(sender(), endpoint());
    weft_region_t* region = nullptr;
    const weft_region_params_t params{sizeof params, WEFT_REGION_SPARSE};
    must(weft_region_register(receiver().context, nullptr, INTPTR_MAX, &params, &region));
    const UnpackedKey key(sender(), packed_key(region));
    for (const std::size_t size : {8 * 1UL, 3 * fragment_size}) {
        Buffer message(size, 1);
        Buffer fetched(size);
        PlacedBuffer target(Place::device, size);
        const Spot spot = key.at(reinterpret_cast<std::uintptr_t>(target.address()));
        EXPECT_EQ(wait(origin.put(message, spot)), WEFT_OK);
        EXPECT_EQ(wait(origin.flush()), WEFT_OK);
        EXPECT_EQ(wait(origin.get(fetched, spot)), WEFT_OK);
        EXPECT_TRUE(target.holds(1) && fetched.holds(1));

        wait(origin.atomic(adding(1), nullptr, spot));
        EXPECT_EQ(wait(origin.flush()), WEFT_ERR_ACCESS);
        EXPECT_TRUE(target.holds(1));
    }
    weft_region_destroy(region);
}

}  // namespace
}  // namespace weft::test
