// The life of a link's lanes, and its end.
#include "protocol/raw/link.h"

#include <cinttypes>
#include <cstdio>

#include "protocol/raw/interface.h"

namespace weft::protocol::raw {

Link::Link(Interface& owner, std::uint64_t peer_id)
    : ListNode(),
      interface(owner),
      lends(owner.device.profile.has(transport::can::lend)),
      peer(peer_id),
      target(owner.regions) {
    add_lane({});
}

Lane& Link::add_lane(const weft_lane_params_t& params) {
    Lane& lane = lanes.emplace_back(interface, *this, params);
    lane.place = std::prev(lanes.end());
    return lane;
}

void Link::close(Lane& lane) {
    if (&lane == &answering()) {
        throw Error(
            WEFT_ERR_INVALID_ARGUMENT,
            "the lane of a packet is weft's, and stays open; close only lanes from weft_lane_connect and "
            "weft_lane_clone");
    }
    lane.is_closed = lane.is_barred = true;
    lane.on_error = nullptr;
    if (interface.access.is_in_callback()) {
        has_lanes_to_end_ = true;
        return interface.links.attend_to(*this);
    }
    const Access::Calling calling(interface.access);
    interface.turns.end_entries(lane, Runner::progress);
    free_lane(lane);
    if (ending_) interface.links.attend_to(*this);
}

void Link::free_lane(Lane& lane) {
    print_counters(lane);
    interface.links.past += lane.sent;
    lanes.erase(lane.place);
}

Status Link::status() const {
    if (has_failed()) return report_end();
    return is_open || ending_ ? WEFT_OK : WEFT_IN_PROGRESS;
}

Status Link::report_end() const noexcept {
    if (ending_.status() == WEFT_ERR_CANCELED) return report(WEFT_ERR_CANCELED, ending_.reason());
    // The transports speak of workers.
    const bool closed = ending_.status() == WEFT_ERR_PEER_CLOSED;
    std::array<char, 512> sentence{};
    std::snprintf(sentence.data(), sentence.size(),
                  "the lane to interface %016" PRIx64
                  " on %s/%s has failed: %s; close it, and connect to a peer that is up",
                  peer, interface.device.transport->name, interface.device.name.c_str(),
                  closed ? "the peer closed its interface, or broke the connection off" : ending_.reason());
    return report(ending_.status(), sentence.data());
}

// What has left or arrived by now still succeeds: a peer may close as soon as it has the last packet.
void Link::end(const transport::Ending& ending) noexcept {
    if (wire != nullptr) {
        if (!loans_.empty()) written_ = std::max(written_, wire->flush());
        for (std::size_t at = 0; at < flushes_.size() && wire->has_delivered(flushes_[at].ticket); at++)
            finally_delivered_ = flushes_[at].ticket;
        written_ = std::max(written_, finally_delivered_);
        final_traffic_ = std::exchange(wire, nullptr)->traffic();
    }
    is_open = false;
    mode = Mode::unprepared;
    origin.end();
    postponed.reset();
    ending_.note(ending.status(), ending.reason());
    has_lanes_to_end_ = true;
    interface.links.attend_to(*this);
}

void Link::fence() {
    epoch += one_fence;
    mode = Mode::unprepared;
    origin.fence();
    if (is_open) wire->fence();
}

bool Link::needs_settling() const {
    return !loans_.empty() || is_flushing() || has_lanes_to_end_ || target.has_replies() ||
           origin.has_output() || origin.has_answered() || (ending_ && origin.has_fetches());
}

unsigned Link::send_rest() {
    if (!is_open) return 0;
    unsigned count = 0;
    if (target.has_replies()) {
        before_replies_ = own_ticket();
        hold(true);
        count = target.reply(*wire, interface.device.profile);
        after_replies_ = wire->latest_ticket();
        wire->flush();
    }
    return origin.has_output() ? count + origin.advance() : count;
}

unsigned Link::settle(Runner runner) {
    // Not in end: a transport that is being closed still sends what the target has lent it.
    if (ending_) target.end();
    unsigned count = send_rest();
    if (runner == Runner::progress) count += complete_loans();
    count += origin.complete_fetches(runner);
    if (runner == Runner::progress) count += complete_flushes();
    return has_lanes_to_end_ ? count + end_lanes(runner) : count;
}

// Callbacks may add lanes behind this one, and may close any.
unsigned Link::end_lanes(Runner runner) {
    unsigned count = 0;
    has_lanes_to_end_ = ending_ && !has_failed();
    for (auto next = lanes.begin(); next != lanes.end();) {
        Lane& lane = *next;
        if (lane.is_closed || has_failed()) {
            count += interface.turns.end_entries(lane, runner);
            if (lane.on_error != nullptr && runner == Runner::progress) {
                std::exchange(lane.on_error, nullptr)(lane.user_data, report_end());
                count++;
            }
            if (!lane.queue.empty() || lane.on_error != nullptr) has_lanes_to_end_ = true;
        }
        ++next;
        if (lane.is_closed && lane.queue.empty()) free_lane(lane);
    }
    return count;
}

weft_counters_t Link::counters_of(const Lane& lane) const {
    Counters counters = lane.sent;
    counters += received;
    return publish(counters, &interface.device, traffic());
}

void Link::print_counters(const Lane& lane) const noexcept {
    if (!interface.context.settings.print_counters) return;
    std::array<char, 64> whose{};
    std::snprintf(whose.data(), whose.size(), "%s lane to interface %016" PRIx64,
                  &lane == &lanes.front() ? "the handlers'" : "a", peer);
    print(counters_of(lane), whose.data(), interface.context.log);
}

}  // namespace weft::protocol::raw
