// The transport level: accesses whose peer dies or breaks the protocol, or whose lane or interface closes.
#include "protocol/raw/interface.h"
#include "raw/window.h"
#include "support/child.h"

namespace weft::test {
namespace {

namespace wire = protocol::wire;

// A get, an atomic, a put that no lane takes at once, a flush, and a pending entry.
struct InProgress {
    Buffer result{100 * KiB};
    std::string source = std::string(2 * MiB, 'x');
    std::uint64_t old = 0;
    std::array<Outcome, 5> ends;

    // Makes no progress, so none of them completes.
    void start(Side& side, weft_lane_t* lane, std::uint64_t address, const weft_key_t* key) {
        const weft_atomic_t add{WEFT_ATOMIC_ADD, WEFT_UINT64, 1, 0};
        const weft_iov_t vector{source.data(), source.size()};
        using Params = const weft_send_params_t*;
        const std::array<std::function<Status(Params)>, 4> calls{
            [&](Params params) {
                return weft_lane_get_short(lane, Data(result).buffer, result.size(), address, key, params);
            },
            [&](Params params) { return weft_lane_atomic(lane, &add, &old, address + MiB, key, params); },
            [&](Params params) {
                return weft_lane_put_zero_copy(lane, &vector, 1, address + 2 * MiB, key, params);
            },
            [&](Params params) { return weft_lane_flush(lane, params); }};
        for (std::size_t index = 0; index < calls.size(); index++) {
            const weft_send_params_t params = ends[index].for_send();
            eventually([&] { return calls[index](&params) == WEFT_IN_PROGRESS; });
        }
        side.enqueue(lane, [this](weft_lane_t* /*lane*/, Status status) {
            if (status != WEFT_OK) Outcome::note(&ends.back(), status);
            return WEFT_ERR_NO_RESOURCE;
        });
    }
};

constexpr std::size_t window_size = 4 * MiB;

TEST_P(Raw, ClosingAnInterfaceCancelsItsAccessesOnce) {
    open_connected();
    const RawWindow window(*receiver, *sender, window_size);
    InProgress accesses;
    accesses.start(*sender, lane, window.address, window.key);
    sender->close();
    for (const Outcome& end : accesses.ends) {
        EXPECT_EQ(end.calls, 1);
        // On self the helper may have finished some meanwhile.
        EXPECT_TRUE(end.status == WEFT_ERR_CANCELED || (is_on("self") && end.status == WEFT_OK));
    }
}

TEST_P(Raw, AccessesOfAClosedLaneStillComplete) {
    open_connected();
    const RawWindow window(*receiver, *sender, window_size);
    window.write(0, pattern(100 * KiB, 1));
    InProgress accesses;
    accesses.start(*sender, lane, window.address, window.key);
    weft_lane_close(lane);
    until([&] { return accesses.ends[3].calls != 0; });
    for (const Outcome& end : accesses.ends)
        EXPECT_TRUE(end.calls == 1 &&
                    end.status == (&end == &accesses.ends.back() ? WEFT_ERR_CANCELED : WEFT_OK));
    EXPECT_TRUE(accesses.result.holds(1) && window.word(MiB) == 1);
    EXPECT_TRUE(window.read(2 * MiB, 2 * MiB) == accesses.source);
}

TEST_P(RawApart, DeadPeerFailsEachAccessOnce) {
    Child child([&](const Line& line) {
        const Side side(GetParam());
        std::string memory(window_size, '\0');
        weft_region_t* region = nullptr;
        weft_region_register(side.context, memory.data(), memory.size(), nullptr, &region);
        const void* packed = nullptr;
        std::size_t length = 0;
        weft_region_pack_key(region, &packed, &length);
        line.say(side.address());
        line.say({static_cast<const char*>(packed), length});
        drive({&side}, [&] { return line.has_news(); });
        line.hear();
        // The helper would go on serving.
        const Gate::Pass pass(reinterpret_cast<protocol::raw::Interface*>(side.interface)->access.gate);
        line.say("stopped");
        line.hear();
    });
    sender = receiver = &add_side({}, {"WEFT_KEEPALIVE_TIME=2s"});
    Outcome error;
    lane = sender->connect(child.hear(), &error);
    const std::string packed = child.hear();
    weft_key_t* key = nullptr;
    ASSERT_EQ(weft_key_unpack(sender->context, packed.data(), packed.size(), &key), WEFT_OK);
    weft_key_info_t info{sizeof info, 0, 0, 0, nullptr};
    weft_key_query(key, &info);
    const auto put = [&] { return weft_lane_put_short(lane, "x", 1, info.address, key, nullptr); };
    EXPECT_EQ(insist(put), WEFT_OK);
    EXPECT_EQ(flush(), WEFT_OK);
    child.say("stop");
    child.hear();

    InProgress accesses;
    accesses.start(*sender, lane, info.address, key);
    child.kill();
    until([&] { return error.calls != 0; });
    a_while();
    for (const Outcome& end : accesses.ends) {
        EXPECT_EQ(end.calls, 1);
        // The kernel may take the rest of the put before it learns of the end.
        EXPECT_TRUE(end.status == WEFT_ERR_PEER_FAILED ||
                    (is_on("tcp") && &end == &accesses.ends[2] && end.status == WEFT_OK));
    }
    EXPECT_EQ(put(), WEFT_ERR_PEER_FAILED);
    EXPECT_EQ(weft_interface_flush(sender->interface, nullptr), WEFT_OK);
    weft_key_destroy(key);
}

TEST_P(RawApart, PutThatAClosedPeerNeverConfirmedFailsOneFlushOfTheInterface) {
    open_connected();
    const RawWindow window(*receiver, *sender, 8);
    EXPECT_EQ(insist([&] { return window.put(lane, 1); }), WEFT_OK);
    receiver->close();
    until([&] { return weft_lane_status(lane) != WEFT_OK; });
    const Status end = weft_lane_status(lane);
    EXPECT_EQ(weft_interface_flush(sender->interface, nullptr), end);
    EXPECT_EQ(weft_interface_flush(sender->interface, nullptr), WEFT_OK);
}

TEST_P(RawApart, AccessWaitsForItsLaneToConnect) {
    open();
    const RawWindow window(*receiver, *sender, 8);
    lane = sender->connect(receiver->address());
    if (weft_lane_status(lane) == WEFT_IN_PROGRESS) {
        EXPECT_EQ(window.put(lane, 1), WEFT_ERR_NO_RESOURCE);
    }
    sender->enqueue(lane, [&](weft_lane_t* on, Status /*status*/) { return window.put(on, 1); });
    EXPECT_TRUE(until([&] { return window.word() == 1; }));
}

TEST_P(RawApart, InvalidReplyOrAccessEndsItsLaneAndTouchesNothing) {
    struct Case {
        bool has_get;  // of 8 bytes, which the peer has not answered
        wire::Id id;
        std::uint64_t word;
        std::size_t size;
    };
    const std::string zeros(16, '\0');
    for (const Case& invalid : std::initializer_list<Case>{{false, wire::rma_result, 0, 8},
                                                           {false, wire::rma_failed, 0, 0},
                                                           {false, wire::rma_ack, 0, 0},
                                                           {false, wire::rma_ack, 1, 0},
                                                           {true, wire::rma_ack, 1, 0},
                                                           {true, wire::rma_result, 0, 9},
                                                           {false, wire::rma_get, 0, 4},
                                                           {false, wire::rma_update, 0, 16}}) {
        open_connected();
        Outcome error;
        sender->connect(receiver->address(), &error);
        weft_lane_t* back = receiver->connect(sender->address());
        until([&] { return weft_lane_status(back) == WEFT_OK; });
        const RawWindow window(*receiver, *sender, 8);
        Buffer result(8);
        Outcome get;
        const weft_send_params_t params = get.for_send();
        protocol::raw::Link& link = *protocol::raw::Lane::of(back).link;
        const Gate::Pass pass(link.interface.access.gate);
        if (invalid.has_get) insist_unheard([&] { return window.get(lane, result, &params); });
        eventually([&] {
            return link.wire->send_short(invalid.id, {invalid.word, 0}, zeros.data(), invalid.size);
        });
        drive({sender}, [&] { return error.calls != 0; });
        EXPECT_EQ(error.status, WEFT_ERR_PROTOCOL) << +invalid.id;
        EXPECT_EQ(get.status, invalid.has_get ? WEFT_ERR_PROTOCOL : WEFT_IN_PROGRESS);
        EXPECT_TRUE(result.is_untouched_beyond(0));
    }
}

}  // namespace
}  // namespace weft::test
