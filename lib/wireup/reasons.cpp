// Why a peer cannot be reached: a reason for each transport and device.
#include <algorithm>

#include "base/text.h"
#include "wireup/roles.h"

namespace weft::wireup {
namespace {

namespace can = transport::can;

struct Line {
    std::string label;
    std::string reason;
};

// Only these can keep messages off a pair.
const char* in_words(transport::Capabilities missing) {
    if ((missing & can::send) != 0) return "carry messages";
    if ((missing & can::wake_up) != 0) return "wake a sleeping worker";
    return "report a peer's failure";
}

std::string shortcoming(const Pair& pair, const Needs& needs) {
    const Requirement missing = definition_of(Role::messages).missing(pair, needs);
    if (missing.local != 0) return format("this device cannot %s", in_words(missing.local));
    if (missing.remote != 0) return format("the peer's device cannot %s", in_words(missing.remote));
    return format("%s device cannot connect by address, and no other lane can introduce the two ends",
                  (pair.local & can::connect_by_address) == 0 ? "this" : "the peer's");
}

// Whether a direct pair has failed at the same device of the peer.
bool failed_directly(const Setback& setback, std::span<const Pair> pairs, std::span<const Setback> setbacks) {
    return std::ranges::any_of(pairs, [&](const Pair& pair) {
        return !pair.reach.is_indirect && pair.route.remote == setback.route.remote &&
               std::ranges::any_of(setbacks,
                                   [&](const Setback& other) { return same_pair(other.route, pair.route); });
    });
}

// Tells of the pairs that came furthest: beside a refused connection, the peer's other networks are noise.
std::string device_reason(std::size_t local, std::span<const Pair> pairs, const Needs& needs,
                          std::span<const Setback> setbacks) {
    std::vector<std::string> failures;
    std::vector<std::string> repeated;  // from another device's line
    std::vector<std::string> shortcomings;
    std::vector<std::string> obstacles;
    for (const Pair& pair : pairs) {
        if (pair.route.local != local) continue;
        if (pair.reach.obstacle != nullptr) {
            obstacles.emplace_back(pair.reach.obstacle);
            continue;
        }
        shortcomings.push_back(shortcoming(pair, needs));
        for (const Setback& setback : setbacks) {
            if (!rules_out(setback, pair, pairs)) continue;
            const bool is_repeated = pair.reach.is_indirect && failed_directly(setback, pairs, setbacks);
            (is_repeated ? repeated : failures).push_back(setback.reason);
        }
    }
    if (failures.empty()) failures = repeated;
    const auto& reasons = !failures.empty() ? failures : !shortcomings.empty() ? shortcomings : obstacles;
    std::string text;
    for (auto reason = reasons.begin(); reason != reasons.end(); ++reason) {
        if (std::find(reasons.begin(), reason, *reason) == reason)
            text += (text.empty() ? "" : "; ") + *reason;
    }
    return text;
}

// What concerns all of a transport's devices, or nullptr.
const char* transport_reason(const Machine& machine, const transport::Transport& transport,
                             const Address& peer, const Needs& needs, std::span<const Pair> pairs) {
    if (const char* reason = transport_obstacle(machine, transport, peer, needs)) return reason;
    bool has_device = false;
    const transport::Device* open = nullptr;
    for (const Resource& resource : machine.resources) {
        if (resource.device->transport != &transport) continue;
        has_device = true;
        if (resource.obstacle.empty()) open = resource.device;
    }
    if (!has_device) return "no usable device here";

    // If all are closed here, the peer most likely has the same settings, and these reasons say more.
    const auto is_paired = [&](const Pair& pair) { return pair.device->transport == &transport; };
    if (open == nullptr || std::ranges::any_of(pairs, is_paired)) return nullptr;
    return open->is_network
               ? "excluded by the peer's WEFT_TLS or WEFT_NET_DEVICES, or it has no usable device"
               : "excluded by the peer's WEFT_TLS";
}

}  // namespace

std::string explain_unreachable(const Machine& machine, const Address& peer, const Needs& needs,
                                std::span<const Setback> setbacks) {
    const std::vector<Pair> pairs = all_pairs(machine, peer, needs);
    std::vector<Line> lines;
    for (const transport::Transport* transport : machine.known) {
        if (const char* reason = transport_reason(machine, *transport, peer, needs, pairs)) {
            lines.push_back({transport->name, reason});
            continue;
        }
        for (std::size_t local = 0; local < machine.resources.size(); local++) {
            const Resource& resource = machine.resources[local];
            if (resource.device->transport != transport) continue;
            const bool is_open = resource.obstacle.empty();
            lines.push_back({label_of(*resource.device),
                             is_open ? device_reason(local, pairs, needs, setbacks) : resource.obstacle});
        }
    }
    int width = 5;
    for (const Line& line : lines) width = std::max(width, static_cast<int>(line.label.size()));
    std::string text;
    for (const Line& line : lines)
        text += format("\n  %-*s  %s", width, line.label.c_str(), line.reason.c_str());
    return text;
}

}  // namespace weft::wireup
