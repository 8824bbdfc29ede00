// The host's CPUs and NUMA nodes.
#include "base/topology.h"

#include <hwloc.h>
#include <hwloc/linux.h>
#include <numa.h>
#include <numaif.h>

#include <array>
#include <climits>

#include "base/status.h"

namespace weft {
namespace {

using Bitmap = std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)>;

Bitmap new_bitmap() {
    Bitmap bitmap(hwloc_bitmap_alloc(), hwloc_bitmap_free);
    if (!bitmap) throw std::bad_alloc();
    return bitmap;
}

}  // namespace

void Topology::Unload::operator()(hwloc_topology* topology) const { hwloc_topology_destroy(topology); }

hwloc_topology* Topology::loaded() {
    const std::lock_guard lock(mutex_);
    if (topology_) return topology_.get();
    hwloc_topology_t raw = nullptr;
    if (hwloc_topology_init(&raw) != 0) throw std::bad_alloc();
    std::unique_ptr<hwloc_topology, Unload> topology(raw);
    // By default discovery runs the calling thread on each CPU in turn, which disturbs the other ranks.
    hwloc_topology_set_flags(raw, HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING);
    if (hwloc_topology_load(raw) != 0) throw system_error("read the host's topology");
    topology_ = std::move(topology);
    return raw;
}

Topology::Summary Topology::summary() {
    hwloc_topology* topology = loaded();
    const auto count = [&](hwloc_obj_type_t type) -> unsigned {
        return hwloc_get_nbobjs_by_type(topology, type);
    };
    hwloc_obj_t package = hwloc_get_obj_by_type(topology, HWLOC_OBJ_PACKAGE, 0);
    const char* model = package != nullptr ? hwloc_obj_get_info_by_name(package, "CPUModel") : nullptr;
    return {model != nullptr ? model : "unknown", count(HWLOC_OBJ_PACKAGE), count(HWLOC_OBJ_CORE),
            count(HWLOC_OBJ_NUMANODE)};
}

int Topology::home_node() {
    hwloc_topology* topology = loaded();
    const Bitmap cpus = new_bitmap();
    const Bitmap nodes = new_bitmap();
    if (hwloc_get_cpubind(topology, cpus.get(), HWLOC_CPUBIND_THREAD) != 0) return no_numa_node;
    hwloc_cpuset_to_nodeset(topology, cpus.get(), nodes.get());
    return hwloc_bitmap_weight(nodes.get()) == 1 ? hwloc_bitmap_first(nodes.get()) : no_numa_node;
}

int Topology::node_for_placement() {
    return numa_available() >= 0 && numa_max_node() > 0 ? home_node() : no_numa_node;
}

int Topology::node_of_device(const std::string& path) {
    const Bitmap cpus = new_bitmap();
    const Bitmap nodes = new_bitmap();
    if (hwloc_linux_read_path_as_cpumask((path + "/local_cpus").c_str(), cpus.get()) != 0)
        return no_numa_node;
    hwloc_cpuset_to_nodeset(loaded(), cpus.get(), nodes.get());
    const int home = home_node();
    return home != no_numa_node && hwloc_bitmap_isset(nodes.get(), home) != 0
               ? home
               : hwloc_bitmap_first(nodes.get());
}

unsigned Topology::distance_to(int node) {
    const int home = node == no_numa_node ? no_numa_node : node_for_placement();
    return home == no_numa_node ? 0 : numa_distance(home, node);
}

// mbind itself, since libnuma's numa_* wrappers print their failures.
void prefer_node(void* pages, std::size_t size, int node) {
    constexpr int most_nodes = 1024;
    constexpr int word_bits = CHAR_BIT * sizeof(unsigned long);
    if (node < 0 || node >= most_nodes) return;
    std::array<unsigned long, most_nodes / word_bits> mask{};
    mask[node / word_bits] = 1UL << (node % word_bits);
    mbind(pages, size, MPOL_PREFERRED, mask.data(), most_nodes + 1, 0);
}

}  // namespace weft
