// Which ways TCP sees between invented hosts.
#include <arpa/inet.h>

#include "support/node.h"
#include "transport/tcp/location.h"

namespace weft::test {
namespace {

using transport::tcp::Location;

Location at(const char* version_4, const char* version_6 = "", std::uint8_t prefix = 24) {
    Location location{1, 0, {{}, 4000, prefix, 0}, {{}, 6000, 64, 0}};
    location.version_4.present = inet_pton(AF_INET, version_4, location.version_4.ip.data());
    location.version_6.present = inet_pton(AF_INET6, version_6, location.version_6.ip.data());
    return location;
}

std::string way(const Location& local, const Location& peer, bool same_host = false) {
    const transport::Reach reach = transport::tcp::reach(local.bytes(), peer.bytes(), same_host);
    if (reach.obstacle != nullptr) return reach.obstacle;
    return reach.is_indirect ? "routed" : "direct";
}

TEST(TcpReach, IsDirectOnlyWithinTheSubnetOfBothSides) {
    EXPECT_EQ(way(at("10.0.0.1"), at("10.0.0.2")), "direct");
    EXPECT_EQ(way(at("10.0.0.1"), at("10.0.1.2")), "routed");
    EXPECT_EQ(way(at("10.0.0.1", "", 23), at("10.0.1.2", "", 23)), "direct");
    EXPECT_EQ(way(at("10.0.0.1", "", 16), at("10.0.1.2")), "routed");
    EXPECT_EQ(way(at("10.0.1.2"), at("10.0.0.1", "", 16)), "routed");
    EXPECT_EQ(way(at("", "fd00::1"), at("", "fd00::2")), "direct");
    EXPECT_EQ(way(at("", "fd00::1"), at("", "fd01::2")), "routed");
}

TEST(TcpReach, NeedsACommonVersionAndDistinctAddresses) {
    EXPECT_PRED2(contains, way(at("10.0.0.1"), at("", "fd00::2")), "another IP version");
    EXPECT_PRED2(contains, way(at("172.17.0.1"), at("172.17.0.1")), "the same IP address");
    EXPECT_EQ(way(at("172.17.0.1", "fd00::1"), at("172.17.0.1", "fd00::2")), "direct");
    EXPECT_EQ(way(at("10.0.0.1"), at("10.0.0.1"), true), "routed");
}

TEST(TcpReach, LoopbackStaysWithinOneNetworkStack) {
    const Location loopback = at("127.0.0.1", "", 8);
    Location contained = loopback;
    contained.network_namespace++;

    EXPECT_EQ(way(loopback, loopback, true), "direct");
    EXPECT_PRED2(contains, way(loopback, loopback), "loopback does not leave");
    EXPECT_PRED2(contains, way(loopback, contained, true), "loopback does not leave");
    EXPECT_PRED2(contains, way(at("", "::1"), at("", "::1")), "loopback does not leave");
    EXPECT_PRED2(contains, way(at("10.0.0.1"), loopback), "only one side");
}

TEST(TcpReach, SurvivesADamagedAddress) {
    const Location local = at("10.0.0.1");
    const Location peer = at("10.0.0.2", "", 255);

    EXPECT_STREQ(transport::tcp::reach(local.bytes(), peer.bytes().first(7), false).obstacle,
                 "the peer's address is damaged");
    EXPECT_EQ(way(local, peer), "routed");
}

TEST(TcpTargets, TheDirectOneComesFirstAndAloneBindsItsSource) {
    const auto targets = transport::tcp::targets(at("10.0.0.1", "fd00::1"), at("10.0.9.2", "fd00::2"), false);

    ASSERT_EQ(targets.size(), 2);
    EXPECT_EQ(targets[0].to.text(), "[fd00::2]:6000");
    EXPECT_EQ(targets[0].from.value_or(targets[0].to).text(), "[fd00::1]:0");
    EXPECT_EQ(targets[1].to.text(), "10.0.9.2:4000");
    EXPECT_FALSE(targets[1].from);
}

}  // namespace
}  // namespace weft::test
