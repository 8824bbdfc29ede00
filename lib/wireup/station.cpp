// Finding a host's devices, and opening them for a worker.
#include "wireup/station.h"

#include <algorithm>
#include <cinttypes>
#include <set>

#include "base/text.h"

namespace weft::wireup {
namespace {

using transport::Device;

bool is_called(const Device& device, const std::string& name) {
    return name == "all" || name == lower_case(device.name);
}

bool is_excluded(const Device& device, const NameFilter& filter) {
    return device.is_network &&
           filter.excludes == std::ranges::any_of(filter.names, [&](const std::string& name) {
               return is_called(device, name);
           });
}

// No error: one site file may serve hosts with different devices. While WEFT_TLS leaves a transport out, a
// name may be that of one of its devices, so one good name will do.
void warn_of_unknown_names(const std::vector<Device>& devices, bool are_all, const NameFilter& filter,
                           Log& log) {
    std::set<std::string> working;
    for (const Device& device : devices) {
        if (device.is_network && device.obstacle.empty()) working.insert(device.name);
    }
    std::string choices;
    for (const std::string& name : working) choices += ", " + name;
    const auto is_good = [&](const std::string& name) {
        return std::ranges::any_of(devices, [&](const Device& each) {
            return working.contains(each.name) && is_called(each, name);
        });
    };
    if (choices.empty() || (!are_all && std::ranges::any_of(filter.names, is_good))) return;
    for (const std::string& name : filter.names) {
        if (is_good(name)) continue;
        log.warn_once(format("WEFT_NET_DEVICES names \"%s\", which is no working network device of this "
                             "host; choose from all%s",
                             name.c_str(), choices.c_str())
                          .c_str());
    }
}

}  // namespace

std::string name_of_worker(std::uint64_t worker) { return format("worker %016" PRIx64, worker); }

Inventory::Inventory(transport::Table transports, transport::Search search)
    : known(transports), allowed(transport::allowed(transports, search.settings.transports)) {
    const NameFilter& filter = search.settings.network_devices;
    std::vector<Device> found;
    for (const transport::Transport* transport : allowed)
        std::ranges::move(transport->find_devices(search), std::back_inserter(found));
    warn_of_unknown_names(found, allowed.size() == known.size(), filter, search.log);
    for (Device& device : found) {
        if (is_excluded(device, filter)) device.obstacle = "excluded by WEFT_NET_DEVICES";
        (device.obstacle.empty() ? devices : excluded).push_back(std::move(device));
    }
}

std::vector<memory::Adapter*> Inventory::adapters() const {
    std::multimap<Seconds, memory::Adapter*> by_latency;
    for (const Device& device : devices) {
        if (device.profile.does_rdma())
            by_latency.emplace(device.profile.costs.latency, device.adapter.get());
    }
    std::vector<memory::Adapter*> all;
    for (const auto& [latency, adapter] : by_latency) {
        if (std::ranges::count(all, adapter) == 0) all.push_back(adapter);
    }
    return all;
}

Station::Station(const Inventory& inventory, const transport::Surroundings& lent,
                 std::size_t expected_endpoints)
    : surroundings(lent),
      needs{.wake_up = lent.may_sleep,
            .expected_endpoints = expected_endpoints,
            .most_rails = lent.settings.most_rails,
            .rail_ratio = lent.settings.rail_ratio},
      machine{lent.identity, inventory.known, inventory.allowed, {}},
      address(lent.identity),
      past_traffic(inventory.devices.size()),
      alarm_(lent.events, rung_) {
    for (const Device& device : inventory.devices) open(device);
    for (const Device& device : inventory.excluded)
        machine.resources.push_back({&device, {}, device.obstacle});
}

// A job must run on what is left where a sandbox forbids the network or shared memory, or where too little
// memory may be locked for an adapter.
void Station::open(const Device& device) {
    machine.resources.push_back({&device, {}});
    interfaces.emplace_back();
    try {
        auto interface = device.transport->open(device, surroundings);
        address.add(device, interface->address());
        machine.resources.back().address = interface->address();
        interfaces.back() = std::move(interface);
    } catch (const Error& error) {
        if (is_exhaustion(error.status()) && !device.adapter) throw;
        machine.resources.back().obstacle = error.what();
        surroundings.log.warn_once(
            format("%s/%s is left out: %s", device.transport->name, device.name.c_str(), error.what())
                .c_str());
    }
}

const transport::ConnectionManager* Station::connection_manager() const {
    for (const Resource& resource : machine.resources) {
        const transport::ConnectionManager* manager = resource.device->transport->connection_manager;
        if (manager != nullptr && resource.obstacle.empty()) return manager;
    }
    return nullptr;
}

void Station::require_reachable(const Address& peer, const std::string& peer_name) const {
    if (is_reachable(machine, peer, needs)) return;
    throw Error(WEFT_ERR_UNREACHABLE,
                "cannot reach " + (peer_name.empty() ? name_of_worker(peer.identity().worker) : peer_name) +
                    explain_unreachable(machine, peer, needs));
}

}  // namespace weft::wireup
