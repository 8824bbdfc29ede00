// The host's RDMA ports as devices, and their costs.
#include "transport/verbs/transport.h"

#include <bit>

#include "transport/verbs/manager.h"
#include "transport/verbs/rc/interface.h"
#include "transport/verbs/ud/interface.h"

namespace weft::transport::verbs {
namespace {

using namespace std::chrono_literals;

// Of one copy out of a receive buffer.
constexpr double copy_bandwidth = 20e9;

// ud copies three times, and no adapter cuts its messages up.
constexpr double datagram_bandwidth = 3e9;

Profile profile_of(const Port& port, bool is_reliable, double remoteness) {
    const Seconds latency = (port.location.fabric == Fabric::infiniband ? 900ns : 1200ns) * remoteness;
    const double link = port.bandwidth / remoteness;
    Profile profile{.capabilities = can::stand_alone | can::manage_connections,
                    .max_short = max_short,
                    .max_buffered = max_buffered,
                    .costs = {.latency = latency * 1.1,
                              .overhead = 120ns,
                              .bandwidth = std::min(0.9 * link, datagram_bandwidth)}};
    if (!is_reliable) return profile;
    profile.capabilities |= can::lend | can::put | can::get | can::register_memory |
                            (port.adapter->has_atomics() ? can::do_atomics : 0);
    profile.memory_types = host_and(port.adapter->settings.gpu_pin_size != 0);
    profile.max_bulk = std::min(profile.max_bulk, std::bit_floor(port.longest_message));
    profile.bulk_alignment = 4 * KiB;
    profile.max_endpoints =
        std::min<std::size_t>(port.adapter->settings.most_rc_peers, port.adapter->limits.max_qp);
    profile.priority = 2;
    // The registration is that of a buffer in the cache.
    profile.costs = {.latency = latency,
                     .overhead = 80ns,
                     .bandwidth = 1 / (1 / link + 1 / copy_bandwidth),
                     .direct_overhead = 200ns,
                     .direct_bandwidth = link,
                     .registration = 300ns};
    return profile;
}

const Adapter& open_adapter(ibv_device& found, Search& search, std::shared_ptr<memory::Adapter>& shared) {
    const auto known =
        std::ranges::find(search.adapters, ibv_get_device_name(&found), &memory::Adapter::name);
    shared = known != search.adapters.end()
                 ? *known
                 : search.adapters.emplace_back(std::make_shared<Adapter>(found, search));
    return static_cast<const Adapter&>(*shared);
}

void add_ports(std::vector<Device>& devices, const Transport& transport, ibv_device& found, Search& search) {
    Device common{
        .transport = &transport, .name = ibv_get_device_name(&found), .profile = {}, .is_network = true};
    const auto add = [&](const std::string& name, const std::string& obstacle) {
        devices.push_back(common);
        devices.back().name = name;
        devices.back().obstacle = obstacle;
    };
    try {
        const Adapter& adapter = open_adapter(found, search, common.adapter);
        for (const auto& [name, obstacle] : adapter.obstacles) add(name, obstacle);
        common.numa_node = search.topology.node_of_device(std::string(found.ibdev_path) + "/device");
        common.numa_distance = search.topology.distance_to(common.numa_node);
        const bool is_reliable = &transport == &rc;
        for (const Port& port : adapter.ports) {
            const bool lacks_queue = is_reliable && adapter.limits.max_srq == 0;
            add(port.name, lacks_queue ? "the adapter has no shared receive queue" : "");
            devices.back().profile = profile_of(port, is_reliable, common.remoteness());
        }
    } catch (const Error& error) {
        add(common.name, error.what());
    }
}

// Without the kernel's modules there is no list. iWARP has no datagrams.
template <const Transport& transport>
std::vector<Device> find_devices(Search& search) {
    int count = 0;
    const Owned<ibv_device*, ibv_free_device_list> list(ibv_get_device_list(&count));
    std::vector<Device> devices;
    for (ibv_device* found : std::span(list.get(), list ? count : 0)) {
        if (found->transport_type == IBV_TRANSPORT_IB) add_ports(devices, transport, *found, search);
    }
    std::ranges::sort(devices, {}, &Device::name);
    return devices;
}

const char* obstacle(const Identity& /*local*/, const Identity& /*peer*/) { return nullptr; }

template <class Kind>
std::unique_ptr<transport::Interface> open(const Device& device, const Surroundings& surroundings) {
    return std::make_unique<Kind>(device, surroundings);
}

}  // namespace

constinit const Transport rc{"rc", "ib",   3, find_devices<rc>, obstacle, reach, open<ReliableInterface>,
                             {},   &rdmacm};
constinit const Transport ud{"ud", "ib",   4, find_devices<ud>, obstacle, reach, open<DatagramInterface>,
                             "rc", &rdmacm};

}  // namespace weft::transport::verbs
