// The host's CPUs and NUMA nodes, through hwloc, and the placement of memory on them, through libnuma.
#pragma once

#include <memory>
#include <mutex>
#include <string>

struct hwloc_topology;

namespace weft {

constexpr int no_numa_node = -1;

// Loads on first use: discovery takes milliseconds, and a host with one node never needs it.
class Topology {
public:
    struct Summary {
        const char* cpu_model;
        unsigned packages;
        unsigned cores;
        unsigned numa_nodes;
    };

    Summary summary();

    // The one node near all CPUs that the calling thread may run on, if there is one.
    int home_node();

    // The same, but no node on a host where placement makes no difference.
    int node_for_placement();

    // The node next to the PCI device at that place in /sys; the calling thread's, if it is one of several.
    int node_of_device(const std::string& path);

    // From the calling thread's node, on the firmware's scale where 10 is local. 0 if either is unknown.
    unsigned distance_to(int node);

private:
    struct Unload {
        void operator()(hwloc_topology* topology) const;
    };

    hwloc_topology* loaded();

    std::mutex mutex_;
    std::unique_ptr<hwloc_topology, Unload> topology_;
};

// Asks that untouched pages come from `node`. A container may refuse, which costs only speed.
void prefer_node(void* pages, std::size_t size, int node);

}  // namespace weft
