// Giving each role its best lane, and the bulk roles further rails.
#include "wireup/selection.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "wireup/roles.h"
#include "wireup/sizes.h"

namespace weft::wireup {
namespace {

namespace can = transport::can;

// Costs are estimates, so a smaller lead than this means nothing, and priority decides.
constexpr double near_tie = 1.02;

// In half picoseconds, of which published times are whole numbers: rounding errors must not break a tie.
double score(const RoleDefinition& role, const Pair& pair) {
    return std::round(role.time(pair.profile).count() * 2e12);
}

bool needs_introduction(Role role, const Pair& pair) {
    return role != Role::connection_manager && !pair.has(can::connect_by_address);
}

class Selector {
public:
    Selector(const Machine& machine, const Address& peer, const Needs& needs,
             std::span<const Setback> setbacks)
        : needs_(needs),
          comes_first_(std::pair(machine.identity.worker, machine.identity.host) <=
                       std::pair(peer.identity().worker, peer.identity().host)) {
        const std::vector<Pair> pairs = all_pairs(machine, peer, needs);
        for (Pair pair : pairs) {
            const auto applies = [&](const Setback& setback) { return rules_out(setback, pair, pairs); };
            if (pair.reach.obstacle != nullptr || std::ranges::any_of(setbacks, applies)) continue;
            for (; pair.route.path < pair.profile.paths; pair.route.path++) candidates_.push_back(pair);
        }
    }

    // Further rails come last, so that they take no role's only lane.
    Selection select() {
        std::vector<std::pair<const RoleDefinition*, const Pair*>> first_rails;
        for (const RoleDefinition& role : role_table()) {
            if (role.role == Role::wireup || !role.is_needed(needs_)) continue;
            const Pair* pair = choose(role, [](const Pair&) { return true; });
            if (lanes_.empty()) return {};
            if (pair != nullptr && role.rail_bandwidth != nullptr) first_rails.emplace_back(&role, pair);
        }
        for (const auto& [role, first] : first_rails) add_rails(*role, *first);
        return std::move(lanes_);
    }

private:
    bool is_chosen(const Pair& pair) const {
        return std::ranges::count(lanes_, pair.route, &SelectedLane::route) != 0;
    }
    bool scales(const Pair& pair) const { return pair.profile.max_endpoints >= needs_.expected_endpoints; }

    // What no speed makes up for; less is better. The peer leaves out the pairs that do not suit it, so
    // they have to come last here for both ends to agree.
    auto tier(const RoleDefinition& role, const Pair& pair) const {
        return std::tuple(role.prefers_chosen_lane && !is_chosen(pair), !role.suits_peer(pair, needs_),
                          !scales(pair), pair.reach.is_indirect);
    }

    // Ends with an order of pairs that is the same at both ends, since entries follow the open resources.
    auto tie_break(const RoleDefinition& role, const Pair& pair) const {
        const Route route = pair.route;
        const auto lane = std::ranges::find(lanes_, route, &SelectedLane::route) - lanes_.begin();
        using Order = std::pair<unsigned, unsigned>;
        return std::tuple(-static_cast<int>(pair.priority), score(role, pair), lane, route.path,
                          comes_first_ ? Order(route.local, route.remote) : Order(route.remote, route.local));
    }

    template <typename Filter>
    const Pair* best(const RoleDefinition& role, Filter filter) const {
        std::vector<const Pair*> pairs;
        for (const Pair& pair : candidates_) {
            if (role.accepts(pair, needs_) && filter(pair)) pairs.push_back(&pair);
        }
        if (pairs.empty()) return nullptr;
        const Pair& fastest = *std::ranges::min(
            pairs, {}, [&](const Pair* pair) { return std::pair(tier(role, *pair), score(role, *pair)); });
        std::erase_if(pairs, [&](const Pair* pair) {
            return tier(role, *pair) != tier(role, fastest) ||
                   score(role, *pair) > near_tie * score(role, fastest);
        });
        return std::ranges::min(pairs, {}, [&](const Pair* pair) { return tie_break(role, *pair); });
    }

    // Also adds the wire-up lane as soon as a lane needs it, so that there is room for both.
    template <typename Filter>
    const Pair* choose(const RoleDefinition& role, Filter filter) {
        const Pair* auxiliary = auxiliary_;
        if (auxiliary == nullptr)
            auxiliary = best(definition_of(Role::wireup), [](const Pair&) { return true; });
        const Pair* chosen = best(role, [&](const Pair& pair) {
            std::size_t lanes = lanes_.size() + (is_chosen(pair) ? 0 : 1);
            if (needs_introduction(role.role, pair)) {
                if (auxiliary == nullptr) return false;
                lanes += is_chosen(*auxiliary) ? 0 : 1;
            }
            return lanes <= most_lanes && filter(pair);
        });
        if (chosen == nullptr) return nullptr;
        assign(role.role, *chosen);
        if (auxiliary != nullptr && needs_introduction(role.role, *chosen)) {
            auxiliary_ = auxiliary;
            assign(Role::wireup, *auxiliary);
        }
        return chosen;
    }

    void assign(Role role, const Pair& pair) {
        if (!is_chosen(pair)) lanes_.push_back({pair.route, 0, pair.profile});
        SelectedLane& lane = *std::ranges::find(lanes_, pair.route, &SelectedLane::route);
        lane.roles |= 1U << static_cast<unsigned>(role);
    }

    void add_rails(const RoleDefinition& role, const Pair& first) {
        if (!first.device->is_network || first.reach.is_indirect) return;
        // Addresses round bandwidths, which must not drop a rail that is just at the ratio.
        const double ratio = needs_.rail_ratio * near_tie;
        std::vector<Route> rails{first.route};
        const auto adds_bandwidth = [&](const Pair& pair) {
            const auto competes = [&](Route rail) {
                if (same_pair(rail, pair.route)) return rail.path == pair.route.path;
                return rail.local == pair.route.local || rail.remote == pair.route.remote;
            };
            return pair.device->is_network && !pair.reach.is_indirect && (scales(pair) || !scales(first)) &&
                   first.profile.costs.*role.rail_bandwidth <=
                       pair.profile.costs.*role.rail_bandwidth * ratio &&
                   std::ranges::none_of(rails, competes);
        };
        while (rails.size() < std::min(needs_.most_rails, most_rails)) {
            const Pair* rail = choose(role, adds_bandwidth);
            if (rail == nullptr) return;
            rails.push_back(rail->route);
        }
    }

    const Needs& needs_;
    bool comes_first_;
    std::vector<Pair> candidates_;  // one for each path
    const Pair* auxiliary_ = nullptr;
    Selection lanes_;
};

}  // namespace

Selection select_lanes(const Machine& machine, const Address& peer, const Needs& needs,
                       std::span<const Setback> setbacks) {
    return Selector(machine, peer, needs, setbacks).select();
}

bool is_reachable(const Machine& machine, const Address& peer, const Needs& needs) {
    bool carries_messages = false;
    bool connects = false;
    for_each_pair(machine, peer, needs, [&](const Pair& pair) {
        if (pair.reach.obstacle != nullptr) return;
        carries_messages |= definition_of(Role::messages).accepts(pair, needs);
        // A message lane that connects by itself would also do for wire-up.
        connects |= definition_of(Role::wireup).accepts(pair, needs);
    });
    return carries_messages && connects;
}

}  // namespace weft::wireup
