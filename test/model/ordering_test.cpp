// The ring and the doorbell under C++'s memory model, which is weaker than an x86 or an emulator on one. The
// model sees their atomics; that the ring copies on the right side of those is for ThreadSanitizer to check.
#include <gtest/gtest.h>

#include <algorithm>

#include "base/copy.h"
#include "model/explorer.h"
#include "transport/interface.h"

// The library's own headers, in a namespace in which std::atomic is the model's.
namespace modelled {
namespace std {
using namespace ::std;
template <class Value>
using atomic = ::weft::test::model::Atomic<Value>;
}  // namespace std
using namespace ::weft;
using namespace ::weft::transport;
#include "transport/ring.h"
#include "transport/shm/doorbell.h"
}  // namespace modelled

namespace weft::test::model {
namespace {

using namespace modelled::weft::transport;
using shm::Doorbell;

class MemoryModel : public testing::Test {
protected:
    static void expect_sound_only_with_its_orders(const Program& program) {
        const Findings findings = explore(program);
        EXPECT_GT(findings.runs, 1);
        EXPECT_EQ(findings.wrong, 0);
        EXPECT_EQ(findings.races, 0);
        for (const Flaw flaw : {Flaw::nothing_releases, Flaw::nothing_acquires}) {
            const Findings flawed = explore(program, flaw);
            EXPECT_GT(flawed.wrong + flawed.races, 0);
        }
    }

    static void write(RingWriter& writer, std::size_t size = 0) {
        static const std::array<std::byte, Ring::max_payload> payload{};
        writer.write(1, {}, payload.data(), size);
    }

    std::unique_ptr<Ring> ring = std::make_unique<Ring>();
    Doorbell doorbell{};
};

TEST_F(MemoryModel, LoadsMayMissEachOthersStores) {
    std::array<Atomic<bool>, 2> flags{};
    std::array<bool, 2> seen{};
    const auto side = [&](int own) {
        return [&, own] {
            flags[own].store(true, std::memory_order_release);
            seen[own] = flags[1 - own].load(std::memory_order_acquire);
        };
    };
    // Of the six orders of the four steps, each lets both loads return the first value.
    EXPECT_EQ(explore({{}, {side(0), side(1)}, [&] { return !seen[0] && !seen[1]; }}).wrong, 6);
}

TEST_F(MemoryModel, RecordIsWholeOnceItsMarkIsSeen) {
    const auto writing = [&] {
        RingWriter writer(*ring);
        for (int record = 0; record < 2; record++) {
            touch(writer.payload());
            write(writer);
        }
    };
    const auto reading = [&] {
        for (RingReader reader(*ring); reader.is_ready(reader.peek()); reader.pass(0))
            touch(reader.record().payload());
    };
    expect_sound_only_with_its_orders({{}, {writing, reading}, {}});
}

TEST_F(MemoryModel, RecordIsOverwrittenOnlyAfterItWasRead) {
    RingWriter full(*ring);
    const auto filling = [&] {
        full = RingWriter(*ring);
        for (full.refresh(); full.fits(Ring::max_payload);) write(full, Ring::max_payload);
    };
    const auto writing = [&] {
        RingWriter writer = full;
        writer.refresh();
        if (!writer.fits(Ring::max_payload)) return;
        write(writer, Ring::max_payload);
        ASSERT_EQ(writer.payload(), ring->at(0).payload());
        if (writer.fits(0)) touch(writer.payload());
    };
    const auto reading = [&] {
        RingReader reader(*ring);
        ASSERT_TRUE(reader.is_ready(reader.peek()));
        touch(reader.record().payload());
        reader.pass(Ring::max_payload);
        reader.return_space();
    };
    expect_sound_only_with_its_orders({filling, {writing, reading}, {}});
}

TEST_F(MemoryModel, RecordOnAColdLaneIsReadOrWakesItsReader) {
    constexpr std::uint64_t records = 2;
    bool is_woken = false;
    bool sleeps_on_a_record = false;
    const auto writing = [&] {
        RingWriter writer(*ring);
        for (is_woken = false; writer.position() < records;) {
            write(writer);
            is_woken = doorbell.ring(Doorbell::bit_of_lane(0)) || is_woken;
        }
    };
    const auto reading = [&] {
        RingReader reader(*ring);
        if (doorbell.has_rung() && doorbell.answer() != 0 && reader.is_ready(reader.peek())) reader.pass(0);
        sleeps_on_a_record = doorbell.fall_asleep() && !reader.is_ready(reader.peek());
    };
    expect_sound_only_with_its_orders(
        {{}, {writing, reading}, [&] { return sleeps_on_a_record && !is_woken; }});
}

// That is why shm::Interface::arm looks a second time after a lane has gone cold, and only then.
TEST_F(MemoryModel, RecordGoesUnnoticedOnlyWhileItsLaneGoesCold) {
    Atomic<bool> cold{};
    bool is_woken = false;
    bool sleeps = false;
    const auto writing = [&] {
        RingWriter writer(*ring);
        write(writer);
        is_woken = cold.load(std::memory_order_relaxed) && doorbell.ring(Doorbell::bit_of_lane(0));
    };
    const auto cooling = [&] { cold.store(true, std::memory_order_relaxed); };
    const auto reading = [&] {
        cooling();
        const RingReader reader(*ring);
        sleeps = doorbell.fall_asleep() && !reader.is_ready(reader.peek());
    };
    const auto is_unnoticed = [&] { return sleeps && !is_woken; };
    EXPECT_GT(explore({{}, {writing, reading}, is_unnoticed}).wrong, 0);
    EXPECT_EQ(explore({cooling, {writing, reading}, is_unnoticed}).wrong, 0);
}

}  // namespace
}  // namespace weft::test::model
