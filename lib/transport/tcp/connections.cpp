// How a TCP interface and its lanes begin and end.
#include <sys/epoll.h>

#include <bit>

#include "base/text.h"
#include "transport/tcp/farewell.h"
#include "transport/tcp/interface.h"

namespace weft::transport::tcp {
namespace {

// Fills in the port.
template <std::size_t size>
Descriptor listen_in_range(Listening<size>& place, PortRange ports) {
    for (unsigned port = ports.first; port <= ports.last; port++) {
        if (Descriptor listener = listen_at({place.ip, static_cast<std::uint16_t>(port)})) {
            place.port = SocketAddress::local_end_of(listener.get()).port();
            return listener;
        }
    }
    throw Error(WEFT_ERR_LIMIT,
                format("cannot listen on %s or a later port: all are taken; widen %s",
                       SocketAddress(place.ip, ports.first).text().c_str(),
                       ports.first != 0 ? "WEFT_TCP_PORT_RANGE" : "the sysctl net.ipv4.ip_local_port_range"));
}

}  // namespace

Interface::Interface(const Device& device, const Surroundings& surroundings)
    : device_(device),
      surroundings_(surroundings),
      location_(Location::read(device.location).value_or(Location())),
      send_buffers_left_(surroundings.most_send_buffers),
      epoll_(surroundings.events, {epoll_create1(EPOLL_CLOEXEC), "create an epoll descriptor"}, readable_,
             Watch::For::nothing),
      alarm_(surroundings.events, alert_),
      reception_(surroundings.events, surroundings.log, alert_,
                 Note::of(Note::greeting, Greeting{surroundings.identity.worker}),
                 surroundings.settings.keepalive_time) {
    start_listening();
}

// An IPv6 address cannot be bound while the kernel still checks that it is unique.
void Interface::start_listening() {
    const PortRange ports = surroundings_.settings.tcp_ports;
    if (location_.version_4.present != 0) reception_.add(listen_in_range(location_.version_4, ports));
    try {
        if (location_.version_6.present != 0) reception_.add(listen_in_range(location_.version_6, ports));
    } catch (const Error& error) {
        if (error.status() == WEFT_ERR_LIMIT || location_.version_4.present == 0) throw;
        location_.version_6 = {};
    }
}

Interface::~Interface() {
    // No goodbye waits for the buffer of a lane that is stuck.
    send_buffers_left_ = lanes_.size();
    if (!say_farewell(lanes_, surroundings_.settings.tcp_linger)) surroundings_.log.warn_once(linger_warning);
}

transport::Lane& Interface::connect(const Identity& peer, Bytes address, unsigned path) {
    const std::optional<Location> where = Location::read(address);
    if (!where) throw Error(WEFT_ERR_INVALID_ARGUMENT, "its address is damaged");
    const LaneKey key{peer.worker, where->device, path, false};
    if (lanes_.contains(key)) return lanes_.at(key);
    const Identity& self = surroundings_.identity;
    const Introduction introduction{
        peer.token, self.worker, location_.device, path,
        static_cast<std::uint64_t>(surroundings_.settings.keepalive_time.count())};
    auto call = std::make_unique<Call>(surroundings_, alert_, peer.worker, introduction,
                                       targets(location_, *where, peer.host == self.host));
    Lane& lane = open_lane(key);
    lane.call = std::move(call);
    if (advance_call(lane) || lane.ending) attend_soon();
    surroundings_.backstop.request();
    return lane;
}

Lane& Interface::open_lane(const LaneKey& key) {
    // A send then never allocates.
    unfinished_.reserve(std::bit_ceil(lanes_.size() + 1));
    Lane& lane = lanes_.try_emplace(key, *this, buffers_, send_buffers_left_, key).first->second;
    try {
        lane.owner = surroundings_.sink.lane_opened(lane, device_, key.worker);
    } catch (...) {
        lanes_.erase(key);
        throw;
    }
    return lane;
}

// Returns whether the callee has admitted it. Tells the sink nothing, so the helper may call it.
bool Interface::advance_call(Lane& lane) noexcept {
    try {
        if (lane.ending) return false;
        if (lane.call->advance()) return true;
        is_calling_ = is_calling_ || !lane.call->has_introduced_itself();
    } catch (const std::bad_alloc&) {
        attend_soon();
    } catch (const Error& error) {
        lane.ending.note(error.status(), error.what());
    }
    return false;
}

bool Interface::admit(Conversation& caller, const Note& note) {
    const auto introduction = note.read<Introduction>(Note::introduction);
    const Identity& self = surroundings_.identity;
    if (!self.has_token(introduction.token)) {
        caller.say({Note::refusal});
        throw Error(WEFT_ERR_PROTOCOL, "it does not know this worker's token");
    }
    const LaneKey key{introduction.worker, introduction.device, introduction.path,
                      introduction.worker == self.worker && introduction.device == location_.device};
    const auto known = lanes_.find(key);
    if (known != lanes_.end()) {
        // Then this call has lost, and will hang up; or it replaces a lane whose end has yet to arrive.
        const Lane& lane = known->second;
        if (!lane.call || lane.ending) return false;
        const bool goes_first = std::pair(self.worker, location_.device) < std::pair(key.worker, key.device);
        if (lane.call->has_introduced_itself() && goes_first) return false;
    }
    const Note admission =
        Note::of(Note::admission,
                 Admission{static_cast<std::uint64_t>(surroundings_.settings.keepalive_time.count())});
    Lane& lane = known != lanes_.end() ? known->second : open_lane(key);
    // If that fails, the lane's first read tells why.
    send_note(caller.socket.descriptor(), admission);
    attach(lane, caller.socket.release(), introduction.keepalive_milliseconds);
    // The kernel's keepalive waits until the admission is acknowledged.
    note_sent(lane);
    return true;
}

void Interface::attach(Lane& lane, Descriptor socket, std::uint64_t keepalive_milliseconds) {
    const auto own = surroundings_.settings.keepalive_time;
    lane.attach(std::move(socket),
                std::chrono::milliseconds(std::min<std::uint64_t>(own.count(), keepalive_milliseconds)));
    cold_lanes_++;
    cold_idle_polls_ = 0;
    if (!control(EPOLL_CTL_ADD, lane)) {
        lane.ending.note(WEFT_ERR_LIMIT,
                         "cannot watch its socket; raise the sysctl fs.epoll.max_user_watches");
        attend_soon();
    }
    surroundings_.sink.lane_ready(lane.owner, lane);
}

unsigned Interface::attend() {
    alert_ = is_calling_ = false;
    check_hosts();
    unsigned count = 0;
    for (auto next = lanes_.begin(); next != lanes_.end();) {
        Lane& lane = (next++)->second;
        if (lane.call && advance_call(lane)) {
            attach(lane, lane.call->take_socket(), lane.call->keepalive_milliseconds());
            count++;
        }
        if (!lane.ending) continue;
        surroundings_.sink.lane_ended(lane.owner, lane, lane.ending);
        retire(lane);
        count++;
    }
    return count +
           reception_.advance([this](Conversation& caller, const Note& note) { return admit(caller, note); });
}

void Interface::check_hosts() {
    if (const Clock::time_point now = Clock::now(); now >= next_check_) {
        next_check_ = never;
        for (auto& [key, lane] : lanes_) {
            lane.needs_checks = lane.needs_checks && lane.check_host();
            if (lane.needs_checks) next_check_ = now + surroundings_.settings.keepalive_time / 10;
        }
    }
    alarm_.set(next_check_);
}

void Interface::drop(transport::Lane& lane) noexcept {
    retire(static_cast<Lane&>(lane));
    attend_soon();  // a caller may be waiting for its place
}

void Interface::retire(Lane& lane) {
    if (&lane == hot_) {
        hot_ = nullptr;
    } else if (lane.socket() >= 0) {
        control(EPOLL_CTL_DEL, lane);
        cold_lanes_--;
    }
    // Neither side then keeps the connection's state, and a peer that lingers is free to go.
    lane.reset_on_close();
    std::erase(unfinished_, &lane);
    lanes_.erase(LaneKey(lane.key));
}

}  // namespace weft::transport::tcp
