// What a transport says about itself and its devices. Every choice of lane and protocol follows from this.
#pragma once

#include <weft/weft.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/topology.h"
#include "base/units.h"
#include "memory/pin_cache.h"

namespace weft::transport {

using Bytes = std::span<const std::byte>;
using Token = std::array<std::uint64_t, 2>;

// Names a worker. Whoever connects to it must present its token.
struct Identity {
    std::uint64_t host;  // the same for all processes of one running kernel
    std::uint64_t worker;
    Token token;

    // Takes the same time however much is right.
    bool has_token(const Token& given) const { return ((token[0] ^ given[0]) | (token[1] ^ given[1])) == 0; }
};

using Capabilities = std::uint16_t;

namespace can {

constexpr Capabilities send = WEFT_DEVICE_MESSAGES;
constexpr Capabilities copy_directly = WEFT_DEVICE_DIRECT_COPY;  // between any host memory, unregistered
constexpr Capabilities share_copy = WEFT_DEVICE_SHARED_COPY;
constexpr Capabilities lend = WEFT_DEVICE_ZERO_COPY;

// On memory that the device's domain has registered or allocated.
constexpr Capabilities put = WEFT_DEVICE_RDMA;
constexpr Capabilities get = 1 << 5;
constexpr Capabilities do_atomics = 1 << 6;

constexpr Capabilities shown_to_users = send | copy_directly | share_copy | lend | put;

// The memory domain.
constexpr Capabilities register_memory = 1 << 7;
constexpr Capabilities allocate_memory = 1 << 8;
constexpr Capabilities map_memory = 1 << 9;  // a peer gets a pointer to what was allocated

constexpr Capabilities connect_by_address = 1 << 10;  // otherwise another lane has to introduce the two ends
constexpr Capabilities manage_connections = 1 << 11;  // by socket address
constexpr Capabilities wake_up = 1 << 12;
constexpr Capabilities report_failure = 1 << 13;  // of operations towards a dead peer
constexpr Capabilities keep_alive = 1 << 14;      // notices a dead peer while idle, too

// What a transport that carries messages on its own has.
constexpr Capabilities stand_alone = send | connect_by_address | wake_up | report_failure | keep_alive;

}  // namespace can

// A bit for each kind of memory that large messages may leave and reach without staging.
using MemoryTypes = std::uint8_t;
constexpr MemoryTypes host_memory = WEFT_MEMORY_HOST;
constexpr MemoryTypes cuda_memory = WEFT_MEMORY_CUDA;

constexpr MemoryTypes host_and(bool cuda) { return host_memory | (cuda ? cuda_memory : 0); }

struct Costs {
    Seconds latency{};
    Seconds overhead{};         // on each side, for each message
    double bandwidth = 0;       // bytes per second, through messages
    Seconds direct_overhead{};  // for each direct copy, put or get
    double direct_bandwidth = 0;
    Seconds latency_per_endpoint{};  // state for many peers overflows an adapter's cache
    Seconds registration{};
    Seconds registration_per_byte{};
};

// A worker's address carries part of this for each device; see wireup/address.h.
struct Profile {
    Capabilities capabilities = 0;
    MemoryTypes memory_types = host_memory;
    std::size_t max_short = 0;
    std::size_t max_buffered = 0;
    std::size_t max_bulk = 1024 * MiB;  // of one lent message, put or get; a power of two
    std::size_t bulk_alignment = 1;     // of the offsets where a message may be split; a power of two
    std::size_t max_endpoints = SIZE_MAX;
    std::uint8_t paths = 1;     // lanes to one peer that add up to the device's bandwidth
    std::uint8_t priority = 0;  // the higher one wins a near-tie
    Costs costs;

    bool has(Capabilities all) const { return (capabilities & all) == all; }
    bool does_rdma() const { return has(can::get | can::register_memory); }
};

struct Transport;

struct Device {
    const Transport* transport = nullptr;
    std::string name;
    Profile profile;
    bool is_network = false;  // WEFT_NET_DEVICES applies to it, and several may share a message
    int numa_node = no_numa_node;
    unsigned numa_distance = 0;         // already counted in the costs
    std::vector<std::byte> location{};  // what its transport needs to open it
    std::shared_ptr<memory::Adapter> adapter{};
    std::string obstacle{};  // why it cannot be opened, such as a port that is down

    // The factor by which its NUMA distance makes it slower.
    double remoteness() const { return 1 + (std::max(numa_distance, 10U) - 10) / 100.0; }
};

// What a context lends its transports to find their devices.
struct Search {
    const Settings& settings;
    Topology& topology;
    Log& log;
    memory::PinCache& pins;
    std::vector<std::shared_ptr<memory::Adapter>> adapters{};  // that are open; transports share them
};

// How one device gets to another.
struct Reach {
    const char* obstacle = nullptr;
    // Through a router, say: the local device then has no say in the way taken, which may not exist.
    bool is_indirect = false;
};

class Interface;
struct ConnectionManager;
struct Surroundings;

struct Transport {
    const char* name;
    const char* alias;
    std::uint8_t number;  // stands for the transport in addresses, so it never changes
    std::vector<Device> (*find_devices)(Search& search);
    // Why no device of the transport can connect two workers, or nullptr. Pure, as is the next.
    const char* (*obstacle)(const Identity& local, const Identity& peer);
    // Takes two results of Interface::address, the second unchecked. nullptr if each device reaches each.
    Reach (*reach)(Bytes local, Bytes peer, bool same_host);
    std::unique_ptr<Interface> (*open)(const Device& device, const Surroundings& surroundings);
    std::string_view companion{};  // the transport that moves large messages beside this one's lane
    const ConnectionManager* connection_manager = nullptr;  // unless a plain socket does that job
};

}  // namespace weft::transport
