// Reading a port's tables.
#include "transport/verbs/port.h"

#include <endian.h>
#include <ifaddrs.h>

#include <algorithm>
#include <bit>

#include "base/text.h"
#include "transport/ip.h"

namespace weft::transport::verbs {
namespace {

[[noreturn]] void refuse(const std::string& reason) { throw Error(WEFT_ERR_UNREACHABLE, reason); }

// A RoCE GID is one of the host's IP addresses.
std::uint8_t prefix_of(const Location& location) {
    const auto ip = std::span(location.gid).last(location.is_version_4() ? 4 : 16);
    const int family = location.is_version_4() ? AF_INET : AF_INET6;
    ifaddrs* first = nullptr;
    if (getifaddrs(&first) != 0) throw system_error("list the network interfaces");
    const Owned<ifaddrs, freeifaddrs> list(first);
    for (const ifaddrs* each = first; each != nullptr; each = each->ifa_next) {
        if (each->ifa_addr != nullptr && each->ifa_netmask != nullptr &&
            each->ifa_addr->sa_family == family &&
            std::ranges::equal(listed_address(*each->ifa_addr).ip(), ip))
            return 128 - 8 * ip.size() + prefix_length(*each->ifa_netmask);
    }
    return 64;
}

void choose_gid(Port& port, const ibv_port_attr& state) {
    const std::optional<unsigned> asked = port.adapter->settings.gid_index;
    const bool is_roce = state.link_layer == IBV_LINK_LAYER_ETHERNET;
    const unsigned end = asked ? *asked + 1 : (is_roce ? std::min(state.gid_tbl_len, UINT8_MAX + 1) : 1);
    std::optional<unsigned> best;
    for (unsigned index = asked.value_or(0); index < end; index++) {
        ibv_gid_entry entry{};
        if (ibv_query_gid_ex(port.adapter->context(), port.location.port, index, &entry, 0) != 0) continue;
        Location found = port.location;
        std::ranges::copy(entry.gid.raw, found.gid.begin());
        found.fabric = !is_roce ? Fabric::infiniband
                                : (entry.gid_type == IBV_GID_TYPE_ROCE_V2 ? Fabric::roce_2 : Fabric::roce_1);
        if (best && gid_rank(found) >= *best) continue;
        best = gid_rank(found);
        port.location = found;
        port.gid_index = index;
    }
    if (!best) {
        refuse(asked ? format("it has no GID %u; change WEFT_IB_GID_INDEX", *asked)
                     : "it has no GID; give its network interface an IP address");
    }
    port.location.prefix = is_roce ? prefix_of(port.location) : 64;
}

void choose_partition(Port& port, const ibv_port_attr& state) {
    const std::optional<std::uint16_t>& asked = port.adapter->settings.partition_key;
    const bool is_asked = asked && port.location.fabric == Fabric::infiniband;
    std::uint16_t& chosen = port.location.partition;
    for (unsigned index = 0; index < state.pkey_tbl_len && (chosen & full_member) == 0; index++) {
        __be16 entry = 0;
        ibv_query_pkey(port.adapter->context(), port.location.port, static_cast<int>(index), &entry);
        const std::uint16_t key = be16toh(entry);
        if ((key & ~full_member) == 0 || (is_asked && ((key ^ *asked) & ~full_member) != 0)) continue;
        if (chosen != 0 && (key & full_member) == 0) continue;
        chosen = key;
        port.partition_index = index;
    }
    if (chosen == 0) {
        refuse(is_asked ? format("it is not in partition 0x%x; change WEFT_IB_PKEY", *asked)
                        : "it is in no partition; check the subnet manager");
    }
}

}  // namespace

unsigned gid_rank(const Location& location) {
    return (location.fabric == Fabric::roce_2 ? 0 : 3) + (location.is_version_4()    ? 0
                                                          : location.is_link_local() ? 2
                                                                                     : 1);
}

// The first three speeds spend a fifth on their line code. One that is newer than these counts as the last.
double link_bandwidth(unsigned speed, unsigned width) {
    constexpr std::array gigabits{2.0, 4.0, 8.0, 10.0, 13.64, 25.0, 50.0, 100.0};
    constexpr std::array lanes{1, 4, 8, 12, 2};
    const auto entry = [](const auto& table, unsigned code) {
        return table[std::min<std::size_t>(std::countr_zero(code), table.size() - 1)];
    };
    return entry(gigabits, speed) * entry(lanes, width) * 1e9 / 8;
}

std::string Port::name_of(const Adapter& adapter, unsigned number) {
    return format("%s:%u", adapter.name.c_str(), number);
}

Port Port::examine(Adapter& adapter, unsigned number) {
    ibv_port_attr state{};
    check(ibv_query_port(adapter.context(), number, &state), "query the port");
    if (state.state == IBV_PORT_INIT || state.state == IBV_PORT_ARMED)
        refuse("the port waits for a subnet manager; start one");
    if (state.state != IBV_PORT_ACTIVE) refuse("the port is down");
    Port port{&adapter,
              name_of(adapter, number),
              {},
              0,
              0,
              state.max_msg_sz,
              link_bandwidth(state.active_speed, state.active_width)};
    Location& location = port.location;
    location.version = Location::this_version;
    location.adapter = adapter.id;
    location.port = number;
    location.lid = state.lid;
    location.mtu = std::min<unsigned>(state.active_mtu, std::countr_zero(adapter.settings.most_mtu / 128));
    location.reads = std::min(adapter.limits.max_qp_rd_atom, 16);
    location.needs_header =
        state.link_layer == IBV_LINK_LAYER_ETHERNET || (state.flags & IBV_QPF_GRH_REQUIRED) != 0;
    choose_gid(port, state);
    choose_partition(port, state);
    return port;
}

const Port& Port::of(const Device& device) {
    return *std::ranges::find(static_cast<const Adapter&>(*device.adapter).ports, device.name, &Port::name);
}

ibv_ah_attr Port::way_to(const Location& peer) const {
    ibv_ah_attr way{};
    way.dlid = peer.lid;
    way.sl = adapter->settings.service_level;
    way.port_num = location.port;
    way.is_global = location.needs_header != 0 || peer.needs_header != 0;
    std::ranges::copy(peer.gid, way.grh.dgid.raw);
    way.grh.sgid_index = gid_index;
    way.grh.hop_limit = 64;
    way.grh.traffic_class = adapter->settings.traffic_class;
    return way;
}

}  // namespace weft::transport::verbs
