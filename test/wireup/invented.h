// Invented transports, devices and hosts, on which lanes are selected without any hardware.
#pragma once

#include <gtest/gtest.h>

#include <deque>

#include "wireup/selection.h"

namespace weft::test::invented {

using namespace std::chrono_literals;
namespace can = transport::can;
using transport::Bytes;
using transport::Device;
using transport::Identity;
using transport::Transport;
using wireup::Address;
using wireup::Needs;
using wireup::Role;
using wireup::Selection;

inline const char* same_worker(const Identity& local, const Identity& peer) {
    return local.worker == peer.worker ? nullptr : "the peer is another worker";
}

inline const char* same_host(const Identity& local, const Identity& peer) {
    return local.host == peer.host ? nullptr : "the peer is on another host";
}

inline const char* anywhere(const Identity&, const Identity&) { return nullptr; }

// A device's address is the number of its network. A router joins the networks from this one on.
constexpr int routed = 100;

inline transport::Reach by_network(Bytes local, Bytes peer, bool) {
    if (peer.size() != 1) return {.obstacle = "the peer's address is damaged"};
    if (local[0] == peer[0]) return {};
    if (std::to_integer<int>(std::min(local[0], peer[0])) >= routed) return {.is_indirect = true};
    return {.obstacle = "the peer is on another network"};
}

inline constexpr Transport self{"self", nullptr, 0, nullptr, same_worker, nullptr, nullptr};
inline constexpr Transport shm{"shm", nullptr, 1, nullptr, same_host, nullptr, nullptr};
inline constexpr Transport tcp{"tcp", nullptr, 2, nullptr, anywhere, by_network, nullptr};
inline constexpr Transport rc{"rc", nullptr, 3, nullptr, anywhere, by_network, nullptr};
inline constexpr Transport ud{"ud", nullptr, 4, nullptr, anywhere, by_network, nullptr};
inline constexpr std::array known{&self, &shm, &tcp, &rc, &ud};

inline Device memory(const Transport& transport = shm) {
    return {.transport = &transport,
            .name = "memory",
            .profile = {.capabilities = can::stand_alone | can::copy_directly,
                        .max_short = 1000,
                        .max_buffered = 8 * KiB,
                        .costs = {.latency = &transport == &self ? 10ns : 150ns,
                                  .overhead = 20ns,
                                  .bandwidth = 10e9,
                                  .direct_overhead = 1us,
                                  .direct_bandwidth = 20e9}}};
}

inline Device ethernet(const std::string& name, int network = 0, double bandwidth = 1e9,
                       Seconds latency = 10us) {
    return {.transport = &tcp,
            .name = name,
            .profile = {.capabilities = can::stand_alone | can::lend,
                        .max_short = 1000,
                        .max_buffered = 60'000,
                        .costs = {.latency = latency, .overhead = 1us, .bandwidth = bandwidth}},
            .is_network = true,
            .location = {static_cast<std::byte>(network)}};
}

// Fast, but in need of another lane to connect it, and of state for each peer.
inline Device connected(const std::string& name, int network = 0, double bandwidth = 12e9) {
    Device device = ethernet(name, network, bandwidth, 1us);
    device.transport = &rc;
    device.profile.capabilities = can::send | can::wake_up | can::report_failure | can::put | can::get |
                                  can::do_atomics | can::register_memory;
    device.profile.costs.overhead = 50ns;
    device.profile.costs.direct_bandwidth = bandwidth;
    device.profile.costs.latency_per_endpoint = 0.1ns;
    return device;
}

inline Device datagram(const std::string& name, int network = 0) {
    Device device = ethernet(name, network, 5e9, 1.5us);
    device.transport = &ud;
    device.profile.capabilities = can::stand_alone;
    device.profile.max_buffered = 4 * KiB;
    device.profile.costs.overhead = 100ns;
    return device;
}

inline Device with(Device device, transport::Capabilities capabilities) {
    device.profile.capabilities |= capabilities;
    return device;
}

inline Device without(Device device, transport::Capabilities capabilities) {
    device.profile.capabilities &= ~capabilities;
    return device;
}

// A worker and its devices, which a test may change between selections.
class Worker {
public:
    Worker(std::uint64_t host, std::uint64_t worker, const std::vector<Device>& all = {}) {
        machine = {.identity = {host, worker, {}},
                   .known = known,
                   .allowed = {known.begin(), known.end()},
                   .resources = {}};
        for (const Device& device : all) add(device);
    }
    Worker(const Worker&) = delete;

    void add(const Device& device, const std::string& obstacle = "") {
        devices.push_back(device);
        machine.resources.push_back({&devices.back(), devices.back().location, obstacle});
    }

    Address address() const {
        Address address(machine.identity);
        for (const wireup::Resource& resource : machine.resources) {
            if (resource.obstacle.empty()) address.add(*resource.device, resource.address);
        }
        return address;
    }

    Selection select(const Worker& peer, const Needs& needs = {},
                     const std::vector<wireup::Setback>& setbacks = {}) const {
        Selection selection = wireup::select_lanes(machine, peer.address(), needs, setbacks);
        if (setbacks.empty()) {
            EXPECT_EQ(wireup::is_reachable(machine, peer.address(), needs), !selection.empty());
        }
        return selection;
    }

    // The role's lanes as "LOCAL>REMOTE", with "#PATH" after the first path.
    std::string lanes(Role role, const Worker& peer, const Needs& needs = {},
                      const std::vector<wireup::Setback>& setbacks = {}) const {
        std::string text;
        for (const wireup::SelectedLane& lane : select(peer, needs, setbacks)) {
            if (!lane.serves(role)) continue;
            text += (text.empty() ? "" : " ") + devices[lane.route.local].name + ">" +
                    peer.name_of_entry(lane.route.remote);
            if (lane.route.path != 0) text += "#" + std::to_string(lane.route.path);
        }
        return text;
    }

    std::string name_of_entry(std::size_t entry) const {
        for (const wireup::Resource& resource : machine.resources) {
            if (resource.obstacle.empty() && entry-- == 0) return resource.device->name;
        }
        return "?";
    }

    std::deque<Device> devices;
    wireup::Machine machine;
};

// Two workers on two hosts with the same devices.
struct Twins {
    explicit Twins(const std::vector<Device>& devices) : here(1, 10, devices), there(2, 20, devices) {}

    std::string lanes(Role role, const Needs& needs = {},
                      const std::vector<wireup::Setback>& setbacks = {}) const {
        return here.lanes(role, there, needs, setbacks);
    }

    Worker here;
    Worker there;
};

inline constexpr Needs four_rails{.most_rails = 4, .rail_ratio = 4};

}  // namespace weft::test::invented
