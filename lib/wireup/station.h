// A worker's side of the wire-up: its open interfaces, its address, and what it asks of lanes.
#pragma once

#include <algorithm>

#include "transport/interface.h"
#include "wireup/selection.h"

namespace weft::wireup {

// A host's devices, by what the settings say about them.
struct Inventory {
    Inventory(transport::Table transports, transport::Search search);

    bool has_any(transport::Capabilities capability) const {
        return std::ranges::any_of(
            devices, [&](const transport::Device& device) { return device.profile.has(capability); });
    }

    // Those of the devices that do RDMA, the nearest first.
    std::vector<memory::Adapter*> adapters() const;

    transport::Table known;
    std::vector<const transport::Transport*> allowed;
    std::vector<transport::Device> devices;
    std::vector<transport::Device> excluded;  // each with its obstacle
};

class Station {
public:
    Station(const Inventory& inventory, const transport::Surroundings& lent, std::size_t expected_endpoints);

    std::size_t index_of(const transport::Device& device) const {
        return &device - machine.resources[0].device;
    }

    // Throws, with a reason for each transport and device, unless some lane could lead there.
    void require_reachable(const Address& peer, const std::string& peer_name) const;

    // That of an open device, or nullptr.
    const transport::ConnectionManager* connection_manager() const;

    // Has the worker look at its busy peers by then, even if it sleeps.
    void wake_at(Clock::time_point time) { alarm_.set(time); }

    const transport::Surroundings surroundings;
    const Needs needs;
    Machine machine;
    Address address;

    // These two follow Inventory::devices. A network device that cannot be opened has no interface.
    std::vector<std::unique_ptr<transport::Interface>> interfaces;
    std::vector<transport::Traffic> past_traffic;  // of the lanes that have ended

private:
    void open(const transport::Device& device);

    bool rung_ = false;
    Alarm alarm_;
};

std::string name_of_worker(std::uint64_t worker);

}  // namespace weft::wireup
