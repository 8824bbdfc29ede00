// The host's network interfaces as TCP devices, and their costs.
#include "transport/tcp/transport.h"

#include <ifaddrs.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include <cerrno>
#include <fstream>
#include <map>

#include "base/text.h"
#include "transport/ip.h"
#include "transport/tcp/interface.h"

namespace weft::transport::tcp {
namespace {

using namespace std::chrono_literals;

// Virtual adapters do not tell their speed.
constexpr double usual_bandwidth = 10e9 / 8;

// Asks the kernel, since /sys may show another namespace's devices.
double bandwidth_of(const std::string& name) {
    ethtool_cmd link{};
    link.cmd = ETHTOOL_GSET;
    ifreq request{};
    name.copy(request.ifr_name, IFNAMSIZ - 1);
    request.ifr_data = reinterpret_cast<char*>(&link);
    const Descriptor any(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    const auto megabits =
        ioctl(any.get(), SIOCETHTOOL, &request) == 0 ? static_cast<int>(ethtool_cmd_speed(&link)) : 0;
    return megabits > 0 ? megabits * 1e6 / 8 : usual_bandwidth;
}

Device device_for(const std::string& name, const Location& location, Topology& topology) {
    Device device{.transport = &transport, .name = name, .profile = {}, .is_network = true};
    device.location.assign(location.bytes().begin(), location.bytes().end());
    const std::string hardware = "/sys/class/net/" + name + "/device";
    if (int node = 0; std::ifstream(hardware + "/numa_node") >> node) device.numa_node = node;
    device.numa_distance = topology.distance_to(device.numa_node);

    const double remoteness = device.remoteness();
    const double bandwidth = location.is_loopback() ? 5e9 : bandwidth_of(name);
    // A switch takes a packet in before it passes it on.
    const Seconds latency =
        location.is_loopback() ? Seconds(1us) : Seconds(10us) + Seconds(2 * 1500 / bandwidth);
    device.profile = {
        .capabilities = can::stand_alone | can::lend | can::manage_connections,
        .max_short = max_short,
        .max_buffered = max_buffered,
        .max_bulk = max_bulk,
        .bulk_alignment = 4 * KiB,
        .priority = static_cast<std::uint8_t>(access(hardware.c_str(), F_OK) == 0 ? 1 : 0),
        .costs = {.latency = latency * remoteness, .overhead = 2us, .bandwidth = bandwidth / remoteness}};
    return device;
}

// The first address of each version counts.
template <std::size_t size>
void note_address(Listening<size>& place, const ifaddrs& found) {
    if (place.present != 0) return;
    std::ranges::copy(listed_address(*found.ifa_addr).ip(), place.ip.begin());
    place.prefix = prefix_length(*found.ifa_netmask);
    place.present = 1;
}

std::vector<Device> find_devices(Search& search) {
    ifaddrs* first = nullptr;
    if (getifaddrs(&first) != 0) {
        const Error error = system_error("list the network interfaces");
        if (error.status() != WEFT_ERR_SYSTEM) throw Error(error);
        return {};  // a sandbox without networking
    }
    const std::unique_ptr<ifaddrs, decltype(&freeifaddrs)> list(first, freeifaddrs);
    std::map<std::string, Location> locations;
    for (const ifaddrs* each = first; each != nullptr; each = each->ifa_next) {
        constexpr unsigned working = IFF_UP | IFF_RUNNING;
        if (each->ifa_addr == nullptr || each->ifa_netmask == nullptr ||
            (each->ifa_flags & working) != working)
            continue;
        // An alias such as eth0:1 is no device of its own.
        const std::string name(split(each->ifa_name, ':').front());
        if (each->ifa_addr->sa_family == AF_INET) note_address(locations[name].version_4, *each);
        // Every interface has a link-local address, also one that leads nowhere.
        if (each->ifa_addr->sa_family == AF_INET6 &&
            !IN6_IS_ADDR_LINKLOCAL(&reinterpret_cast<const sockaddr_in6*>(each->ifa_addr)->sin6_addr)) {
            note_address(locations[name].version_6, *each);
        }
    }
    struct stat network_namespace {};
    stat("/proc/thread-self/ns/net", &network_namespace);
    std::vector<Device> devices;
    for (auto& [name, location] : locations) {
        location.network_namespace = network_namespace.st_ino;
        location.device = devices.size();
        if (location.is_loopback() && location.version_4.present != 0) location.version_6 = {};
        devices.push_back(device_for(name, location, search.topology));
    }
    return devices;
}

const char* obstacle(const Identity& /*local*/, const Identity& /*peer*/) { return nullptr; }

std::unique_ptr<transport::Interface> open(const Device& device, const Surroundings& surroundings) {
    return std::make_unique<Interface>(device, surroundings);
}

}  // namespace

constinit const Transport transport{"tcp", nullptr, 2, find_devices, obstacle, reach, open};

}  // namespace weft::transport::tcp
