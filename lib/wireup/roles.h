// What each role asks of a pair of devices, and how it compares those that will do.
#pragma once

#include "wireup/pairs.h"

namespace weft::wireup {

// The memory domain's capabilities are among the device's.
struct Requirement {
    transport::Capabilities local = 0;
    transport::Capabilities remote = 0;
};

struct RoleDefinition {
    Role role;
    const char* name;
    bool Needs::*condition = nullptr;  // none: it gets a lane whenever one will do
    Requirement requirement;
    Requirement alternative{};           // serves as well, unless it is empty
    transport::Capabilities events = 0;  // which of wake_up and report_failure it needs, if the program does
    bool prefers_chosen_lane = false;    // its speed is not worth another connection
    Seconds (*time)(const transport::Profile& lane);     // of its typical operation
    double transport::Costs::*rail_bandwidth = nullptr;  // set if several lanes may share the role
    const char* substitute = nullptr;                    // what users are told if it has no lane

    bool is_needed(const Needs& needs) const { return condition == nullptr || needs.*condition; }

    // What each side lacks of the requirement, leaving the alternative aside.
    Requirement missing(const Pair& pair, const Needs& needs) const;

    bool accepts(const Pair& pair, const Needs& needs) const;

    // Whether a peer with the same needs would get its events from the pair, too.
    bool suits_peer(const Pair& pair, const Needs& needs) const;
};

// In the order in which they get lanes while any are left.
std::span<const RoleDefinition> role_table();

const RoleDefinition& definition_of(Role role);

}  // namespace weft::wireup
