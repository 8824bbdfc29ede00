// Topology, on a machine that hwloc invents, and placement, on this one.
#include "base/topology.h"

#include <gtest/gtest.h>
#include <numaif.h>

#include "base/units.h"
#include "memory/shared_file.h"
#include "support/child.h"

namespace weft::test {
namespace {

TEST(Topology, CountsWhatHwlocFinds) {
    Child child([](const Line& /*line*/) {
        setenv("HWLOC_SYNTHETIC", "package:2 numa:2 core:8 pu:2", 1);
        Topology topology;
        const Topology::Summary summary = topology.summary();
        EXPECT_EQ(std::tuple(summary.packages, summary.numa_nodes, summary.cores), std::tuple(2, 4, 32));
        EXPECT_EQ(topology.home_node(), no_numa_node) << "the thread is bound to no one node there";
    });
    EXPECT_TRUE(child.succeeds());
}

TEST(Topology, PlacementReachesTheKernel) {
    const memory::SharedFile file("test", 64 * KiB);
    const memory::Mapping pages = file.map(0, 64 * KiB);
    int policy = -1;
    if (get_mempolicy(&policy, nullptr, 0, pages.get(), MPOL_F_ADDR) != 0)
        GTEST_SKIP() << "the kernel offers no NUMA policies";
    prefer_node(pages.get(), 64 * KiB, 0);
    get_mempolicy(&policy, nullptr, 0, file.map(0, 64 * KiB).get(), MPOL_F_ADDR);
    EXPECT_EQ(policy, MPOL_PREFERRED);
}

}  // namespace
}  // namespace weft::test
