// The transport level: bad arguments, bad peers, and the ends of lanes and interfaces.
#include <cmath>

#include "protocol/raw/interface.h"
#include "raw/sides.h"
#include "support/allocations.h"
#include "support/child.h"

namespace weft::test {
namespace {

Side::Pending stuck(Outcome& outcome) {
    return [&outcome](weft_lane_t* /*lane*/, Status status) {
        if (status != WEFT_OK) Outcome::note(&outcome, status);
        return WEFT_ERR_NO_RESOURCE;
    };
}

Status connect_to(const Side& from, const std::string& address) {
    weft_lane_t* lane = nullptr;
    return weft_lane_connect(from.interface, address.data(), address.size(), nullptr, &lane);
}

protocol::raw::Link& link_of(weft_lane_t* lane) { return *protocol::raw::Lane::of(lane).link; }

TEST_P(Raw, InvalidParametersOpenNoInterface) {
    open();
    const auto open_with = [&](std::size_t headroom, std::size_t alignment, std::size_t offset,
                               std::uint64_t mode = 0, std::uint64_t flags = 0) {
        const weft_interface_params_t params{sizeof params, mode, flags, headroom, alignment, offset, 0, 0};
        weft_interface_t* opened = sender->interface;
        const Status status = weft_interface_open(sender->context, 0, &params, &opened);
        EXPECT_EQ(opened != nullptr, status == WEFT_OK);
        weft_interface_close(opened);
        return status;
    };
    const weft_interface_info_t& info = sender->info;
    EXPECT_EQ(open_with(info.max_headroom, info.max_alignment, info.max_alignment - 1), WEFT_OK);
    weft_interface_t* none = nullptr;
    for (const Status status :
         {open_with(info.max_headroom + 1, 0, 0), open_with(0, 2 * info.max_alignment, 0),
          open_with(0, 24, 0), open_with(0, 8, 8), open_with(0, 0, 1), open_with(0, 0, 0, 3),
          weft_interface_open(sender->context, 1, nullptr, &none),
          weft_interface_open(nullptr, 0, nullptr, &none),
          weft_interface_open(sender->context, 0, nullptr, nullptr)})
        EXPECT_EQ(status, WEFT_ERR_INVALID_ARGUMENT);
    EXPECT_EQ(open_with(0, 0, 0, 0, 2), WEFT_ERR_UNSUPPORTED);
}

TEST_P(Raw, BadArgumentsAreRefusedAndSendNothing) {
    weft_interface_params_t params{};
    params.flags = WEFT_INTERFACE_NO_WAKEUP;
    open_connected(params);
    weft_interface_t* interface = sender->interface;
    const unsigned beyond = sender->info.message_ids;
    std::string bytes(1000, 'x');
    const std::array<weft_iov_t, 3> vector{{{bytes.data(), 8}, {bytes.data(), SIZE_MAX}, {nullptr, 1}}};
    const weft_send_params_t unsized{};
    const weft_handler_params_t async{sizeof async, WEFT_HANDLER_ASYNC, nullptr};
    const weft_pending_t entry = [](void*, weft_lane_t*, Status) { return WEFT_OK; };
    int index = 0;
    for (const Status status : {
             weft_lane_send_short(nullptr, 0, 0, nullptr, 0, nullptr),
             weft_lane_send_short(lane, beyond, 0, nullptr, 0, nullptr),
             weft_lane_send_short(lane, 0, 0, nullptr, 1, nullptr),
             weft_lane_send_short(lane, 0, 0, nullptr, 0, &unsized),
             weft_lane_send_vector(lane, 0, 0, nullptr, 1, nullptr),
             weft_lane_send_vector(lane, 0, 0, vector.data(), 2, nullptr),
             weft_lane_send_vector(lane, 0, 0, &vector[2], 1, nullptr),
             weft_lane_send_buffered(lane, 0, 0, nullptr, nullptr, 1, nullptr),
             weft_lane_send_zero_copy(lane, 0, 0, bytes.data(), sender->info.max_prefix + 1, nullptr, 0,
                                      nullptr),
             weft_lane_send_zero_copy(lane, 0, 0, bytes.data(), 8, bytes.data(), SIZE_MAX, nullptr),
             weft_lane_send_zero_copy(lane, 0, 0, nullptr, 8, nullptr, 0, nullptr),
             weft_lane_enqueue(lane, nullptr, nullptr, 0),
             weft_lane_enqueue(lane, entry, nullptr, WEFT_PENDING_ASYNC),
             weft_lane_clone(lane, nullptr, nullptr),
             weft_lane_status(nullptr),
             weft_lane_flush(nullptr, nullptr),
             weft_lane_query_counters(lane, nullptr),
             weft_lane_connect(interface, bytes.data(), 1, nullptr, nullptr),
             weft_interface_set_handler(interface, beyond, nullptr, nullptr),
             weft_interface_set_handler(interface, 0, nullptr, &async),
             weft_interface_query(interface, nullptr),
             weft_interface_address(interface, nullptr, nullptr),
             weft_interface_descriptor(interface, &index),
             weft_interface_arm(interface),
             weft_interface_wait(interface, NAN),
             weft_interface_signal(nullptr),
             weft_context_query_domain(nullptr, 0, nullptr),
         }) {
        EXPECT_EQ(status, WEFT_ERR_INVALID_ARGUMENT) << "call " << index;
        index++;
    }
    const weft_send_params_t unknown{sizeof unknown, 2, nullptr, nullptr};
    const weft_handler_params_t reply{sizeof reply, WEFT_HANDLER_REPLY, nullptr};
    for (const Status status : {weft_lane_send_short(lane, 0, 0, nullptr, 0, &unknown),
                                weft_lane_flush(lane, &unknown), weft_lane_enqueue(lane, entry, nullptr, 2),
                                weft_interface_set_handler(interface, 0, nullptr, &reply)})
        EXPECT_EQ(status, WEFT_ERR_UNSUPPORTED);
    EXPECT_EQ(weft_interface_progress(nullptr), 0);
    weft_lane_close(nullptr);

    receiver->record(0);
    send(0, 0);
    EXPECT_TRUE(until_received(1) && receiver->has_sequence(1));
}

TEST_P(Raw, WrongAddressesAreRefusedWithTheReason) {
    open();
    const Node node;
    EXPECT_EQ(connect_to(*sender, node.address()), WEFT_ERR_INVALID_ARGUMENT);
    EXPECT_TRUE(contains(weft_last_error(), "a worker's address"));
    std::string address = receiver->address();
    weft_endpoint_t* endpoint = nullptr;
    EXPECT_EQ(weft_endpoint_create(node.worker, address.data(), address.size(), nullptr, &endpoint),
              WEFT_ERR_INVALID_ARGUMENT);
    EXPECT_TRUE(contains(weft_last_error(), "weft_worker_address"));

    for (std::size_t length = 0; length < address.size(); length++)
        EXPECT_EQ(connect_to(*sender, address.substr(0, length)), WEFT_ERR_INVALID_ARGUMENT);
    EXPECT_EQ(connect_to(*sender, address + "x"), WEFT_ERR_INVALID_ARGUMENT);
    EXPECT_EQ(connect_to(*sender, Side({is_on("shm") ? "tcp" : "shm", false}).address()),
              WEFT_ERR_UNREACHABLE);
    EXPECT_TRUE(contains(weft_last_error(), "another transport"));

    // The version, the host, and for self the interface.
    address[4]++;
    EXPECT_EQ(connect_to(*sender, address), WEFT_ERR_UNSUPPORTED);
    address[4]--;
    if (is_on_rdma()) return;  // it reaches other hosts
    address[is_on("self") ? 16 : 8]++;
    EXPECT_EQ(connect_to(*sender, address), WEFT_ERR_UNREACHABLE);
}

TEST_P(Raw, ClosingALaneCancelsItsEntriesAndStillSendsWhatItHasTaken) {
    open_connected();
    receiver->record(0);
    const std::string payload = packet_pattern(0, 2000);
    Outcome lent;
    const weft_send_params_t params = lent.for_send(WEFT_SEND_MORE);
    const Status started = insist([&] {
        return weft_lane_send_zero_copy(lane, 0, 0, nullptr, 0, payload.data(), payload.size(), &params);
    });
    std::array<Outcome, 2> entries;
    for (Outcome& entry : entries) sender->enqueue(lane, stuck(entry));
    weft_lane_close(lane);
    for (const Outcome& entry : entries) EXPECT_TRUE(entry.calls == 1 && entry.status == WEFT_ERR_CANCELED);
    until([&] { return receiver->count() == 1 && (started == WEFT_OK || lent.status == WEFT_OK); });
    EXPECT_TRUE(receiver->has_sequence(1));
}

TEST_P(Raw, ClosingAnInterfaceCancelsWhatIsInProgressOnce) {
    open();
    Outcome error;
    lane = sender->connect(receiver->address(), &error);
    receiver->record(0, WEFT_HANDLER_KEEP);
    send(0, 0);
    until_received(1);
    fill(lane, 1, sender->info.max_buffered);
    Outcome flush;
    const weft_send_params_t params = flush.for_send();
    const Status flushing = weft_interface_flush(sender->interface, &params);
    Outcome entry;
    sender->enqueue(lane, stuck(entry));
    sender->close();
    EXPECT_TRUE(entry.calls == 1 && entry.status == WEFT_ERR_CANCELED);
    EXPECT_EQ(flushing, is_on_network() ? WEFT_IN_PROGRESS : WEFT_OK);
    EXPECT_TRUE(flushing == WEFT_OK ? flush.calls == 0
                                    : flush.calls == 1 && flush.status == WEFT_ERR_CANCELED);
    EXPECT_EQ(error.calls, 0);
}

TEST_P(RawApart, LaneToAnInterfaceThatHasGoneFailsAsUnreachable) {
    open({}, {"WEFT_KEEPALIVE_TIME=2s"});
    const std::string address = receiver->address();
    receiver->close();
    Outcome error;
    Outcome entry;
    lane = sender->connect(address, &error);
    sender->enqueue(lane, stuck(entry));
    until([&] { return error.calls != 0; });
    EXPECT_EQ(error.status, WEFT_ERR_UNREACHABLE) << error.error;
    EXPECT_TRUE(entry.calls == 1 && entry.status == WEFT_ERR_UNREACHABLE);
}

TEST_P(RawApart, PeersCloseComesBehindItsPacketsAlsoIfTheyWaitForBuffers) {
    weft_interface_params_t params{};
    params.max_receive_buffers = 1;
    open_connected(params);
    receiver->record(0, WEFT_HANDLER_KEEP);
    for (std::uint64_t header = 0; header < 3; header++) send(0, header);
    until_received(1);
    Outcome error;
    weft_lane_t* back = receiver->connect(sender->address(), &error);
    sender->close();
    for (std::size_t count = 1; count < 3; count++) {
        a_while();
        EXPECT_TRUE(GetParam().is_faulty || receiver->falls_asleep());
        EXPECT_EQ(error.calls, 0);
        weft_interface_release(receiver->interface, receiver->arrivals().back().packet.data);
        until_received(count + 1);
    }
    until([&] { return error.calls != 0; });
    EXPECT_TRUE(receiver->has_sequence(3));
    EXPECT_EQ(error.status, WEFT_ERR_PEER_CLOSED);
    EXPECT_TRUE(contains(error.error, "closed its interface"));

    weft_lane_close(back);
    a_while();
    const weft_packet_t last = receiver->arrivals().back().packet;
    EXPECT_EQ(try_send(last.lane, 0, 0), WEFT_ERR_PEER_CLOSED);
    EXPECT_EQ(weft_interface_release(receiver->interface, last.data), WEFT_OK);
}

TEST_P(RawApart, DeadPeerFailsEverythingOnceAfterItsLastPacket) {
    Child child([&](const Line& line) {
        Side side(GetParam());
        line.say(side.address());
        weft_lane_t* to_parent = side.connect(line.hear());
        drive({&side}, [&] { return try_send(to_parent, 0, 0) == WEFT_OK; });
        drive({&side}, [&] { return line.has_news(); });
        line.hear();
        eventually([&] { return try_send(to_parent, 0, 1) == WEFT_OK; });
        line.say("sent");
        line.hear();
    });
    sender = receiver = &add_side({}, {"WEFT_KEEPALIVE_TIME=2s"});
    sender->record(0);
    sender->record(1, WEFT_HANDLER_ASYNC);
    Outcome error;
    lane = sender->connect(child.hear(), &error);
    child.say(sender->address());
    until_received(1);
    child.say("stop");
    child.hear();

    fill(lane, 0, sender->info.max_buffered);
    std::array<Outcome, 3> operations;
    const std::string payload(100, 'x');
    const weft_send_params_t lent = operations[0].for_send(WEFT_SEND_MORE);
    const weft_send_params_t flush = operations[1].for_send();
    std::array<Status, 3> started{WEFT_ERR_NO_RESOURCE, WEFT_OK, WEFT_IN_PROGRESS};
    for (int tries = 0; tries < 40 && started[0] == WEFT_ERR_NO_RESOURCE; tries++)
        started[0] = weft_lane_send_zero_copy(lane, 0, 0, nullptr, 0, payload.data(), payload.size(), &lent);
    started[1] = weft_lane_flush(lane, &flush);
    sender->enqueue(lane, stuck(operations[2]));
    child.kill();
    // The helper meets the end first.
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    until([&] { return error.calls != 0; });
    EXPECT_TRUE(sender->has_sequence(2));
    a_while();
    EXPECT_TRUE(error.calls == 1 && error.status == WEFT_ERR_PEER_FAILED);
    for (std::size_t index = 0; index < operations.size(); index++) {
        // Without credit a lane takes no loan, and the peer's adapter or helper may have acknowledged all.
        if (index < 2 && is_on_rdma()) {
            EXPECT_EQ(operations[index].calls, started[index] == WEFT_IN_PROGRESS ? 1 : 0);
            continue;
        }
        EXPECT_EQ(started[index], is_on_network() || index == 2 ? WEFT_IN_PROGRESS : WEFT_OK);
        EXPECT_EQ(operations[index].calls, started[index] == WEFT_OK ? 0 : 1);
        // A full socket may still grow and take the lent payload, which completes it. The flush then fails.
        if (index == 0 && operations[index].status == WEFT_OK) continue;
        EXPECT_EQ(operations[index].status,
                  started[index] == WEFT_OK ? WEFT_IN_PROGRESS : WEFT_ERR_PEER_FAILED);
    }
    weft_lane_t* clone = nullptr;
    for (const Status status :
         {weft_lane_status(lane), try_send(lane, 0, 0), weft_lane_flush(lane, nullptr), weft_lane_fence(lane),
          weft_lane_clone(lane, nullptr, &clone), sender->enqueue(lane, stuck(error))})
        EXPECT_EQ(status, WEFT_ERR_PEER_FAILED);
    EXPECT_EQ(weft_interface_flush(sender->interface, nullptr), WEFT_OK);
}

TEST_P(RawApart, ServerThatNeverCallsKeepsNothingOfPeersThatHaveGone) {
    receiver = &add_side();
    receiver->record(0, WEFT_HANDLER_ASYNC);
    auto& server = *reinterpret_cast<protocol::raw::Interface*>(receiver->interface);
    const auto peers = [&] {
        const Gate::Pass pass(server.access.gate);
        return server.links.size();
    };
    for (std::uint64_t header = 0; header < 3; header++) {
        Side client(GetParam());
        weft_lane_t* to_server = client.connect(receiver->address());
        drive({&client}, [&] { return try_send(to_server, 0, header) == WEFT_OK; });
        eventually([&] { return receiver->count() > header; });
        EXPECT_GE(peers(), 1);
    }
    EXPECT_TRUE(eventually([&] {
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
        return peers() == 0;
    }));
}

TEST_P(RawApart, MessageThatIsNoPacketEndsOnlyItsSender) {
    open_connected();
    receiver->record(0);
    send(0, 0);
    until_received(1);
    Outcome error;
    receiver->connect(sender->address(), &error);
    until([&] {
        const Gate::Pass pass(link_of(lane).interface.access.gate);
        return link_of(lane).wire->send_short(5, {}, nullptr, 0);
    });
    until([&] { return error.calls != 0; });
    EXPECT_EQ(error.status, WEFT_ERR_PROTOCOL);
    sender = &add_side();
    lane = sender->connect(receiver->address());
    send(0, 1);
    EXPECT_TRUE(until_received(2) && receiver->has_sequence(2));
}

TEST_P(Raw, PacketThatFindsNoMemoryIsDeliveredLater) {
    open_connected();
    receiver->record(0);
    receiver->record(1, WEFT_HANDLER_KEEP);
    send(0, 0);
    until_received(1);
    a_while();
    send_unheard(1, 1);
    allocations().fail_every = 1;
    for (int round = 0; round < 50; round++) weft_interface_progress(receiver->interface);
    const Status queued = weft_lane_enqueue(
        lane, [](void*, weft_lane_t*, Status) { return WEFT_OK; }, nullptr, 0);
    allocations().fail_every = 0;
    EXPECT_EQ(queued, WEFT_ERR_NO_MEMORY);
    EXPECT_EQ(receiver->count(), 1);
    EXPECT_TRUE(until_received(2) && receiver->has_sequence(2));
}

}  // namespace
}  // namespace weft::test
