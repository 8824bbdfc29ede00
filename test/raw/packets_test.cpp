// The transport level: sending and receiving packets, and watching them.
#include <set>

#include "raw/sides.h"
#include "support/allocations.h"
#include "support/temporary_file.h"

namespace weft::test {
namespace {

enum class Way { short_message, vector, copied, packed, zero_copy };
constexpr std::array every_way{Way::short_message, Way::vector, Way::copied, Way::packed, Way::zero_copy};

std::size_t limit_of(Way way, const weft_interface_info_t& info) {
    if (way == Way::zero_copy) return info.max_zero_copy;
    return way == Way::short_message || way == Way::vector ? info.max_short : info.max_buffered;
}

// The buffer outlasts the send.
Status send_by(Way way, weft_lane_t* lane, unsigned id, std::uint64_t header, Buffer& buffer,
               const weft_send_params_t* params = nullptr) {
    const Data data = buffer;
    const std::size_t prefix = std::min<std::size_t>(data.count, header * 37 % 257);
    switch (way) {
    case Way::short_message: return weft_lane_send_short(lane, id, header, data.buffer, data.count, params);
    case Way::vector:
        return weft_lane_send_vector(lane, id, header, static_cast<const weft_iov_t*>(data.buffer),
                                     data.count, params);
    case Way::copied:
        return weft_lane_send_buffered(lane, id, header, nullptr, data.buffer, data.count, params);
    case Way::packed:
        return weft_lane_send_buffered(lane, id, header, data.datatype->pack, data.buffer, data.count,
                                       params);
    default:
        return weft_lane_send_zero_copy(lane, id, header, data.buffer, prefix,
                                        static_cast<const char*>(data.buffer) + prefix, data.count - prefix,
                                        params);
    }
}

Layout layout_of(Way way) {
    return way == Way::vector ? Layout::vector : way == Way::packed ? Layout::generic : Layout::contiguous;
}

std::size_t occurrences(const std::string& text, const std::string& part) {
    std::size_t count = 0;
    for (std::size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) count++;
    return count;
}

TEST_P(Raw, DomainDeviceAndInterfaceAgree) {
    open();
    weft_device_info_t device{};
    weft_domain_info_t domain{};
    device.size = sizeof device;
    domain.size = sizeof domain;
    ASSERT_EQ(weft_context_query_device(sender->context, 0, &device), WEFT_OK);
    ASSERT_EQ(weft_context_query_domain(sender->context, device.domain, &domain), WEFT_OK);
    EXPECT_STREQ(domain.transport, GetParam().transport);
    EXPECT_EQ(domain.devices, 1);
    EXPECT_EQ(domain.memory_types, WEFT_MEMORY_HOST);
    EXPECT_EQ(weft_context_query_domain(sender->context, 1, &domain), WEFT_NONE);

    const weft_interface_info_t& info = sender->info;
    EXPECT_STREQ(info.device, device.name);
    EXPECT_EQ(info.capabilities, device.capabilities);
    EXPECT_EQ(info.max_short, device.max_short);
    EXPECT_EQ(info.max_buffered, device.max_buffered);
    EXPECT_TRUE(info.latency > 0 && info.overhead > 0 && info.bandwidth > 0);
}

TEST_P(Raw, EachWayCarriesEverySizeUpToItsLimitInOrderAndRefusesMore) {
    for (const char* pool : {"WEFT_SHM_POOL_SIZE=4m", "WEFT_SHM_POOL_SIZE=0"}) {
        open_connected({}, {pool});
        const unsigned id = sender->info.message_ids - 1;
        receiver->record(id);
        std::deque<Buffer> buffers;
        for (const Way way : every_way) {
            const std::size_t limit = limit_of(way, sender->info);
            for (const std::size_t size : std::set<std::size_t>{0, 1, 8, 47, 48, 49, 1023, 1024, 1025, 2048,
                                                                2049, 4096, limit - 1, limit}) {
                if (size > limit) break;
                const std::uint64_t header = buffers.size();
                Buffer& buffer = buffers.emplace_back(size, header + 1, layout_of(way));
                const weft_send_params_t params{sizeof params, header % 3 == 0 ? WEFT_SEND_MORE : 0, nullptr,
                                                nullptr};
                ASSERT_GE(insist([&] { return send_by(way, lane, id, header, buffer, &params); }), 0);
            }
            Buffer beyond(limit + 1, 1, layout_of(way));
            EXPECT_EQ(send_by(way, lane, id, 0, beyond), WEFT_ERR_INVALID_ARGUMENT);
        }
        until_received(buffers.size());
        ASSERT_TRUE(receiver->has_sequence(buffers.size()));
        for (const Arrival& arrival : receiver->arrivals()) {
            EXPECT_EQ(arrival.packet.id, id);
            EXPECT_EQ(arrival.packet.length, buffers[arrival.packet.header].size());
            EXPECT_TRUE(buffers[arrival.packet.header].holds(arrival.packet.header + 1));
        }
    }
}

TEST_P(Raw, PackMayGiveLessAndItsFailureSendsNothing) {
    weft_interface_params_t params{};
    params.max_send_buffers = 1;
    open_connected(params);
    receiver->record(0);
    const auto send_with = [&](weft_pack_t pack) {
        return insist([&] { return weft_lane_send_buffered(lane, 0, 0, pack, lane, 2000, nullptr); });
    };
    EXPECT_EQ(send_with([](void*, std::size_t, void*, std::size_t*) { return WEFT_ERR_SYSTEM; }),
              WEFT_ERR_DATATYPE);
    EXPECT_EQ(send_with([](void*, std::size_t, void*, std::size_t* length) {
                  ++*length;
                  return WEFT_OK;
              }),
              WEFT_ERR_DATATYPE);
    EXPECT_EQ(send_with([](void* own, std::size_t, void* to, std::size_t* length) {
                  EXPECT_EQ(try_send(static_cast<weft_lane_t*>(own), 0, 9), WEFT_ERR_INVALID_ARGUMENT);
                  *length = packet_pattern(0, 5).copy(static_cast<char*>(to), 5);
                  return WEFT_OK;
              }),
              WEFT_OK);
    until_received(1);
    EXPECT_TRUE(receiver->has_sequence(1));
    EXPECT_EQ(receiver->arrivals()[0].packet.length, 5);
}

TEST_P(Raw, ZeroCopySendsCompleteOnceAndBeforeTheFlushThatFollows) {
    for (const bool of_interface : {false, true}) {
        open_connected();
        receiver->record(0);
        std::deque<Buffer> buffers;
        std::array<Outcome, 8> sends;
        std::array<Status, 8> started{};
        for (std::size_t header = 0; header < sends.size(); header++) {
            Buffer& buffer = buffers.emplace_back(sender->info.max_zero_copy, header + 1);
            const weft_send_params_t params = sends[header].for_send(WEFT_SEND_MORE);
            started[header] =
                insist([&] { return send_by(Way::zero_copy, lane, 0, header, buffer, &params); });
            EXPECT_EQ(started[header], is_on("tcp") || is_on("rc") ? WEFT_IN_PROGRESS : WEFT_OK);
        }
        Outcome flush;
        const weft_send_params_t params = flush.for_send();
        const Status flushing =
            of_interface ? weft_interface_flush(sender->interface, &params) : weft_lane_flush(lane, &params);
        EXPECT_EQ(flushing, is_on_network() ? WEFT_IN_PROGRESS : WEFT_OK);
        until([&] { return flushing == WEFT_OK || flush.status == WEFT_OK; });
        for (std::size_t header = 0; header < sends.size(); header++) {
            EXPECT_EQ(sends[header].calls, started[header] == WEFT_OK ? 0 : 1);
            EXPECT_GE(sends[header].status, 0);
        }
        EXPECT_EQ(weft_lane_flush(lane, nullptr), WEFT_OK);
        drive({receiver}, [&] { return receiver->count() == sends.size(); });
        EXPECT_TRUE(receiver->has_sequence(sends.size()));
        EXPECT_EQ(flush.calls, flushing == WEFT_OK ? 0 : 1);
    }
}

TEST_P(RawApart, HeldPacketLeavesAlthoughItsSenderMakesNoCall) {
    open_connected();
    receiver->record(0);
    const weft_send_params_t more{sizeof more, WEFT_SEND_MORE, nullptr, nullptr};
    ASSERT_EQ(insist([&] { return weft_lane_send_short(lane, 0, 0, nullptr, 0, &more); }), WEFT_OK);
    EXPECT_TRUE(drive({receiver}, [&] { return receiver->has_sequence(1); }));
}

TEST_P(Raw, HandlerAnswersAPeerThatItNeverConnectedTo) {
    open_connected();
    sender->record(1);
    receiver->handle(0, 0, [&](const weft_packet_t& packet) {
        EXPECT_EQ(weft_interface_progress(receiver->interface), 0);
        EXPECT_EQ(weft_interface_wait(receiver->interface, 0), WEFT_ERR_INVALID_ARGUMENT);
        weft_interface_close(receiver->interface);
        weft_lane_close(packet.lane);
        if (try_send(packet.lane, 1, packet.header) == WEFT_OK) return WEFT_OK;
        return receiver->enqueue(packet.lane, [header = packet.header](weft_lane_t* on, Status) {
            return try_send(on, 1, header);
        });
    });
    for (std::uint64_t header = 0; header < 600; header++) send(0, header);
    EXPECT_TRUE(until([&] { return sender->count() == 600; }) && sender->has_sequence(600));
}

TEST_P(Raw, HandlerConnectsClonesAndClosesLanes) {
    open_connected();
    sender->record(1);
    Side& third = is_on("self") ? *sender : add_side();
    third.record(1);
    weft_lane_t* clone = nullptr;
    std::vector<Status> canceled;
    receiver->handle(0, 0, [&](const weft_packet_t& packet) {
        EXPECT_EQ(weft_lane_clone(packet.lane, nullptr, &clone), WEFT_OK);
        weft_lane_t* closed = receiver->connect(third.address());
        receiver->enqueue(closed, [&](weft_lane_t*, Status status) { return canceled.emplace_back(status); });
        weft_lane_close(closed);
        return receiver->enqueue(receiver->connect(third.address()), [](weft_lane_t* on, Status) {
            const Status status = try_send(on, 1, 0);
            if (status == WEFT_OK) weft_lane_close(on);
            return status;
        });
    });
    send(0, 0);
    drive({sender, receiver, &third}, [&] { return third.count() == 1 && !canceled.empty(); });
    EXPECT_EQ(canceled, std::vector{WEFT_ERR_CANCELED});
    EXPECT_EQ(insist([&] { return try_send(clone, 1, 77); }), WEFT_OK);
    EXPECT_TRUE(until([&] { return sender->count() != 0 && sender->arrivals().back().packet.header == 77; }));
    weft_lane_close(clone);
}

TEST_P(Raw, HandlersAreReplacedAndRemovedAndStrayPacketsWarnOnce) {
    const TemporaryFile log;
    open_connected({}, {"WEFT_LOG_LEVEL=warn", "WEFT_LOG_FILE=" + log.path});
    receiver->handle(3, 0, [](const weft_packet_t&) { return WEFT_OK; });
    receiver->record(3);
    send(3, 0);
    until_received(1);
    ASSERT_EQ(weft_interface_set_handler(receiver->interface, 3, nullptr, nullptr), WEFT_OK);
    receiver->record(4);
    send(3, 8);
    send(3, 9);
    send(4, 1);
    until_received(2);
    EXPECT_TRUE(receiver->has_sequence(2));
    EXPECT_EQ(receiver->counters().unexpected.messages, 2);
    EXPECT_EQ(occurrences(text_of(log.path), "packets with id 3 are dropped"), 1);
}

TEST_P(Raw, KeptPacketsOutlastOthersWithTheirHeadroomAndAreReleasedOnce) {
    weft_interface_params_t params{};
    params.headroom = 100;
    open_connected(params);
    receiver->record(0, WEFT_HANDLER_KEEP);
    for (std::uint64_t header = 0; header < 40; header++)
        send(0, header, header % 2 == 0 ? sender->info.max_buffered : header - 1);
    until_received(40);
    const std::vector<Arrival> kept = receiver->arrivals();
    for (const Arrival& arrival : kept) std::memset(static_cast<char*>(arrival.packet.data) - 100, 0xee, 100);
    for (const auto& [packet, bytes, on_helper] : kept) {
        auto* data = static_cast<char*>(packet.data);
        EXPECT_EQ(std::string(data - 100, 100 + packet.length),
                  std::string(100, '\xee') + packet_pattern(packet.header, packet.length));
        EXPECT_EQ(weft_interface_release(receiver->interface, data + 1), WEFT_ERR_INVALID_ARGUMENT);
        EXPECT_EQ(weft_interface_release(receiver->interface, data), WEFT_OK);
        EXPECT_EQ(weft_interface_release(receiver->interface, data), WEFT_ERR_INVALID_ARGUMENT);
    }
    EXPECT_EQ(weft_interface_release(receiver->interface, nullptr), WEFT_ERR_INVALID_ARGUMENT);
    EXPECT_EQ(weft_interface_release(receiver->interface, &params), WEFT_ERR_INVALID_ARGUMENT);
}

TEST_P(Raw, PayloadsHaveTheAlignmentAndOffsetAskedFor) {
    for (const auto& [alignment, offset] : {std::pair(2, 1), {16, 0}, {64, 24}, {4096, 4095}}) {
        weft_interface_params_t params{};
        params.alignment = alignment;
        params.alignment_offset = offset;
        params.headroom = alignment;
        open_connected(params);
        receiver->record(0);
        receiver->record(1, WEFT_HANDLER_KEEP);
        const std::array<std::size_t, 5> sizes{0, 3, 100, 1025, sender->info.max_buffered};
        for (std::uint64_t header = 0; header < 10; header++) send(header % 2, header, sizes[header / 2]);
        until_received(10);
        EXPECT_TRUE(receiver->has_sequence(10));
        for (const Arrival& arrival : receiver->arrivals()) {
            EXPECT_EQ((reinterpret_cast<std::uintptr_t>(arrival.packet.data) + offset) % alignment, 0);
            EXPECT_EQ(arrival.packet.flags, arrival.packet.id == 1 ? WEFT_AM_KEEPABLE : 0);
        }
    }
}

TEST_P(Raw, TracerLogAndCountersSeeEachPacketOnce) {
    const TemporaryFile log;
    open_connected({}, {"WEFT_LOG_LEVEL=trace", "WEFT_PRINT_COUNTERS=y", "WEFT_LOG_FILE=" + log.path});
    std::array<Strings, 2> seen;
    const weft_tracer_t tracer = [](void* both, weft_direction_t direction, const weft_packet_t* packet) {
        static_cast<Strings*>(both)[direction].emplace_back(static_cast<const char*>(packet->data),
                                                            packet->length);
    };
    for (const Side* side : {sender, receiver})
        weft_interface_set_tracer(side->interface, tracer, seen.data());
    receiver->record(7);
    std::deque<Buffer> buffers;
    Strings expected;
    for (const Way way : every_way) {
        const std::uint64_t header = buffers.size();
        Buffer& buffer = buffers.emplace_back(200, header + 1, layout_of(way));
        EXPECT_GE(insist([&] { return send_by(way, lane, 7, header, buffer); }), 0);
        expected.push_back(packet_pattern(header, 200));
    }
    until_received(5);
    for (const Side* side : {sender, receiver}) weft_interface_set_tracer(side->interface, nullptr, nullptr);
    weft_lane_t* second = sender->connect(receiver->address());
    EXPECT_EQ(insist([&] { return try_send(second, 7, 5, 1); }), WEFT_OK);
    until_received(6);
    EXPECT_TRUE(seen[WEFT_SENT] == expected && seen[WEFT_RECEIVED] == expected);

    weft_counters_t own{};
    own.size = sizeof own;
    ASSERT_EQ(weft_lane_query_counters(lane, &own), WEFT_OK);
    EXPECT_EQ(own.sent_short.bytes, 400);
    EXPECT_EQ(own.sent_buffered.messages, 2);
    EXPECT_EQ(own.sent_zero_copy.bytes, 200);
    EXPECT_GT(own.bytes_sent, 1000);
    weft_lane_close(lane);
    EXPECT_EQ(sender->counters().sent_buffered.messages, 3);
    EXPECT_EQ(receiver->counters().received_eager.bytes, 1001);
    EXPECT_EQ(occurrences(text_of(log.path), "counters of a lane"), 1);
    sender->close();
    const std::string text = text_of(log.path);
    EXPECT_EQ(occurrences(text, "counters of a lane"), 2);
    EXPECT_EQ(occurrences(text, "counters of an interface"), 1);
    EXPECT_EQ(occurrences(text, "packet id 7 header 0x4 length 200"), 2);
    EXPECT_EQ(occurrences(text, "packet id 7"), 12);
}

TEST_P(Raw, SteadyTrafficAllocatesNothing) {
    if (is_on("ud")) GTEST_SKIP() << "its copies grow with the most that has ever been unacknowledged";
    open_connected();
    std::size_t count = 0;
    receiver->handle(0, 0, [&](const weft_packet_t&) { return ++count != 0 ? WEFT_OK : WEFT_NONE; });
    receiver->handle(1, WEFT_HANDLER_KEEP, [&](const weft_packet_t& packet) {
        count++;
        return weft_interface_release(receiver->interface, packet.data);
    });
    const std::string payload(2000, 'x');
    const auto exchange = [&] {
        const std::size_t end = count + 200;
        while (count < end) {
            weft_lane_send_short(lane, 0, 0, payload.data(), 8, nullptr);
            weft_lane_send_buffered(lane, 1, 0, nullptr, payload.data(), payload.size(), nullptr);
            for (const Side* side : {sender, receiver}) weft_interface_progress(side->interface);
        }
    };
    exchange();
    const std::size_t before = allocations().count;
    exchange();
    EXPECT_EQ(allocations().count, before);
}

}  // namespace
}  // namespace weft::test
