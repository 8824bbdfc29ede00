// The transport level: puts, gets and atomics, and what their keys allow.
#include <cmath>

#include "raw/window.h"

namespace weft::test {
namespace {

Status pack_half(void* state, std::size_t offset, void* room, std::size_t* length) {
    EXPECT_EQ(offset, 0);
    *length /= 2;
    std::memcpy(room, state, *length);
    return WEFT_OK;
}

// `old` and `operand` fit the width.
std::uint64_t expected_of(const weft_atomic_t& atomic, std::uint64_t old) {
    const std::uint64_t operand = atomic.operand;
    switch (atomic.op) {
    case WEFT_ATOMIC_ADD: return old + operand;
    case WEFT_ATOMIC_SWAP: return operand;
    case WEFT_ATOMIC_COMPARE_SWAP: return old == atomic.compare ? operand : old;
    case WEFT_ATOMIC_READ: return old;
    case WEFT_ATOMIC_MIN: return std::min(old, operand);
    case WEFT_ATOMIC_MAX: return std::max(old, operand);
    case WEFT_ATOMIC_MULTIPLY: return old * operand;
    case WEFT_ATOMIC_AND: return old & operand;
    case WEFT_ATOMIC_OR: return old | operand;
    case WEFT_ATOMIC_XOR: return old ^ operand;
    case WEFT_ATOMIC_LOGICAL_AND: return old != 0 && operand != 0 ? 1 : 0;
    case WEFT_ATOMIC_LOGICAL_OR: return old != 0 || operand != 0 ? 1 : 0;
    default: return (old != 0) != (operand != 0) ? 1 : 0;
    }
}

TEST_P(Raw, ShortAndBufferedPutsWriteTheirBytesAndNoOthers) {
    open_connected();
    const weft_interface_info_t& info = sender->info;
    for (const auto kind : RawWindow::kinds) {
        const RawWindow window(*receiver, *sender, 64 * KiB, kind);
        EXPECT_EQ(window.is_mapped, kind == RawWindow::allocated && !is_on_network());
        std::string model = window.read(0, window.length);
        std::size_t at = 0;
        for (const std::size_t size : {info.max_buffered, info.max_short, 100UL, 8UL, 4UL, 2UL, 1UL, 0UL}) {
            for (int call = size <= info.max_short ? 0 : 1; call < 3; call++) {
                const std::string bytes = pattern(size, ++at);
                const std::uint64_t address = window.address + at;
                EXPECT_EQ(insist([&] {
                              return call == 0 ? weft_lane_put_short(lane, bytes.data(), size, address,
                                                                     window.key, nullptr)
                                               : weft_lane_put_buffered(lane, call == 1 ? nullptr : pack_half,
                                                                        bytes.data(), size, address,
                                                                        window.key, nullptr);
                          }),
                          WEFT_OK);
                bytes.copy(&model[at], call == 2 ? size / 2 : size);
                ASSERT_EQ(flush(), WEFT_OK);
                EXPECT_TRUE(window.read(0, window.length) == model) << size << " bytes by call " << call;
            }
        }
    }
}

TEST_P(Raw, ZeroCopyPutsAndGetsOfAnyLengthAndLayoutCompleteOnceAheadOfTheFlush) {
    open_connected();
    std::uint64_t seed = 0;
    for (const auto kind : RawWindow::kinds) {
        const RawWindow window(*receiver, *sender, 2 * MiB, kind);
        for (const std::size_t size : {1UL, 8UL, 9UL, 2000UL, 40 * KiB + 1, MiB + 3}) {
            for (const Layout layout : layouts) {
                Buffer source(size, ++seed, layout == Layout::generic ? Layout::contiguous : layout);
                Buffer result(size, 0, layout);
                std::array<Outcome, 3> ends;
                const weft_send_params_t put = ends[0].for_send(seed % 2 == 0 ? WEFT_SEND_MORE : 0);
                const weft_send_params_t get = ends[1].for_send(put.flags);
                const weft_send_params_t flush = ends[2].for_send();
                const std::array started{
                    insist([&] { return window.put(lane, source, &put); }), weft_lane_fence(lane),
                    insist([&] { return window.get(lane, result, &get); }), weft_lane_flush(lane, &flush)};
                EXPECT_TRUE(started[0] == WEFT_OK || started[0] == window.fetching());
                EXPECT_EQ(started[2], window.fetching());
                ASSERT_EQ(started[3], window.fetching());
                until([&] { return window.is_mapped || ends[2].status == WEFT_OK; });
                EXPECT_EQ(ends[0].calls, started[0] == WEFT_OK ? 0 : 1);
                EXPECT_EQ(ends[1].calls, window.is_mapped ? 0 : 1);
                EXPECT_EQ(ends[0].error + ends[1].error, "");
                EXPECT_TRUE(result.holds(seed)) << size;
                EXPECT_TRUE(window.read(0, size + 1) == pattern(size, seed) + '\0') << size;
            }
        }
    }
}

TEST_P(Raw, PutThatOutgrowsTheLaneIsTakenWholeAndKeepsLaterSendsBehindIt) {
    open_connected();
    RawWindow window(*receiver, *sender, 3 * MiB);
    Buffer source(window.length, 1, Layout::vector);
    std::string seen;
    receiver->handle(0, 0, [&](const weft_packet_t& /*packet*/) {
        seen = window.read(0, window.length);
        return WEFT_OK;
    });
    Outcome put;
    Outcome flushed;
    const weft_send_params_t put_params = put.for_send();
    const weft_send_params_t flush_params = flushed.for_send();
    without_helper([&] {
        ASSERT_EQ(insist([&] { return window.put(lane, source, &put_params); }), WEFT_IN_PROGRESS);
        weft_key_destroy(std::exchange(window.key, nullptr));
        EXPECT_EQ(try_send(lane, 0, 0), WEFT_ERR_NO_RESOURCE);
        EXPECT_EQ(weft_lane_flush(lane, &flush_params), WEFT_IN_PROGRESS);
    });
    weft_lane_fence(lane);
    sender->enqueue(lane, [](weft_lane_t* on, Status /*status*/) { return try_send(on, 0, 0); });
    until([&] { return flushed.calls != 0; });
    EXPECT_TRUE(put.calls == 1 && put.status == WEFT_OK && flushed.status == WEFT_OK);
    until([&] { return !seen.empty(); });
    EXPECT_TRUE(seen == source.bytes());
}

TEST_P(Raw, EveryAtomicChangesItsElementAloneAndFetchesTheOldValue) {
    open_connected();
    constexpr std::uint64_t start = 0xf0f0'1234'ffff'00c5;
    for (const auto kind : RawWindow::kinds) {
        const RawWindow window(*receiver, *sender, 8, kind);
        for (std::uint32_t op = WEFT_ATOMIC_ADD; op <= WEFT_ATOMIC_LOGICAL_XOR; op++) {
            for (int variant = 0; variant < 8; variant++) {
                const bool is_wide = (variant & 1) != 0;
                const bool fetches = (variant & 2) != 0;
                const std::uint64_t mask = is_wide ? UINT64_MAX : UINT32_MAX;
                const weft_atomic_t atomic{op, is_wide ? WEFT_UINT64 : WEFT_UINT32,
                                           0x3000'0001'0ff0'0f03 & mask, (start & mask) + variant / 4};
                std::uint64_t result = 0;
                ASSERT_EQ(insist([&] { return window.put(lane, start); }), WEFT_OK);
                weft_lane_fence(lane);
                EXPECT_EQ(insist([&] {
                              return weft_lane_atomic(lane, &atomic, fetches ? &result : nullptr,
                                                      window.address, window.key, nullptr);
                          }),
                          fetches ? window.fetching() : WEFT_OK);
                ASSERT_EQ(flush(), WEFT_OK);
                EXPECT_EQ(result, fetches ? start & mask : 0) << op;
                EXPECT_EQ(window.word(), (start & ~mask) | (expected_of(atomic, start & mask) & mask)) << op;
            }
        }
    }
}

TEST_P(Raw, MoreFetchesThanMayBeOutstandingGoThroughThePendingQueueInOrder) {
    open_connected();
    const RawWindow window(*receiver, *sender, 8);
    std::vector<std::uint64_t> results(1000, UINT64_MAX);
    std::size_t next = 0;
    sender->enqueue(lane, [&](weft_lane_t* on, Status /*status*/) {
        while (next < results.size() && window.add_one(on, &results[next]) == WEFT_IN_PROGRESS) next++;
        return next == results.size() ? WEFT_OK : WEFT_ERR_NO_RESOURCE;
    });
    EXPECT_EQ(window.put(lane, 7), WEFT_ERR_NO_RESOURCE);
    until([&] { return next == results.size(); });
    ASSERT_EQ(flush(), WEFT_OK);
    for (std::size_t index = 0; index < results.size(); index++) ASSERT_EQ(results[index], index);
}

TEST_P(Raw, AccessOutsideBoundsOrRightsFailsAtOnce) {
    open_connected();
    for (const auto kind : RawWindow::kinds) {
        const RawWindow window(*receiver, *sender, 4 * KiB, kind);
        Buffer too_long(window.length + 1, 1, Layout::vector);
        for (const Status status : {window.put(lane, 1, window.length - 7), window.put(lane, 1, SIZE_MAX),
                                    window.put(lane, too_long), window.get(lane, too_long)})
            EXPECT_EQ(status, WEFT_ERR_ACCESS);
        EXPECT_TRUE(contains(weft_last_error(), "outside the key's region"));
        Buffer word(8);
        EXPECT_EQ(RawWindow(*receiver, *sender, 8, kind, WEFT_REGION_NO_PUT).put(lane, 1), WEFT_ERR_ACCESS);
        EXPECT_EQ(RawWindow(*receiver, *sender, 8, kind, WEFT_REGION_NO_PUT).put(lane, word),
                  WEFT_ERR_ACCESS);
        EXPECT_EQ(RawWindow(*receiver, *sender, 8, kind, WEFT_REGION_NO_GET).get(lane, word),
                  WEFT_ERR_ACCESS);
        EXPECT_EQ(RawWindow(*receiver, *sender, 8, kind, WEFT_REGION_NO_ATOMICS).add_one(lane),
                  WEFT_ERR_ACCESS);
        EXPECT_EQ(flush(), WEFT_OK);
        EXPECT_EQ(window.read(0, window.length), std::string(window.length, '\0'));
    }
}

TEST_P(Raw, StaleKeyFailsOneFlushOrTheFetchThatHasACallback) {
    open_connected();
    RawWindow stale(*receiver, *sender, 100 * KiB);
    stale.destroy_region();
    Buffer buffer(stale.length, 1);
    std::uint64_t result = 0;
    const std::vector<std::function<Status()>> attempts{
        [&] { return stale.put(lane, 1); }, [&] { return stale.put(lane, buffer); },
        [&] { return stale.add_one(lane); }, [&] { return stale.add_one(lane, &result); },
        [&] { return stale.get(lane, buffer); }};
    for (const auto& attempt : attempts) {
        insist(attempt);
        EXPECT_EQ(flush(), WEFT_ERR_ACCESS);
        EXPECT_TRUE(contains(weft_last_error(), "no such region"));
        EXPECT_EQ(flush(), WEFT_OK);

        Outcome flushed;
        const weft_send_params_t params = flushed.for_send();
        insist(attempt);
        ASSERT_EQ(weft_interface_flush(sender->interface, &params), WEFT_IN_PROGRESS);
        until([&] { return flushed.calls != 0; });
        EXPECT_TRUE(flushed.status == WEFT_ERR_ACCESS && contains(flushed.error, "no such region"));
        EXPECT_EQ(flush(), WEFT_OK);
    }
    Outcome get;
    const weft_send_params_t params = get.for_send();
    insist([&] { return stale.get(lane, buffer, &params); });
    EXPECT_EQ(flush(), WEFT_OK);
    EXPECT_TRUE(get.calls == 1 && get.status == WEFT_ERR_ACCESS && buffer.holds(1));
    EXPECT_TRUE(stale.read(0, stale.length) == std::string(stale.length, '\0'));

    RawWindow unmapped(*receiver, *sender, 8, RawWindow::allocated);
    unmapped.destroy_region();
    EXPECT_EQ(insist([&] { return unmapped.put(lane, 1); }), unmapped.is_mapped ? WEFT_ERR_ACCESS : WEFT_OK);
}

TEST_P(Raw, FailingCallbacksFailTheirAccessAlone) {
    open_connected();
    const weft_pack_t reenter = [](void* on, std::size_t, void*, std::size_t*) {
        return weft_lane_fence(static_cast<weft_lane_t*>(on));
    };
    for (const auto kind : RawWindow::kinds) {
        const RawWindow window(*receiver, *sender, 100 * KiB, kind);
        EXPECT_EQ(insist([&] {
                      return weft_lane_put_buffered(lane, reenter, lane, 8, window.address, window.key,
                                                    nullptr);
                  }),
                  WEFT_ERR_DATATYPE);
        Buffer result(window.length, 0, Layout::generic);
        result.fail_at = 50 * KiB;
        EXPECT_EQ(insist([&] { return window.get(lane, result); }),
                  window.is_mapped ? WEFT_ERR_DATATYPE : WEFT_IN_PROGRESS);
        EXPECT_EQ(flush(), window.is_mapped ? WEFT_OK : WEFT_ERR_DATATYPE);
        EXPECT_EQ(insist([&] { return window.add_one(lane); }), WEFT_OK);
        EXPECT_EQ(flush(), WEFT_OK);
        EXPECT_EQ(window.word(), 1);
    }
}

TEST_P(Raw, BadArgumentsOfAccessesAreRefused) {
    open_connected();
    const RawWindow window(*receiver, *sender, 64 * KiB);
    const std::uint64_t at = window.address;
    const weft_key_t* key = window.key;
    std::string bytes(window.length, 'x');
    const std::array<weft_iov_t, 3> vector{{{bytes.data(), 8}, {bytes.data(), SIZE_MAX}, {nullptr, 1}}};
    const weft_send_params_t unsized{};
    const weft_atomic_t add{WEFT_ATOMIC_ADD, WEFT_UINT64, 1, 0};
    const weft_atomic_t bitwise{WEFT_ATOMIC_XOR, WEFT_DOUBLE, 1, 0};
    int index = 0;
    for (const Status status : {
             window.put(nullptr, 1),
             weft_lane_put_short(lane, nullptr, 1, at, key, nullptr),
             weft_lane_put_short(lane, bytes.data(), 1, at, nullptr, nullptr),
             weft_lane_put_short(lane, bytes.data(), 1, at, key, &unsized),
             weft_lane_put_short(lane, bytes.data(), sender->info.max_short + 1, at, key, nullptr),
             weft_lane_put_buffered(lane, nullptr, nullptr, 1, at, key, nullptr),
             weft_lane_put_buffered(lane, nullptr, bytes.data(), sender->info.max_buffered + 1, at, key,
                                    nullptr),
             weft_lane_put_zero_copy(lane, nullptr, 1, at, key, nullptr),
             weft_lane_put_zero_copy(lane, vector.data(), 2, at, key, nullptr),
             weft_lane_get_short(lane, nullptr, 1, at, key, nullptr),
             weft_lane_get_buffered(lane, nullptr, nullptr, 1, at, key, nullptr),
             weft_lane_get_zero_copy(lane, &vector[2], 1, at, key, nullptr),
             weft_lane_atomic(lane, nullptr, nullptr, at, key, nullptr),
             weft_lane_atomic(lane, &add, nullptr, at + 4, key, nullptr),
             weft_lane_atomic(lane, &bitwise, nullptr, at, key, nullptr),
             weft_interface_wait_memory(nullptr, window.bytes(), 8, 0, 0),
             weft_interface_wait_memory(sender->interface, nullptr, 8, 0, 0),
             weft_interface_wait_memory(sender->interface, window.bytes(), 3, 0, 0),
             weft_interface_wait_memory(sender->interface, window.bytes() + 1, 8, 0, 0),
             weft_interface_wait_memory(sender->interface, window.bytes(), 8, 0, NAN),
         }) {
        EXPECT_EQ(status, WEFT_ERR_INVALID_ARGUMENT) << "call " << index;
        index++;
    }
    const weft_send_params_t unknown_flag{sizeof unknown_flag, 2, nullptr, nullptr};
    const weft_atomic_t unknown_op{WEFT_ATOMIC_LOGICAL_XOR + 1, WEFT_UINT64, 0, 0};
    EXPECT_EQ(window.add_one(lane, nullptr, &unknown_flag), WEFT_ERR_UNSUPPORTED);
    EXPECT_EQ(weft_lane_atomic(lane, &unknown_op, nullptr, at, key, nullptr), WEFT_ERR_UNSUPPORTED);
    EXPECT_EQ(weft_lane_get_zero_copy(lane, nullptr, 0, at, key, nullptr), WEFT_OK);
    EXPECT_EQ(weft_lane_put_zero_copy(lane, nullptr, 0, at, key, nullptr), WEFT_OK);
    EXPECT_EQ(weft_lane_flush(lane, nullptr), WEFT_OK);
}

}  // namespace
}  // namespace weft::test
