// The choice of lanes on invented machines, and the reasons when there is none.
#include <random>

#include "invented.h"

namespace weft::test::invented {
namespace {

std::string reasons(const Worker& here, const Worker& there, const Needs& needs = {},
                    const std::vector<wireup::Setback>& setbacks = {}) {
    EXPECT_TRUE(here.select(there, needs, setbacks).empty());
    return wireup::explain_unreachable(here.machine, there.address(), needs, setbacks);
}

TEST(Selection, TakesTheFastestTransportThatReachesThePeer) {
    const std::vector devices{ethernet("eth0"), memory(), memory(self)};
    const Worker here(1, 10, devices);
    EXPECT_EQ(here.select(here)[0].route.local, 2);
    EXPECT_EQ(here.select(Worker(1, 11, devices))[0].route.local, 1);
    EXPECT_EQ(here.select(Worker(2, 11, devices))[0].route.local, 0);
}

TEST(Selection, OneLaneServesSeveralRoles) {
    const std::vector devices{memory(), ethernet("eth0"), ethernet("eth1", 1)};
    const Selection selection = Worker(1, 10, devices).select(Worker(1, 11, devices), four_rails);
    ASSERT_EQ(selection.size(), 1);
    for (const Role role : {Role::messages, Role::bulk_rma, Role::bulk_messages, Role::keepalive}) {
        EXPECT_TRUE(selection[0].serves(role));
    }
    EXPECT_FALSE(selection[0].serves(Role::wireup));
}

TEST(Selection, EachSideUsesTheDeviceOnItsOwnSocket) {
    const Worker here(1, 10, {ethernet("near", 0, 1e9, 10us), ethernet("far", 0, 1e9, 10.1us)});
    const Worker there(2, 20, {ethernet("far", 0, 1e9, 10.1us), ethernet("near", 0, 1e9, 10us)});
    EXPECT_EQ(here.lanes(Role::messages, there), "near>near");
    EXPECT_EQ(there.lanes(Role::messages, here), "near>near");
    EXPECT_EQ(here.lanes(Role::bulk_messages, there, four_rails), "near>near far>far");
}

TEST(Selection, MessagesGoByLatencyAndOverheadAndPayloadByBandwidth) {
    Twins twins({ethernet("wide", 0, 10e9, 12us), ethernet("quick", 1, 1e9, 10us)});
    EXPECT_EQ(twins.lanes(Role::messages), "quick>quick");
    EXPECT_EQ(twins.lanes(Role::bulk_messages), "wide>wide");
    twins.there.devices[1].profile.costs.overhead = 4us;
    EXPECT_EQ(twins.lanes(Role::messages), "wide>wide");
}

TEST(Selection, SmallSegmentsAreNoAdvantageForPayload) {
    Twins twins({ethernet("small", 0), ethernet("large", 1)});
    twins.here.devices[0].profile.max_buffered = KiB;
    EXPECT_EQ(twins.lanes(Role::bulk_messages), "large>large");
}

TEST(Selection, PriorityBreaksOnlyNearTies) {
    for (const auto& [latency, expected] :
         {std::pair(10.1us, "liked>liked"), std::pair(11.0us, "quick>quick")}) {
        Device liked = ethernet("liked", 1, 1e9, latency);
        liked.profile.priority = 1;
        EXPECT_EQ(Twins({ethernet("quick"), liked}).lanes(Role::messages), expected);
    }
}

TEST(Selection, LatencyGrowsWithTheExpectedEndpoints) {
    const Twins twins({connected("rc"), datagram("ud")});
    EXPECT_EQ(twins.lanes(Role::messages, {.expected_endpoints = 100}), "rc>rc");
    EXPECT_EQ(twins.lanes(Role::messages, {.expected_endpoints = 100'000}), "ud>ud");
}

TEST(Selection, DevicesThatScaleComeBeforeFasterOnes) {
    Twins twins({connected("rc"), ethernet("eth0", 0, 5e9, 50us)});
    Needs needs = four_rails;
    needs.expected_endpoints = 100'000;
    twins.there.devices[0].profile.max_endpoints = 100'000;
    EXPECT_EQ(twins.lanes(Role::messages, needs), "rc>rc");
    twins.there.devices[0].profile.max_endpoints = 256;
    EXPECT_EQ(twins.lanes(Role::messages, needs), "eth0>eth0");
    EXPECT_EQ(twins.lanes(Role::bulk_messages, needs), "eth0>eth0");
    EXPECT_EQ(twins.lanes(Role::bulk_rma, needs), "rc>rc");
}

TEST(Selection, LaneKeepsToTheLimitsOfBothSides) {
    Twins twins({ethernet("eth0", 0, 8e9)});
    EXPECT_EQ(twins.here.select(twins.there)[0].profile.max_buffered, 60'000);
    twins.there.devices[0].profile = {.capabilities = can::stand_alone,
                                      .max_buffered = 512,
                                      .max_bulk = MiB,
                                      .bulk_alignment = 64,
                                      .costs = {.bandwidth = 1e9}};
    const transport::Profile lane = twins.here.select(twins.there)[0].profile;
    EXPECT_EQ(lane.capabilities, can::stand_alone);
    EXPECT_EQ(lane.max_short, 512);
    EXPECT_EQ(lane.max_buffered, 512);
    EXPECT_EQ(lane.max_bulk, MiB);
    EXPECT_EQ(lane.bulk_alignment, 64);
    EXPECT_NEAR(lane.costs.bandwidth, 1e9, 1e7);
}

TEST(Selection, DirectPairBeatsAFasterIndirectOne) {
    const Worker here(1, 10, {ethernet("fast", routed, 10e9, 2us), ethernet("slow", 0)});
    const Worker there(2, 20, {ethernet("fast", routed + 1, 10e9, 2us), ethernet("slow", 0)});
    EXPECT_EQ(here.lanes(Role::messages, there), "slow>slow");
    EXPECT_EQ(here.lanes(Role::bulk_messages, there, four_rails), "slow>slow");
}

TEST(Selection, OnlyRestrictsAllRolesToOneTransport) {
    const std::vector devices{memory(), ethernet("eth0")};
    const Selection selection = Worker(1, 10, devices).select(Worker(1, 11, devices), {.only = &tcp});
    ASSERT_EQ(selection.size(), 1);
    EXPECT_EQ(selection[0].route.local, 1);
}

TEST(Selection, BothEndsChooseTheSamePairForMessages) {
    std::mt19937 random(1);
    const auto populate = [&](Worker& worker) {
        for (unsigned i = 2 + random() % 6; i > 0; i--) {
            const std::string name = std::to_string(i);
            const int network = std::array{0, 1, routed, routed + 1}[random() % 4];
            Device device = random() % 3 != 0 ? ethernet(name, network) : connected(name, network);
            device.profile.costs.latency = 10us + 111ns * (random() % 4);
            device.profile.priority = random() % 2;
            device.profile.paths = 1 + random() % 2;
            if (random() % 4 == 0) device.profile.max_endpoints = 999;
            if (random() % 4 == 0) device = without(device, can::report_failure);
            worker.add(device, random() % 6 == 0 ? "down" : "");
        }
        worker.add(datagram("last", routed + static_cast<int>(random() % 9)));
        worker.devices.back().profile.costs.latency = 1ms;
    };
    for (int round = 0; round < 2000; round++) {
        Worker here(1, random() % 4);
        Worker there(2, random() % 4);
        populate(here);
        populate(there);
        const Needs needs{.expected_endpoints = std::array<std::size_t, 3>{0, 1000, 100'000}[round % 3]};
        const wireup::Route out = here.select(there, needs).at(0).route;
        const wireup::Route back = there.select(here, needs).at(0).route;
        ASSERT_EQ(here.devices[out.local].name, here.name_of_entry(back.remote)) << round;
        ASSERT_EQ(there.devices[back.local].name, there.name_of_entry(out.remote)) << round;
        ASSERT_EQ(out.path, back.path);
    }
}

TEST(Roles, WakeUpAndFailureHandlingCountOnlyIfNeeded) {
    const Twins twins({without(ethernet("bare", 0, 1e9, 1us), can::wake_up | can::report_failure),
                       without(ethernet("polled", 1, 1e9, 5us), can::wake_up), ethernet("full", 2)});
    EXPECT_EQ(twins.lanes(Role::messages, {.failure_handling = false}), "bare>bare");
    EXPECT_EQ(twins.lanes(Role::messages), "polled>polled");
    EXPECT_EQ(twins.lanes(Role::messages, {.wake_up = true}), "full>full");
}

TEST(Roles, RmaFollowsThePeersMemoryDomainAndIsOtherwiseEmulated) {
    Twins twins({ethernet("eth0"), connected("a", 1), connected("b", 2, 6e9)});
    EXPECT_EQ(twins.lanes(Role::rma_registered), "");
    EXPECT_EQ(twins.lanes(Role::rma_registered, {.rma = true}), "a>a");
    EXPECT_EQ(twins.lanes(Role::rma_allocated, {.rma = true}), "");
    twins.here.devices[1].profile.capabilities |= can::allocate_memory;
    twins.there.devices[2].profile.capabilities |= can::allocate_memory;
    EXPECT_EQ(twins.lanes(Role::rma_allocated, {.rma = true}), "b>b");
}

TEST(Roles, AtomicsGoByLatencyWhereBothSidesHaveThem) {
    Twins twins({ethernet("eth0"), connected("wide", 1), connected("quick", 2, 1e9)});
    twins.here.devices[2].profile.costs.latency = 500ns;
    EXPECT_EQ(twins.lanes(Role::atomics), "");
    EXPECT_EQ(twins.lanes(Role::atomics, {.atomics = true}), "quick>quick");
    twins.there.devices[2].profile.capabilities &= ~can::do_atomics;
    EXPECT_EQ(twins.lanes(Role::atomics, {.atomics = true}), "wide>wide");
}

TEST(Roles, BulkRmaCountsRegistrationAndNeedsItOnBothSides) {
    Twins twins({ethernet("eth0"), connected("a", 1), connected("b", 2, 10e9)});
    EXPECT_EQ(twins.lanes(Role::bulk_rma), "a>a");
    twins.here.devices[1].profile.costs.registration_per_byte = 0.1ns;
    EXPECT_EQ(twins.lanes(Role::bulk_rma), "b>b");
    twins.here.devices[2].profile.capabilities &= ~can::register_memory;
    EXPECT_EQ(twins.lanes(Role::bulk_rma), "a>a");
}

TEST(Roles, MappedPointerNeedsBothSidesToMap) {
    const Worker here(1, 10, {with(memory(), can::map_memory)});
    EXPECT_EQ(here.lanes(Role::mapped_pointer, Worker(1, 11, {here.devices[0]})), "memory>memory");
    EXPECT_EQ(here.lanes(Role::mapped_pointer, Worker(1, 11, {memory()})), "");
}

TEST(Roles, WireUpLaneIntroducesLanesThatCannotConnect) {
    const Twins twins({connected("rc"), ethernet("eth0"), without(datagram("ud"), can::report_failure)});
    EXPECT_EQ(twins.lanes(Role::messages), "rc>rc");
    EXPECT_EQ(twins.lanes(Role::wireup), "ud>ud");
    EXPECT_EQ(twins.lanes(Role::wireup, {}, {{{0, 0, 0}, "failed"}}), "");
    EXPECT_EQ(Twins({connected("rc")}).lanes(Role::messages), "");
}

TEST(Roles, ConnectionManagerIsOptionalAndOnlyForSocketAddresses) {
    Device manager = connected("cm");
    manager.profile.capabilities = can::manage_connections;
    const Twins twins({ethernet("eth0"), manager});
    const Needs needs{.by_socket_address = true};
    EXPECT_EQ(twins.lanes(Role::connection_manager), "");
    EXPECT_EQ(twins.lanes(Role::connection_manager, needs), "cm>cm");
    EXPECT_EQ(twins.lanes(Role::wireup, needs), "");
    EXPECT_EQ(Twins({ethernet("eth0")}).lanes(Role::messages, needs), "eth0>eth0");
}

TEST(Roles, KeepaliveTakesAnotherLaneOnlyIfItMust) {
    const Device quick = without(ethernet("quick", 0, 1e9, 1us), can::keep_alive);
    const Device spare = ethernet("spare", 1, 1e9, 5us);
    EXPECT_EQ(Twins({quick, spare, ethernet("wide", 2, 10e9)}).lanes(Role::keepalive), "wide>wide");
    EXPECT_EQ(Twins({quick, spare}).lanes(Role::keepalive), "spare>spare");
    EXPECT_EQ(Twins({spare}).lanes(Role::keepalive, {.failure_handling = false}), "");
}

TEST(Rails, EachUsesItsOwnDeviceOnBothSides) {
    const Worker four(1, 10, {ethernet("a"), ethernet("b"), ethernet("c"), ethernet("d")});
    const Worker two(2, 20, {ethernet("x"), ethernet("y")});
    EXPECT_EQ(four.lanes(Role::bulk_messages, two, four_rails), "a>x b>y");
    EXPECT_EQ(two.lanes(Role::bulk_messages, four, four_rails), "x>a y>b");
    EXPECT_EQ(four.lanes(Role::bulk_messages, two), "a>x");
}

TEST(Rails, MuchSlowerDevicesAreLeftOut) {
    const Twins twins(
        {ethernet("slow", 0, 1e9), ethernet("quarter", 1, 2.5e9), ethernet("fast", 2, 10e9, 9us)});
    EXPECT_EQ(twins.lanes(Role::bulk_messages, four_rails), "fast>fast quarter>quarter");
    EXPECT_EQ(twins.lanes(Role::bulk_messages, {.most_rails = 4, .rail_ratio = 3}), "fast>fast");
    EXPECT_EQ(twins.lanes(Role::bulk_messages, {.most_rails = 2, .rail_ratio = 100}),
              "fast>fast quarter>quarter");
}

TEST(Rails, AnIndirectPairStaysAlone) {
    const Worker here(1, 10, {ethernet("a", routed), ethernet("b", routed + 1)});
    const Worker there(2, 20, {ethernet("x", routed + 2), ethernet("y", routed + 3)});
    EXPECT_EQ(here.lanes(Role::bulk_messages, there, four_rails), "a>x");
}

TEST(Rails, APairOffersThePathsThatBothDevicesHave) {
    Twins twins({ethernet("bond", 0, 12e9)});
    twins.here.devices[0].profile.paths = 3;
    twins.there.devices[0].profile.paths = 2;
    EXPECT_EQ(twins.lanes(Role::bulk_messages, four_rails), "bond>bond bond>bond#1");
    EXPECT_NEAR(twins.here.select(twins.there)[0].profile.costs.bandwidth, 4e9, 4e7);
}

TEST(Rails, GiveWayToOtherRolesWhenLanesRunOut) {
    std::vector devices{ethernet("quick", 20, 1e8, 1us), with(ethernet("map", 21, 1e8), can::map_memory)};
    for (int i = 0; i < 4; i++) {
        devices.push_back(without(connected("rc" + std::to_string(i), i), can::send));
        devices.push_back(ethernet("eth" + std::to_string(i), i, 10e9));
    }
    const Twins twins(devices);
    EXPECT_EQ(twins.here.select(twins.there, four_rails).size(), wireup::most_lanes);
    EXPECT_EQ(twins.lanes(Role::mapped_pointer, four_rails), "map>map");
    EXPECT_EQ(twins.lanes(Role::wireup, four_rails), "quick>quick");
    EXPECT_EQ(twins.lanes(Role::bulk_rma, four_rails), "rc0>rc0 rc1>rc1 rc2>rc2 rc3>rc3");
    EXPECT_EQ(twins.lanes(Role::bulk_messages, four_rails), "eth0>eth0 eth1>eth1");
}

TEST(Setbacks, RuleOutAPairOnAllItsPaths) {
    Device bond = ethernet("bond", 0, 4e9, 5us);
    bond.profile.paths = 2;
    const Twins twins({bond, ethernet("eth1", 1)});
    EXPECT_EQ(twins.lanes(Role::bulk_messages, four_rails, {{{0, 0, 1}, "refused"}}), "eth1>eth1");
}

TEST(Setbacks, OnAnIndirectPairRuleOutEveryIndirectWayToThatDevice) {
    const Worker here(1, 10, {ethernet("a", routed), ethernet("b", routed + 1), ethernet("c", routed + 2)});
    const Worker there(2, 20, {ethernet("x", routed + 2), ethernet("y", routed + 3)});
    const wireup::Setback direct{{2, 0, 0}, "refused"};
    const wireup::Setback indirect{{0, 0, 0}, "timed out"};
    EXPECT_EQ(here.lanes(Role::messages, there, {}, {indirect}), "c>x");
    EXPECT_EQ(here.lanes(Role::messages, there, {}, {direct}), "a>x");
    const Worker lone(2, 20, {there.devices[0]});
    EXPECT_EQ(here.lanes(Role::messages, lone, {}, {direct, indirect}), "");
}

TEST(Reasons, NameWhatStopsEachTransport) {
    Worker here(1, 10, {memory(self), memory(), ethernet("eth0")});
    std::erase(here.machine.allowed, &ud);
    EXPECT_EQ(reasons(here, Worker(1, 11)),
              "\n  self   the peer is another worker"
              "\n  shm    excluded by the peer's WEFT_TLS"
              "\n  tcp    excluded by the peer's WEFT_TLS or WEFT_NET_DEVICES, or it has no usable device"
              "\n  rc     no usable device here"
              "\n  ud     excluded by WEFT_TLS");
}

TEST(Reasons, NameWhatStopsEachDevice) {
    Worker here(1, 10,
                {ethernet("eth0"), ethernet("eth1", 1), without(ethernet("eth2"), can::wake_up),
                 connected("mlx5_0:1"), datagram("mlx5_0:1")});
    here.add(ethernet("eth3"), "excluded by WEFT_NET_DEVICES");
    const Worker there(2, 20,
                       {ethernet("x"), ethernet("y"), ethernet("z", 2), connected("rc"),
                        without(datagram("ud"), can::send)});
    EXPECT_EQ(
        reasons(here, there, {.wake_up = true}, {{{0, 0, 0}, "x refused"}, {{0, 1, 0}, "y timed out"}}),
        "\n  self         the peer is another worker"
        "\n  shm          the peer is on another host"
        "\n  tcp/eth0     x refused; y timed out"
        "\n  tcp/eth1     the peer is on another network"
        "\n  tcp/eth2     this device cannot wake a sleeping worker"
        "\n  tcp/eth3     excluded by WEFT_NET_DEVICES"
        "\n  rc/mlx5_0:1  this device cannot connect by address, and no other lane can introduce the two ends"
        "\n  ud/mlx5_0:1  the peer's device cannot carry messages");
}

TEST(Reasons, OwnClosedDevicesComeBeforeThePeersLackOfAny) {
    Worker here(1, 10);
    here.machine.known = std::span(known).subspan(2, 1);
    here.add(ethernet("eth0"), "excluded by WEFT_NET_DEVICES");
    EXPECT_EQ(reasons(here, Worker(2, 20)), "\n  tcp/eth0  excluded by WEFT_NET_DEVICES");
}

}  // namespace
}  // namespace weft::test::invented
