// The protocol for each size, the split of a message over rails, and both in words.
#include <random>

#include "invented.h"
#include "wireup/description.h"

namespace weft::test::invented {
namespace {

using Parts = std::array<std::size_t, wireup::most_rails>;
using transport::Profile;

Profile rail(double bandwidth, std::size_t alignment = 1, Seconds overhead = 1us) {
    return {.bulk_alignment = alignment, .costs = {.overhead = overhead, .bandwidth = bandwidth}};
}

Parts stripe(const std::vector<Profile>& rails, std::size_t length) { return wireup::stripe(rails, length); }

std::string describe(const Worker& here, const Worker& there, const Needs& needs = {},
                     const Settings& settings = {}) {
    return wireup::describe(here.machine, here.select(there, needs), needs, settings);
}

testing::AssertionResult mentions(const std::string& text, const char* part) {
    return testing::AssertionResult(text.find(part) != std::string::npos) << text;
}

TEST(SizeLimits, RendezvousStartsWhereItsCostsPayOff) {
    Profile lane = Worker(1, 10, {memory()}).select(Worker(1, 11, {memory()}))[0].profile;
    Settings settings;
    const auto threshold = [&] { return wireup::size_limits(lane, settings).fragmented_eager; };
    EXPECT_EQ(threshold(), 32 * KiB);
    lane.costs.direct_overhead = 5us;
    EXPECT_EQ(threshold(), 128 * KiB);
    lane.capabilities = can::send | can::get | can::register_memory;
    EXPECT_EQ(threshold(), 128 * KiB);
    lane.costs.registration = 5us;
    EXPECT_EQ(threshold(), 256 * KiB);
    lane = without(memory(), can::copy_directly).profile;
    EXPECT_EQ(threshold(), 256 * KiB);
    settings.rendezvous_threshold = 100;
    EXPECT_EQ(threshold(), 100);
    EXPECT_EQ(wireup::size_limits(lane, settings).short_eager, 100);
}

TEST(Stripe, PartsFollowTheBandwidths) {
    EXPECT_EQ(stripe({rail(1e9)}, 5), Parts{5});
    EXPECT_EQ(stripe({rail(1e9), rail(3e9)}, 4 * MiB), (Parts{MiB, 3 * MiB}));
    EXPECT_EQ(stripe(std::vector(4, rail(1e9)), 32768 * MiB),
              (Parts{8192 * MiB, 8192 * MiB, 8192 * MiB, 8192 * MiB}));
}

TEST(Stripe, SplitsSuitTheStrictestAlignment) {
    EXPECT_EQ(stripe({rail(1e9), rail(1e9, 4 * KiB)}, MiB + 101), (Parts{512 * KiB, 512 * KiB + 101}));
    EXPECT_EQ(stripe({rail(2e9), rail(1e9, MiB)}, MiB), Parts{MiB});
}

TEST(Stripe, RailThatIsNotWorthItsOverheadGetsNothing) {
    EXPECT_EQ(stripe({rail(1e9), rail(2e9)}, 1000), (Parts{0, 1000}));
    EXPECT_EQ(stripe({rail(1e9), rail(1e9, 1, 1ms), rail(1e9)}, MiB), (Parts{MiB / 2, 0, MiB / 2}));
    EXPECT_EQ(stripe({rail(1e9), rail(1e9)}, 0), Parts{});
}

TEST(Stripe, PartsAlwaysAddUpAndAreAligned) {
    std::mt19937_64 random(1);
    const std::array bandwidths{0.0, 1e3, 1e9, 1.25e9, 12e9, 1e300};
    for (int round = 0; round < 20'000; round++) {
        std::vector<Profile> rails(1 + random() % wireup::most_rails);
        std::size_t alignment = 1;
        for (Profile& each : rails) {
            each = rail(bandwidths[random() % bandwidths.size()], std::size_t{1} << random() % 20,
                        1us * (round % 3));
            alignment = std::max(alignment, each.bulk_alignment);
        }
        const std::size_t length = (round % 8 == 0 ? SIZE_MAX : random()) >> random() % 64;
        const Parts parts = stripe(rails, length);
        std::size_t offset = 0;
        for (std::size_t i = 0; i < parts.size(); i++) {
            ASSERT_TRUE(parts[i] == 0 || (i < rails.size() && offset % alignment == 0));
            ASSERT_LE(parts[i], length - offset);
            offset += parts[i];
        }
        ASSERT_EQ(offset, length);
    }
}

TEST(Description, ShowsLanesAndTheProtocolForEachSize) {
    EXPECT_EQ(describe(Worker(1, 10, {memory()}), Worker(1, 11, {memory()})),
              "  lane   latency   bandwidth  roles\n"
              "  shm     150 ns   10.0 GB/s  messages, bulk RMA, bulk messages, keepalive\n"
              "  tagged message, bytes   protocol                            estimated time\n"
              "  0 to 1000               short                               190 ns + size / 10.0 GB/s\n"
              "  1001 to 8192            buffered                            190 ns + size / 10.0 GB/s\n"
              "  8193 to 32767           eager in fragments                  190 ns + size / 9.7 GB/s\n"
              "  32768 and more          rendezvous by direct copy           1.57 us + size / 19.9 GB/s\n");
}

TEST(Description, ShowsTheShareOfEachRail) {
    const Twins twins({ethernet("eth0", 0, 3e9), ethernet("eth1", 1, 1e9)});
    const std::string text = describe(twins.here, twins.there, four_rails);
    EXPECT_TRUE(mentions(text, "tcp/eth0     10 us    3.0 GB/s  messages, bulk messages (75%), keepalive\n"));
    EXPECT_TRUE(mentions(text, "tcp/eth1     10 us    1.0 GB/s  bulk messages (25%)\n"));
    EXPECT_TRUE(mentions(text, "eager, zero-copy"));
    EXPECT_TRUE(mentions(text, "rendezvous, zero-copy over 2 rails"));
}

TEST(Description, NamesOnlyTheNeededRolesThatHaveNoLane) {
    const Twins twins({ethernet("eth0")});
    EXPECT_FALSE(mentions(describe(twins.here, twins.there), "emulated"));
    const std::string text = describe(twins.here, twins.there, {.atomics = true, .by_socket_address = true});
    EXPECT_TRUE(mentions(text, "  atomics: emulated by messages\n  connection manager: on a plain socket\n"));
    EXPECT_FALSE(mentions(text, "RMA"));
}

TEST(Description, FollowsTheSettingsAndSkipsEmptyRanges) {
    const Worker here(1, 10, {memory()});
    const Worker there(1, 11, {memory()});
    Settings settings;
    settings.rendezvous_threshold = SIZE_MAX;
    EXPECT_TRUE(mentions(describe(here, there, {}, settings), "8193 and more           eager in fragments"));
    EXPECT_FALSE(mentions(describe(here, there, {}, settings), "rendezvous"));
    settings.rendezvous_threshold = 0;
    settings.copy_method = CopyMethod::staged;
    EXPECT_TRUE(
        mentions(describe(here, there, {}, settings), "time\n  0 and more              rendezvous, staged"));
}

TEST(Description, LinesStayUnderAHundredColumns) {
    Device device = with(connected("a_long_device_name:1"), 0x7fff & ~can::copy_directly);
    device.profile.paths = 4;
    const Twins twins({device});
    const std::string text = describe(
        twins.here, twins.there, {.rma = true, .atomics = true, .by_socket_address = true, .most_rails = 4});
    EXPECT_TRUE(mentions(text, "rc/a_long_device_name:1 path 4"));
    EXPECT_TRUE(mentions(text, "keepalive"));
    for (std::size_t start = 0; start < text.size(); start = text.find('\n', start) + 1) {
        ASSERT_LT(text.find('\n', start) - start, 100) << text;
    }
}

}  // namespace
}  // namespace weft::test::invented
