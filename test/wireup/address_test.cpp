// What an address tells a peer, and what becomes of a damaged one.
#include <cmath>
#include <random>

#include "base/status.h"
#include "invented.h"
#include "wireup/description.h"
#include "wireup/entry_header.h"

namespace weft::test::invented {
namespace {

static_assert(!std::is_copy_constructible_v<Address> && sizeof(Address) == sizeof(void*));

std::vector<std::byte> copy_of(const Address& address) {
    return {address.bytes().begin(), address.bytes().end()};
}

template <typename Action>
Error error_of(Action action) {
    try {
        action();
    } catch (const Error& error) {
        return error;
    }
    return {WEFT_OK, ""};
}

Error refusal_of(Bytes bytes) {
    return error_of([&] { const Address address(bytes); });
}

TEST(Address, NoneHasNoBytesAndNoEntries) {
    const Address none;
    EXPECT_FALSE(none);
    EXPECT_TRUE(none.bytes().empty());
    EXPECT_EQ(none.entries(), 0);
}

TEST(Address, TellsThePeerOfEachDeviceInOrder) {
    Device device = connected("mlx0", 7);
    device.profile.memory_types = 5;
    device.profile.max_bulk = 2 * MiB;
    device.profile.bulk_alignment = 4 * KiB;
    device.profile.max_endpoints = 100'000;
    device.profile.paths = 2;
    device.profile.priority = 200;
    const Address address(Worker(1, 10, {memory(), device}).address().bytes());

    EXPECT_EQ(address.bytes().size(), 40 + 16 + 16 + 1);
    EXPECT_EQ(address.identity().worker, 10);
    ASSERT_EQ(address.entries(), 2);
    EXPECT_EQ(address.entry(0).transport, shm.number);
    EXPECT_EQ(address.entry(0).profile.max_endpoints, SIZE_MAX);
    const auto [transport, profile, bytes] = address.entry(1);
    EXPECT_EQ(transport, rc.number);
    EXPECT_TRUE(std::ranges::equal(bytes, device.location));
    EXPECT_EQ(profile.capabilities, device.profile.capabilities);
    EXPECT_EQ(profile.memory_types, 5);
    EXPECT_EQ(profile.max_buffered, 32 * KiB);
    EXPECT_EQ(profile.max_bulk, 2 * MiB);
    EXPECT_EQ(profile.bulk_alignment, 4 * KiB);
    EXPECT_EQ(profile.max_endpoints, 102'400);
    EXPECT_EQ(profile.paths, 2);
    EXPECT_EQ(profile.priority, 200);
    EXPECT_NEAR(profile.costs.latency_per_endpoint / 0.1ns, 1, 0.07);
}

TEST(Address, CostsOfAnyMagnitudeArriveNearlyUnchanged) {
    for (int step = 0; step < 1400; step++) {
        const double scale = std::pow(1.01, step);
        const transport::Costs costs{
            .latency = 500ns * scale, .overhead = 50ns * scale, .bandwidth = 1e6 * scale};
        const transport::Costs seen = wireup::unpack(wireup::pack({.costs = costs})).costs;
        ASSERT_NEAR(seen.latency / costs.latency, 1, 0.003);
        ASSERT_NEAR(seen.overhead / costs.overhead, 1, 0.025);
        ASSERT_NEAR(seen.bandwidth / costs.bandwidth, 1, 0.01);
    }
}

TEST(Address, AbsurdProfileArrivesAsOneThatIsSafeToComputeWith) {
    for (const double absurd : {0.0, -1.0, 1e300, double{INFINITY}, double{NAN}}) {
        const transport::Profile seen =
            wireup::unpack(wireup::pack({.max_bulk = 0,
                                         .bulk_alignment = 0,
                                         .paths = 0,
                                         .costs = {.latency = Seconds{absurd}, .bandwidth = absurd}}));
        EXPECT_TRUE(std::isfinite(seen.costs.latency.count()));
        EXPECT_TRUE(std::isnormal(seen.costs.bandwidth));
        EXPECT_EQ(seen.max_buffered, wireup::least_piece);
        EXPECT_EQ(seen.max_bulk, wireup::least_piece);
        EXPECT_EQ(seen.bulk_alignment, 1);
        EXPECT_EQ(seen.paths, 1);
    }
}

TEST(Address, TooManyDevicesAreAnErrorThatNamesTheRemedy) {
    Address address(Identity{});
    const std::vector<std::byte> longest(255);
    EXPECT_EQ(error_of([&] { address.add(memory(), std::vector<std::byte>(256)); }).status(),
              WEFT_ERR_UNSUPPORTED);
    for (std::size_t i = 0; i < Address::most_entries; i++) address.add(ethernet("eth"), longest);
    const std::string sentence = error_of([&] { address.add(ethernet("eth"), {}); }).what();
    EXPECT_NE(sentence.find("WEFT_NET_DEVICES"), std::string::npos);
    EXPECT_EQ(Address(address.bytes()).entries(), Address::most_entries);
}

TEST(Address, CutOffOrForeignBytesAreRefused) {
    std::vector<std::byte> bytes = copy_of(Worker(1, 10, {memory(), ethernet("eth0")}).address());
    for (std::size_t length = 0; length < bytes.size(); length++) {
        EXPECT_EQ(refusal_of(Bytes(bytes).first(length)).status(), WEFT_ERR_INVALID_ARGUMENT) << length;
    }
    EXPECT_EQ(refusal_of(std::vector(bytes.size(), std::byte{'x'})).status(), WEFT_ERR_INVALID_ARGUMENT);
    bytes[41] = std::byte{255};
    EXPECT_EQ(refusal_of(bytes).status(), WEFT_ERR_INVALID_ARGUMENT);
}

TEST(Address, MoreEntriesThanAWorkerCanHaveAreRefused) {
    std::vector<std::byte> bytes = copy_of(Address(Identity{}));
    bytes.resize(40 + 16 * (Address::most_entries + 1));
    bytes[6] = static_cast<std::byte>(bytes.size());
    bytes[7] = static_cast<std::byte>(bytes.size() >> 8);
    EXPECT_EQ(refusal_of(bytes).status(), WEFT_ERR_INVALID_ARGUMENT);
}

TEST(Address, AnotherWireVersionIsNamed) {
    std::vector<std::byte> bytes = copy_of(Address(Identity{}));
    bytes[4] = std::byte{99};
    const Error error = refusal_of(bytes);
    EXPECT_EQ(error.status(), WEFT_ERR_UNSUPPORTED);
    EXPECT_TRUE(
        std::string(error.what()).starts_with("the peer speaks wire version 99 and this process version 4"));
}

TEST(Address, DamagedEntriesAreRefusedOrGiveUsableLanes) {
    const Twins twins({ethernet("eth0"), ethernet("eth1", 1), connected("mlx0"), connected("mlx1", 1)});
    const std::vector<std::byte> whole = copy_of(twins.there.address());
    std::mt19937 random(1);
    for (int round = 0; round < 3000; round++) {
        std::vector<std::byte> bytes = whole;
        for (int i = 0; i < 12; i++) {
            const std::array<std::uint_fast32_t, 3> values{0, 255, random()};
            bytes[40 + random() % (bytes.size() - 40)] = static_cast<std::byte>(values[i % 3]);
        }
        if (refusal_of(bytes).status() != WEFT_OK) continue;
        const Address peer(bytes);
        const Selection selection = wireup::select_lanes(twins.here.machine, peer, four_rails);
        ASSERT_LE(selection.size(), wireup::most_lanes);
        for (const auto& [route, roles, profile] : selection) {
            ASSERT_GE(std::min(profile.max_buffered, profile.max_bulk), wireup::least_piece);
            ASSERT_EQ(profile.max_bulk % profile.bulk_alignment, 0);
        }
        const std::string text = selection.empty() ? wireup::explain_unreachable(twins.here.machine, peer, {})
                                                   : wireup::describe(twins.here.machine, selection, {}, {});
        ASSERT_EQ(text.find("nan "), std::string::npos) << text;
        ASSERT_EQ(text.find("inf "), std::string::npos) << text;
    }
}

}  // namespace
}  // namespace weft::test::invented
