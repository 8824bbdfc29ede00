// The table of roles: their requirements, and the times by which they choose.
#include "wireup/roles.h"

#include <algorithm>

#include "wireup/sizes.h"

namespace weft::wireup {
namespace {

namespace can = transport::can;
using transport::Capabilities;
using transport::Costs;
using transport::Profile;

constexpr double typical_rma_size = 4 * KiB;

// Large enough that bandwidth dominates, small enough that registration still counts.
constexpr double typical_bulk_size = 256 * KiB;

Seconds atomic_time(const Profile& lane) { return lane.costs.latency + lane.costs.overhead; }

Seconds direct_time(const Costs& costs, double size) {
    return costs.latency + costs.direct_overhead + time_for(size, costs.direct_bandwidth);
}

Seconds rma_time(const Profile& lane) { return direct_time(lane.costs, typical_rma_size); }

Seconds bulk_rma_time(const Profile& lane) {
    const Seconds transfer = direct_time(lane.costs, typical_bulk_size);
    if (lane.has(can::copy_directly)) return transfer;
    return transfer + lane.costs.registration + lane.costs.registration_per_byte * typical_bulk_size;
}

// Scaled to a common size, or a lane would win by having small segments.
Seconds segment_time(const Profile& lane) {
    const double segment = std::max(static_cast<double>(lane.max_buffered), 1.0);
    return (message_time(lane) + time_for(segment, lane.costs.bandwidth)) * (typical_bulk_size / segment);
}

constexpr Requirement on_both_sides(Capabilities capabilities) { return {capabilities, capabilities}; }

constexpr Capabilities all_events = can::wake_up | can::report_failure;
constexpr Capabilities put_and_get = can::put | can::get;
constexpr const char* emulated = "emulated by messages";

constexpr std::array roles{
    RoleDefinition{.role = Role::messages,
                   .name = "messages",
                   .requirement = on_both_sides(can::send),
                   .events = all_events,
                   .time = message_time},
    RoleDefinition{.role = Role::rma_registered,
                   .name = "registered RMA",
                   .condition = &Needs::rma,
                   .requirement = {put_and_get, put_and_get | can::register_memory},
                   .events = all_events,
                   .time = rma_time,
                   .substitute = emulated},
    RoleDefinition{.role = Role::rma_allocated,
                   .name = "allocated RMA",
                   .condition = &Needs::rma,
                   .requirement = {put_and_get, put_and_get | can::allocate_memory},
                   .events = all_events,
                   .time = rma_time,
                   .substitute = emulated},
    RoleDefinition{.role = Role::atomics,
                   .name = "atomics",
                   .condition = &Needs::atomics,
                   .requirement = on_both_sides(can::do_atomics),
                   .events = all_events,
                   .time = atomic_time,
                   .substitute = emulated},
    RoleDefinition{.role = Role::bulk_rma,
                   .name = "bulk RMA",
                   .requirement = on_both_sides(can::copy_directly),
                   .alternative = on_both_sides(can::get | can::register_memory),
                   .events = all_events,
                   .time = bulk_rma_time,
                   .rail_bandwidth = &Costs::direct_bandwidth},
    RoleDefinition{.role = Role::bulk_messages,
                   .name = "bulk messages",
                   .requirement = on_both_sides(can::send),
                   .events = all_events,
                   .time = segment_time,
                   .rail_bandwidth = &Costs::bandwidth},
    RoleDefinition{.role = Role::mapped_pointer,
                   .name = "mapped pointer",
                   .requirement = on_both_sides(can::map_memory),
                   .time = rma_time},
    RoleDefinition{.role = Role::wireup,
                   .name = "wire-up",
                   .requirement = on_both_sides(can::send | can::connect_by_address),
                   .events = can::wake_up,
                   .prefers_chosen_lane = true,
                   .time = message_time},
    RoleDefinition{.role = Role::connection_manager,
                   .name = "connection manager",
                   .condition = &Needs::by_socket_address,
                   .requirement = on_both_sides(can::manage_connections),
                   .time = message_time,
                   .substitute = "on a plain socket"},
    RoleDefinition{.role = Role::keepalive,
                   .name = "keepalive",
                   .condition = &Needs::failure_handling,
                   .requirement = {.local = can::keep_alive},
                   .prefers_chosen_lane = true,
                   .time = message_time,
                   .substitute = emulated},
};

Capabilities wanted_events(const RoleDefinition& role, const Needs& needs) {
    return role.events &
           ((needs.wake_up ? can::wake_up : 0) | (needs.failure_handling ? can::report_failure : 0));
}

Requirement lack(Requirement wanted, Capabilities events, const Pair& pair) {
    return {static_cast<Capabilities>((wanted.local | events) & ~pair.local),
            static_cast<Capabilities>(wanted.remote & ~pair.remote)};
}

bool is_empty(Requirement requirement) { return requirement.local == 0 && requirement.remote == 0; }

}  // namespace

Requirement RoleDefinition::missing(const Pair& pair, const Needs& needs) const {
    return lack(requirement, wanted_events(*this, needs), pair);
}

bool RoleDefinition::accepts(const Pair& pair, const Needs& needs) const {
    return is_empty(missing(pair, needs)) ||
           (!is_empty(alternative) && is_empty(lack(alternative, wanted_events(*this, needs), pair)));
}

bool RoleDefinition::suits_peer(const Pair& pair, const Needs& needs) const {
    return (wanted_events(*this, needs) & ~pair.remote) == 0;
}

std::span<const RoleDefinition> role_table() { return roles; }

const RoleDefinition& definition_of(Role role) {
    return *std::ranges::find(roles, role, &RoleDefinition::role);
}

}  // namespace weft::wireup
