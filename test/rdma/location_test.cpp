// Which RDMA ports reach each other, which GID is taken, and what a link carries. No device is needed.
#include <arpa/inet.h>

#include "support/node.h"
#include "transport/verbs/port.h"

namespace weft::transport::verbs {
namespace {

Location at(Fabric fabric, const char* gid, std::uint8_t prefix = 64, std::uint16_t partition = 0xffff) {
    Location location{};
    EXPECT_EQ(inet_pton(AF_INET6, gid, location.gid.data()), 1);
    location.version = Location::this_version;
    location.fabric = fabric;
    location.prefix = prefix;
    location.partition = partition;
    location.mtu = IBV_MTU_1024;
    return location;
}

std::string way(const Location& from, const Location& to) {
    const Reach found = reach(from.bytes(), to.bytes(), false);
    return found.obstacle != nullptr ? found.obstacle : found.is_indirect ? "routed" : "direct";
}

TEST(RdmaLocation, OnlyRoceVersion2LeavesItsSubnet) {
    const Location roce = at(Fabric::roce_2, "::ffff:192.0.2.1", 120);
    EXPECT_EQ(way(roce, at(Fabric::roce_2, "::ffff:192.0.2.200", 120)), "direct");
    EXPECT_EQ(way(roce, at(Fabric::roce_2, "::ffff:198.51.100.1", 120)), "routed");
    EXPECT_EQ(way(at(Fabric::infiniband, "fe80::1"), at(Fabric::infiniband, "fe80::2")), "direct");
    EXPECT_PRED2(test::contains, way(at(Fabric::infiniband, "fe80::1"), at(Fabric::infiniband, "fec0::2")),
                 "another subnet");
}

TEST(RdmaLocation, FabricsAndKindsOfGidMustAgree) {
    const Location roce = at(Fabric::roce_2, "::ffff:192.0.2.1", 120);
    EXPECT_PRED2(test::contains, way(roce, at(Fabric::infiniband, "fe80::1")), "InfiniBand");
    EXPECT_PRED2(test::contains, way(roce, at(Fabric::roce_1, "::ffff:192.0.2.2", 120)), "WEFT_IB_GID_INDEX");
    EXPECT_PRED2(test::contains, way(roce, at(Fabric::roce_2, "fd00::2")), "WEFT_IB_GID_INDEX");
}

TEST(RdmaLocation, PartitionNeedsOneFullMember) {
    const auto member = [](std::uint16_t key) { return at(Fabric::infiniband, "fe80::1", 64, key); };
    EXPECT_EQ(way(member(0x8005), member(0x0005)), "direct");
    EXPECT_PRED2(test::contains, way(member(0x0005), member(0x0005)), "WEFT_IB_PKEY");
    EXPECT_PRED2(test::contains, way(member(0x8005), member(0x8006)), "WEFT_IB_PKEY");
}

TEST(RdmaLocation, DamagedAddressIsRefused) {
    const Location good = at(Fabric::roce_2, "fd00::1");
    EXPECT_PRED2(test::contains, way(good, at(Fabric::roce_2, "fd00::2", 129)), "damaged");
    EXPECT_NE(reach(good.bytes(), good.bytes().first(39), false).obstacle, nullptr);
}

TEST(RdmaLocation, GidOfVersion2ComesFirstAndThenOneThatIsRouted) {
    const std::array best_first{at(Fabric::roce_2, "::ffff:192.0.2.1"), at(Fabric::roce_2, "fd00::1"),
                                at(Fabric::roce_2, "fe80::1"), at(Fabric::roce_1, "::ffff:192.0.2.1"),
                                at(Fabric::roce_1, "fe80::1")};
    for (std::size_t index = 1; index < best_first.size(); index++)
        EXPECT_LT(gid_rank(best_first[index - 1]), gid_rank(best_first[index])) << index;
}

TEST(RdmaLocation, BandwidthFollowsSpeedAndWidth) {
    constexpr unsigned qdr = 4, edr = 32, hdr = 64, ndr = 128;
    constexpr unsigned four_lanes = 2, two_lanes = 16;
    EXPECT_DOUBLE_EQ(link_bandwidth(qdr, four_lanes), 4e9);
    EXPECT_DOUBLE_EQ(link_bandwidth(edr, four_lanes), 12.5e9);
    EXPECT_DOUBLE_EQ(link_bandwidth(hdr, two_lanes), 12.5e9);
    EXPECT_DOUBLE_EQ(link_bandwidth(ndr, four_lanes), 50e9);
}

}  // namespace
}  // namespace weft::transport::verbs
