// Making, settling and freeing links.
#include "protocol/raw/links.h"

#include "protocol/raw/interface.h"

namespace weft::protocol::raw {
namespace {

constexpr const char* closing_reason = "the interface is being closed; finish its operations before that";

}  // namespace

// A transport cannot connect while it delivers, so a handler's lane waits on a link that stands in.
Lane& Links::connect(Address peer, const weft_lane_params_t& params) {
    if (is_closing_) throw Error(WEFT_ERR_CANCELED, closing_reason);
    interface_.address.require_reachable(interface_.device, peer);
    interface_.note_work();
    if (!interface_.access.is_in_callback()) return dial(peer).add_lane(params);
    Link& stand_in = add(peer.identity.worker);
    stand_in.postponed = std::move(peer);
    watch(stand_in);
    return stand_in.add_lane(params);
}

Link& Links::dial(const Address& peer) {
    try {
        return *by_wire_.at(&interface_.transport().connect(peer.identity, peer.place, 0));
    } catch (const Error& error) {
        throw Error(error.status(), std::string("cannot connect to the peer's interface: ") + error.what());
    }
}

void Links::dial_postponed(Link& stand_in) noexcept {
    transport::Ending ending;
    try {
        Link& link = dial(*stand_in.postponed);
        while (stand_in.lanes.size() > 1) {
            Lane& lane = *std::next(stand_in.lanes.begin());
            lane.link = &link;
            link.lanes.splice(link.lanes.end(), stand_in.lanes, lane.place);
            if (lane.is_closed) link.close(lane);
        }
        ending.note(WEFT_ERR_CANCELED, "");
    } catch (...) {
        const Status status = report_current_exception();
        ending.note(status, last_error());
    }
    stand_in.end(ending);
}

Link& Links::add(std::uint64_t peer) {
    Link& link = all_.emplace_back(interface_, peer);
    link.place = std::prev(all_.end());
    return link;
}

Link& Links::opened(transport::Lane& wire, std::uint64_t peer) {
    Link*& known = by_wire_[&wire];
    known = &add(peer);
    known->wire = &wire;
    return *known;
}

void Links::ended(Link& link, const transport::Ending& ending) noexcept {
    by_wire_.erase(link.wire);
    link.end(ending);
}

void Links::attend_to(Link& link) {
    watch(link);
    interface_.note_work();
}

// Only the links that were busy at the start: callbacks may keep making others so.
unsigned Links::settle(Runner runner) {
    List<Link> round;
    while (!busy_.empty()) round.move_to_back(busy_.front());
    unsigned count = 0;
    while (!round.empty()) {
        Link& link = round.pop_front();
        if (link.postponed) dial_postponed(link);
        count += link.settle(runner);
        link.is_busy = false;
        if (link.needs_settling()) watch(link);
        if (link.is_unused()) remove(link);
    }
    return count;
}

void Links::remove(Link& link) noexcept {
    for (const Lane& lane : link.lanes) {
        const bool is_idle = lane.messages_sent() + link.received.received_eager.messages == 0;
        if (&lane != &link.answering() || !is_idle) link.print_counters(lane);
        past += lane.sent;
    }
    past += link.received;
    past_traffic_ += link.traffic();
    all_.erase(link.place);
}

bool Links::arm(Alarm& alarm) {
    for (Link* link = busy_.first(); link != nullptr; link = busy_.after(*link)) {
        if (link->is_due()) return false;
        // No event tells of an acknowledgement.
        if (link->is_flushing()) alarm.set(Clock::now() + std::chrono::milliseconds(5));
    }
    return true;
}

Status Links::flush(Link* only, Completion completion) {
    if (is_closing_) return report(WEFT_ERR_CANCELED, closing_reason);
    if (only != nullptr && only->has_failed()) return only->report_end();
    std::vector<Link*> waiting;
    bool is_complete = true;
    const auto consider = [&](Link& link) {
        const bool is_flushed = link.is_flushed();
        is_complete = is_complete && is_flushed;
        if (!is_flushed || link.origin.has_failure()) waiting.push_back(&link);
    };
    if (only != nullptr)
        consider(*only);
    else
        std::ranges::for_each(all_, consider);
    if (waiting.empty()) return WEFT_OK;
    if (is_complete) {
        transport::Ending failure;
        for (Link* link : waiting) link->origin.tell_failure(link->origin.latest(), failure);
        return report(failure.status(), failure.reason());
    }
    if (completion.callback == nullptr) return WEFT_IN_PROGRESS;
    const auto flush = std::make_shared<Flush>(Flush{completion});
    for (Link* link : waiting) link->make_room_for_flush();
    for (Link* link : waiting) link->await_flush(flush);
    return WEFT_IN_PROGRESS;
}

void Links::fence() {
    for (Link& link : all_) link.fence();
}

void Links::cancel_all() noexcept {
    is_closing_ = true;
    transport::Ending ending;
    ending.note(WEFT_ERR_CANCELED, closing_reason);
    for (Link& link : all_) {
        for (Lane& lane : link.lanes) lane.on_error = nullptr;
        link.end(ending);
    }
}

void Links::free_all() noexcept {
    while (are_busy()) settle(Runner::progress);
    while (!all_.empty()) remove(all_.front());
}

weft_counters_t Links::counters() const {
    Counters sum = past;
    transport::Traffic traffic = past_traffic_;
    for (const Link& link : all_) {
        for (const Lane& lane : link.lanes) sum += lane.sent;
        sum += link.received;
        traffic += link.traffic();
    }
    return publish(sum, &interface_.device, traffic);
}

}  // namespace weft::protocol::raw
