// Which lanes lead to a peer, and what each is used for. Selection is a pure function, so it can be tested on
// invented machines and explained to users.
#pragma once

#include "transport/table.h"
#include "wireup/address.h"

namespace weft::wireup {

enum class Role : std::uint8_t {
    messages,
    rma_registered,
    rma_allocated,
    atomics,
    bulk_rma,
    bulk_messages,
    mapped_pointer,
    wireup,
    connection_manager,
    keepalive,
};

// What the program is going to ask of an endpoint.
struct Needs {
    bool rma = false;
    bool atomics = false;
    bool wake_up = false;
    bool failure_handling = true;
    bool by_socket_address = false;
    std::size_t expected_endpoints = 0;
    std::size_t most_rails = 1;
    double rail_ratio = 1;
    // Set once messages flow on a lane of this transport. Its companion counts too.
    const transport::Transport* only = nullptr;
};

// One of this worker's devices.
struct Resource {
    const transport::Device* device;
    transport::Bytes address;
    std::string obstacle{};  // why it is not open, such as "excluded by WEFT_NET_DEVICES"; empty if it is
};

// This side of the choice.
struct Machine {
    transport::Identity identity{};
    transport::Table known;                            // all transports of this build
    std::vector<const transport::Transport*> allowed;  // by WEFT_TLS
    std::vector<Resource> resources;
};

struct Route {
    std::uint16_t local;  // in Machine::resources
    std::uint8_t remote;  // an entry of the peer's address
    std::uint8_t path;

    bool operator==(const Route&) const = default;
};

// What probing found: a pair of devices that did not connect, or has not yet. The path does not count.
struct Setback {
    Route route;
    std::string reason;
};

struct SelectedLane {
    Route route;
    unsigned roles;              // a bit for each Role
    transport::Profile profile;  // what both sides can do together; the bandwidth is this path's part

    bool serves(Role role) const { return (roles >> static_cast<unsigned>(role) & 1) != 0; }
};

constexpr std::size_t most_lanes = 8;

// The first lane serves Role::messages. A role without a lane is not needed, or is emulated by messages.
// The lanes that serve a bulk role are its rails.
using Selection = std::vector<SelectedLane>;

// Empty if no lane can carry messages.
Selection select_lanes(const Machine& machine, const Address& peer, const Needs& needs,
                       std::span<const Setback> setbacks = {});

// Whether select_lanes would find any, without setbacks. Allocates nothing.
bool is_reachable(const Machine& machine, const Address& peer, const Needs& needs);

// For an empty selection: one line for each transport and device, each after a newline.
std::string explain_unreachable(const Machine& machine, const Address& peer, const Needs& needs,
                                std::span<const Setback> setbacks = {});

}  // namespace weft::wireup
