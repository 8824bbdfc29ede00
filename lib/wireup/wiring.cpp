// Connecting lanes: the best route first, the next if that fails or is slow, and rails once they are wanted.
#include "wireup/wiring.h"

#include <algorithm>

#include "wireup/description.h"

namespace weft::wireup {
namespace {

using namespace std::chrono_literals;

// An address may lead nowhere without any sign of it, so the next route is tried as well after this.
constexpr Clock::duration head_start = 1s;

// A peer that was merely busy answers on all routes at about the same time, and the best shall win.
constexpr Clock::duration grace = 250ms;

// Short enough that a client that has died is still reported within a second.
constexpr Clock::duration wait_for_call = 500ms;

std::pair<unsigned, Seconds> order_of(const Link& link) {
    return {link.rank, message_time(link.device->profile)};
}

}  // namespace

void Wiring::aim_at(const Address& address, bool by_socket_address) {
    if (is_aimed()) return;
    address_ = Address(address.bytes());
    by_socket_address_ = by_socket_address;
}

std::vector<Link>::iterator Wiring::link_of(const transport::Lane& lane) {
    return std::ranges::find(links_, &lane, &Link::lane);
}

Needs Wiring::needs() const {
    Needs needs = station_.needs;
    needs.by_socket_address = by_socket_address_;
    needs.only = transport_;
    return needs;
}

Link* Wiring::best_link(bool ready) {
    Link* best = nullptr;
    for (Link& link : links_) {
        if (link.is_ready != ready) continue;
        if (best == nullptr || order_of(link) < order_of(*best)) best = &link;
    }
    return best;
}

const Link* Wiring::connect() {
    while (!ending_) {
        if (messages_ != nullptr) return &*link_of(*messages_);
        const Link* pending = best_link(false);
        if (Link* ready = best_link(true)) {
            if (pending == nullptr || pending->rank >= ready->rank || Clock::now() >= deadline_)
                return adopt(*ready);
            deadline_ = std::min(deadline_, Clock::now() + grace);
            station_.wake_at(deadline_);
            break;
        }
        if (!is_aimed()) break;
        // The route works, and the peer is only busy.
        if (pending != nullptr && pending->lane->is_answered()) break;
        if (pending != nullptr && Clock::now() < next_attempt_) {
            station_.wake_at(next_attempt_);
            break;
        }
        if (try_next_route()) continue;
        next_attempt_ = never;
        if (pending == nullptr && by_socket_address_) {
            // The other end is calling too, and a firewall may let only its calls through.
            deadline_ = std::min(deadline_, Clock::now() + wait_for_call);
            station_.wake_at(deadline_);
            if (Clock::now() < deadline_) break;
        }
        found_no_route_ = pending == nullptr;
        if (found_no_route_) ending_.note(WEFT_ERR_UNREACHABLE, "no route leads there");
    }
    return nullptr;
}

const Link* Wiring::adopt(Link& link) {
    messages_ = link.lane;
    transport_ = link.device->transport;
    link.is_used = link.is_for_messages = true;
    deadline_ = never;
    for (const Link& other : links_) {
        if (!other.is_ready) other.lane->withdraw();
    }
    return &link;
}

bool Wiring::try_next_route() {
    std::vector<Setback> taken = setbacks_;
    for (const Link& link : links_) {
        if (link.route) taken.push_back({*link.route, {}});
    }
    const Selection selection = select_lanes(station_.machine, address_, needs(), taken);
    if (selection.empty()) return false;
    if (Link* link = open(selection.front().route)) {
        link->rank = attempts_++;
        // Within a host a route that does not work says so.
        next_attempt_ = link->device->is_network ? Clock::now() + head_start : never;
    }
    return true;
}

// nullptr after a setback, or if the peer is lost.
Link* Wiring::open(Route route) {
    setbacks_.reserve(setbacks_.size() + 1);
    // The interface may want polling now.
    station_.surroundings.events.set_pending();
    try {
        const auto link = link_of(station_.interfaces[route.local]->connect(
            address_.identity(), address_.entry(route.remote).address, route.path));
        if (link == links_.end())
            throw Error(WEFT_ERR_UNREACHABLE, "the previous connection is still ending; try again");
        // Two routes may name one lane, and the second must not be tried for ever.
        if (link->route && link->route != route) throw Error(WEFT_ERR_UNREACHABLE, "its address is damaged");
        link->route = route;
        return &*link;
    } catch (const Error& error) {
        setbacks_.push_back({route, error.what()});
        if (is_exhaustion(error.status()) && links_.empty()) ending_.note(error.status(), error.what());
        return nullptr;
    }
}

void Wiring::open_rails() {
    while (!rails_are_open_ && is_aimed() && messages_ != nullptr) {
        for (Link& link : links_) link.as_rail.reset();
        bool complete = true;
        for (const SelectedLane& lane : select_lanes(station_.machine, address_, needs(), setbacks_)) {
            const bool lends = lane.profile.has(transport::can::lend);
            if (!lends || !lane.serves(lane.profile.does_rdma() ? Role::bulk_rma : Role::bulk_messages))
                continue;
            Link* link = open(lane.route);
            if (link != nullptr) link->as_rail = lane.profile;
            complete = complete && link != nullptr;
        }
        rails_are_open_ = complete;
    }
}

Rails Wiring::rails(bool may_be_several) {
    open_rails();
    Rails rails;
    for (Link& link : links_) {
        if (!may_be_several || !link.is_ready || !link.as_rail || rails.count == most_rails) continue;
        link.is_used = true;
        rails.lanes[rails.count] = link.lane;
        rails.profiles[rails.count++] = *link.as_rail;
    }
    if (rails.count == 0) rails = {1, {messages_}, {link_of(*messages_)->device->profile}};
    return rails;
}

const transport::Profile* Wiring::rdma_profile() const {
    for (const Resource& resource : station_.machine.resources) {
        const transport::Device& device = *resource.device;
        const bool belongs =
            device.transport == transport_ || device.transport->name == transport_->companion;
        if (belongs && resource.obstacle.empty() && device.profile.does_rdma()) return &device.profile;
    }
    return nullptr;
}

memory::Adapter* Wiring::adapter_for_messages() const {
    const auto link = std::ranges::find(links_, messages_, &Link::lane);
    return link != links_.end() && link->device->profile.does_rdma() ? link->device->adapter.get() : nullptr;
}

Rails Wiring::rdma_rails(const memory::AdapterKeys* keys) {
    Rails rails;
    std::array<const transport::Device*, most_rails> devices{};
    for (Link& link : links_) {
        if (!link.is_ready || !link.device->profile.does_rdma() || rails.count == station_.needs.most_rails ||
            (keys != nullptr && !keys->find(link.lane->peer_adapter())) ||
            std::ranges::count(devices, link.device) != 0)
            continue;
        link.is_used = true;
        devices[rails.count] = link.device;
        rails.lanes[rails.count] = link.lane;
        rails.adapters[rails.count] = link.device->adapter.get();
        rails.profiles[rails.count++] = link.as_rail.value_or(link.device->profile);
    }
    return rails;
}

void Wiring::mark() {
    for (Link& link : links_) link.mark = link.lane->latest_ticket();
}

bool Wiring::has_delivered() const {
    return std::ranges::all_of(
        links_, [](const Link& link) { return link.mark == 0 || link.lane->has_delivered(link.mark); });
}

// A side that has only received has picked none, and then the busiest comes first.
std::vector<LaneRecord> Wiring::records() const {
    std::vector<LaneRecord> all = past_;
    for (const Link& link : links_) {
        if (link.is_ready) all.push_back({link.device, link.lane->traffic(), link.is_for_messages});
    }
    const auto first = std::ranges::max_element(all, {}, [](const LaneRecord& each) {
        return std::pair(each.is_for_messages, each.traffic.received);
    });
    if (first != all.end()) std::rotate(all.begin(), first, first + 1);
    return all;
}

std::string Wiring::describe(bool with_gpu) const {
    const Machine& machine = station_.machine;
    if (const Selection first = select_lanes(machine, address_, needs(), setbacks_); !first.empty()) {
        // As it will be once that lane is connected.
        Needs then = needs();
        then.only = machine.resources[first.front().route.local].device->transport;
        const Settings& settings = station_.surroundings.settings;
        const Selection lanes = select_lanes(machine, address_, then, setbacks_);
        return wireup::describe(machine, lanes, then, settings) +
               (with_gpu ? describe_gpu(lanes, settings) : "");
    }
    return "  no lane from this side:" + explain_unreachable(station_.machine, address_, needs(), setbacks_) +
           "\n";
}

}  // namespace weft::wireup
